// Int8 kernels for the mean and for softmax. "Qn" is a 32-bit number with n bits between sign and point.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>

#include "graft/kernels/common/reduce.hpp"
#include "graft/kernels/tfl/int8/levels.hpp"

namespace graft::tfl::detail::int8 {

/// The division by the count is folded into the multiplier, and truncates it.
inline Tensor run_mean(const Call& call) {
  const Levels levels(call);
  const Tensor& input = call.operand(0);
  const Tensor sums = graft::detail::reduce<Wide>(centred(input), call.operand(1).ints(), 0, std::plus<>{});
  if (input.size() == 0) {
    return levels.store(sums);
  }
  const Wide count = input.size() / sums.size();
  const Multiplier whole = Multiplier::nearest(double{scale_of(input)} / levels.scale());
  const int log_count = 63 - std::countl_zero(static_cast<std::uint64_t>(count));
  const int shift = std::min({log_count, 32, 31 + whole.exponent});
  return rescaled(call, levels, sums, {whole.fraction * two_to(shift) / count, whole.exponent - shift});
}

/// `real` in Qn.
inline Wide fixed(double real, int n) { return std::llround(std::ldexp(real, 31 - n)); }

/// e^x for x from -1/4 to just below 0, both in Q0: Taylor's series around -1/8, to the fourth power.
inline Wide exp_near_zero(Wide x) {
  const Wide d = x + fixed(0.125, 0);
  const Wide d2 = times_fraction(d, d);
  const Wide d3 = times_fraction(d2, d);
  const Wide d4 = times_fraction(d2, d2);
  const Wide tail = shift_right(times_fraction(shift_right(d4, 2) + d3, fixed(1.0 / 3, 0)) + d2, 1);
  const Wide centre = fixed(std::exp(-0.125), 0);
  return centre + times_fraction(centre, d + tail);
}

/// e^x in Q0, for x in Q5 that is not positive. Each bit of its whole quarters contributes a factor.
inline Wide exp_of_negative(Wide x) {
  if (x == 0) {
    return INT32_MAX;
  }
  const Wide quarter = fixed(0.25, 5);
  const Wide quarters = (-x - 1) / quarter;
  Wide power = exp_near_zero((x + (quarters * quarter)) * two_to(5));
  for (int bit = 0; bit < 7; ++bit) {
    if ((quarters & two_to(bit)) != 0) {
      power = times_fraction(power, fixed(std::exp(-std::ldexp(0.25, bit)), 0));
    }
  }
  return power;
}

/// 1 / (2 * half) for `half` from 1/2 to 1, both in Q0: three steps of Newton's method, in Q2.
inline Wide reciprocal_of_twice(Wide half) {
  Wide guess = fixed(48.0 / 17, 2) + times_fraction(half, fixed(-32.0 / 17, 2));
  for (int step = 0; step < 3; ++step) {
    guess += 4 * times_fraction(guess, fixed(1, 2) - times_fraction(half, guess));
  }
  return saturate(2 * guess, 32);
}

/// e^(-beta * scale * gap) in Q0, for each gap by which a level can lie below its row's peak.
inline Ints softmax_powers(double beta, double scale) {
  const double factor = std::min<double>(std::ldexp(beta * scale, 26), INT32_MAX);
  if (!(factor > 1)) {
    decline("TFLite needs beta times the input's scale to be more than 2^-26");
  }
  const Multiplier to_q5 = Multiplier::nearest(factor);
  Ints powers(256, 0);
  for (Wide gap = 0; gap < std::ssize(powers) && gap * two_to(to_q5.exponent) <= fixed(31, 5); ++gap) {
    powers[static_cast<std::size_t>(gap)] =
        exp_of_negative(times_fraction(-gap * two_to(to_q5.exponent), to_q5.fraction));
  }
  return powers;
}

inline Tensor run_softmax(const Call& call) {
  using graft::detail::reduce;
  const Levels levels(call);
  if (levels.above_zero(0) != INT8_MIN || std::abs((levels.scale() * 256) - 1) > 0.001F) {
    decline("TFLite needs the result to have the scale 1/256 and the zero point -128");
  }
  const Tensor& logits = call.operand(0);
  const Ints table = softmax_powers(static_cast<float>(call.attr<double>("beta")), scale_of(logits));
  const Tensor peaks = reduce<Wide>(logits, {-1}, INT8_MIN, [](Wide a, Wide b) { return std::max(a, b); });
  const Tensor powers = map_elements<Wide>(
      [&](Wide level, Wide peak) { return table[static_cast<std::size_t>(peak - level)]; }, logits, peaks);
  const Tensor q12_sums =
      reduce<Wide>(powers, {-1}, 0, [](Wide sum, Wide power) { return sum + shift_right(power, 12); });

  // Once a sum reaches 512, the last shift is by 32 bits or more, and TFLite aborts. Here it is exact.
  bool& wrapped = call.runtime().wrapped;
  const auto share = [&](Wide power, Wide sum) {
    wrap(sum, wrapped);
    const int width = 64 - std::countl_zero(static_cast<std::uint64_t>(sum));
    const Wide half = width <= 31 ? sum << (31 - width) : sum >> (width - 31);
    const int log_sum = width - 20;
    return levels.above_zero(shift_right(times_fraction(reciprocal_of_twice(half), power), log_sum + 31 - 8));
  };
  return levels.store(map_elements<Wide>(share, powers, q12_sums));
}

}  // namespace graft::tfl::detail::int8
