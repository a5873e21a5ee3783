// TFLite's convolutions, pools and matrix products. Channels come last.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/dialect/tf/layers.hpp"
#include "graft/dialect/tfl/common.hpp"

namespace graft::tfl {
namespace detail {

/// An attribute that is a stride, a dilation or the size of a window.
inline std::int64_t positive(const Signature& op, std::string_view name) {
  const std::int64_t value = op.attr<std::int64_t>(name);
  require(1 <= value && value <= INT32_MAX, "attribute '", name, "' must be from 1 to ", INT32_MAX,
          ", but is ", value);
  return value;
}

/// The number of windows along an axis of `size` elements, whose attributes are named with `letter`.
inline std::int64_t windows(const Signature& op, char letter, std::int64_t size, std::int64_t window) {
  const Text& padding = op.attr<Text>("padding");
  require(padding == "SAME" || padding == "VALID", "attribute 'padding' must be 'VALID' or 'SAME', but is ",
          graft::detail::quote(padding));
  const Text dilation = str("dilation_", letter, "_factor");
  return tfd::window_count(op, size, 0, window,
                           op.spec().find_attribute(dilation) != nullptr ? positive(op, dilation) : 1,
                           positive(op, str("stride_", letter)));
}

/// Checks the elements of a layer whose filter is operand 1 and has its output channels along `axis`, and
/// whose bias is the last operand. Gives the result's type.
inline Type layer_result(const Signature& op, std::size_t input, std::int64_t axis, Shape shape) {
  const std::size_t bias = op.operand_count() - 1;
  check_computed(op, input, reals);
  const Quantization& weights = op.type(1).quantization();
  if (weights.empty() == op.type(input).is_quantized()) {
    decline("only one of the input and the weights is quantised: hybrid ops, as dynamic-range quantisation ",
            "makes them, are not supported");
  }
  // The type of a bias is that of the sums.
  const bool is_16_by_8 = op.dtype(input) == DType::i16;
  op.require_dtype(1, is_16_by_8 ? DType::i8 : op.dtype(input));
  op.require_dtype(bias, is_16_by_8 ? dtypes::indices : DTypes(weights.empty() ? DType::f32 : DType::i32));
  if (weights.is_per_channel() && weights.axis() != axis) {
    decline(op.describe_operand(1), " has a scale for each position of axis ", weights.axis(),
            ", but only the output channels may");
  }
  shape.back() = tfd::agreed_size(op, "the number of output channels", 1, shape.back(), bias,
                                  tfd::sizes_at_rank(op, bias, 1)[0]);
  return requantized(op, op.type(input).with(std::move(shape)));
}

inline Type infer_conv_2d(const Signature& op) {
  const Shape image = tfd::sizes_at_rank(op, 0, 4);
  const Shape filter = tfd::sizes_at_rank(op, 1, 4);
  tfd::check_groups(image[3], filter[3], filter[0]);
  return layer_result(
      op, 0, 0,
      {image[0], windows(op, 'h', image[1], filter[1]), windows(op, 'w', image[2], filter[2]), filter[0]});
}

inline Type infer_depthwise_conv_2d(const Signature& op) {
  const Shape image = tfd::sizes_at_rank(op, 0, 4);
  const Shape filter = tfd::sizes_at_rank(op, 1, 4);
  require(filter[0] == 1 || filter[0] == dynamic, op.describe_operand(1),
          " must start with an axis of size 1, but is ", op.type(1));
  tfd::check_groups(image[3], 1, filter[3]);
  return layer_result(
      op, 0, 3,
      {image[0], windows(op, 'h', image[1], filter[1]), windows(op, 'w', image[2], filter[2]), filter[3]});
}

inline Type infer_conv_3d(const Signature& op) {
  check_plain(op);
  const Shape volume = tfd::sizes_at_rank(op, 0, 5);
  const Shape filter = tfd::sizes_at_rank(op, 1, 5);
  tfd::agreed_size(op, "the number of input channels", 0, volume[4], 1, filter[3]);
  return layer_result(
      op, 0, 4,
      {volume[0], windows(op, 'd', volume[1], filter[0]), windows(op, 'h', volume[2], filter[1]),
       windows(op, 'w', volume[3], filter[2]), filter[4]});
}

inline Type infer_transpose_conv(const Signature& op) {
  const Shape filter = tfd::sizes_at_rank(op, 1, 4);
  const Shape image = tfd::sizes_at_rank(op, 2, 4);
  tfd::agreed_size(op, "the number of input channels", 2, image[3], 1, filter[3]);
  Shape shape = tfd::known_vector(op, 0, 4) ? tfd::shaped_by(op, 0, op.type(2)).shape() : Shape(4, dynamic);
  shape[3] = tfd::agreed_size(op, "the number of output channels", 0, shape[3], 1, filter[0]);
  tfd::merge_operand(op, 2,
                     op.type(2).with(Shape{shape[0], windows(op, 'h', shape[1], filter[1]),
                                           windows(op, 'w', shape[2], filter[2]), image[3]}));
  return layer_result(op, 2, 0, std::move(shape));
}

inline Type infer_conv_3d_transpose(const Signature& op) {
  check_plain(op);
  const Shape filter = tfd::sizes_at_rank(op, 1, 5);
  Shape shape = tfd::known_vector(op, 0, 5) ? tfd::shaped_by(op, 0, op.type(2)).shape() : Shape(5, dynamic);
  shape[4] = tfd::agreed_size(op, "the number of output channels", 0, shape[4], 1, filter[3]);
  tfd::merge_operand(op, 2,
                     op.type(2).with(Shape{shape[0], windows(op, 'd', shape[1], filter[0]),
                                           windows(op, 'h', shape[2], filter[1]),
                                           windows(op, 'w', shape[3], filter[2]), filter[4]}));
  return layer_result(op, 2, 3, std::move(shape));
}

inline Type infer_fully_connected(const Signature& op) {
  if (const Text& format = op.attr<Text>("weights_format"); format != "DEFAULT") {
    decline("the weights format ", graft::detail::quote(format), " is not supported");
  }
  const Shape filter = tfd::sizes_at_rank(op, 1, 2);
  const Type& input = op.type(0);
  op.require_rank(0, 1, limits::rank);
  require(filter[1] != 0, op.describe_operand(1), " has empty rows");
  if (!op.attr<bool>("keep_num_dims")) {
    const bool known = input.is_static() && filter[1] != dynamic;
    require(!known || input.size() % filter[1] == 0, "cannot cut ", input, " into rows of ", filter[1]);
    return layer_result(op, 0, 0, {known ? input.size() / filter[1] : dynamic, filter[0]});
  }
  if (!input.is_ranked()) {
    return layer_result(op, 0, 0, {filter[0]}).without_shape();
  }
  Shape shape = input.shape();
  tfd::agreed_size(op, "the inner size", 0, std::exchange(shape.back(), filter[0]), 1, filter[1]);
  return layer_result(op, 0, 0, std::move(shape));
}

inline Type infer_pool(const Signature& op) {
  check_computed(op, 0, reals);
  const Shape image = tfd::sizes_at_rank(op, 0, 4);
  return requantized(
      op, op.type(0).with(Shape{image[0], windows(op, 'h', image[1], positive(op, "filter_height")),
                                windows(op, 'w', image[2], positive(op, "filter_width")), image[3]}));
}

/// Draws the filter and the bias of a layer, mostly as constants, and what follows from them. Int8 filters
/// are symmetric, and the scale of a bias is the input's times the filter's.
inline void draw_weights(Sampler& draw, const Type& input, const Shape& filter, std::int64_t axis,
                         std::size_t bias) {
  const std::int64_t channels = filter[static_cast<std::size_t>(axis)];
  draw_activation(draw);
  if (!input.is_quantized()) {
    draw.operand(1, input.with(filter));
    draw.operand(bias, input.with(Shape{channels}));
    return;
  }
  const bool is_unsigned = input.dtype() == DType::u8;
  const bool per_channel = !is_unsigned && draw.one_in(2);
  std::vector<double> scales;
  std::vector<double> products;
  for (std::int64_t i = 0; i < (per_channel ? channels : 1); ++i) {
    scales.push_back(draw_scale(draw, 0.01));
    products.push_back(static_cast<float>(scales.back() * input.quantization().scale()));
  }
  const auto symmetric = [&](const std::vector<double>& list, std::int64_t along) {
    return per_channel ? Quantization(list, Ints(list.size(), 0), along) : Quantization(list.front(), 0);
  };
  const auto elements = [&](const Shape& shape, std::int64_t most, DType dtype) {
    return Tensor::of(shape, draw.integers(element_count(shape), -most, most)).cast(dtype);
  };
  const Tensor weights = elements(filter, 127, DType::i8);
  draw.constant(1, is_unsigned ? weights.cast(DType::u8).with(Quantization(scales[0], draw.integer(100, 150)))
                               : weights.with(symmetric(scales, axis)));
  const DType sums = input.dtype() == DType::i16 && !draw.one_in(4) ? DType::i64 : DType::i32;
  draw.constant(bias, elements({channels}, 5000, sums).with(symmetric(products, 0)));
  const std::int64_t terms = element_count(filter) / channels;
  draw_result(draw, input, std::sqrt(static_cast<double>(terms)));
}

/// Draws the attributes of the axis that `letter` names, and the size of a window that fits in it.
inline std::int64_t draw_window(Sampler& draw, char letter, std::int64_t size, const Text& padding,
                                bool dilates) {
  constexpr std::string_view letters = "dhw";
  constexpr std::array strides{"stride_d", "stride_h", "stride_w"};
  constexpr std::array dilations{"dilation_d_factor", "dilation_h_factor", "dilation_w_factor"};
  draw.attr<std::int64_t>(strides.at(letters.find(letter)), draw.integer(1, 3));
  const std::int64_t dilation =
      dilates ? draw.attr<std::int64_t>(dilations.at(letters.find(letter)), draw.pick({1, 1, 1, 2, 3})) : 1;
  return draw.integer(1, padding == "SAME" ? 3 : std::min<std::int64_t>(((size - 1) / dilation) + 1, 3));
}

inline Text draw_padding(Sampler& draw) { return draw.attr<Text>("padding", draw.pick({"VALID", "SAME"})); }

inline Type draw_image(Sampler& draw) {
  const Shape shape{draw.integer(1, 2), draw.integer(1, 7), draw.integer(1, 7), draw.integer(1, 4)};
  return draw.operand(0, draw_elements(draw, reals, shape));
}

template <bool Depthwise>
void sample_convolution(Sampler& draw) {
  const Type image = draw_image(draw);
  const Text padding = draw_padding(draw);
  const std::int64_t height = draw_window(draw, 'h', image.dim(1), padding, true);
  const std::int64_t width = draw_window(draw, 'w', image.dim(2), padding, true);
  const std::int64_t channels = image.dim(3);
  const std::int64_t each = draw.integer(1, 3);
  if constexpr (Depthwise) {
    draw.attr<std::int64_t>("depth_multiplier", each);
    draw_weights(draw, image, {1, height, width, channels * each}, 3, 2);
  } else {
    const std::int64_t groups = channels % 2 == 0 && draw.one_in(4) ? 2 : 1;
    draw_weights(draw, image, {groups * each, height, width, channels / groups}, 0, 2);
  }
}

inline void sample_conv_3d(Sampler& draw) {
  const Type volume = draw.operand(0, Type(DType::f32, draw.integers(5, 1, 4)));
  const Text padding = draw_padding(draw);
  Shape filter;
  for (const char letter : {'d', 'h', 'w'}) {
    filter.push_back(draw_window(draw, letter, volume.dim(1 + std::ssize(filter)), padding, true));
  }
  filter.insert(filter.end(), {volume.dim(4), draw.integer(1, 3)});
  draw_weights(draw, volume, filter, 4, 2);
}

inline void sample_transpose_conv(Sampler& draw) {
  const Type image = draw.operand(2, draw_elements(draw, reals, draw.integers(4, 1, 3)));
  const bool is_padded = draw_padding(draw) == "SAME";
  const Shape filter{draw.integer(1, 3), draw.integer(1, 4), draw.integer(1, 4), image.dim(3)};
  Shape result{image.dim(0), 0, 0, filter[0]};
  for (const std::size_t axis : {1U, 2U}) {
    const std::int64_t stride =
        draw.attr<std::int64_t>(axis == 1 ? "stride_h" : "stride_w", draw.integer(1, 3));
    result[axis] = ((image.shape().at(axis) - 1) * stride) + (is_padded ? 1 : filter[axis]) +
                   draw.integer(0, stride - 1);
  }
  draw.ints(0, result);
  draw_weights(draw, image, filter, 0, 3);
}

inline void sample_conv_3d_transpose(Sampler& draw) {
  const Type grid = draw.operand(2, Type(DType::f32, draw.integers(5, 1, 3)));
  const bool is_padded = draw_padding(draw) == "SAME";
  Shape filter = draw.integers(4, 1, 3);
  filter.push_back(grid.dim(4));
  constexpr std::array strides{"stride_d", "stride_h", "stride_w"};
  constexpr std::array dilations{"dilation_d_factor", "dilation_h_factor", "dilation_w_factor"};
  Shape result = grid.shape();
  result[4] = filter[3];
  for (std::size_t k = 0; k < 3; ++k) {
    const std::int64_t stride = draw.attr<std::int64_t>(strides.at(k), draw.integer(1, 3));
    const std::int64_t reach =
        (filter[k] - 1) * draw.attr<std::int64_t>(dilations.at(k), draw.pick({1, 1, 2}));
    result[k + 1] = ((result[k + 1] - 1) * stride) + (is_padded ? 0 : reach) + draw.integer(1, stride);
  }
  draw.ints(0, result);
  draw_weights(draw, grid, filter, 3, 3);
}

inline void sample_fully_connected(Sampler& draw) {
  const Type input =
      draw.operand(0, draw_elements(draw, reals, draw.integers(draw.pick({2, 2, 3, 4, 1}), 1, 5)));
  const bool joins = !draw.attr<bool>("keep_num_dims", draw.one_in(2)) && input.rank() > 1 && draw.one_in(3);
  draw_weights(draw, input, {draw.integer(1, 4), input.dim(-1) * (joins ? input.dim(-2) : 1)}, 0, 2);
}

inline void sample_pool(Sampler& draw) {
  const Type image = draw_image(draw);
  const Text padding = draw_padding(draw);
  draw.attr<std::int64_t>("filter_height", draw_window(draw, 'h', image.dim(1), padding, false));
  draw.attr<std::int64_t>("filter_width", draw_window(draw, 'w', image.dim(2), padding, false));
  draw_activation(draw);
  draw.attr<Quantization>("quantization", image.quantization());
}

/// An op that slides a window over the height and the width.
template <Name N, Name... Operands>
constexpr auto windowed(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<Operands...>, attribute<"padding", Text>.among(texts<"SAME", "VALID">),
                    attribute<"stride_h", std::int64_t>(1), attribute<"stride_w", std::int64_t>(1),
                    fused_activation, more...);
}

template <Name N>
constexpr auto convolution(graft::detail::DeclarationPart auto... more) {
  return windowed<N, "input", "filter", "bias">(attribute<"dilation_h_factor", std::int64_t>(1),
                                                attribute<"dilation_w_factor", std::int64_t>(1),
                                                new_quantization, more...);
}

template <Name N>
constexpr auto pool() {
  return windowed<N, "input">(attribute<"filter_height", std::int64_t>,
                              attribute<"filter_width", std::int64_t>, new_quantization, infer_pool,
                              sample_pool);
}

inline Type infer_batch_matmul(const Signature& op) {
  check_computed(op, 0, numbers);
  check_computed(op, 1, numbers);
  if (op.dtype(0) != DType::i16 || op.dtype(1) != DType::i8) {
    op.require_same_dtype(1, 0);
  } else if (op.type(1).quantization().zero_point() != 0) {
    decline("int8 weights of int16 activations need the zero point 0");
  }
  return requantized(op, tfd::stacked_product(op, op.dtype(0), true).with(op.type(0).quantization()));
}

inline void sample_batch_matmul(Sampler& draw) {
  const Type batch = draw_elements(draw, reals, draw.integers(draw.integer(0, 3), 1, 3));
  const Ints sizes = draw.integers(3, 1, 4);
  for (std::size_t i = 0; i < 2; ++i) {
    const Type stack = i == 0 ? batch : draw_partner(draw, batch);
    Shape shape = stack.shape();
    shape.insert(shape.end(), {sizes[i], sizes[i + 1]});
    const bool adjoint = draw.attr<bool>(i == 0 ? "adj_x" : "adj_y", draw.one_in(3));
    draw.operand(i, stack.with(tfd::transposed_if(adjoint, shape)));
  }
  draw_result(draw, batch, 10);
}

}  // namespace detail

/// The filter is `[output channels, height, width, input channels]`. With fewer input channels than the
/// input has, the convolution is grouped.
inline constexpr auto conv_2d =
    detail::convolution<"tfl.conv_2d">(detail::infer_conv_2d, detail::sample_convolution<false>);
/// The filter is `[1, height, width, output channels]`. Its shape decides the multiplier, as in TFLite.
inline constexpr auto depthwise_conv_2d = detail::convolution<"tfl.depthwise_conv_2d">(
    attribute<"depth_multiplier", std::int64_t>(1), detail::infer_depthwise_conv_2d,
    detail::sample_convolution<true>);
/// The filter is `[depth, height, width, input channels, output channels]`.
inline constexpr auto conv_3d = detail::convolution<"tfl.conv_3d">(
    attribute<"stride_d", std::int64_t>(1), attribute<"dilation_d_factor", std::int64_t>(1),
    detail::infer_conv_3d, detail::sample_conv_3d);
/// The weights are `[output channels, height, width, input channels]`.
inline constexpr auto transpose_conv =
    detail::windowed<"tfl.transpose_conv", "output_shape", "weights", "input", "bias">(
        detail::new_quantization, detail::infer_transpose_conv, detail::sample_transpose_conv);
/// The filter is `[depth, height, width, output channels, input channels]`.
inline constexpr auto conv_3d_transpose =
    detail::windowed<"tfl.conv_3d_transpose", "output_shape", "filter", "input", "bias">(
        attribute<"stride_d", std::int64_t>(1), attribute<"dilation_d_factor", std::int64_t>(1),
        attribute<"dilation_h_factor", std::int64_t>(1), attribute<"dilation_w_factor", std::int64_t>(1),
        detail::new_quantization, detail::infer_conv_3d_transpose, detail::sample_conv_3d_transpose);

/// Padding does not count towards the average.
inline constexpr auto average_pool_2d = detail::pool<"tfl.average_pool_2d">();
/// Padding is never the largest element.
inline constexpr auto max_pool_2d = detail::pool<"tfl.max_pool_2d">();

/// The filter is `[outputs, inputs]`. The input is cut into rows of that length, and the result is a matrix
/// unless `keep_num_dims`. `asymmetric_quantize_inputs` only bears on hybrid ops.
inline constexpr auto fully_connected = declare<"tfl.fully_connected">(
    operands<"input", "filter", "bias">, detail::fused_activation,
    attribute<"weights_format", Text>.among(texts<"DEFAULT", "SHUFFLED4x16INT8">)("DEFAULT"),
    attribute<"keep_num_dims", bool>(false), attribute<"asymmetric_quantize_inputs", bool>(false),
    detail::new_quantization, detail::infer_fully_connected, detail::sample_fully_connected);

/// Multiplies the matrices in the last two axes. The other axes broadcast.
inline constexpr auto batch_matmul = declare<"tfl.batch_matmul">(
    operands<"x", "y">, attribute<"adj_x", bool>(false), attribute<"adj_y", bool>(false),
    attribute<"asymmetric_quantize_inputs", bool>(false), detail::new_quantization,
    detail::infer_batch_matmul, detail::sample_batch_matmul);

namespace detail {

inline Dialect layer_ops() {
  return Dialect(conv_2d, depthwise_conv_2d, conv_3d, transpose_conv, conv_3d_transpose, average_pool_2d,
                 max_pool_2d, fully_connected, batch_matmul);
}

}  // namespace detail
}  // namespace graft::tfl
