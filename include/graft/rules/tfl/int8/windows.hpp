// Lowers int8 convolutions, fully connected layers and pools.
#pragma once

#include <cstdlib>

#include "graft/rules/lower/window.hpp"
#include "graft/rules/tfl/int8/common.hpp"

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

/// The one zero point of a layer's weights. Only a fully connected layer with one scale heeds it, so
/// elsewhere it must be zero.
inline Int weight_zero(Op op) {
  const auto& points = operand_of(op, 1).type().quantization().zero_points();
  if ((!op.is(tfl::fully_connected) || points.size() > 1) &&
      std::any_of(points.begin(), points.end(), [](Int point) { return point != 0; })) {
    decline("the zero points of the weights must be 0");
  }
  return points[0];
}

/// For each output channel, the factor from the steps of a product to those of the result.
inline Ints layer_factors(Op op) {
  const Value input = operand_of(op, op.is(tfl::transpose_conv) ? 2 : 0);
  const Value weights = operand_of(op, 1);
  const Value offsets = operand_of(op, op.operand_count() - 1);
  const Quantization& given = weights.type().quantization();
  const Int channels = op.result().dim(-1);
  // A bias that is only known at run time is not counted.
  Int largest_bias = 0;
  for (const Int offset : offsets.constant() != nullptr ? offsets.constant()->ints() : Ints{}) {
    largest_bias = std::max(largest_bias, std::abs(offset));
  }
  const Int largest = largest_bias + (weights.size() / std::max<Int>(channels, 1) * span *
                                      (128 + std::abs(given.zero_points()[0])));
  const bool in_floats = op.is(tfl::fully_connected) && given.scales().size() == 1;
  Ints factors;
  for (const double weight_scale : given.scales()) {
    const double step =
        in_floats ? scale(input) * static_cast<float>(weight_scale) : wide_scale(input) * weight_scale;
    const Factor factor = Factor::of(step / wide_scale(op.result())).reaching(largest);
    factors.insert(factors.end(), {factor.multiplier, factor.shift});
  }
  return factors;
}

// What a layer needs besides its sums of products.
GRAFT_RECORD(Scaling, (Int, weight_zero), (Ints, factors), (Text, activation));

/// It declines for floats, which have no zero point.
inline constexpr auto scaling_of = extractor<"scaling_of">([](Op op) {
  return Scaling{.weight_zero = weight_zero(op),
                 .factors = layer_factors(op),
                 .activation = op.attr<Text>("fused_activation_function")};
});

/// TFLite averages the stored values, whatever their zero point, and rounds halves away from zero. So does
/// TOSA, whose reciprocal is too large by at most a part in 2^30. Below this count, that moves only halves.
inline constexpr Int largest_window = Int{1} << 22;

// clang-format off
inline constexpr auto s = record<"s", Scaling>;

/// The stored values that a layer gives for its sums of products.
inline constexpr auto finished = phrase<"finished">(total, factors, activation)(
    activated(narrowed(total, factors), activation));

inline constexpr auto layers = rule_table(
    rule<"int8-conv">(tfl::conv_2d(x, w, bias).as(tfl_window_of(g)).as(scaling_of(s))
        >> let(total = tosa::conv2d(covered(stored(x), g.input), stored(w), stored(bias), zero_of(x),
                                    single(s.weight_zero, DType::i8), attr<"pad"> = g.pad,
                                    attr<"stride"> = g.stride, attr<"dilation"> = g.dilation),
               like_result(finished(total, s.factors, s.activation))))
        .when(is_quantized(x) && dim_of(x, 3) / dim_of(w, 3) == 1),
    rule<"int8-grouped-conv">(tfl::conv_2d(x, w, bias).as(tfl_window_of(g)).as(scaling_of(s))
        >> let(n = dim_of(x, 3) / dim_of(w, 3),
               z = covered(stored(x), g.input),
               total = tosa::concat(
                   each(i.in(range_of(0, n)),
                        tosa::conv2d(in_group(z, 3, i, n), in_group(stored(w), 0, i, n),
                                     in_group(stored(bias), 0, i, n), zero_of(x),
                                     single(s.weight_zero, DType::i8), attr<"pad"> = g.pad,
                                     attr<"stride"> = g.stride, attr<"dilation"> = g.dilation)),
                   attr<"axis"> = 3),
               like_result(finished(total, s.factors, s.activation))))
        .when(is_quantized(x) && dim_of(x, 3) / dim_of(w, 3) > 1),
    rule<"int8-depthwise-conv">(tfl::depthwise_conv_2d(x, w, bias).as(tfl_window_of(g)).as(scaling_of(s))
        >> let(total = tosa::depthwise_conv2d(
                   covered(stored(x), g.input), tosa::reshape(stored(w), depthwise_shape(w, x)), stored(bias),
                   zero_of(x), single(s.weight_zero, DType::i8), attr<"pad"> = g.pad,
                   attr<"stride"> = g.stride, attr<"dilation"> = g.dilation),
               like_result(finished(total, s.factors, s.activation))))
        .when(is_quantized(x)),
    rule<"int8-transpose-conv">(tfl::transpose_conv(_, w, x, bias).as(tfl_cropping_of(t)).as(scaling_of(s))
        >> let(total = tosa::transpose_conv2d(stored(x), stored(w), stored(bias), zero_of(x),
                                              single(s.weight_zero, DType::i8), attr<"stride"> = t.stride,
                                              attr<"out_pad"> = t.pad),
               like_result(cropped(finished(total, s.factors, s.activation), t.start))))
        .when(is_quantized(x)),
    rule<"int8-fully-connected">(tfl::fully_connected(x, w, bias).as(scaling_of(s))
        >> let(n = dim_of(w, 1),
               total = tosa::conv2d(tosa::reshape(stored(x), ints(1, size_of(x) / n, 1, n)),
                                    tosa::reshape(stored(w), ints(dim_of(w, 0), 1, 1, n)), stored(bias),
                                    zero_of(x), single(s.weight_zero, DType::i8),
                                    attr<"pad"> = ints(0, 0, 0, 0), attr<"stride"> = ints(1, 1)),
               like_result(as_result(finished(total, s.factors, s.activation)))))
        .when(is_quantized(x)));

inline constexpr auto pools = rule_table(
    rule<"int8-average-pool">(tfl::average_pool_2d(x, fused = activation).as(tfl_window_of(g))
        >> let(z = tosa::avg_pool2d(covered(stored(x), g.input), attr<"kernel"> = g.kernel,
                                    attr<"stride"> = g.stride, attr<"pad"> = g.pad),
               like_result(activated(z, activation))))
        .when(is_quantized(x) && product_of(g.kernel) < largest_window),
    rule<"int8-max-pool">(tfl::max_pool_2d(x, fused = activation).as(tfl_window_of(g))
        >> let(z = tosa::max_pool2d(covered(stored(x), g.input), attr<"kernel"> = g.kernel,
                                    attr<"stride"> = g.stride, attr<"pad"> = g.pad),
               like_result(activated(z, activation))))
        .when(is_quantized(x)));
// clang-format on

}  // namespace graft::rules::detail::int8
