// Lowers the ops that quantise, dequantise, or change a quantisation.
#pragma once

#include <limits>

#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::int8 {

inline Int lowest_level(Value v) { return v.dtype() == DType::u8 ? 0 : INT8_MIN; }

inline Factor conversion(Value from, Value to) {
  return Factor::of(wide_scale(from) / wide_scale(to)).reaching(span);
}

inline constexpr auto conversion_factor =
    function<"conversion_factor">([](Value from, Value to) { return listed(conversion(from, to)); });

/// From the bits of one byte to those of the other.
inline constexpr auto conversion_table = function<"conversion_table">([](Value from, Value to) {
  const Factor factor = conversion(from, to);
  return fixed::table_of([&](Int bits) {
    const Int level = bits < lowest_level(from) ? bits + 256 : bits;
    const Int converted =
        std::clamp(zero(to) + factor.times(level - zero(from)), lowest_level(to), lowest_level(to) + span);
    return converted > INT8_MAX ? converted - 256 : converted;
  });
});

inline constexpr auto first_level = function<"first_level">([](Value v) { return lowest_level(v); });

inline constexpr auto steps_per_unit = function<"steps_per_unit">([](Value v) -> double {
  if (!std::isnormal(scale(v)) || !std::isnormal(1 / scale(v))) {
    decline("the scale of ", v.type(), " is too near an end of the range of f32");
  }
  return 1 / scale(v);
});

/// For each level but the last, the least float that TFLite quantises to a higher one.
inline constexpr auto thresholds_of = function<"thresholds_of">([](Value v) {
  constexpr float far = std::numeric_limits<float>::infinity();
  std::vector<float> thresholds;
  for (Int level = lowest_level(v); level < lowest_level(v) + span; ++level) {
    const auto steps = static_cast<float>(level - zero(v));
    const auto is_higher = [&](float real) { return std::round(real / scale(v)) > steps; };
    float least = (steps + 0.5F) * scale(v);
    while (least > -far && is_higher(least)) {
      least = std::nextafter(least, -far);
    }
    while (!is_higher(least)) {
      least = std::nextafter(least, far);
    }
    thresholds.push_back(least);
  }
  return Tensor::of<float>({1, span, 1}, thresholds);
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
inline constexpr auto stays_signed = phrase<"stays_signed">(x)(
    dtype_of(x) == DType::i8 && dtype_of(result) == DType::i8);

inline constexpr auto conversions = rule_table(
    // TOSA cannot divide. A product finds the level at or just below each element, counted from the first,
    // and a threshold then settles whether the next one is nearer. TFLite leaves NaN undefined.
    rule<"quantize">(tfl::quantize(x)
        >> let(z = tosa::select(tosa::equal(x, x), x, 0),
               first = first_level(result),
               rough = tosa::add(tosa::mul(z, steps_per_unit(result)), zero_point_of(result) - first),
               low = as_i32(clamped(tosa::floor(rough), 0.0, 254.0)),
               level = tosa::add(low, first),
               threshold = tosa::gather(thresholds_of(result), tosa::reshape(low, ints(1, size_of(x)))),
               is_high = tosa::greater_equal(z, as_result(threshold)),
               like_result(cast_back(tosa::add(level, as_i32(is_high))))))
        .when(is_single(x)),
    rule<"requantize">(tfl::quantize(x) >> like_result(requantised(x, conversion_factor(x, result))))
        .when(is_quantized(x) && stays_signed(x)),
    rule<"requantize-unsigned">(tfl::quantize(x)
        >> like_result(cast_back(tosa::table(as_i8(stored(x)), conversion_table(x, result)))))
        .when(is_quantized(x) && !stays_signed(x)),
    // TFLite's product is exact in a double, so both round once.
    rule<"dequantize">(tfl::dequantize(x)
        >> tosa::mul(tosa::sub(cast_back(stored(x)), zero_points_of(x)), scales_of(x)))
        .when(is_quantized(x)));
// clang-format on

}  // namespace graft::rules::detail::int8
