// TFLite's reciprocal, inverse root and logarithm of fixed-point numbers, with each of their roundings.
#pragma once

#include <numbers>

#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::int8 {

using fixed::fraction;

/// 1 with 29 fractional bits.
inline constexpr Int newton_one = Int{1} << 29;

inline constexpr double fourth_root_of_2 = 1.189207115002721;
inline constexpr Int root_of_half = fraction(1 / std::numbers::sqrt2);

// clang-format off
/// A positive number as one from 0.5 to 1, with 31 fractional bits, given its leading zeros.
inline constexpr auto to_the_top = phrase<"to_the_top">(x, headroom)(
    tosa::logical_left_shift(x, tosa::sub(headroom, 1)));

inline constexpr auto times_fraction = phrase<"times_fraction">(x, n)(
    fraction_product(x, filled(ints(), n, DType::i32)));

inline constexpr auto newton_step = phrase<"newton_step">(y, x)(
    let(rest = tosa::sub(newton_one, fraction_product(x, y)),
        tosa::add(y, tosa::logical_left_shift(fraction_product(y, rest), 2))));

/// `1 / (2 * x)` for `x` from 0.5 to 1, both with 31 fractional bits: three of Newton's steps towards
/// `1 / x`, with 29, from the line `48/17 - 32/17 * x`.
inline constexpr auto half_reciprocal = phrase<"half_reciprocal">(x)(
    let(rough = tosa::add(times_fraction(x, -((32 * newton_one) + 8) / 17), ((48 * newton_one) + 8) / 17),
        z = fold(y.from(rough), i.in(range_of(0, 3)), newton_step(y, x)),
        // Twice that, saturated.
        tosa::add(tosa::minimum(z, 2 * newton_one), tosa::minimum(z, (2 * newton_one) - 1))));

inline constexpr auto root_step = phrase<"root_step">(y, x)(
    let(z = tosa::logical_left_shift(fraction_product(fraction_product(y, y), y), 6),
        tosa::logical_left_shift(tosa::sub(times_fraction(y, 3 << 27), fraction_product(x, z)), 3)));

/// `1 / sqrt(2 * x)` with 28 fractional bits, for `x` from 0.25 to 1 with 29: five of Newton's steps from 1.
inline constexpr auto inverse_root = phrase<"inverse_root">(x)(
    let(z = halved_up(tosa::logical_right_shift(x, 1), 1),
        first = filled(shape_of(z), 1 << 28, DType::i32),
        times_fraction(fold(y.from(first), i.in(range_of(0, 5)), root_step(y, z)), root_of_half)));

/// `log(x * 2^(1/4))` with 25 fractional bits, for `x` from `sqrt(1/2)` to 1 with 31: a ratio of polynomials.
inline constexpr auto logarithm_near_one = phrase<"logarithm_near_one">(x)(
    let(d = tosa::sub(x, fraction(1 / fourth_root_of_2)),
        p = tosa::add(halved_up(d, 1), fraction(1 / fourth_root_of_2)),
        q = tosa::add(d, d),
        z = fraction_product(q, q),
        above = tosa::add(fraction_product(q, x),
                          times_fraction(fraction_product(q, z), fraction(11.0 / 240 * fourth_root_of_2))),
        inner = tosa::add(tosa::add(q, fraction((2 / fourth_root_of_2) - fourth_root_of_2)),
                          times_fraction(z, fraction(fourth_root_of_2 / 20))),
        rest = tosa::add(fraction_product(p, inner), times_fraction(q, fraction(fourth_root_of_2 / 4))),
        fraction_product(halved_away(above, 6),
                         half_reciprocal(tosa::add(tosa::logical_right_shift(rest, 1), 1 << 30)))));

/// The logarithm with 26 fractional bits of a number from 1 on, with 19. It counts the half octaves first.
inline constexpr auto fixed_logarithm = phrase<"fixed_logarithm">(x)(
    let(headroom = tosa::clz(x),
        high = to_the_top(x, headroom),
        is_high = tosa::equal(tosa::clz(times_fraction(x, root_of_half)), headroom),
        z = tosa::select(is_high, high, tosa::logical_left_shift(times_fraction(high, root_of_half), 1)),
        count = tosa::add(tosa::mul(tosa::sub(12, headroom), 4), tosa::add(tosa::mul(as_i32(is_high), 2), 1)),
        base = times_fraction(tosa::mul(count, 1 << 23), fraction(std::numbers::ln2)),
        tosa::mul(tosa::add(base, logarithm_near_one(z)), 2)));
// clang-format on

}  // namespace graft::rules::detail::int8
