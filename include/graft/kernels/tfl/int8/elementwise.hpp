// Int8 kernels for arithmetic, activations, and the conversions to and from float.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>

#include "graft/kernels/tfl/int8/levels.hpp"

namespace graft::tfl::detail::int8 {

/// Adds `Sign` times the second operand. Both are first brought to one scale, 20 bits finer than twice the
/// coarser of theirs.
template <int Sign>
Tensor run_add(const Call& call) {
  constexpr int finer = 20;
  const Levels levels(call);
  const double left = scale_of(call.operand(0));
  const double right = scale_of(call.operand(1));
  const double common = 2 * std::max(left, right);
  const Multiplier for_left = Multiplier::nearest(left / common);
  const Multiplier for_right = Multiplier::nearest(right / common);
  bool& wrapped = call.runtime().wrapped;
  const auto add = [&](Wide x, Wide y) {
    return for_left.times(x * two_to(finer), wrapped) + (Sign * for_right.times(y * two_to(finer), wrapped));
  };
  return rescaled(call, levels, map_elements<Wide>(add, centred(call.operand(0)), centred(call.operand(1))),
                  Multiplier::nearest(std::ldexp(common, -finer) / levels.scale()));
}

inline Tensor run_mul(const Call& call) {
  const Levels levels(call);
  const Tensor& x = call.operand(0);
  const Tensor& y = call.operand(1);
  return rescaled(call, levels, map_elements<Wide>(std::multiplies<>{}, centred(x), centred(y)),
                  Multiplier::nearest(scale_of(x) * scale_of(y) / levels.scale()));
}

inline Tensor clamped(const Call& call, float low, float high) {
  Levels levels(call);
  levels.keep(low, high);
  const Tensor& x = call.operand(0);
  return rescaled(call, levels, centred(x), Multiplier::nearest(scale_of(x) / levels.scale()));
}

inline Tensor run_relu(const Call& call) { return clamped(call, 0, HUGE_VALF); }
inline Tensor run_relu6(const Call& call) { return clamped(call, 0, 6); }
inline Tensor run_relu_n1_to_1(const Call& call) { return clamped(call, -1, 1); }
inline Tensor run_relu_0_to_1(const Call& call) { return clamped(call, 0, 1); }

/// Multiplies the negative elements by `slopes`, which are integers in units of `unit`.
inline Tensor leaked(const Call& call, const Tensor& slopes, float unit) {
  const Levels levels(call);
  const float scale = scale_of(call.operand(0));
  const Multiplier above = Multiplier::nearest(scale / levels.scale());
  const Multiplier below = Multiplier::nearest(scale * unit / levels.scale());
  bool& wrapped = call.runtime().wrapped;
  const auto leak = [&](Wide x, Wide slope) {
    return levels.above_zero(x >= 0 ? above.times(x, wrapped) : below.times(x * slope, wrapped));
  };
  return levels.store(map_elements<Wide>(leak, centred(call.operand(0)), slopes));
}

inline Tensor run_leaky_relu(const Call& call) {
  return leaked(call, Tensor::of<Wide>({}, {1}), static_cast<float>(call.attr<double>("alpha")));
}

inline Tensor run_prelu(const Call& call) {
  return leaked(call, centred(call.operand(1)), scale_of(call.operand(1)));
}

/// Applies `function` to the real that each element stands for, in `float`.
inline Tensor through_float(const Call& call, float (*function)(float)) {
  const Levels levels(call);
  const float scale = scale_of(call.operand(0));
  const float inverse = 1 / levels.scale();
  if (!std::isnormal(inverse)) {
    decline("the result's scale is out of float's range");
  }
  const auto apply = [&](Wide x) {
    return levels.nearest(function(scale * static_cast<float>(x)) * inverse);
  };
  return levels.store(map_elements<Wide>(apply, centred(call.operand(0))));
}

inline Tensor run_logistic(const Call& call) {
  return through_float(call, [](float x) { return 1 / (1 + std::exp(-x)); });
}

inline Tensor run_tanh(const Call& call) {
  return through_float(call, [](float x) { return std::tanh(x); });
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

/// A multiplier for the 16-bit arithmetic of `hard_swish`.
class ShortMultiplier {
 public:
  explicit ShortMultiplier(float real) : full_(Multiplier::nearest(real)) {}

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

inline Tensor run_quantize(const Call& call) {
  const Levels levels(call);
  const Tensor& x = call.operand(0);
  if (x.type().is_quantized()) {
    return rescaled(call, levels, centred(x), Multiplier::nearest(double{scale_of(x)} / levels.scale()));
  }
  const float scale = levels.scale();
  bool& wrapped = call.runtime().wrapped;
  const auto quantize = [&](float real) {
    // TFLite's conversion of NaN is undefined, as an overflow is.
    const float steps = real / scale;
    wrapped = wrapped || std::isnan(steps);
    return levels.nearest(std::isnan(steps) ? 0 : steps);
  };
  return levels.store(map_elements<float, Wide>(quantize, x));
}

inline Tensor run_dequantize(const Call& call) {
  const Tensor& x = call.operand(0);
  const Tensor scales = along_quantized_axis(x, x.type().quantization().scales());
  return map_elements<float>(std::multiplies<>{}, centred(x), scales);
}

}  // namespace graft::tfl::detail::int8
