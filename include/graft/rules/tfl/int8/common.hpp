// The phrases that the int8 rules share.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "graft/dialect/tfl.hpp"
#include "graft/rules/tfl/int8/fixed_point.hpp"
#include "graft/rules/tfl/storage.hpp"
#include "graft/rules/tosa/types.hpp"

namespace graft::rules::detail::int8 {

using fixed::Factor;
using fixed::Int;

/// The most by which an int8 value differs from its zero point.
inline constexpr Int span = 255;

/// TFLite holds scales as floats. Where it divides them as floats, so do the rules.
inline float scale(Value v) { return static_cast<float>(v.type().quantization().scale()); }
inline double wide_scale(Value v) { return v.type().quantization().scale(); }
inline Int zero(Value v) { return v.type().quantization().zero_point(); }

/// The dialect has already refused every other scheme, and every mixture with floats.
inline constexpr auto on_int8 = is_quantized(x);

// ---- Rescaling. Rules pass factors as a list: a multiplier and a shift, once or for each channel.

inline Ints listed(Factor factor) { return {factor.multiplier, factor.shift}; }

inline Tensor every_other(const Ints& list, std::size_t first) {
  Ints items;
  for (std::size_t k = first; k < list.size(); k += 2) {
    items.push_back(list[k]);
  }
  return Tensor::of<Int>({std::ssize(items)}, items);
}

inline constexpr auto multipliers_of =
    function<"multipliers_of">([](const Ints& factors) { return every_other(factors, 0).cast(DType::i32); });
inline constexpr auto shifts_of =
    function<"shifts_of">([](const Ints& factors) { return every_other(factors, 1).cast(DType::i8); });
inline constexpr auto exactly = function<"exactly">([](double real) { return listed(Factor::of(real)); });

/// The factor from one value's scale to another's.
inline constexpr auto scale_ratio = function<"scale_ratio">(
    [](Value from, Value to) { return listed(Factor::of(scale(from) / scale(to)).reaching(span)); });

/// A value's zero point, as an operand.
inline constexpr auto zero_of =
    function<"zero_of">([](Value v) { return Tensor::splat(Type(DType::i8, {1}), zero(v)); });

inline constexpr auto no_zero = filled(ints(1), 0, DType::i32);

constexpr auto rescaled(Term auto value, Term auto factors, Term auto from_zero, Term auto to_zero,
                        DType to) {
  return tosa::rescale(value,
                       multipliers_of(factors),
                       shifts_of(factors),
                       from_zero,
                       to_zero,
                       attr<"rounding_mode"> = "DOUBLE_ROUND",
                       attr<"per_channel"> = length_of(factors) > 2,
                       attr<"to"> = to);
}

/// An int8 value less its zero point, times a power of two, in i32.
constexpr auto centred(Term auto value, double unit = 1) {
  return rescaled(stored(value), exactly(unit), zero_of(value), no_zero, DType::i32);
}

/// An i32 total in the steps of the result, around its zero point.
constexpr auto narrowed(Term auto total, Term auto factors) {
  return rescaled(total, factors, no_zero, zero_of(result), DType::i8);
}

/// `x` in the steps of the result.
constexpr auto requantised(Term auto factors) {
  return rescaled(stored(x), factors, zero_of(x), zero_of(result), DType::i8);
}

// ---- Activations

/// The stored value that is nearest to a real number.
inline constexpr auto level_of = function<"level_of">([](Value v, double real) {
  const float steps = std::round(static_cast<float>(real) / scale(v));
  return std::clamp(static_cast<double>(zero(v)) + steps, -128.0, 127.0);
});

inline std::pair<double, double> fused_range(Op op) {
  const Text& name = op.attr<Text>("fused_activation_function");
  if (name == "RELU_N1_TO_1") {
    return {-1, 1};
  }
  return {name == "NONE" ? -infinity : 0, name == "RELU6" ? 6 : infinity};
}

inline constexpr auto fused_low = function<"fused_low">([](Op op) { return fused_range(op).first; });
inline constexpr auto fused_high = function<"fused_high">([](Op op) { return fused_range(op).second; });

/// Stored values, held between two real numbers.
constexpr auto between(Term auto value, Term auto low, Term auto high) {
  return clamped(value, level_of(result, low), level_of(result, high));
}

/// Stored values under the fused activation of the op being replaced.
constexpr auto activated(Term auto value) { return between(value, fused_low(result), fused_high(result)); }

}  // namespace graft::rules::detail::int8
