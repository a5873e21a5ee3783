// Lowers quantised arithmetic on pairs of elements, and comparisons.
#pragma once

#include "graft/rules/tfl/int8/newton.hpp"

namespace graft::rules::detail::int8 {

inline constexpr auto product_factor = function<"product_factor">([](Value left, Value right, Value to) {
  return listed(Factor::of(scale(left) * scale(right) / scale(to)));
});

/// TensorFlow, which divides only uint8, computes it in floats, and LiteRT in doubles.
inline constexpr auto quotient_factor = function<"quotient_factor">([](Value left, Value right, Value to) {
  return listed(Factor::of(to.dtype() == DType::u8
                               ? scale(left) / (scale(right) * scale(to))
                               : wide_scale(left) / (wide_scale(right) * wide_scale(to))));
});

/// By how many octaves a term's scale is finer than the sum's, if both are powers of two; else -1.
inline constexpr auto octaves_below = function<"octaves_below">([](Value term, Value sum) -> Int {
  const std::optional<Int> from = fixed::near_power_of_two(scale(term));
  const std::optional<Int> to = fixed::near_power_of_two(scale(sum));
  return from && to ? std::min<Int>(*to - *from, 31) : -1;
});

/// A factor whose multiplier is so much higher, as far as that goes.
inline constexpr auto nudged_by = function<"nudged_by">([](double real, Int nudge) {
  const Factor factor = Factor::of(real);
  return listed(
      {std::clamp<Int>(factor.multiplier + std::min(nudge, fixed::one), 0, INT32_MAX), factor.shift});
});

// clang-format off
/// A term in steps that are so many times finer than a common unit. Halving needs no rounding.
inline constexpr auto aligned = phrase<"aligned">(x, unit, steps)(
    let(share = scale_of(x) / unit,
        if_else(share == 0.5, centred_times(x, steps / 2),
                scaled_total(centred_times(x, steps), exactly(share), steps * span_of(x), no_zero(),
                             DType::i32))));

inline constexpr auto common_unit = phrase<"common_unit">(x, y)(2 * max(scale_of(x), scale_of(y)));

/// As `aligned` for a sum of bytes, but with one rounding where TFLite has two. Nearly always, the sum's own
/// rounding hides the difference.
inline constexpr auto term_at_once = phrase<"term_at_once">(x, unit, nudge)(
    rescaled(stored(x), nudged_by((1 << 20) * scale_of(x) / unit, nudge), zero_of(x), no_zero(), DType::i32));

/// The result of a sum or a difference of `x` and `y`, given the total of the aligned terms.
inline constexpr auto settled = phrase<"settled">(total, x, y, steps, activation)(
    let(z = total,
        factors = exactly(common_unit(x, y) / (steps * scale_of(result))),
        like_result(activated(fitted(z, factors, steps * max(span_of(x), span_of(y))), activation))));

/// Whether TFLite only shifts the terms of a sum, if its option `p` allows that.
inline constexpr auto only_shifts = phrase<"only_shifts">(x, y, p)(
    p && dtype_of(x) == DType::i16 && min(octaves_below(x, result), octaves_below(y, result)) == 0);

inline constexpr auto shifted_term = phrase<"shifted_term">(x)(
    halved_away(centred(x), octaves_below(x, result)));

/// The product of two quantised values, in the steps of the result.
inline constexpr auto int8_product = phrase<"int8_product">(x, y)(
    fitted(tosa::mul(centred(x), centred(y)), product_factor(x, y, result), span_of(x) * span_of(y)));

/// Bytes are compared in 256ths of a unit. int16 has only one scale.
inline constexpr auto comparable = phrase<"comparable">(x)(
    if_else(is_byte(x), aligned(x, 1.0, 256), centred(x)));

inline constexpr auto arithmetic = rule_table(
    rule<"int8-sums-at-once">(first_op(x, y, fused = activation)
        >> let(unit = common_unit(x, y),
               settled(second_op(term_at_once(x, unit, 0), term_at_once(y, unit, 0)), x, y, 1 << 20,
                       activation)))
        .when(is_quantized(x) && is_byte(x))
        .if_exact()
        .for_pairs(
            paired<"int8-add-at-once">(tfl::add, tosa::add),
            paired<"int8-sub-at-once">(tfl::sub, tosa::sub)),
    rule<"int8-sums">(first_op(x, y, fused = activation, attr<"pot_scale_int16"> = p)
        >> let(unit = common_unit(x, y),
               steps = if_else(is_byte(x), 1 << 20, 1 << 15),
               settled(second_op(aligned(x, unit, steps), aligned(y, unit, steps)), x, y, steps, activation)))
        .when(is_quantized(x) && !only_shifts(x, y, p))
        .for_pairs(
            paired<"int8-add">(tfl::add, tosa::add),
            paired<"int8-sub">(tfl::sub, tosa::sub)),
    rule<"int16-shifted-sums">(first_op(x, y, fused = activation, attr<"pot_scale_int16"> = p)
        >> like_result(activated(saturated_to(second_op(shifted_term(x), shifted_term(y)), DType::i16),
                                 activation)))
        .when(is_quantized(x) && only_shifts(x, y, p))
        .for_pairs(
            paired<"int16-shifted-add">(tfl::add, tosa::add),
            paired<"int16-shifted-sub">(tfl::sub, tosa::sub)),
    rule<"int8-mul">(tfl::mul(x, y, fused = activation)
        >> like_result(activated(int8_product(x, y), activation)))
        .when(is_quantized(x)),
    // Both operands are normalised. TFLite stops at a zero divisor, which here counts as one step.
    rule<"int8-div">(tfl::div(x, y, fused = activation)
        >> let(d = tosa::maximum(tosa::abs(centred(y)), 1),
               z = tosa::select(tosa::greater(0, centred(y)), tosa::negate(centred(x)), centred(x)),
               headroom = tosa::clz(tosa::maximum(z, tosa::sub(-1, z))),
               factors = quotient_factor(x, y, result),
               share = fraction_product(to_the_top(z, headroom),
                                        half_reciprocal(to_the_top(d, tosa::clz(d)))),
               bits = tosa::add(tosa::sub(headroom, tosa::clz(d)), item_of(factors, 1) - 1),
               rough = halved_away(times_fraction(share, item_of(factors, 0)), clamped(bits, 0, 31)),
               like_result(activated(fitted(tosa::select(tosa::greater(bits, 31), 0,
                                                         clamped(rough, -65536, 65536)),
                                            exactly(1.0), 65536), activation))))
        .when(is_quantized(x)),
    rule<"int8-squared-difference">(tfl::squared_difference(x, y)
        >> let(unit = common_unit(x, y),
               d = tosa::sub(aligned(x, unit, 128), aligned(y, unit, 128)),
               factors = exactly(unit * unit / (128 * 128 * scale_of(result))),
               like_result(fitted(tosa::mul(d, d), factors, 128 * span * 128 * span))))
        .when(is_quantized(x)),
    // It holds where no slope is above 1.
    rule<"int8-prelu-as-maximum">(tfl::prelu(x, y)
        >> like_result(tosa::maximum(in_steps_of_result(x), int8_product(x, y))))
        .when(is_quantized(x) && is_constant(y))
        .if_exact(),
    rule<"int8-prelu">(tfl::prelu(x, y)
        >> let(z = lower_levels(x), like_result(with_lower_half(x, int8_product(z, y)))))
        .when(is_quantized(x)),
    rule<"int8-comparison">(
        one_of(tfl::equal, tfl::not_equal, tfl::less, tfl::less_equal, tfl::greater, tfl::greater_equal)(x, y)
        >> like(result)(comparable(x), comparable(y)))
        .when(is_quantized(x)));
// clang-format on

}  // namespace graft::rules::detail::int8
