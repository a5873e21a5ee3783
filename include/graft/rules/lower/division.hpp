// Lowers divisions and remainders. TOSA divides only integers, and rounds their quotient towards zero.
#pragma once

#include "graft/rules/lower/elementwise.hpp"

namespace graft::rules::detail {

// clang-format off
/// An f32 is the sum of two parts of 12 bits, and the product of two such parts is exact.
inline constexpr auto high_part = phrase<"high_part">(x)(leading_bits(x, 12));
inline constexpr auto low_part = phrase<"low_part">(x)(tosa::sub(x, high_part(x)));

/// `x - n * y` in two exact steps, where `n` is such a part.
inline constexpr auto less_multiple = phrase<"less_multiple">(x, n, y)(
    tosa::sub(tosa::sub(x, tosa::mul(n, high_part(y))), tosa::mul(n, low_part(y))));

/// `x` less the nearest multiple of `y`. Each pass takes 12 bits of the quotient away, exactly.
inline constexpr auto nearest_remainder = phrase<"nearest_remainder">(x, y)(
    tosa::select(tosa::greater(tosa::abs(y), tosa::abs(x)), x,
                 fold(rest.from(x), i.in(range_of(0, 4)),
                      let(n = nearest_whole(high_part(divided(rest, y))), less_multiple(rest, n, y)))));

/// Whether a remainder is not zero and lies on the other side of it from `y`.
inline constexpr auto opposes_divisor = phrase<"opposes_divisor">(rest, y)(
    tosa::select(tosa::greater(0, y), tosa::greater(rest, 0), tosa::greater(0, rest)));

/// A remainder with the sign of `y`.
inline constexpr auto towards_divisor = phrase<"towards_divisor">(x, y)(
    let(rest = x, tosa::add(rest, tosa::select(opposes_divisor(rest, y), y, 0))));

inline constexpr auto divisions = rule_table(
    // Corrected to the last bit, which `real-div` is not: 41 times the reciprocal of 41 has the floor 0.
    rule<"div">(tf::Div(x, y)
        >> let(rough = divided(x, y),
               head = high_part(rough),
               rest = less_multiple(x, head, y),
               // The quotient to 34 bits, pushed a little to each side and then rounded.
               low = tosa::add(head, tosa::mul(divided(rest, y), 1 - 0x1p-16)),
               high = tosa::add(head, tosa::mul(divided(rest, y), 1 + 0x1p-16)),
               // The two differ only near a tie, where the exact remainder decides.
               is_high = tosa::greater(tosa::abs(less_multiple(rest, tosa::sub(low, head), y)),
                                       tosa::abs(tosa::mul(tosa::sub(high, low), tosa::mul(y, 0.5)))),
               // False where a step of the correction overflowed, or was flushed to zero.
               is_sound = tosa::greater(tosa::mul(tosa::abs(rough), 0x1p-20),
                                        tosa::abs(tosa::sub(low, rough))),
               tosa::select(is_sound, tosa::select(is_high, high, low), rough)))
        .when(is_single(x))
        .exact_if(Assumption::mid_range)
        .within(0),
    rule<"floor-div">(tf::FloorDiv(x, y) >> tosa::floor(tf::Div(x, y))).when(is_float(x)),
    rule<"truncate-div">(tf::TruncateDiv(x, y) >> whole_part(tf::Div(x, y))).when(is_float(x)),
    // Exact while the quotient is below 2^47 and the divisor below 8e34, which covers all of f16.
    rule<"floor-mod">(tf::FloorMod(x, y) >> towards_divisor(nearest_remainder(x, y), y))
        .when(is_single(x))
        .exact_if(Assumption::moderate),
    rule<"truncate-mod">(one_of(tf::Mod, tf::TruncateMod)(x, y)
        >> tosa::mul(tf::Sign(x), tf::FloorMod(tosa::abs(x), tosa::abs(y))))
        .when(is_float(x)),

    rule<"integer-div">(one_of(tf::Div, tf::TruncateDiv)(x, y) >> tosa::intdiv(x, y)).when(is_integer(x)),
    // Dividing by 1 leaves what dividing by -1 does, and cannot overflow.
    rule<"integer-mod">(one_of(tf::Mod, tf::TruncateMod)(x, y)
        >> let(d = if_else(dtype_of(y) == DType::u8, y, tosa::select(tosa::equal(y, -1), 1, y)),
               tosa::sub(x, tosa::mul(tosa::intdiv(x, d), d))))
        .when(is_integer(x)),
    rule<"integer-floor-div">(tf::FloorDiv(x, y)
        >> tosa::sub(tosa::intdiv(x, y), tosa::select(opposes_divisor(tf::Mod(x, y), y), 1, 0)))
        .when(is_integer(x)),
    rule<"integer-floor-mod">(tf::FloorMod(x, y) >> towards_divisor(tf::Mod(x, y), y)).when(is_integer(x)),

    rule<"div-no-nan">(tf::DivNoNan(x, y) >> tosa::select(tosa::equal(y, 0), 0, tf::RealDiv(x, y))),
    rule<"mul-no-nan">(tf::MulNoNan(x, y) >> tosa::select(tosa::equal(y, 0), 0, tosa::mul(x, y))));
// clang-format on

}  // namespace graft::rules::detail
