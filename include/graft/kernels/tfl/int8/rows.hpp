// Kernels that normalise each quantised row: softmax, its logarithm, and division by the length.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>

#include "graft/kernels/common/reduce.hpp"
#include "graft/kernels/tfl/int8/curves.hpp"

namespace graft::tfl::detail::int8 {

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

/// The logarithm in Q5 of x >= 1 in Q12: a multiple of ln 2, and a rational function around 2^(-1/4).
inline Wide logarithm(Wide x) {
  const double root = std::sqrt(std::numbers::sqrt2);
  const Wide sqrt_half = fixed(std::sqrt(0.5), 0);
  const Wide centre = fixed(1 / root, 0);
  const int lower_width = width_of(times_fraction(x, sqrt_half));
  const Wide r = std::min(saturate(2 * times_fraction(normalised(x), sqrt_half), 32),
                          saturate(x << (31 - lower_width), 32));
  const Wide octaves = std::max(fixed(width_of(x) - 19.75, 6), fixed(lower_width - 19.25, 6));
  const Wide p = (r + centre + 1) / 2;
  const Wide q = 2 * (r - centre);
  const Wide q2 = times_fraction(q, q);
  const Wide above =
      times_fraction(q, r) + times_fraction(times_fraction(q, q2), fixed(11.0 / 240 * root, 0));
  const Wide below =
      times_fraction(p, fixed((2 / root) - root, 0) + q + times_fraction(fixed(root / 20, 0), q2)) +
      times_fraction(fixed(root / 4, 0), q);
  return 2 * (times_fraction(octaves, fixed(std::numbers::ln2, 0)) +
              times_fraction(shift_right(above, 6), reciprocal_of_twice((below + two_to(31)) / 2)));
}

inline Tensor row_sums(const Tensor& x) { return graft::detail::reduce<Wide>(x, {-1}, 0, std::plus<>{}); }

/// By how many levels each element lies below its row's peak.
inline Tensor gaps_of(const Tensor& logits) {
  const auto larger = [](Wide a, Wide b) { return std::max(a, b); };
  return map_elements<Wide>(std::minus<>{}, graft::detail::reduce<Wide>(logits, {-1}, INT16_MIN, larger),
                            logits);
}

/// What softmax and its logarithm make of bytes.
class Exponentials {
 public:
  Exponentials(const Tensor& logits, double beta) : gaps_(gaps_of(logits)) {
    const double factor = std::min<double>(std::ldexp(beta * scale_of(logits), 26), INT32_MAX);
    if (!(factor > 1)) {
      decline("TFLite needs beta times the input's scale to be more than 2^-26");
    }
    const Multiplier to_q5 = Multiplier::nearest(factor);
    for (Wide gap = 0; gap < 256 && gap * two_to(to_q5.exponent) <= fixed(31, 5); ++gap) {
      exponents_.push_back(times_fraction(-gap * two_to(to_q5.exponent), to_q5.fraction));
      powers_.push_back(exp_of_negative(exponents_.back()));
    }
  }

  /// In Q5. One that is too low to count is far below its range.
  [[nodiscard]] Tensor exponents() const { return looked_up(exponents_, -two_to(40)); }
  /// In Q0.
  [[nodiscard]] Tensor powers() const { return looked_up(powers_, 0); }
  /// In Q12.
  [[nodiscard]] Tensor sums(bool& wrapped) const {
    const Tensor sums =
        row_sums(map_elements<Wide>([](Wide power) { return shift_right(power, 12); }, powers()));
    wrapped = wrapped || !graft::detail::fits(sums, DType::i32);
    return sums;
  }

 private:
  [[nodiscard]] Tensor looked_up(const Ints& table, Wide beyond) const {
    return map_elements<Wide>(
        [&](Wide gap) { return gap < std::ssize(table) ? table[static_cast<std::size_t>(gap)] : beyond; },
        gaps_);
  }

  Tensor gaps_;
  Ints exponents_;
  Ints powers_;
};

/// Declines unless the result has that many steps to a unit, and zero at that level, as TFLite does.
inline void expect_levels(const Levels& levels, float steps, Wide zero) {
  if (levels.above_zero(0) != zero || std::abs((levels.scale() * steps) - 1) > 0.001F) {
    decline("TFLite needs the result to have the scale 1/", steps, " and the zero point ", zero);
  }
}

/// Exponents down to -10, and the reciprocal of a sum, are read from polylines.
inline Tensor softmax_of_int16(const Call& call, const Levels& levels, float beta) {
  expect_levels(levels, 32768, 0);
  constexpr double range = UINT16_MAX;
  const Polyline exponential(10 / range * -range, 0.0, 2 / range, [](double x) { return std::exp(x); });
  const Polyline reciprocal(0.0, 1 / range * range, 2 / range, [](double x) { return 1 / (1 + x); });
  const Multiplier to_exponent = Multiplier::nearest(scale_of(call.operand(0)) * beta / (10 / range));
  bool& wrapped = call.runtime().wrapped;
  const auto power_of = [&](Wide gap) {
    return exponential(saturate(to_exponent.times(-gap, wrapped) + INT16_MAX, 16));
  };
  const Tensor powers = map_elements<Wide>(power_of, gaps_of(call.operand(0)));
  const auto share = [&](Wide power, Wide sum) {
    wrap(sum, wrapped);
    const Wide inverse = reciprocal(saturate(shift_right(normalised(sum), 14) - (3 * two_to(15)), 16));
    return levels.clamp(shift_right(power * inverse, width_of(sum) - 1));
  };
  return levels.store(map_elements<Wide>(share, powers, row_sums(powers)));
}

inline Tensor run_softmax(const Call& call) {
  const Levels levels(call);
  const auto beta = static_cast<float>(call.attr<double>("beta"));
  if (call.operand(0).dtype() == DType::i16) {
    return softmax_of_int16(call, levels, beta);
  }
  if (call.result_type().dtype() == DType::i8) {
    expect_levels(levels, 256, INT8_MIN);
  }
  // Once a sum reaches 512, the last shift to a byte is by 32 bits or more, and TFLite aborts. Here it is
  // exact.
  const int bits = width_of(levels.highest() - levels.lowest());
  const auto share = [&](Wide power, Wide sum) {
    const Wide whole = times_fraction(reciprocal_of_twice(normalised(sum)), power);
    return levels.clamp(levels.lowest() + shift_right(whole, width_of(sum) - 20 + 31 - bits));
  };
  const Exponentials row(call.operand(0), beta);
  return levels.store(map_elements<Wide>(share, row.powers(), row.sums(call.runtime().wrapped)));
}

inline Tensor run_log_softmax(const Call& call) {
  const Levels levels(call);
  expect_levels(levels, 16, levels.highest());
  const Exponentials row(call.operand(0), 1);
  const auto level = [&](Wide exponent, Wide log_sum) {
    return levels.above_zero(shift_right(exponent - log_sum, 22));
  };
  const Tensor sums = row.sums(call.runtime().wrapped);
  const auto log_of = [](Wide sum) { return logarithm(saturate(sum, 32)); };
  return levels.store(map_elements<Wide>(level, row.exponents(), map_elements<Wide>(log_of, sums)));
}

/// For uint8 the seven bits of the result come in before the first rounding, and for int8 as late as they
/// can.
inline Tensor run_l2_normalization(const Call& call) {
  const Levels levels(call);
  const bool is_unsigned = call.result_type().dtype() == DType::u8;
  expect_levels(Levels(call.result_type()), 128, is_unsigned ? 128 : 0);
  const Tensor rows = centred(call.operand(0));
  bool& wrapped = call.runtime().wrapped;
  const auto divide = [&](Wide x, Wide squares) {
    Multiplier inverse = inverse_root(wrap(squares, wrapped));
    inverse.exponent += is_unsigned ? 0 : 7;
    return levels.above_zero(inverse.times(is_unsigned ? 128 * x : x));
  };
  return levels.store(
      map_elements<Wide>(divide, rows, row_sums(map_elements<Wide>(std::multiplies<>{}, rows, rows))));
}

}  // namespace graft::tfl::detail::int8
