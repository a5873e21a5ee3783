// The logistic function and tanh of TFLite's integer LSTM, with each of their roundings.
//
// Both are worked out in 16-bit fixed point from `2 / (1 + exp(-|x|))`. Their errors are too uneven for a
// `tosa.table` to follow, and a table of all 65,536 results would need a gather, which small NPUs lack.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::recurrent {

using fixed::Int;
using int8::halved_up;
using int8::single;

/// A real number with so many fractional bits.
inline constexpr auto in_fixed_point = function<"in_fixed_point">([](double real, Int bits) {
  require(std::abs(real) < 4 && 0 <= bits && bits < 30, real, " with ", bits, " fractional bits is no i32");
  return Int{std::llround(std::ldexp(real, static_cast<int>(bits)))};
});

/// `exp(-2^bit / 4)` with 15 fractional bits.
inline constexpr auto quarter_decay = function<"quarter_decay">([](Int bit) {
  require(0 <= bit && bit < 6, "there is no decay for bit ", bit);
  return Int{std::llround(32768 * std::exp(-std::ldexp(0.25, static_cast<int>(bit))))};
});

/// 1 with 13 fractional bits, and a quarter with 15.
inline constexpr Int short_one = 8192;

// clang-format off
inline constexpr auto short_product = phrase<"short_product">(x, y)(tosa::mul(x, y, single(15, DType::i8)));

/// `exp(x - 1/8)` for `x` within an eighth of 0, by Taylor's polynomial. Both have 15 fractional bits.
inline constexpr auto exp_near_an_eighth = phrase<"exp_near_an_eighth">(x)(
    let(y = short_product(x, x),
        rest = short_product(tosa::add(halved_up(short_product(y, y), 2), short_product(y, x)),
                             in_fixed_point(1.0 / 3, 15)),
        base = in_fixed_point(0.8824969, 15),
        tosa::add(short_product(tosa::add(x, halved_up(tosa::add(rest, y), 1)), base), base)));

/// `exp(-x)` for `x` above 0, both with 15 fractional bits: within the last quarter, and then for each bit of
/// the number of whole quarters. From 16 on it is 0. A bit that is shifted into the sign, with a 1 below it,
/// gives a number that is far to one side or the other of the two factors.
inline constexpr auto short_decay = phrase<"short_decay">(x)(
    let(distance = tosa::minimum(x, 64 * short_one),
        count = halved_up(tosa::sub(distance, (short_one / 2) + 1), 13),
        bits = tosa::add(tosa::mul(count, 2), 1),
        rest = tosa::sub(tosa::mul(bits, short_one / 2), distance),
        fold(y.from(exp_near_an_eighth(rest)), n.in(range_of(0, 6)),
             short_product(tosa::maximum(tosa::minimum(tosa::logical_left_shift(bits, 30 - n), 32768),
                                         quarter_decay(n)),
                           y))));

/// `2 / (1 + x)` with 13 fractional bits, for `x` with 15: three of Newton's steps from a line.
inline constexpr auto short_reciprocal = phrase<"short_reciprocal">(x)(
    let(d = halved_up(tosa::add(x, INT16_MAX), 1),
        rough = tosa::add(short_product(d, in_fixed_point(-32.0 / 17, 13)), in_fixed_point(48.0 / 17, 13)),
        fold(y.from(rough), i.in(range_of(0, 3)),
             tosa::add(y, tosa::mul(short_product(y, tosa::sub(short_one, short_product(d, y))), 4)))));

inline constexpr auto wide_product = phrase<"wide_product">(x, y)(tosa::mul(x, y, attr<"to"> = DType::i32));

inline constexpr auto sign_of = phrase<"sign_of">(x)(clamped(as_i32(x), -1, 1));

/// `x` times a factor, held to an i16, times a sign.
inline constexpr auto with_sign = phrase<"with_sign">(x, factor, sign)(
    tosa::mul(tosa::minimum(tosa::mul(x, factor), INT16_MAX), sign));

inline constexpr auto curves = rule_table(
    // The two share most ops. `base` is 0, a half or just under 1, as `x` is above, at or below 0.
    rule<"gate-curves">(tfl::gate_curves(x, y, attr<"integer_bits"> = bits)
        >> let(distance = tosa::concat(tosa::mul(tosa::abs(as_i32(x)), 8),
                                       tosa::mul(tosa::abs(as_i32(y)), power_of_two(bits + 1)),
                                       attr<"axis"> = 3),
               z = short_reciprocal(short_decay(distance)),
               n = dim_of(x, 3),
               base = tosa::sub(16384, tosa::mul(sign_of(x), INT16_MAX, single(1, DType::i8))),
               results(tosa::add(base, with_sign(slice_along(z, 3, 0, n), 2, sign_of(x))),
                       with_sign(tosa::sub(slice_along(z, 3, n, dim_of(y, 3)), short_one), 4, sign_of(y))))));
// clang-format on

}  // namespace graft::rules::detail::recurrent
