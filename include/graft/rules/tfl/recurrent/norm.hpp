// The layer norm of TFLite's integer LSTM, whose 64-bit sums are taken apart into 32-bit ones.
#pragma once

#include <algorithm>
#include <cstdint>

#include "graft/rules/lower/reduce.hpp"
#include "graft/rules/tfl/int8/newton.hpp"

namespace graft::rules::detail::recurrent {

using fixed::Int;

/// From a normalised value times a coefficient to 12 fractional bits.
inline constexpr auto norm_factor = function<"norm_factor">([](Value coefficients) {
  if (coefficients.size() > UINT16_MAX) {
    decline("the sum of ", coefficients.size(), " cells could overflow");
  }
  fixed::Factor scaled = fixed::Factor::of(int8::scale(coefficients));
  scaled.shift -= 12;
  return int8::listed(scaled);
});

/// What stands in for a variance below 1.
inline constexpr auto least_variance = function<"least_variance">([](Value coefficients) {
  return static_cast<Int>(std::clamp(10000 * int8::scale(coefficients), 1.0F, 0x1p30F));
});

// clang-format off
inline constexpr auto above_ten_bits = phrase<"above_ten_bits">(x)(tosa::arithmetic_right_shift(x, 10));
inline constexpr auto low_ten_bits = phrase<"low_ten_bits">(x)(tosa::bitwise_and(x, 1023));

/// Of each row, with 10 more fractional bits, rounded towards zero.
inline constexpr auto fine_mean = phrase<"fine_mean">(x)(
    let(total = sum_last(x), n = dim_of(x, -1), q = tosa::intdiv(total, n),
        tosa::add(tosa::mul(q, 1024), tosa::intdiv(tosa::mul(tosa::sub(total, tosa::mul(q, n)), 1024), n))));

/// Of each row, with 20 more fractional bits. TFLite rounds the reciprocal of the count down.
inline constexpr auto finer_mean = phrase<"finer_mean">(x)(tosa::mul(sum_last(x), (1 << 20) / dim_of(x, -1)));

/// The mean of the squares less the square of the mean, in three digits of 10 bits, of which two are dropped.
inline constexpr auto row_variance = phrase<"row_variance">(x, mean)(
    let(y = tosa::mul(x, x), z = above_ten_bits(y), high = above_ten_bits(mean), low = low_ten_bits(mean),
        p = tosa::sub(finer_mean(low_ten_bits(y)), tosa::mul(low, low)),
        q = tosa::sub(finer_mean(low_ten_bits(z)), tosa::mul(tosa::add(high, high), low)),
        tosa::add(tosa::sub(finer_mean(above_ten_bits(z)), tosa::mul(high, high)),
                  above_ten_bits(tosa::add(q, above_ten_bits(p))))));

/// `x / sqrt(variance)`, for a variance from 1 to 2^30, which is first moved up by `2 * n` bits.
inline constexpr auto over_deviation = phrase<"over_deviation">(x, variance)(
    let(n = tosa::arithmetic_right_shift(tosa::sub(tosa::clz(variance), 1), 1),
        high = tosa::logical_left_shift(variance, tosa::add(n, n)),
        z = int8::inverse_root(tosa::arithmetic_right_shift(high, 2)),
        factor = tosa::select(tosa::equal(variance, 1), INT32_MAX,
                              tosa::logical_left_shift(z, tosa::maximum(tosa::sub(n, 12), 0))),
        y = int8::fraction_product(x, factor),
        bits = tosa::maximum(tosa::sub(12, n), 0),
        int8::halved_away(y, bits)));

inline constexpr auto norms = rule_table(
    rule<"gate-norm">(tfl::gate_norm(x, w, bias)
        >> let(z = as_i32(x),
               mean = fine_mean(z),
               rough = row_variance(z, mean),
               variance = tosa::select(tosa::greater(rough, 0), rough, least_variance(w)),
               y = over_deviation(tosa::sub(tosa::mul(z, 1024), mean), variance),
               total = tosa::add(tosa::mul(y, as_i32(stored(w))), bias),
               share = int8::halved_away(total, 10),
               int8::scaled_total(share, norm_factor(w), 1 << 21, int8::single(0, DType::i16), DType::i16))));
// clang-format on

}  // namespace graft::rules::detail::recurrent
