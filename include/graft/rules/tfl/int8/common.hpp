// The phrases that the quantised rules share. Their guards only ask whether an operand is quantised: the
// dialect has already refused every other scheme, and every mixture with floats.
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

/// These are of `stored(v)`.
inline Int zero(Value v) { return signed_view(v.type()).quantization().zero_point(); }
inline Int lowest(Value v) {
  return static_cast<Int>(tosa::detail::integer_range(signed_view(v.type()).dtype()).low);
}
inline Int highest(Value v) { return -lowest(v) - 1; }
inline Int largest_distance(Value v) { return std::max(highest(v) - zero(v), zero(v) - lowest(v)); }

/// The level that is so many steps from the zero point, rounded and saturated.
inline Int level_near(Value v, float steps) {
  return std::clamp<Int>(zero(v) + std::lround(std::clamp(steps, -0x1p17F, 0x1p17F)), lowest(v), highest(v));
}

/// The most by which a value differs from its zero point.
inline constexpr auto span_of = function<"span_of">([](Value v) { return largest_distance(v); });

// ---- Rescaling. Rules pass factors as a list: a multiplier and a shift, once or for each channel.

inline Ints listed(Factor factor) { return {factor.multiplier, factor.shift}; }

inline std::vector<Factor> factors_in(const Ints& list) {
  std::vector<Factor> all;
  for (std::size_t k = 0; k + 1 < list.size(); k += 2) {
    require(0 <= list[k] + fixed::one && list[k] < fixed::one && std::abs(list[k + 1]) < 1024, list[k],
            " and ", list[k + 1], " are no factor");
    all.push_back({list[k], list[k + 1]});
  }
  return all;
}

/// A number for each factor: a vector, or a scalar, which suits any rank.
inline Tensor for_each_factor(const Ints& list, DType dtype, Int (*number)(Factor)) {
  Ints items;
  for (const Factor one : factors_in(list)) {
    items.push_back(number(one));
  }
  return Tensor::of<Int>(items.size() == 1 ? Shape{} : Shape{std::ssize(items)}, items).cast(dtype);
}

inline Ints changed(const Ints& list, Factor (*change)(Factor)) {
  Ints out;
  for (const Factor one : factors_in(list)) {
    out.insert(out.end(), {change(one).multiplier, change(one).shift});
  }
  return out;
}

inline constexpr auto multipliers_of = function<"multipliers_of">([](const Ints& list) {
  return for_each_factor(list, DType::i32, [](Factor f) { return f.multiplier; });
});
inline constexpr auto shifts_of = function<"shifts_of">(
    [](const Ints& list) { return for_each_factor(list, DType::i8, [](Factor f) { return f.shift; }); });

/// Whether `rescale` takes values up to `largest` in size with each of the factors.
inline constexpr auto can_rescale = function<"can_rescale">([](const Ints& list, Int largest) {
  return std::ranges::all_of(factors_in(list), [&](Factor f) { return f.reaches(largest); });
});

/// The largest value that `rescale` takes with each factor.
inline constexpr auto limits_of = function<"limits_of">([](const Ints& list) {
  return for_each_factor(list, DType::i32,
                         [](Factor f) { return (Int{1} << (std::clamp<Int>(f.shift, 2, 32) - 1)) - 1; });
});

/// Each factor as a shift to the left, and what remains after it.
inline constexpr auto raises_of = function<"raises_of">(
    [](const Ints& list) { return for_each_factor(list, DType::i32, [](Factor f) { return f.raise(); }); });
inline constexpr auto after_raising = function<"after_raising">([](const Ints& list) {
  return changed(list, [](Factor f) { return Factor{f.multiplier, std::max<Int>(f.shift, 31)}; });
});

inline constexpr auto exactly = function<"exactly">([](double real) { return listed(Factor::of(real)); });

/// The factor from one value's scale to another's.
inline constexpr auto scale_ratio =
    function<"scale_ratio">([](Value from, Value to) { return listed(Factor::of(scale(from) / scale(to))); });

/// A value's zero point, as an operand.
inline constexpr auto zero_of = function<"zero_of">(
    [](Value v) { return Tensor::splat(Type(signed_view(v.type()).dtype(), {1}), zero(v)); });

// clang-format off
inline constexpr auto is_byte = phrase<"is_byte">(x)(level_type(x) == DType::i8);

/// One number as an operand of a rescale or a product.
inline constexpr auto single = phrase<"single">(n, dtype)(filled(ints(1), n, dtype));
inline constexpr auto no_zero = phrase<"no_zero">()(single(0, DType::i32));

/// `x` times the factors, from the zero point `p` to `q`.
inline constexpr auto rescaled = phrase<"rescaled">(x, factors, p, q, dtype)(
    tosa::rescale(x, multipliers_of(factors), shifts_of(factors), p, q,
                  attr<"rounding_mode"> = "DOUBLE_ROUND", attr<"per_channel"> = length_of(factors) > 2,
                  attr<"to"> = dtype));

/// `(x - p) / 2^bits + q`, rounded once and saturated.
inline constexpr auto shifted = phrase<"shifted">(x, p, bits, q, dtype)(
    let(z = x,
        tosa::rescale(z, single(1 << 30, DType::i32), single(30 + bits, DType::i8), single(p, dtype_of(z)),
                      single(q, dtype), attr<"to"> = dtype)));

/// The nearest value of another type. A multiplier of 16 bits takes an input of any size.
inline constexpr auto saturated_to = phrase<"saturated_to">(x, dtype)(
    tosa::rescale(x, single(1 << 14, DType::i16), single(14, DType::i8), attr<"scale32"> = false,
                  attr<"to"> = dtype));

/// `x / 2^n` for `n` from 0 to 31. Halves round up, or else away from zero.
inline constexpr auto halved_up = phrase<"halved_up">(x, n)(
    tosa::arithmetic_right_shift(x, n, attr<"round"> = true));
inline constexpr auto halved_away = phrase<"halved_away">(x, n)(
    halved_up(tosa::sub(x, tosa::minimum(tosa::logical_right_shift(x, 31), n)), n));

/// The product of two numbers with 31 fractional bits.
inline constexpr auto fraction_product = phrase<"fraction_product">(x, y)(
    tosa::mul(x, y, single(31, DType::i8)));

/// A quantised value less its zero point, in i32; and the same times a power of two.
inline constexpr auto centred = phrase<"centred">(x)(
    rescaled(stored(x), exactly(1.0), zero_of(x), no_zero(), DType::i32));
inline constexpr auto centred_times = phrase<"centred_times">(x, factor)(
    if_else(factor * span_of(x) <= 1 << 29,
            rescaled(stored(x), exactly(factor), zero_of(x), no_zero(), DType::i32),
            tosa::mul(centred(x), factor)));

/// `x`, held to what `rescale` takes. Beyond that, a result of up to 16 bits saturates anyway.
inline constexpr auto within_reach = phrase<"within_reach">(x, factors)(
    let(high = limits_of(factors), tosa::maximum(tosa::minimum(x, high), tosa::negate(high))));

/// An i32 total of up to `largest` in size, times the factors. One too large for `rescale`, as a dead layer's
/// tiny scale makes it, is first shifted left as in TFLite, overflow and all.
inline constexpr auto scaled_total = phrase<"scaled_total">(total, factors, largest, q, dtype)(
    if_else(can_rescale(factors, largest), rescaled(total, factors, no_zero(), q, dtype),
            let(rest = after_raising(factors),
                z = within_reach(tosa::logical_left_shift(total, raises_of(factors)), rest),
                rescaled(z, rest, no_zero(), q, dtype))));

/// The same in the steps of the result, around its zero point.
inline constexpr auto fitted = phrase<"fitted">(total, factors, largest)(
    scaled_total(total, factors, largest, zero_of(result), level_type(result)));

/// A quantised value in the steps of the result.
inline constexpr auto requantised = phrase<"requantised">(x, factors)(
    if_else(can_rescale(factors, span_of(x)),
            rescaled(stored(x), factors, zero_of(x), zero_of(result), level_type(result)),
            fitted(centred(x), factors, span_of(x))));
// clang-format on

// ---- Activations

/// The stored value that is nearest to a real number.
inline constexpr auto level_of = function<"level_of">([](Value v, double real) {
  require(!std::isnan(real), "NaN has no level");
  return static_cast<double>(level_near(v, static_cast<float>(real) / scale(v)));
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

inline constexpr auto in_steps_of_result = phrase<"in_steps_of_result">(x)(
    if_else(quantization_of(x) == quantization_of(result), stored(x),
            requantised(x, scale_ratio(x, result))));

/// A quantised value, or zero where it is positive.
inline constexpr auto lower_levels = phrase<"lower_levels">(x)(
    restored_like(x, clamped(stored(x), -infinity, 1.0 * zero_level(x))));

/// `x` where that is positive, and else the stored values `low`. Each is zero where the other is not, so a
/// sum joins them, which needs no comparison.
inline constexpr auto with_lower_half = phrase<"with_lower_half">(x, low)(
    let(q = zero_level(result),
        y = restored_like(x, clamped(stored(x), 1.0 * zero_level(x), infinity)),
        high = in_steps_of_result(y),
        shifted(tosa::add(shifted(high, q, 0, 0, DType::i32), shifted(low, q, 0, 0, DType::i32)), 0, 0, q,
                level_type(result))));

/// Stored values under a fused activation.
inline constexpr auto activated = phrase<"activated">(x, activation)(
    held_between(x, activation_low(activation), activation_high(activation)));
// clang-format on

}  // namespace graft::rules::detail::int8
