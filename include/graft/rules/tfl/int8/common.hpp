// The phrases that the int8 rules share. Their guards only ask whether an operand is quantised: the dialect
// has already refused every other scheme, and every mixture with floats.
#pragma once

#include <algorithm>
#include <cmath>

#include "graft/dialect/tfl.hpp"
#include "graft/rules/tfl/int8/fixed_point.hpp"
#include "graft/rules/tfl/phrases.hpp"
#include "graft/rules/tfl/storage.hpp"
#include "graft/rules/tosa/types.hpp"

namespace graft::rules::detail::int8 {

using fixed::Factor;
using fixed::Int;
using tflite::fused;

/// The most by which an int8 value differs from its zero point.
inline constexpr Int span = 255;

/// TFLite holds scales as floats. Where it divides them as floats, so do the rules.
inline float scale(Value v) { return static_cast<float>(v.type().quantization().scale()); }
inline double wide_scale(Value v) { return v.type().quantization().scale(); }
inline Int zero(Value v) { return v.type().quantization().zero_point(); }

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

// clang-format off
/// One number as an operand of a rescale or a product.
inline constexpr auto single = phrase<"single">(n, dtype)(filled(ints(1), n, dtype));
inline constexpr auto no_zero = phrase<"no_zero">()(single(0, DType::i32));

/// `x` times the factors, from the zero point `p` to `q`.
inline constexpr auto rescaled = phrase<"rescaled">(x, factors, p, q, dtype)(
    tosa::rescale(x, multipliers_of(factors), shifts_of(factors), p, q,
                  attr<"rounding_mode"> = "DOUBLE_ROUND", attr<"per_channel"> = length_of(factors) > 2,
                  attr<"to"> = dtype));

/// An int8 value less its zero point, in i32; and the same times a power of two.
inline constexpr auto centred_times = phrase<"centred_times">(x, factor)(
    rescaled(stored(x), exactly(factor), zero_of(x), no_zero(), DType::i32));
inline constexpr auto centred = phrase<"centred">(x)(centred_times(x, 1.0));

/// An i32 total in the steps of the result, around its zero point.
inline constexpr auto narrowed = phrase<"narrowed">(total, factors)(
    rescaled(total, factors, no_zero(), zero_of(result), DType::i8));

/// An int8 value in the steps of the result.
inline constexpr auto requantised = phrase<"requantised">(x, factors)(
    rescaled(stored(x), factors, zero_of(x), zero_of(result), DType::i8));
// clang-format on

// ---- Activations

/// The stored value that is nearest to a real number.
inline constexpr auto level_of = function<"level_of">([](Value v, double real) {
  const float steps = std::round(static_cast<float>(real) / scale(v));
  return std::clamp(static_cast<double>(zero(v)) + steps, -128.0, 127.0);
});

/// The ends of the range that a fused activation keeps.
inline constexpr auto activation_low = function<"activation_low">(
    [](const Text& name) { return name == "NONE" ? -infinity : (name == "RELU_N1_TO_1" ? -1 : 0); });
inline constexpr auto activation_high = function<"activation_high">(
    [](const Text& name) { return name == "RELU6" ? 6 : (name == "RELU_N1_TO_1" ? 1 : infinity); });

// clang-format off
/// Stored values, held between two real numbers.
inline constexpr auto held_between = phrase<"held_between">(x, low, high)(
    clamped(x, level_of(result, low), level_of(result, high)));

/// Stored values under a fused activation.
inline constexpr auto activated = phrase<"activated">(x, activation)(
    held_between(x, activation_low(activation), activation_high(activation)));
// clang-format on

}  // namespace graft::rules::detail::int8
