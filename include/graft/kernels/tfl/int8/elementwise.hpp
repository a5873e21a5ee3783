// Kernels for quantised arithmetic, comparisons, rectifiers and conversions.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>

#include "graft/kernels/tfl/borrowed.hpp"
#include "graft/kernels/tfl/int8/levels.hpp"

namespace graft::tfl::detail::int8 {

/// Operand `i`, less its zero point, in steps that are `finer` bits finer than `unit`.
inline Tensor in_steps_of(const Call& call, std::size_t i, double unit, int finer) {
  const Multiplier share = Multiplier::nearest(scale_of(call.operand(i)) / unit);
  bool& wrapped = call.runtime().wrapped;
  return map_elements<Wide>([&](Wide x) { return share.times(x * two_to(finer), wrapped); },
                            centred(call.operand(i)));
}

inline double twice_coarser_scale(const Call& call) {
  return 2.0 * std::max(scale_of(call.operand(0)), scale_of(call.operand(1)));
}

/// The sum of int16 terms that need only be shifted, one of them not at all. Nothing if they are not such.
inline std::optional<Tensor> shifted_sum(const Call& call, Wide sign) {
  const std::optional<int> left = octave_of(scale_of(call.operand(0)));
  const std::optional<int> right = octave_of(scale_of(call.operand(1)));
  const std::optional<int> result = octave_of(scale_of(call.result_type()));
  if (!left || !right || !result || std::max(*left, *right) != *result) {
    return std::nullopt;
  }
  const Levels levels(call);
  const auto add = [&](Wide x, Wide y) {
    return levels.above_zero(shift_right(x, std::min(*result - *left, 32)) +
                             (sign * shift_right(y, std::min(*result - *right, 32))));
  };
  return levels.store(map_elements<Wide>(add, call.operand(0), call.operand(1)));
}

/// Adds `Sign` times the second operand. Both are first brought to one fine scale.
template <int Sign>
Tensor run_add(const Call& call) {
  const bool is_short = call.result_type().dtype() == DType::i16;
  if (auto sum = is_short && call.attr<bool>("pot_scale_int16") ? shifted_sum(call, Sign) : std::nullopt) {
    return *std::move(sum);
  }
  const int finer = is_short ? 15 : 20;
  const Levels levels(call);
  const double unit = twice_coarser_scale(call);
  const Tensor sums =
      map_elements<Wide>([](Wide x, Wide y) { return x + (Sign * y); }, in_steps_of(call, 0, unit, finer),
                         in_steps_of(call, 1, unit, finer));
  return rescaled(call, levels, sums, Multiplier::nearest(std::ldexp(unit, -finer) / levels.scale()));
}

inline Tensor run_squared_difference(const Call& call) {
  constexpr int finer = 7;
  const Levels levels(call);
  const double unit = twice_coarser_scale(call);
  const Tensor squares =
      map_elements<Wide>([](Wide x, Wide y) { return (x - y) * (x - y); }, in_steps_of(call, 0, unit, finer),
                         in_steps_of(call, 1, unit, finer));
  return rescaled(call, levels, squares,
                  Multiplier::nearest(std::ldexp(unit * unit, -2 * finer) / levels.scale()));
}

/// Bytes are compared in 256ths of a real unit, and int16, which has one scale, as it is stored.
template <const auto& Twin>
Tensor run_comparison(const Call& call) {
  if (call.operand(0).dtype() == DType::i16) {
    return run_tf(call, Twin, operands_of(call)).front();
  }
  return run_tf(call, Twin, {in_steps_of(call, 0, 1, 8), in_steps_of(call, 1, 1, 8)}).front();
}

/// TFLite refuses to run with a zero divisor. Here it counts as the least positive one.
inline Tensor run_div(const Call& call) {
  const Levels levels(call);
  const float above = scale_of(call.operand(0));
  const float below = scale_of(call.operand(1));
  const bool in_floats = call.result_type().dtype() == DType::u8;
  const Multiplier ratio = Multiplier::nearest(in_floats ? above / (below * levels.scale())
                                                         : above / (double{below} * levels.scale()));
  const auto divide = [&](Wide x, Wide y) {
    const Wide dividend = y < 0 ? -x : x;
    const Wide divisor = std::max<Wide>(std::abs(y), 1);
    const int headroom = 31 - width_of(dividend < 0 ? ~dividend : dividend);
    const Wide quotient =
        times_fraction(dividend * two_to(headroom), reciprocal_of_twice(normalised(divisor)));
    const int bits = headroom + width_of(divisor) - 1 - ratio.exponent;
    return levels.above_zero(shift_right(times_fraction(quotient, ratio.fraction), std::clamp(bits, 0, 62)));
  };
  return levels.store(map_elements<Wide>(divide, centred(call.operand(0)), centred(call.operand(1))));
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

inline Tensor run_abs(const Call& call) {
  const Levels levels(call);
  const Tensor& x = call.operand(0);
  return rescaled(call, levels, map_elements<Wide>([](Wide steps) { return std::abs(steps); }, centred(x)),
                  Multiplier::nearest(scale_of(x) / levels.scale()));
}

/// Parts that are quantised otherwise than the result are converted first, in `float`.
inline Tensor run_concatenation(const Call& call) {
  const Type& type = call.result_type();
  const Levels levels(call);
  Tensors parts = operands_of(call);
  for (Tensor& part : parts) {
    if (part.type().quantization() != type.quantization()) {
      const Wide origin = levels.lowest();  // TFLite has this for uint8 only.
      const float ratio = scale_of(part) * (1 / levels.scale());
      const float offset = static_cast<float>(origin - part.type().quantization().zero_point()) * ratio;
      require(std::isfinite(256 * ratio), "the scales of ", part.type(), " and the result are too far apart");
      const auto convert = [&](Wide x) {
        return levels.nearest((static_cast<float>(x - origin) * ratio) + offset);
      };
      part = map_elements<Wide>(convert, part).cast(type.dtype());
    }
  }
  parts.push_back(Tensor::of<Wide>({}, {call.attr<std::int64_t>("axis")}));
  return run_tf(call, tf::ConcatV2, parts).front().with(type.quantization());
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
