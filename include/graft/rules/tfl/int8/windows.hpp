// Lowers int8 convolutions, fully connected layers and pools.
#pragma once

#include <cstdlib>

#include "graft/rules/lower/window.hpp"
#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::int8 {

inline std::vector<Sweep> sweeps_of(Op op) {
  const bool is_pool = op.operand_count() == 1;
  const bool is_transposed = op.is(tfl::transpose_conv);
  const Shape& image = (is_transposed ? op.result() : op.operand(0)).shape();
  const Shape& grid = (is_transposed ? op.operand(2) : op.result()).shape();
  std::vector<Sweep> sweeps;
  for (const std::size_t k : {1U, 2U}) {
    const auto along = [&](const char* height, const char* width) {
      return op.attr<Int>(k == 1 ? height : width);
    };
    const Int stride = along("stride_h", "stride_w");
    // The padding depends on the image alone, even where a transposed convolution has another grid.
    Sweep sweep{image[k],
                (image[k] + stride - 1) / stride,
                is_pool ? along("filter_height", "filter_width") : op.operand(1).shape()[k],
                stride,
                is_pool || is_transposed ? 1 : along("dilation_h_factor", "dilation_w_factor")};
    sweep.before = op.attr<Text>("padding") == "SAME" ? sweep.centring() : 0;
    sweep.count = grid[k];
    sweeps.push_back(sweep);
  }
  return sweeps;
}

inline constexpr auto fitted_pad =
    function<"fitted_pad">([](Op op) { return fit_windows(op.operand(0), int8::sweeps_of(op)).pad; });
inline constexpr auto fitted_input =
    function<"fitted_input">([](Op op) { return fit_windows(op.operand(0), int8::sweeps_of(op)).input; });
inline constexpr auto cropping_pad =
    function<"cropping_pad">([](Op op) { return crop_windows(int8::sweeps_of(op)).pad; });
inline constexpr auto cropping_start =
    function<"cropping_start">([](Op op) { return crop_windows(int8::sweeps_of(op)).start; });

/// Two attributes of an op, as a list.
inline constexpr auto pair_of = function<"pair_of">([](Op op, const Text& first, const Text& second) {
  return Ints{op.attr<Int>(first), op.attr<Int>(second)};
});

/// The one zero point of a layer's weights, as an operand. Only a fully connected layer with one scale
/// heeds it, so elsewhere it must be zero.
inline constexpr auto weight_zero = function<"weight_zero">([](Op op) {
  const Type& type = op.operand(1).type();
  const auto& points = type.quantization().zero_points();
  if ((!op.is(tfl::fully_connected) || points.size() > 1) &&
      std::any_of(points.begin(), points.end(), [](Int point) { return point != 0; })) {
    decline("the zero points of the weights must be 0");
  }
  return Tensor::splat(Type(DType::i8, {1}), points[0]);
});

/// For each output channel, the factor from the steps of a product to those of the result.
inline constexpr auto layer_factors =
    function<"layer_factors">([](Value input, Value weights, Value offsets, Op op) {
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
    });

inline constexpr auto bias = var<"bias">;

inline constexpr auto covered = tosa::slice(stored(x), ints(0, 0, 0, 0), fitted_input(result));
inline constexpr auto padded = attr<"pad"> = fitted_pad(result);
inline constexpr auto strided = attr<"stride"> = pair_of(result, "stride_h", "stride_w");
inline constexpr auto dilated = attr<"dilation"> = pair_of(result, "dilation_h_factor", "dilation_w_factor");
inline constexpr auto windowed = attr<"kernel"> = pair_of(result, "filter_height", "filter_width");

/// What a layer gives for its sums of products.
constexpr auto finished(Term auto sums) {
  return activated(narrowed(sums, layer_factors(x, w, bias, result)));
}

constexpr auto convolved(Term auto image, Term auto weights, Term auto offsets) {
  return tosa::conv2d(image, weights, offsets, zero_of(x), weight_zero(result), padded, strided, dilated);
}

inline constexpr auto groups = dim_of(x, 3) / dim_of(w, 3);

/// The part of a value that belongs to group `i`.
constexpr auto in_group(Term auto value, int index) {
  return slice_along(value, index, dim_of(value, index) / groups * i, dim_of(value, index) / groups);
}

inline constexpr auto depth = dim_of(w, 1);

inline constexpr auto layers = rule_table(
    rule<"int8-conv">(tfl::conv_2d(x, w, bias) >>
                      like_result(finished(convolved(covered, stored(w), stored(bias)))))
        .when(on_int8 && groups == 1),
    rule<"int8-grouped-conv">(
        tfl::conv_2d(x, w, bias) >>
        like_result(finished(tosa::concat(
            each(i.in(range_of(0, groups)),
                 convolved(in_group(covered, 3), in_group(stored(w), 0), in_group(stored(bias), 0))),
            attr<"axis"> = 3))))
        .when(on_int8&& groups > 1),
    rule<"int8-depthwise-conv">(
        tfl::depthwise_conv_2d(x, w, bias) >>
        like_result(finished(tosa::depthwise_conv2d(
            covered,
            tosa::reshape(stored(w),
                          ints(dim_of(w, 1), dim_of(w, 2), dim_of(x, 3), dim_of(w, 3) / dim_of(x, 3))),
            stored(bias), zero_of(x), weight_zero(result), padded, strided, dilated))))
        .when(on_int8),
    rule<"int8-transpose-conv">(
        tfl::transpose_conv(_, w, x, bias) >>
        like_result(tosa::slice(finished(tosa::transpose_conv2d(stored(x), stored(w), stored(bias),
                                                                zero_of(x), weight_zero(result), strided,
                                                                attr<"out_pad"> = cropping_pad(result))),
                                ints(0, cropping_start(result), 0), shape_of(result))))
        .when(on_int8),
    rule<"int8-fully-connected">(
        tfl::fully_connected(x, w, bias) >>
        like_result(as_result(finished(
            tosa::conv2d(tosa::reshape(stored(x), ints(1, size_of(x) / depth, 1, depth)),
                         tosa::reshape(stored(w), ints(dim_of(w, 0), 1, 1, depth)), stored(bias), zero_of(x),
                         weight_zero(result), attr<"pad"> = ints(0, 0, 0, 0), attr<"stride"> = ints(1, 1))))))
        .when(on_int8));

/// TFLite averages the stored values, whatever their zero point, and rounds halves away from zero. So does
/// TOSA, whose reciprocal is too large by at most a part in 2^30. Below this count, that moves only halves.
inline constexpr Int largest_window = Int{1} << 22;

inline constexpr auto window_size = function<"window_size">(
    [](Op op) { return element_count({op.attr<Int>("filter_height"), op.attr<Int>("filter_width")}); });

inline constexpr auto pools = rule_table(
    rule<"int8-average-pool">(tfl::average_pool_2d(x) >>
                              like_result(activated(tosa::avg_pool2d(covered, windowed, strided, padded))))
        .when(on_int8 && window_size(result) < largest_window),
    rule<"int8-max-pool">(tfl::max_pool_2d(x) >>
                          like_result(activated(tosa::max_pool2d(covered, windowed, strided, padded))))
        .when(on_int8));

}  // namespace graft::rules::detail::int8
