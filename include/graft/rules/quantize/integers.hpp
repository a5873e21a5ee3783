// Turns float ops with ranges into quantised ones. A range becomes a `quantize` and a `dequantize`, and each
// rule then takes one op from between its operands' `dequantize` and its result's `quantize`.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "graft/rules/quantize/floats.hpp"
#include "graft/rules/tfl/storage.hpp"

namespace graft::rules::detail::ptq {

/// Whether each element of the result is one of the operands'. Rounding keeps their order, so such an op
/// gives the same on levels that all have one scale.
inline bool picks_elements(Op op) {
  const bool moves = std::ranges::any_of(
      op.spec().fact_table, [](const OperandFact& fact) { return fact.role == OperandRole::moved; });
  return (moves && op.spec().dialect() == "tosa") || op.is(tosa::maximum) || op.is(tosa::minimum) ||
         op.is(tosa::reduce_max) || op.is(tosa::reduce_min) || op.is(tosa::max_pool2d) ||
         (op.is(tosa::resize) && op.attr<Text>("mode") == "NEAREST_NEIGHBOR");
}

inline constexpr auto only_picks = function<"only_picks">([](Op op) { return picks_elements(op); });

/// Whether the op between `operands` and `levels` has only float ops around it, so far. It would round for
/// nothing.
inline constexpr auto is_among_floats = function<"is_among_floats">([](Values operands, Value levels) {
  std::erase_if(operands, [](Value v) { return v.dtype() != DType::f32 || v.constant() != nullptr; });
  const auto is_from_floats = [](Value v) {
    const Op source = v.op().is(tfl::dequantize) ? v.op().operand(0).op() : Op();
    return !source || (source.is(tfl::quantize) && !source.operand(0).type().is_quantized() &&
                       !source.operand(0).op().is(builtin::argument));
  };
  Use use = levels.first_use();
  while (use && use.user().is(tfl::dequantize)) {
    use = use.next();
  }
  return !use && !operands.empty() && std::ranges::all_of(operands, is_from_floats);
});

/// Whether an input of the model is also a result, so that both ports are quantised.
inline constexpr auto is_passed_on = function<"is_passed_on">([](Value input, Value output) {
  return input.op().is(builtin::argument) && !input.op().parent().owner() &&
         output.op().is(tfl::dequantize) && output.has_one_use() &&
         output.first_use().user().is(builtin::yield);
});

/// Whether its one use is a root, perhaps after a constant has kept it from zero.
inline constexpr auto is_under_root = function<"is_under_root">([](Value v) {
  const auto user_of = [](Value used) { return used.has_one_use() ? used.first_use().user() : Op(); };
  Op user = user_of(v);
  const auto is_fixed = [v](Value operand) {
    return operand == v || (operand.constant() != nullptr && operand.size() == 1);
  };
  if (user && (user.is(tosa::add) || user.is(tosa::maximum) || user.is(tosa::clamp)) &&
      std::ranges::all_of(user.operands(), is_fixed)) {
    user = user_of(user.result());
  }
  return user && user.is(tosa::rsqrt);
});

inline constexpr auto levels_between = function<"levels_between">([](const Tensor& two, DType type) {
  return quantization_for({two.at<double>(0), two.at<double>(1)}, type);
});

/// Those of a softmax and a logistic function, or of a tanh.
inline Quantization fixed_levels(bool is_signed, DType type) {
  return type == DType::i16 ? Quantization(0x1p-15, 0)
                            : (is_signed ? Quantization(0x1p-7, 0) : Quantization(0x1p-8, INT8_MIN));
}

inline constexpr auto unit_levels =
    function<"unit_levels">([](Value v, bool is_signed) { return fixed_levels(is_signed, v.dtype()); });

/// What a float was dequantised from. A constant gets a scale of its own, and the storage of `model`.
inline constexpr auto levels_of = function<"levels_of">([](Builder& builder, Value v, Value model) {
  if (const Tensor* elements = v.constant()) {
    const Quantization own = quantization_for(range_of_elements(*elements), model.dtype());
    return builder.constant(to_levels(*elements, own, model.dtype()));
  }
  if (!v.op().is(tfl::dequantize)) {
    decline("an operand has no range");
  }
  return v.op().operand(0);
});

inline constexpr auto level_at = function<"level_at">(
    [](Value v, double number) { return nearest_level(number, v.type().quantization(), v.dtype()); });

/// Whether a comparison can be left to the levels of `model`: not that with a constant which they would clip.
inline constexpr auto fits_levels = function<"fits_levels">([](Value v, Value model) {
  const Quantization& own = model.type().quantization();
  const Range reach = range_of_levels(own, model.dtype());
  const Range held = v.constant() != nullptr ? range_of_elements(*v.constant()) : reach;
  return held.low >= reach.low - own.scale() && held.high <= reach.high + own.scale();
});

inline double offset_at(const Tensor& offsets, std::size_t channel) {
  return offsets.at<double>(static_cast<std::int64_t>(channel) % offsets.size());
}

/// Symmetric int8, with a scale for each position of an axis, the first or the last. A scale grows if the
/// bias would otherwise overflow.
inline constexpr auto filter_levels = function<"filter_levels">([](const Tensor& filter, std::int64_t along,
                                                                   const Tensor& offsets, Value input) {
  std::vector<float> weights = filter.to_vector<float>();
  const Channels channels(filter, filter.dim(along), along != 0);
  std::vector<double> scales = weight_steps(weights, channels);
  const double reach = input.type().quantization().scale() * 0x1p30;
  for (std::size_t k = 0; k < scales.size(); ++k) {
    require(std::isfinite(offset_at(offsets, k)), "a bias is ", offset_at(offsets, k));
    scales[k] = usable_scale(std::max(scales[k], std::fabs(offset_at(offsets, k)) / reach));
  }
  for (std::size_t k = 0; k < weights.size(); ++k) {
    weights[k] = static_cast<float>(std::round(weights[k] / scales[channels.of(k)]));
  }
  return Tensor::of(filter.shape(), weights).cast(DType::i8).with({scales, Ints(scales.size(), 0), along});
});

/// In the steps of a product of the input and a weight.
inline constexpr auto bias_levels =
    function<"bias_levels">([](const Tensor& offsets, const Tensor& filter, Value input) {
      std::vector<double> scales = filter.type().quantization().scales();
      Ints whole(scales.size());
      for (std::size_t k = 0; k < scales.size(); ++k) {
        scales[k] *= input.type().quantization().scale();
        whole[k] = std::llround(offset_at(offsets, k) / scales[k]);
      }
      return Tensor::of({std::ssize(whole)}, whole)
          .cast(input.dtype() == DType::i8 ? DType::i32 : DType::i64)
          .with({scales, Ints(scales.size(), 0), 0});
    });

inline constexpr auto in_steps_of =
    function<"in_steps_of">([](double size) { return Quantization(size, 0); });

/// A step in which the squares of `count` elements add up within i32. It is the value's own, where that will
/// do.
inline constexpr auto step_for_squares = function<"step_for_squares">([](Value v, std::int64_t count) {
  const double reach = v.dtype() == DType::i8 ? UINT8_MAX : -INT16_MIN;
  return v.type().quantization().scale() *
         std::max(1.0, reach * std::sqrt(static_cast<double>(count) / 0x1p30));
});

inline constexpr auto reshaped_constant = function<"reshaped_constant">(
    [](const Tensor& elements, const Ints& shape) { return elements.reshaped(shape); });

// clang-format off
inline constexpr auto range_in = phrase<"range_in">(x, ends, dtype)(
    tfl::dequantize(tfl::quantize(x, attr<"output_type"> = dtype,
                                  attr<"quantization"> = levels_between(ends, dtype))));

inline constexpr auto int8_ranges = rule_table(
    rule<"stats-as-int8">(quantfork::stats(x, attr<"layerStats"> = ends) >> range_in(x, ends, DType::i8))
        .when(is_single(x)));
inline constexpr auto int16_ranges = rule_table(
    rule<"stats-as-int16">(quantfork::stats(x, attr<"layerStats"> = ends) >> range_in(x, ends, DType::i16))
        .when(is_single(x)));

inline constexpr auto noted_square = phrase<"noted_square">(x)(
    quantfork::stats(tosa::mul(quantfork::stats(_).as(x), x)));

/// A variance spans the square of its rows' range, which is too much for 8 bits. Only a table reads it.
inline constexpr auto wide_variances = rule_table(
    rule<"variance-as-int16">(
        quantfork::stats(either(tfl::mean(noted_square(x), constant(_)),
                                tosa::reduce_sum(noted_square(x))).as(y),
                         attr<"layerStats"> = ends)
        >> range_in(y, ends, DType::i16))
        .when(is_under_root(result))
        .priority(1));

inline constexpr auto real = phrase<"real">(x)(tfl::dequantize(x));
inline constexpr auto levels = phrase<"levels">(x)(levels_of(x, result));
inline constexpr auto in_its_range = attr<"quantization"> = quantization_of(result);

/// `x`, float or quantised, in the levels of `y`.
inline constexpr auto leveled_like = phrase<"leveled_like">(x, y)(
    tfl::quantize(x, attr<"output_type"> = dtype_of(y), attr<"quantization"> = quantization_of(y)));

/// Integers that count steps of this size, in the levels of the result.
inline constexpr auto from_steps = phrase<"from_steps">(x, step)(
    leveled_like(quant::scast(x, attr<"quantization"> = in_steps_of(step)), result));

inline constexpr auto padded_image = phrase<"padded_image">(x, p)(
    if_else(p == ints(0, 0, 0, 0), x,
            tfl::pad(x, matrix(ints(0, 0), ints(item_of(p, 0), item_of(p, 1)),
                               ints(item_of(p, 2), item_of(p, 3)), ints(0, 0)))));

inline constexpr auto padded_by = attr<"pad"> = p;
inline constexpr auto strided = attr<"stride"> = steps;
inline constexpr auto stride_h = attr<"stride_h"> = item_of(steps, 0);
inline constexpr auto stride_w = attr<"stride_w"> = item_of(steps, 1);
inline constexpr auto valid = attr<"padding"> = "VALID";

/// Whether a transposed convolution crops an axis as "SAME" does.
inline constexpr auto crops_evenly = phrase<"crops_evenly">(x, p, steps, i)(
    dim_of(result, i + 1) == dim_of(x, i + 1) * item_of(steps, i) && item_of(p, 2 * i) <= 0 &&
    item_of(p, 2 * i) == (item_of(p, 2 * i) + item_of(p, (2 * i) + 1)) / 2);

/// Its size along an axis before it is cropped.
inline constexpr auto uncropped = phrase<"uncropped">(p, i)(
    dim_of(result, i + 1) - item_of(p, 2 * i) - min(item_of(p, (2 * i) + 1), 0));

inline constexpr auto dilated = attr<"dilation"> = rates;
inline constexpr auto dilation_h = attr<"dilation_h_factor"> = item_of(rates, 0);
inline constexpr auto dilation_w = attr<"dilation_w_factor"> = item_of(rates, 1);

inline constexpr auto layers = rule_table(
    rule<"quantize-conv">(
        tfl::quantize(tosa::conv2d(real(x), constant(w), constant(bias), padded_by, strided, dilated))
        >> let(taps = filter_levels(w, 0, bias, x),
               tfl::conv_2d(padded_image(x, p), taps, bias_levels(bias, taps, x), valid, stride_h, stride_w,
                            dilation_h, dilation_w, in_its_range))),
    rule<"quantize-depthwise-conv">(
        tfl::quantize(tosa::depthwise_conv2d(real(x), constant(w), constant(bias),
                                             padded_by, strided, dilated))
        >> let(rows = reshaped_constant(w, ints(1, dim_of(w, 0), dim_of(w, 1), dim_of(result, 3))),
               taps = filter_levels(rows, 3, bias, x),
               tfl::depthwise_conv_2d(padded_image(x, p), taps, bias_levels(bias, taps, x), valid, stride_h,
                                      stride_w, dilation_h, dilation_w,
                                      attr<"depth_multiplier"> = dim_of(w, 3), in_its_range))),
    rule<"quantize-transpose-conv">(
        tfl::quantize(tosa::transpose_conv2d(real(x), constant(w), constant(bias),
                                             attr<"out_pad"> = p, strided))
        >> let(taps = filter_levels(w, 0, bias, x),
               c = bias_levels(bias, taps, x),
               if_else(crops_evenly(x, p, steps, 0) && crops_evenly(x, p, steps, 1),
                       tfl::transpose_conv(shape_of(result), taps, x, c, attr<"padding"> = "SAME", stride_h,
                                           stride_w, in_its_range),
                       tfl::slice(tfl::transpose_conv(
                                      ints(dim_of(x, 0), uncropped(p, 0), uncropped(p, 1), dim_of(w, 0)),
                                      taps, x, c, valid, stride_h, stride_w, in_its_range),
                                  ints(0, -item_of(p, 0), -item_of(p, 2), 0), shape_of(result))))));

inline constexpr auto arithmetic = rule_table(
    rule<"quantize-pair">(tfl::quantize(first_op(x, y)) >> second_op(levels(x), levels(y), in_its_range))
        .for_pairs(
            paired<"quantize-add">(tosa::add, tfl::add),
            paired<"quantize-sub">(tosa::sub, tfl::sub),
            paired<"quantize-mul">(tosa::mul, tfl::mul),
            paired<"quantize-matmul">(tosa::matmul, tfl::batch_matmul),
            paired<"quantize-prelu">(tfl::prelu, tfl::prelu)),
    rule<"quantize-mean">(tfl::quantize(tfl::mean(real(x), axes).as(y)) >> like(y)(x, axes, in_its_range)),
    rule<"quantize-sum">(tfl::quantize(tosa::reduce_sum(real(x), attr<"axis"> = axis))
        >> tfl::sum(x, ints(axis), attr<"keep_dims"> = true, in_its_range)),
    rule<"quantize-cast">(tfl::quantize(tosa::cast(x)) >> from_steps(as_i32(x), 1.0)).when(is_integer(x)));

inline constexpr auto square_of = phrase<"square_of">(x)(real(tfl::quantize(tosa::mul(real(x), real(x)))));

inline constexpr auto sum_of_squares = phrase<"sum_of_squares">(x, axes, share)(
    let(step = step_for_squares(x, size_of(x) / size_of(result)),
        z = stored(tfl::quantize(x, attr<"output_type"> = DType::i32,
                                 attr<"quantization"> = in_steps_of(step))),
        total = fold(y.from(tosa::mul(z, z)), axis.in(axes), tosa::reduce_sum(y, attr<"axis"> = axis)),
        from_steps(as_result(total), step * step * share)));

/// A normalisation's squares are summed before they are rounded, or those of a small row would all be zero.
inline constexpr auto variances = rule_table(
    rule<"quantize-mean-square">(tfl::quantize(tfl::mean(square_of(x), constant(axes)))
        >> sum_of_squares(x, axes_of(x, axes), 1.0 * size_of(result) / size_of(x))),
    rule<"quantize-sum-of-squares">(tfl::quantize(tosa::reduce_sum(square_of(x), attr<"axis"> = axis))
        >> sum_of_squares(x, ints(axis), 1.0)));

/// The scheme fixes the scales of their results.
inline constexpr auto fixed_scales = rule_table(
    rule<"quantize-softmax">(tfl::quantize(tfl::softmax(real(x)).as(y))
        >> leveled_like(like(y)(x, attr<"output_type"> = dtype_of(x),
                                attr<"quantization"> = unit_levels(x, false)),
                        result)),
    rule<"quantize-logistic">(tfl::quantize(tosa::sigmoid(real(x)))
        >> leveled_like(tfl::logistic(x, attr<"quantization"> = unit_levels(x, false)), result)),
    rule<"quantize-tanh">(tfl::quantize(tosa::tanh(real(x)))
        >> leveled_like(tfl::tanh(x, attr<"quantization"> = unit_levels(x, true)), result)));

inline constexpr auto stored_like = phrase<"stored_like">(x, y)(stored(leveled_like(x, y)));

/// Their operands share one scale with the result.
inline constexpr auto shared_scales = rule_table(
    rule<"quantize-pick">(tfl::quantize(any_op(many(xs)).as(y))
        >> like_result(like(y)(each(x.in(xs), if_else(is_float(x), stored_like(x, result), x)))))
        .when(is_single(y) && only_picks(y) && !is_among_floats(xs, result)),
    rule<"quantize-clamp">(tfl::quantize(clamped(x, low, high))
        >> like_result(clamped(stored_like(x, result), level_at(result, low), level_at(result, high))))
        .when(is_single(x)),
    rule<"quantize-average-pool">(tfl::quantize(tosa::avg_pool2d(real(x)).as(y))
        >> let(q = filled(ints(1), zero_point_of(result), dtype_of(result)),
               like_result(like(y)(stored_like(x, result), q, q, attr<"acc_type"> = DType::i32)))),
    rule<"quantize-resize">(tfl::quantize(tfl::resize_bilinear(real(x), d).as(y))
        >> like(y)(leveled_like(x, result), d)),
    rule<"quantize-argmax">(tosa::argmax(real(x)) >> like(result)(stored(x))),
    rule<"quantize-comparison">(
        either(one_of(tosa::equal, tosa::greater, tosa::greater_equal)(real(z).as(x), y),
               one_of(tosa::equal, tosa::greater, tosa::greater_equal)(x, real(z).as(y)))
        >> like(result)(as_i32(stored_like(x, z)), as_i32(stored_like(y, z))))
        .when(fits_levels(x, z) && fits_levels(y, z)));

inline constexpr auto conversions = rule_table(
    rule<"skip-floats">(tfl::quantize(real(x)) >> leveled_like(x, result)),
    rule<"drop-idle-quantize">(tfl::quantize(x) >> x)
        .when(dtype_of(x) == dtype_of(result) && quantization_of(x) == quantization_of(result)));

/// Between two ops that have stayed in floats, rounding would only lose.
inline constexpr auto leftovers = rule_table(
    rule<"drop-idle-range">(either(real(tfl::quantize(x)), quantfork::stats(x)) >> x)
        .when(is_float(x) && !is_passed_on(x, result)));
// clang-format on

inline RuleSet integer_rules() {
  return RuleSet(conversions) + layers + variances + arithmetic + fixed_scales + shared_scales +
         RuleSet(leftovers).delayed(1);
}

}  // namespace graft::rules::detail::ptq
