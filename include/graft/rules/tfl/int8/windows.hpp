// Lowers quantised convolutions, matrix products and pools.
#pragma once

#include <cstdlib>

#include "graft/rules/lower/products.hpp"
#include "graft/rules/lower/window.hpp"
#include "graft/rules/tfl/int8/wide.hpp"

namespace graft::rules::detail::int8 {

using tflite::depthwise_shape;

inline Sweeps sweeps_of(Op op) {
  const bool is_pool = op.operand_count() == 1;
  const bool is_transposed = op.is(tfl::transpose_conv);
  const Shape& image = (is_transposed ? op.result() : operand_of(op, 0)).shape();
  const Shape& grid = (is_transposed ? operand_of(op, 2) : op.result()).shape();
  require(image.size() == 4 && op.spec().find_attribute("stride_h") != nullptr, op.name(),
          " has no windows on an image");
  Sweeps sweeps;
  for (const std::size_t k : {1U, 2U}) {
    const auto along = [&](const char* height, const char* width) {
      return op.attr<Int>(k == 1 ? height : width);
    };
    const Int stride = along("stride_h", "stride_w");
    // The padding depends on the image alone, even where a transposed convolution has another grid.
    Sweep sweep{image[k], (image[k] + stride - 1) / stride,
                is_pool ? along("filter_height", "filter_width") : operand_of(op, 1).shape()[k], stride,
                is_pool || is_transposed ? 1 : along("dilation_h_factor", "dilation_w_factor")};
    sweep.before = op.attr<Text>("padding") == "SAME" ? sweep.centring() : 0;
    sweep.count = grid[k];
    sweeps.push_back(sweep);
  }
  return sweeps;
}

inline constexpr auto tfl_window_of =
    extractor<"tfl_window_of">([](Op op) { return fit_windows(operand_of(op, 0), int8::sweeps_of(op)); });
inline constexpr auto tfl_cropping_of =
    extractor<"tfl_cropping_of">([](Op op) { return crop_windows(int8::sweeps_of(op)); });

/// uint8 weights, and those of a fully connected layer with one scale, follow TFLite's older scheme: they may
/// have a zero point, and their scale is multiplied by the input's as a float.
inline bool has_older_scheme(Op op) {
  const Value weights = operand_of(op, 1);
  return weights.dtype() == DType::u8 ||
         (op.is(tfl::fully_connected) && weights.type().quantization().scales().size() == 1);
}

inline Int weight_zero(Op op) {
  const auto& points = operand_of(op, 1).type().quantization().zero_points();
  if (has_older_scheme(op)) {
    return zero(operand_of(op, 1));
  }
  if (std::any_of(points.begin(), points.end(), [](Int point) { return point != 0; })) {
    decline("the zero points of the weights must be 0");
  }
  return 0;
}

inline Value layer_input(Op op) { return operand_of(op, op.is(tfl::transpose_conv) ? 2 : 0); }

/// For each output channel, the factor from the steps of a product to those of the result.
inline Ints layer_factors(Op op) {
  const Value input = layer_input(op);
  Ints factors;
  for (const double weight_scale : operand_of(op, 1).type().quantization().scales()) {
    const double step = has_older_scheme(op) ? scale(input) * static_cast<float>(weight_scale)
                                             : wide_scale(input) * weight_scale;
    const Factor factor = Factor::of(step / wide_scale(op.result()));
    factors.insert(factors.end(), {factor.multiplier, factor.shift});
  }
  return factors;
}

/// The most that the sizes of one channel's weights add up to. It reads them only if asked `closely`.
inline Int largest_weight_sum(Op op, bool closely) {
  const Value weights = operand_of(op, 1);
  const Int channels = std::max<Int>(op.result().dim(-1), 1);
  const Int terms = weights.size() / channels;
  if (!closely || weights.constant() == nullptr || terms == 0) {
    return terms * (128 + std::abs(weight_zero(op)));
  }
  const Int point = weights.type().quantization().zero_points()[0];
  Ints sums(static_cast<std::size_t>(channels), 0);
  Int k = 0;
  for (const Int weight : weights.constant()->ints()) {
    const Int channel = op.is(tfl::depthwise_conv_2d) ? k++ % channels : k++ / terms;
    sums.at(static_cast<std::size_t>(channel)) += std::abs(weight - point);
  }
  return std::ranges::max(sums);
}

/// The largest size of a layer's sums. A bias that is only known at run time is not counted.
inline Int largest_sum(Op op, const Ints& factors) {
  const Tensor* offsets = operand_of(op, op.operand_count() - 1).constant();
  const auto bias = static_cast<Int>(offsets != nullptr ? std::min(largest_magnitude(*offsets), 0x1p60) : 0);
  const Int reach = largest_distance(layer_input(op));
  const Int roughly = bias + (largest_weight_sum(op, false) * reach);
  // Reading the weights can only save ops where a factor is large.
  const bool is_safe = std::ranges::all_of(factors_in(factors), [&](Factor f) {
    return f.reaches(roughly) && (roughly <= INT32_MAX || f.shift > 46);
  });
  return is_safe ? roughly : bias + (largest_weight_sum(op, true) * reach);
}

// What a layer needs besides its sums of products.
GRAFT_RECORD(Scaling, (Int, weight_zero), (Ints, factors), (Int, largest), (Text, activation));

/// It declines for floats, which have no zero point.
inline constexpr auto scaling_of = extractor<"scaling_of">([](Op op) {
  Scaling out{.weight_zero = weight_zero(op),
              .factors = layer_factors(op),
              .activation = op.attr<Text>("fused_activation_function")};
  out.largest = largest_sum(op, out.factors);
  return out;
});

/// The factors of group `i` of `n`.
inline constexpr auto factors_of_group = function<"factors_of_group">([](const Ints& list, Int i, Int n) {
  require(0 <= i && i < n, "there is no group ", i, " of ", n);
  const Int each = std::ssize(list) / n;
  return list.size() == 2 ? list : Ints(list.begin() + (i * each), list.begin() + ((i + 1) * each));
});

inline constexpr auto matmul_factor = function<"matmul_factor">([](Value left, Value right, Value to) {
  return listed(Factor::of(scale(left) * scale(right) / wide_scale(to)));
});

// clang-format off
inline constexpr auto s = record<"s", Scaling>;

/// A layer's bias in the type of TOSA's sums.
inline constexpr auto offsets = phrase<"offsets">(bias)(
    if_else(is_byte(result), bias, cast_to(bias, DType::i48)));

/// The stored values that a layer gives for its sums of products. TFLite sums in the type of the bias.
inline constexpr auto finished = phrase<"finished">(total, bias, factors, largest, activation)(
    activated(if_else(dtype_of(bias) == DType::i64, fitted_wide(total, factors, largest),
                      fitted(if_else(is_byte(result), total, saturated_to(total, DType::i32)), factors,
                             largest)),
              activation));

inline constexpr auto stored_matrices = phrase<"stored_matrices">(x, is_adjoint)(
    let(y = stored(x), z = if_else(is_adjoint, adjoint(y), y), stacked(z)));

inline constexpr auto layers = rule_table(
    rule<"int8-conv">(tfl::conv_2d(x, w, bias).as(tfl_window_of(g)).as(scaling_of(s))
        >> let(total = tosa::conv2d(covered(stored(x), g.input), stored(w), offsets(stored(bias)), zero_of(x),
                                    single(s.weight_zero, DType::i8), attr<"pad"> = g.pad,
                                    attr<"stride"> = g.stride, attr<"dilation"> = g.dilation),
               like_result(finished(total, bias, s.factors, s.largest, s.activation))))
        .when(is_quantized(x) && dim_of(x, 3) / dim_of(w, 3) == 1),
    rule<"int8-grouped-conv">(tfl::conv_2d(x, w, bias).as(tfl_window_of(g)).as(scaling_of(s))
        >> let(n = dim_of(x, 3) / dim_of(w, 3),
               z = covered(stored(x), g.input),
               like_result(tosa::concat(
                   each(i.in(range_of(0, n)),
                        finished(tosa::conv2d(in_group(z, 3, i, n), in_group(stored(w), 0, i, n),
                                              offsets(in_group(stored(bias), 0, i, n)), zero_of(x),
                                              single(s.weight_zero, DType::i8), attr<"pad"> = g.pad,
                                              attr<"stride"> = g.stride, attr<"dilation"> = g.dilation),
                                 bias, factors_of_group(s.factors, i, n), s.largest, s.activation)),
                   attr<"axis"> = 3))))
        .when(is_quantized(x) && dim_of(x, 3) / dim_of(w, 3) > 1),
    rule<"int8-depthwise-conv">(tfl::depthwise_conv_2d(x, w, bias).as(tfl_window_of(g)).as(scaling_of(s))
        >> let(total = tosa::depthwise_conv2d(
                   covered(stored(x), g.input), tosa::reshape(stored(w), depthwise_shape(w, x)),
                   offsets(stored(bias)), zero_of(x), single(s.weight_zero, DType::i8), attr<"pad"> = g.pad,
                   attr<"stride"> = g.stride, attr<"dilation"> = g.dilation),
               like_result(finished(total, bias, s.factors, s.largest, s.activation))))
        .when(is_quantized(x)),
    rule<"int8-transpose-conv">(tfl::transpose_conv(_, w, x, bias).as(tfl_cropping_of(t)).as(scaling_of(s))
        >> let(total = tosa::transpose_conv2d(stored(x), stored(w), offsets(stored(bias)), zero_of(x),
                                              single(s.weight_zero, DType::i8), attr<"stride"> = t.stride,
                                              attr<"out_pad"> = t.pad),
               like_result(cropped(finished(total, bias, s.factors, s.largest, s.activation), t.start))))
        .when(is_quantized(x)),
    rule<"int8-fully-connected">(tfl::fully_connected(x, w, bias).as(scaling_of(s))
        >> let(n = dim_of(w, 1),
               total = tosa::conv2d(tosa::reshape(stored(x), ints(1, size_of(x) / n, 1, n)),
                                    tosa::reshape(stored(w), ints(dim_of(w, 0), 1, 1, n)),
                                    offsets(stored(bias)), zero_of(x), single(s.weight_zero, DType::i8),
                                    attr<"pad"> = ints(0, 0, 0, 0), attr<"stride"> = ints(1, 1)),
               like_result(as_result(finished(total, bias, s.factors, s.largest, s.activation)))))
        .when(is_quantized(x)),
    rule<"int8-batch-matmul">(tfl::batch_matmul(x, y, attr<"adj_x"> = p, attr<"adj_y"> = q)
        >> let(rows = stored_matrices(x, p),
               columns = stored_matrices(y, q),
               factors = matmul_factor(x, y, result),
               largest = span_of(x) * span_of(y) * dim_of(rows, 2),
               like_result(as_result(if_else(
                   is_byte(x), fitted(tosa::matmul(rows, columns, zero_of(x), zero_of(y)), factors, largest),
                   fitted_wide(tosa::matmul(rows, as_i16(columns), attr<"to"> = DType::i48), factors,
                               largest))))))
        .when(is_quantized(x)));

inline constexpr auto pools = rule_table(
    // TFLite averages the stored values, whatever their zero point, and rounds halves away from zero. So does
    // TOSA, whose reciprocal is too large by at most a part in 2^30. While the largest sum is below half of
    // that, it moves only halves.
    rule<"int8-average-pool">(tfl::average_pool_2d(x, fused = activation).as(tfl_window_of(g))
        >> let(origin = single(if_else(is_u8(x), INT8_MIN, 0), level_type(x)),
               z = tosa::avg_pool2d(covered(stored(x), g.input), origin, origin, attr<"kernel"> = g.kernel,
                                    attr<"stride"> = g.stride, attr<"pad"> = g.pad),
               like_result(activated(z, activation))))
        .when(is_quantized(x))
        .when(product_of(g.kernel) * if_else(dtype_of(x) == DType::i8, 128, if_else(is_u8(x), 256, 32768))
              < 1 << 29),
    rule<"int8-max-pool">(tfl::max_pool_2d(x, fused = activation).as(tfl_window_of(g))
        >> let(z = tosa::max_pool2d(covered(stored(x), g.input), attr<"kernel"> = g.kernel,
                                    attr<"stride"> = g.stride, attr<"pad"> = g.pad),
               like_result(activated(z, activation))))
        .when(is_quantized(x)));
// clang-format on

}  // namespace graft::rules::detail::int8
