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

/// For each of the six bits of a number of quarters, by how much `exp(-quarters / 4)` is below 1 if only that
/// is set. It has 15 fractional bits.
inline constexpr auto quarter_decays = function<"quarter_decays">([] {
  std::vector<Int> losses(6);
  for (int bit = 0; Int& loss : losses) {
    loss = 32768 - std::llround(32768 * std::exp(-std::ldexp(0.25, bit++)));
  }
  return Tensor::of<Int>({1, 6, 1, 1}, losses).cast(DType::i32);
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
/// the number of whole quarters. From 16 on it is 0. The bits lie along axis 1, as -1 or 0.
inline constexpr auto short_decay = phrase<"short_decay">(x)(
    let(distance = tosa::minimum(x, 64 * short_one),
        count = halved_up(tosa::sub(distance, (short_one / 2) + 1), 13),
        z = tosa::logical_left_shift(count, tosa::reshape(ints(31, 30, 29, 28, 27, 26), ints(1, 6, 1, 1))),
        factors = tosa::add(tosa::mul(tosa::maximum(tosa::minimum(z, 0), -1), quarter_decays()), 32768),
        rest = tosa::sub(tosa::add(tosa::mul(count, short_one), short_one / 2), distance),
        fold(y.from(exp_near_an_eighth(rest)), n.in(range_of(0, 6)),
             short_product(y, slice_along(factors, 1, n, 1)))));

/// `2 / (1 + x)` with 13 fractional bits, for `x` with 15: three of Newton's steps from a line.
inline constexpr auto short_reciprocal = phrase<"short_reciprocal">(x)(
    let(d = halved_up(tosa::add(x, INT16_MAX), 1),
        rough = tosa::add(short_product(d, in_fixed_point(-32.0 / 17, 13)), in_fixed_point(48.0 / 17, 13)),
        fold(y.from(rough), i.in(range_of(0, 3)),
             tosa::add(y, tosa::mul(short_product(y, tosa::sub(short_one, short_product(d, y))), 4)))));

inline constexpr auto wide_product = phrase<"wide_product">(x, y)(tosa::mul(x, y, attr<"to"> = DType::i32));

/// `x * 2^bits` as an i16, times a sign.
inline constexpr auto with_sign = phrase<"with_sign">(x, bits, sign)(
    wide_product(int8::shifted(x, 0, -bits, 0, DType::i16), sign));

inline constexpr auto curves = rule_table(
    // The two share most ops. `base` is 0, a half or just under 1, as `x` is above, at or below 0.
    rule<"gate-curves">(tfl::gate_curves(x, y, attr<"integer_bits"> = bits)
        >> let(p = clamped(x, -1, 1),
               q = clamped(y, -1, 1),
               distance = tosa::concat(tosa::mul(wide_product(x, p), 8),
                                       tosa::mul(wide_product(y, q), power_of_two(bits + 1)),
                                       attr<"axis"> = 3),
               z = short_reciprocal(short_decay(distance)),
               n = dim_of(x, 3),
               base = tosa::sub(16384, int8::rescaled(p, int8::exactly(16383.5), single(0, DType::i16),
                                                      int8::no_zero(), DType::i32)),
               results(tosa::add(base, with_sign(slice_along(z, 3, 0, n), 1, p)),
                       with_sign(tosa::sub(slice_along(z, 3, n, dim_of(y, 3)), short_one), 2, q)))));
// clang-format on

}  // namespace graft::rules::detail::recurrent
