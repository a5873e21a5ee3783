// Lowers int8 functions of one value: by rescaling if they are linear in a range, and else by a table.
#pragma once

#include <numbers>

#include "graft/rules/tfl/int8/common.hpp"
#include "graft/rules/tfl/phrases.hpp"

namespace graft::rules::detail::int8 {

/// TFLite tabulates these itself, in floats.
inline Tensor curve_table(Value from, Value to, float (*curve)(float)) {
  const float steps_per_unit = 1 / scale(to);
  if (!std::isfinite(steps_per_unit)) {
    decline("the scale of ", to.type(), " has no reciprocal");
  }
  return fixed::table_of([&](Int level) {
    const float steps = curve(scale(from) * static_cast<float>(level - zero(from))) * steps_per_unit;
    return zero(to) + std::lround(std::clamp(steps, -256.0F, 256.0F));
  });
}

inline constexpr auto logistic_table = function<"logistic_table">([](Value from, Value to) {
  return curve_table(from, to, [](float real) { return 1 / (1 + std::exp(-real)); });
});

inline constexpr auto tanh_table = function<"tanh_table">(
    [](Value from, Value to) { return curve_table(from, to, [](float real) { return std::tanh(real); }); });

inline float exact_gelu(float real) {
  return 0.5F * real * std::erfc(real * (-std::numbers::sqrt2_v<float> / 2));
}

inline float tanh_gelu(float real) {
  const float cubic = static_cast<float>(tflite::gelu_cubic) * real * real * real;
  return 0.5F * real * (1 + std::tanh(static_cast<float>(tflite::gelu_slope) * (real + cubic)));
}

inline constexpr auto gelu_table = function<"gelu_table">([](Value from, Value to, bool approximate) {
  return curve_table(from, to, approximate ? tanh_gelu : exact_gelu);
});

inline constexpr auto leaky_table = function<"leaky_table">([](Value from, Value to, double slope) {
  const Factor above = Factor::of(scale(from) / scale(to)).reaching(span);
  const Factor below = Factor::of(scale(from) * static_cast<float>(slope) / scale(to)).reaching(span);
  return fixed::table_of(
      [&](Int level) { return zero(to) + (level < zero(from) ? below : above).times(level - zero(from)); });
});

/// `x * gate`, where the gate rises from 0 at -3 to 1 at 3. TFLite computes both in 16 bits.
inline constexpr auto hard_swish_table = function<"hard_swish_table">([](Value from, Value to) {
  const float fine_scale = scale(from) / 128;
  const Factor to_result = Factor::of(fine_scale / scale(to));
  const Factor to_gate = Factor::of(fine_scale / (3.0F / 32768)).reaching(0);
  if (to_result.shift < 31) {
    decline("TFLite has no hard swish whose result has steps 128 times finer than its input");
  }
  const auto saturated = [](Int value) { return std::clamp<Int>(value, INT16_MIN, INT16_MAX); };
  const auto times = [&](Int value, Factor factor) {
    return fixed::product(value, saturated(fixed::halved(factor.multiplier, 16)), 15);
  };
  // From 16 bits on, TFLite's rounding mask overflows, and only the sign is left.
  const auto halved = [](Int value, Int bits) {
    return bits < 16 ? fixed::halved(value, bits) : (value < 0 ? -1 : 1);
  };
  return fixed::table_of([&](Int level) {
    const Int fine = (level - zero(from)) * 128;
    const Int slope = to_gate.shift < 31
                          ? saturated(2 * times(saturated(fine * (Int{1} << (30 - to_gate.shift))), to_gate))
                          : halved(times(fine, to_gate), to_gate.shift - 31);
    const Int gate = (slope + 32768) / 2;
    return zero(to) + halved(gate * times(fine, to_result) / 32768, to_result.shift - 31);
  });
});

// clang-format off
inline constexpr auto looked_up = phrase<"looked_up">(x, table)(like_result(tosa::table(stored(x), table)));

inline constexpr auto rectified = phrase<"rectified">(x, low, high)(
    let(z = if_else(quantization_of(x) == quantization_of(result), stored(x),
                    requantised(x, scale_ratio(x, result))),
        like_result(held_between(z, low, high))));

inline constexpr auto activations = rule_table(
    rule<"int8-relu">(tfl::relu(x) >> rectified(x, 0.0, infinity)).when(is_quantized(x)),
    rule<"int8-relu6">(tfl::relu6(x) >> rectified(x, 0.0, 6.0)).when(is_quantized(x)),
    rule<"int8-relu-n1-to-1">(tfl::relu_n1_to_1(x) >> rectified(x, -1.0, 1.0)).when(is_quantized(x)),
    rule<"int8-relu-0-to-1">(tfl::relu_0_to_1(x) >> rectified(x, 0.0, 1.0)).when(is_quantized(x)),
    rule<"int8-leaky-relu">(tfl::leaky_relu(x, attr<"alpha"> = slope)
        >> looked_up(x, leaky_table(x, result, slope)))
        .when(is_quantized(x)),
    rule<"int8-logistic">(tfl::logistic(x) >> looked_up(x, logistic_table(x, result))).when(is_quantized(x)),
    rule<"int8-tanh">(tfl::tanh(x) >> looked_up(x, tanh_table(x, result))).when(is_quantized(x)),
    rule<"int8-gelu">(tfl::gelu(x, attr<"approximate"> = approximate)
        >> looked_up(x, gelu_table(x, result, approximate)))
        .when(is_quantized(x)),
    rule<"int8-hard-swish">(tfl::hard_swish(x) >> looked_up(x, hard_swish_table(x, result)))
        .when(is_quantized(x)));
// clang-format on

}  // namespace graft::rules::detail::int8
