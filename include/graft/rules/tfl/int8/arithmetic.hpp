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

// clang-format off
/// A term in steps that are so many times finer than a common unit. Halving needs no rounding.
inline constexpr auto aligned = phrase<"aligned">(x, unit, steps)(
    let(share = scale_of(x) / unit,
        if_else(share == 0.5, centred_times(x, steps / 2),
                scaled_total(centred_times(x, steps), exactly(share), steps * span_of(x), no_zero(),
                             DType::i32))));

inline constexpr auto common_unit = phrase<"common_unit">(x, y)(2 * max(scale_of(x), scale_of(y)));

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
    rule<"int8-sums">(first_op(x, y, fused = activation, attr<"pot_scale_int16"> = p)
        >> let(unit = common_unit(x, y),
               steps = if_else(is_byte(x), 1 << 20, 1 << 15),
               total = second_op(aligned(x, unit, steps), aligned(y, unit, steps)),
               factors = exactly(unit / (steps * scale_of(result))),
               like_result(activated(fitted(total, factors, steps * max(span_of(x), span_of(y))),
                                     activation))))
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
               share = fraction_product(normalised(z, headroom),
                                        half_reciprocal(normalised(d, tosa::clz(d)))),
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
    rule<"int8-prelu">(tfl::prelu(x, y)
        >> like_result(tosa::select(tosa::greater_equal(centred(x), 0),
                                    requantised(x, scale_ratio(x, result)), int8_product(x, y))))
        .when(is_quantized(x)),
    rule<"int8-comparison">(
        one_of(tfl::equal, tfl::not_equal, tfl::less, tfl::less_equal, tfl::greater, tfl::greater_equal)(x, y)
        >> like(result)(comparable(x), comparable(y)))
        .when(is_quantized(x)));
// clang-format on

}  // namespace graft::rules::detail::int8
