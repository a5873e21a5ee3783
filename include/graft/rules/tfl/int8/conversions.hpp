// Lowers the ops that quantise, dequantise, or change a quantisation.
#pragma once

#include <limits>

#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::int8 {

inline Factor conversion(Value from, Value to) { return Factor::of(wide_scale(from) / wide_scale(to)); }

/// An int32 result does not saturate, so its factor must be one that `rescale` takes.
inline constexpr auto conversion_factor = function<"conversion_factor">([](Value from, Value to) {
  const Factor factor = conversion(from, to);
  return listed(to.dtype() == DType::i32 ? factor.reaching(largest_distance(from)) : factor);
});

/// From the bits of one byte to those of the other.
inline constexpr auto conversion_table = function<"conversion_table">([](Value from, Value to) {
  const Factor factor = conversion(from, to);
  const auto flipped = [](Value v, Int level) {
    return v.dtype() != DType::u8 ? level : (level < 0 ? level + 128 : level - 128);
  };
  return fixed::table_of([&](Int bits) {
    return flipped(
        to, std::clamp<Int>(zero(to) + factor.times(flipped(from, bits) - zero(from)), INT8_MIN, INT8_MAX));
  });
});

inline constexpr auto first_level = function<"first_level">([](Value v) { return lowest(v); });

inline constexpr auto steps_per_unit = function<"steps_per_unit">([](Value v) -> double {
  if (!std::isnormal(scale(v)) || !std::isnormal(1 / scale(v))) {
    decline("the scale of ", v.type(), " is too near an end of the range of f32");
  }
  return 1 / scale(v);
});

/// For each level but the last, the least float that TFLite quantises to a higher one.
inline constexpr auto thresholds_of = function<"thresholds_of">([](Value v) {
  constexpr float far = std::numeric_limits<float>::infinity();
  require(byte_width(v.dtype()) <= 2, v.type(), " has too many levels");
  Tensor thresholds = new_table(v, Type(DType::f32, {1, highest(v) - lowest(v), 1}));
  Int level = lowest(v);
  for (float& least : thresholds.mutable_data<float>()) {
    const auto steps = static_cast<float>(level++ - zero(v));
    const auto is_higher = [&](float real) { return std::round(real / scale(v)) > steps; };
    least = (steps + 0.5F) * scale(v);
    while (least > -far && is_higher(least)) {
      least = std::nextafter(least, -far);
    }
    while (!is_higher(least)) {
      least = std::nextafter(least, far);
    }
  }
  return thresholds;
});

/// One number for all of a value, or one for each channel, in a shape that broadcasts.
inline Tensor along_channels(Value v, const Tensor& numbers) {
  Shape shape(v.shape().size(), 1);
  if (v.type().quantization().is_per_channel()) {
    shape[normalize_axis(v.type().quantization().axis(), v.rank())] = numbers.size();
  }
  return numbers.cast(DType::f32).reshaped(shape);
}

inline constexpr auto scales_of = function<"scales_of">([](Value v) {
  const auto& all = v.type().quantization().scales();
  return along_channels(v, Tensor::of<double>({std::ssize(all)}, {all.begin(), all.end()}));
});

inline constexpr auto zero_points_of = function<"zero_points_of">([](Value v) {
  const auto& all = v.type().quantization().zero_points();
  return along_channels(v, Tensor::of<Int>({std::ssize(all)}, {all.begin(), all.end()}));
});

// clang-format off
/// Whether it is a conversion between bytes, of which one is unsigned.
inline constexpr auto has_unsigned_end = phrase<"has_unsigned_end">(x)(
    is_byte(x) && is_byte(result) && (is_u8(x) || is_u8(result)));

/// Only for bytes can `rescale` see to a zero point.
inline constexpr auto rescale_has_zero = phrase<"rescale_has_zero">(x)(is_byte(x) || zero_level(x) == 0);

inline constexpr auto conversions = rule_table(
    // TOSA cannot divide. A product finds the level at or just below each element, counted from the first,
    // and a threshold then settles whether the next one is nearer. TFLite leaves NaN undefined.
    rule<"quantize">(tfl::quantize(x)
        >> let(z = tosa::select(tosa::equal(x, x), x, 0),
               first = first_level(result),
               rough = tosa::add(tosa::mul(z, steps_per_unit(result)), zero_level(result) - first),
               low = as_i32(clamped(tosa::floor(rough), 0.0, -2.0 * (first + 1))),
               level = tosa::add(low, first),
               threshold = tosa::gather(thresholds_of(result), tosa::reshape(low, ints(1, size_of(x)))),
               is_high = tosa::greater_equal(z, as_result(threshold)),
               like_result(cast_to(tosa::add(level, as_i32(is_high)), level_type(result)))))
        .when(is_single(x)),
    rule<"requantize">(tfl::quantize(x)
        >> like_result(if_else(dtype_of(x) == DType::i32,
                               fitted(stored(x), conversion_factor(x, result), span_of(x)),
                               requantised(x, conversion_factor(x, result)))))
        .when(is_quantized(x) && !has_unsigned_end(x) && rescale_has_zero(x) && rescale_has_zero(result)),
    rule<"requantize-with-offsets">(tfl::quantize(x)
        >> let(z = scaled_total(tosa::sub(as_i32(stored(x)), zero_level(x)), conversion_factor(x, result),
                                span_of(x), no_zero(), DType::i32),
               like_result(saturated_to(tosa::add(z, zero_level(result)), level_type(result)))))
        .when(is_quantized(x) && !(rescale_has_zero(x) && rescale_has_zero(result))),
    // It waits until those between two lowered ops have cancelled.
    rule<"requantize-unsigned">(tfl::quantize(x)
        >> quantized_like(result, cast_back(tosa::table(as_i8(bits_of(x)), conversion_table(x, result)))))
        .when(is_quantized(x) && has_unsigned_end(x))
        .phase(1),
    // TFLite's product is exact in a double, so both round once.
    rule<"dequantize">(tfl::dequantize(x)
        >> tosa::mul(tosa::sub(cast_back(bits_of(x)), zero_points_of(x)), scales_of(x)))
        .when(is_quantized(x)));
// clang-format on

}  // namespace graft::rules::detail::int8
