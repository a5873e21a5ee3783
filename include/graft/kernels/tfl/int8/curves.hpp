// Kernels for the functions of one quantised value that are not made of straight lines.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <numbers>

#include "graft/kernels/tfl/int8/levels.hpp"

namespace graft::tfl::detail::int8 {

/// A function of int16 as 512 straight pieces. Each knot is moved by half the error in the middle of the
/// piece after it.
class Polyline {
 public:
  /// For inputs from `first` to `last`, and results in steps of `unit`.
  template <std::floating_point Real, std::invocable<Real> Function>
  Polyline(Real first, Real last, Real unit, const Function& function) {
    const Real per_unit = 65536 / ((unit * INT16_MAX) - (unit * INT16_MIN));
    const Real length = (last - first) / 512;
    const auto height = [&](Real x) { return function(x) * per_unit; };
    for (int piece = 0; piece < 512; ++piece) {
      const Real start = first + (static_cast<Real>(piece) * length);
      const Real own = std::round(height(start));
      const Real chord = std::round((height(first + (static_cast<Real>(piece + 1) * length)) + own) / 2);
      add_knot(own - std::round((chord - std::round(height(start + (length / 2)))) / 2));
    }
    add_knot(std::round(height(last)));
  }

  /// As in TFLite, the slope of a piece and the result keep their low 16 bits.
  Wide operator()(Wide x) const {
    const auto piece = static_cast<std::size_t>((x - INT16_MIN) / 128);
    const Wide slope = static_cast<std::int16_t>(knots_[piece + 1] - knots_[piece]);
    return static_cast<std::int16_t>(knots_[piece] + (((slope * ((x - INT16_MIN) % 128)) + 64) >> 7));
  }

 private:
  /// Only infinite heights make NaN.
  void add_knot(double height) {
    knots_.push_back(std::isnan(height) ? INT16_MAX
                                        : std::llround(std::clamp<double>(height, INT16_MIN, INT16_MAX)));
  }

  Ints knots_;
};

/// Applies `function` to the real that each element stands for, in `float`; for int16, piece by piece.
inline Tensor through_float(const Call& call, const std::function<float(float)>& function) {
  const Levels levels(call);
  const float scale = scale_of(call.operand(0));
  const float inverse = 1 / levels.scale();
  if (!std::isnormal(inverse)) {
    decline("the result's scale is out of float's range");
  }
  if (call.result_type().dtype() == DType::i16) {
    return mapped(call, Polyline(scale * INT16_MIN, scale * INT16_MAX, levels.scale(), function));
  }
  return mapped(call,
                [&](Wide x) { return levels.nearest(function(scale * static_cast<float>(x)) * inverse); });
}

/// The logistic function of `x / (24 * 2^bits)`, times `2^(16 + bits)`, from 256 samples. Each is raised by
/// half of what a chord falls short in the middle.
inline Wide logistic_between_samples(Wide x, int bits) {
  const auto sample = [](Wide i) -> Wide {
    const auto exact = [i](double beside) {
      return 65536 / (1 + std::exp(-(static_cast<double>(i) + beside) / 24));
    };
    return i == 255 ? UINT16_MAX : std::llround(exact(0) - ((exact(1) + exact(-1) - (2 * exact(0))) / 16));
  };
  const Wide i = x >> bits;
  return (sample(i) << bits) + ((x % two_to(bits)) * (sample(i + 1) - sample(i)));
}

/// The elements of an int16 operand, in units of 1 / (3 * 4096). Scales up to `2^(largest_shift - 12)` that
/// are about powers of two count as such.
inline Tensor in_thirds(const Call& call, int largest_shift) {
  if (octave_of(scale_of(call.result_type())) != -15) {
    decline("TFLite needs the result to have the scale 2^-15");
  }
  const float scale = scale_of(call.operand(0));
  double factor = scale * 4096.0 * 3;
  if (const int shift = octave_of(scale).value_or(0) + 12; 0 <= shift && shift <= largest_shift) {
    factor = std::ldexp(3, shift);
  }
  int bits = 0;
  for (; factor <= INT16_MAX / 2.0 && bits <= 30; ++bits) {
    factor *= 2;
  }
  if (!(1 <= factor && factor < 65535)) {
    decline("the input's scale of ", scale, " is out of TFLite's range");
  }
  const auto convert = [=](Wide x) { return ((x * static_cast<Wide>(factor)) + (two_to(bits) / 2)) >> bits; };
  return map_elements<Wide>(convert, call.operand(0));
}

inline Tensor run_logistic(const Call& call) {
  if (call.result_type().dtype() != DType::i16) {
    return through_float(call, [](float x) { return 1 / (1 + std::exp(-x)); });
  }
  const auto logistic = [](Wide x) {
    const Wide high =
        std::abs(x) >> 9 >= 255 ? Wide{INT16_MAX} << 10 : logistic_between_samples(std::abs(x), 9);
    return (x >= 0 ? high + 512 : two_to(25) - high + 511) >> 10;
  };
  return Levels(call).store(map_elements<Wide>(logistic, in_thirds(call, 0)));
}

inline Tensor run_tanh(const Call& call) {
  if (call.result_type().dtype() != DType::i16) {
    return through_float(call, [](float x) { return std::tanh(x); });
  }
  const auto tanh = [](Wide x) {
    const Wide high =
        std::abs(x) >> 8 >= 255 ? Wide{UINT16_MAX} << 8 : logistic_between_samples(std::abs(x), 8);
    return (x >= 0 ? high - two_to(23) + 128 : two_to(23) - high + 127) >> 8;
  };
  return Levels(call).store(map_elements<Wide>(tanh, in_thirds(call, 1)));
}

inline Tensor run_gelu(const Call& call) {
  if (!call.attr<bool>("approximate")) {
    return through_float(call, [](float x) { return x / 2 * std::erfc(x * -std::sqrt(0.5F)); });
  }
  return through_float(call, [](float x) {
    const auto slope = static_cast<float>(std::sqrt(2 / std::numbers::pi));
    return x / 2 * (1 + std::tanh(slope * (x + (0.044715F * x * x * x))));
  });
}

inline Tensor run_elu(const Call& call) {
  return through_float(call, [](float x) { return x < 0 ? std::expm1(x) : x; });
}

inline Tensor run_exp(const Call& call) {
  return through_float(call, [](float x) { return std::exp(x); });
}

inline Tensor run_log(const Call& call) {
  const Levels levels(call);
  const float least = static_cast<float>(levels.lowest() - levels.above_zero(0)) * levels.scale();
  return through_float(call, [least](float x) { return x > 0 ? std::log(x) : least; });
}

/// It truncates. TFLite refuses to run on a negative number, here and in `rsqrt`, where it counts as zero.
inline Tensor run_sqrt(const Call& call) {
  const Levels levels(call);
  const float scale = scale_of(call.operand(0));
  return mapped(call, [&](Wide x) {
    return levels.nearest(
        std::trunc(std::sqrt(scale * static_cast<float>(std::max<Wide>(x, 0))) / levels.scale()));
  });
}

inline Tensor run_rsqrt(const Call& call) {
  const Levels levels(call);
  if (call.result_type().dtype() == DType::i16) {
    const float most = INT16_MAX * levels.scale();
    return through_float(call, [most](float x) { return x > 0 ? 1 / std::sqrt(x) : most; });
  }
  constexpr int finer = 20;
  Multiplier to_result = Multiplier::nearest(1.0 / (std::sqrt(scale_of(call.operand(0))) * levels.scale()));
  to_result.exponent -= finer;
  bool& wrapped = call.runtime().wrapped;
  return mapped(call, [&](Wide x) {
    Multiplier root = inverse_root(x);
    root.exponent += finer;
    return x > 0 ? levels.above_zero(to_result.times(root.times(1), wrapped)) : levels.highest();
  });
}

/// A multiplier for the 16-bit arithmetic of `hard_swish`.
class ShortMultiplier {
 public:
  explicit ShortMultiplier(float real) : full_(Multiplier::nearest(real)) {
    if (exponent() > 29) {
      decline("the scales make a multiplier of ", real, ", which is too large for TFLite");
    }
  }

  [[nodiscard]] int exponent() const { return full_.exponent; }

  [[nodiscard]] Wide by_fraction(Wide x) const {
    return times_fraction(x, saturate(shift_right(full_.fraction, 16), 16), 16);
  }

  /// For an exponent that is not positive. Past 15 bits TFLite's rounding mask overflows, and gives 1 or -1.
  [[nodiscard]] Wide by_exponent(Wide x) const {
    if (exponent() < -15) {
      return x < 0 ? -1 : 1;
    }
    return shift_right(x, -exponent());
  }

  /// Saturates. The last doubling comes after the fraction, so that a saturated result is an end of the
  /// range.
  [[nodiscard]] Wide times(Wide x) const {
    if (exponent() <= 0) {
      return by_exponent(by_fraction(x));
    }
    return saturate(2 * by_fraction(saturate(x * two_to(exponent() - 1), 16)), 16);
  }

 private:
  Multiplier full_;
};

/// `x` times a gate that rises from 0 at -3 to 1 at 3.
inline Tensor run_hard_swish(const Call& call) {
  constexpr Wide finer = 128;
  const Levels levels(call);
  const float fine_scale = scale_of(call.operand(0)) / finer;
  const ShortMultiplier to_result(fine_scale / levels.scale());
  const ShortMultiplier to_thirds(fine_scale / (3.0F / 32768));
  if (to_result.exponent() > 0) {
    decline("TFLite needs the input's scale to be less than 128 times the result's");
  }
  const auto swish = [&](Wide x) {
    const Wide gate = (to_thirds.times(x * finer) + two_to(15)) / 2;
    return levels.above_zero(to_result.by_exponent(gate * to_result.by_fraction(x * finer) / two_to(15)));
  };
  return levels.store(map_elements<Wide>(swish, centred(call.operand(0))));
}

}  // namespace graft::tfl::detail::int8
