// Lowers divisions and remainders. TOSA divides only integers, and rounds their quotient towards zero.
#pragma once

#include "graft/rules/lower/elementwise.hpp"

namespace graft::rules::detail {

/// An f32 is the sum of two parts of 12 bits, and the product of two such parts is exact.
constexpr auto high_part(Term auto value) { return leading_bits(value, 12); }
constexpr auto low_part(Term auto value) { return tosa::sub(value, high_part(value)); }

/// `total - part * y`, in two exact steps.
constexpr auto less_multiple(Term auto total, Term auto part) {
  return tosa::sub(tosa::sub(total, tosa::mul(part, high_part(y))), tosa::mul(part, low_part(y)));
}

inline constexpr auto rough_quotient = divided(x, y);
inline constexpr auto short_quotient = high_part(rough_quotient);
inline constexpr auto short_rest = less_multiple(x, short_quotient);

/// The quotient to 34 bits, pushed a little to one side and then rounded.
constexpr auto quotient_beside(double push) {
  return tosa::add(short_quotient, tosa::mul(divided(short_rest, y), 1 + push));
}

inline constexpr auto one_quotient = quotient_beside(-0x1p-16);
inline constexpr auto other_quotient = quotient_beside(0x1p-16);

/// The two differ only near a tie, where the exact remainder decides.
inline constexpr auto nearest_quotient = tosa::select(
    tosa::greater(tosa::abs(less_multiple(short_rest, tosa::sub(one_quotient, short_quotient))),
                  tosa::abs(tosa::mul(tosa::sub(other_quotient, one_quotient), tosa::mul(y, 0.5)))),
    other_quotient, one_quotient);

/// False where a step of the correction overflowed, or was flushed to zero.
inline constexpr auto is_correction_sound = tosa::greater(tosa::mul(tosa::abs(rough_quotient), 0x1p-20),
                                                          tosa::abs(tosa::sub(one_quotient, rough_quotient)));

/// `x` less the nearest multiple of `y`. Each pass takes 12 bits of the quotient away, exactly.
inline constexpr auto nearest_remainder =
    tosa::select(tosa::greater(tosa::abs(y), tosa::abs(x)), x,
                 fold(z.from(x), i.in(range_of(0, 4)),
                      less_multiple(z, tosa::floor(tosa::add(high_part(divided(z, y)), 0.5)))));

/// Whether a remainder is not zero and lies on the other side of it from `y`.
constexpr auto opposes_divisor(Term auto rest) {
  return tosa::select(tosa::greater(0, y), tosa::greater(rest, 0), tosa::greater(0, rest));
}

/// A remainder with the sign of `y`.
constexpr auto towards_divisor(Term auto rest) {
  return tosa::add(rest, tosa::select(opposes_divisor(rest), y, 0));
}

/// Dividing by 1 leaves what dividing by -1 does, and cannot overflow.
inline constexpr auto safe_divisor =
    if_else(dtype_of(y) == DType::u8, y, tosa::select(tosa::equal(y, -1), 1, y));

inline constexpr auto divisions = rule_table(
    // Corrected to the last bit, which `real-div` is not: 41 times the reciprocal of 41 has the floor 0.
    rule<"div">(tf::Div(x, y) >> tosa::select(is_correction_sound, nearest_quotient, rough_quotient))
        .when(is_single(x)),
    rule<"floor-div">(tf::FloorDiv(x, y) >> tosa::floor(tf::Div(x, y))).when(is_float(x)),
    rule<"truncate-div">(tf::TruncateDiv(x, y) >> whole_part(tf::Div(x, y))).when(is_float(x)),
    // Exact while the quotient is below 2^47 and the divisor below 8e34, which covers all of f16.
    rule<"floor-mod">(tf::FloorMod(x, y) >> towards_divisor(nearest_remainder))
        .when(is_single(x))
        .exact_if(Assumption::moderate),
    rule<"truncate-mod">(one_of(tf::Mod, tf::TruncateMod)(x, y) >>
                         tosa::mul(tf::Sign(x), tf::FloorMod(tosa::abs(x), tosa::abs(y))))
        .when(is_float(x)),

    rule<"integer-div">(one_of(tf::Div, tf::TruncateDiv)(x, y) >> tosa::intdiv(x, y)).when(is_integer(x)),
    rule<"integer-mod">(one_of(tf::Mod, tf::TruncateMod)(x, y) >>
                        tosa::sub(x, tosa::mul(tosa::intdiv(x, safe_divisor), safe_divisor)))
        .when(is_integer(x)),
    rule<"integer-floor-div">(
        tf::FloorDiv(x, y) >>
        tosa::sub(tosa::intdiv(x, y), tosa::select(opposes_divisor(tf::Mod(x, y)), 1, 0)))
        .when(is_integer(x)),
    rule<"integer-floor-mod">(tf::FloorMod(x, y) >> towards_divisor(tf::Mod(x, y))).when(is_integer(x)),

    rule<"div-no-nan">(tf::DivNoNan(x, y) >> tosa::select(tosa::equal(y, 0), 0, tf::RealDiv(x, y))),
    rule<"mul-no-nan">(tf::MulNoNan(x, y) >> tosa::select(tosa::equal(y, 0), 0, tosa::mul(x, y))));

}  // namespace graft::rules::detail
