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
/// What `rough_quotient` is off by. It is NaN if the quotient or `y` is infinite, or past 8e34.
inline constexpr auto quotient_error =
    divided(less_multiple(less_multiple(x, high_part(rough_quotient)), low_part(rough_quotient)), y);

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
    rule<"div">(tf::Div(x, y) >>
                tosa::add(rough_quotient, tosa::select(is_number(quotient_error), quotient_error, 0)))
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
