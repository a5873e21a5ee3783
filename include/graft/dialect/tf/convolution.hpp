// TensorFlow's convolutions and pools.
#pragma once

#include <algorithm>
#include <cstdint>

#include "graft/dialect/tf/window.hpp"

namespace graft::tf {
namespace detail {

inline constexpr DTypes convolved_types = dtypes::floats | DType::i32;

/// A convolution's result, but still with the input's channels.
inline Shape convolved_shape(const Signature& op, const ImageFormat& format, DTypes allowed) {
  op.require_dtype(0, allowed);
  op.require_same_dtype(1, 0);
  spatial_list(op, "strides", format);
  const Shape filter = sizes_at_rank(op, 1, 4);
  return windowed_shape(op, sizes_at_rank(op, 0, 4), format, format.arrange(1, filter[0], filter[1], 1),
                        spatial_list(op, "dilations", format));
}

/// Checks that a filter with these numbers of channels fits an input, in one group or several.
inline void check_groups(std::int64_t channels, std::int64_t inputs, std::int64_t outputs) {
  require(channels != 0 && inputs != 0, "the input and the filter must have input channels");
  if (channels != dynamic && inputs != dynamic) {
    require(channels % inputs == 0, "the input's ", channels, " channels are no multiple of the filter's ",
            inputs);
    require(outputs == dynamic || outputs % (channels / inputs) == 0, "the filter's ", outputs,
            " output channels do not divide into ", channels / inputs, " groups");
  }
}

inline Type infer_conv2d(const Signature& op) {
  const ImageFormat format(op.attr<Text>("data_format"));
  Shape shape = convolved_shape(op, format, convolved_types);
  const Shape filter = sizes_at_rank(op, 1, 4);
  check_groups(std::exchange(shape[format.channels], filter[3]), filter[2], filter[3]);
  return op.type(0).with(std::move(shape));
}

inline Type infer_depthwise_conv2d(const Signature& op) {
  const ImageFormat format(op.attr<Text>("data_format"));
  Shape shape = convolved_shape(op, format, dtypes::floats);
  const Shape filter = sizes_at_rank(op, 1, 4);
  const std::int64_t channels =
      agreed_size(op, "the number of channels", 0, shape[format.channels], 1, filter[2]);
  shape[format.channels] = element_count({channels, filter[3]});
  return op.type(0).with(std::move(shape));
}

template <bool Depthwise>
void sample_convolution(Sampler& draw) {
  const ImageFormat format = draw_image_format(draw);
  const Type image = draw_image(draw, format, Depthwise ? dtypes::floats : convolved_types);
  const Text padding = draw.attr<Text>("padding", draw.pick({"VALID", "SAME", "SAME", "EXPLICIT"}));
  draw_spatial_list(draw, "strides", format, 3);
  const Ints dilations = draw_spatial_list(draw, "dilations", format, draw.one_in(3) ? 3 : 1);
  if (padding == "EXPLICIT") {
    draw_explicit_paddings(draw, format, {4, 4});
  }
  const Ints size = draw_window_size(draw, format, image, dilations, padding);
  const std::int64_t channels = image.shape()[format.channels];
  std::int64_t groups = 1;
  if (!Depthwise && draw.one_in(3)) {
    groups = channels % 2 == 0 && draw.one_in(2) ? 2 : std::max<std::int64_t>(channels, 1);
  }
  draw.operand(1, image.with({size[0], size[1], channels / groups, groups * draw.integer(1, 3)}));
}

inline Type infer_conv2d_backprop_input(const Signature& op) {
  op.require_dtype(1, dtypes::floats);
  op.require_same_dtype(2, 1);
  const ImageFormat format(op.attr<Text>("data_format"));
  const Shape filter = sizes_at_rank(op, 1, 4);
  const Shape given = sizes_at_rank(op, 2, 4);
  const std::optional<Ints> sizes = known_vector(op, 0);
  if (!sizes) {
    return with_rank(op.type(2), 4);
  }
  require(sizes->size() == 2 || sizes->size() == 4, op.describe_operand(0),
          " must have 2 or 4 elements, but is ", *sizes);
  require(std::ranges::min(*sizes) >= 0, op.describe_operand(0), " has a negative size: ", *sizes);
  Type image = op.type(2).with(
      sizes->size() == 4 ? *sizes : format.arrange(given[0], sizes->front(), sizes->back(), filter[2]));
  spatial_list(op, "strides", format);
  Shape forward = windowed_shape(op, image.shape(), format, format.arrange(1, filter[0], filter[1], 1),
                                 spatial_list(op, "dilations", format));
  check_groups(std::exchange(forward[format.channels], filter[3]), filter[2], filter[3]);
  merge_operand(op, 2, image.with(std::move(forward)));
  return image;
}

inline void sample_conv2d_backprop_input(Sampler& draw) {
  const ImageFormat format = draw_image_format(draw);
  const DType dtype = draw.dtype(dtypes::floats);
  const Text padding = draw.attr<Text>("padding", draw.pick({"VALID", "SAME", "EXPLICIT"}));
  const Ints strides = draw_spatial_list(draw, "strides", format, 3);
  const Ints dilations = draw_spatial_list(draw, "dilations", format, draw.one_in(3) ? 3 : 1);
  const Ints paddings = padding == "EXPLICIT" ? draw_explicit_paddings(draw, format, {4, 4}) : Ints(8, 0);
  const std::int64_t groups = draw.pick({1, 1, 2, 3});
  const Ints filter = draw.integers(4, 1, 3);
  Ints extent = draw.integers(2, 1, 6);
  for (std::size_t k = 0; padding != "SAME" && k < 2; ++k) {
    extent[k] += (filter[k] - 1) * dilations[format.spatial.at(k)];
  }
  const Ints image = format.arrange(draw.integer(1, 2), extent[0], extent[1], groups * filter[2]);
  Shape forward = image;
  forward[format.channels] = groups * filter[3];
  for (std::size_t k = 0; k < 2; ++k) {
    const std::size_t axis = format.spatial.at(k);
    const std::int64_t lost = padding == "SAME" ? 0 : (filter[k] - 1) * dilations[axis];
    forward[axis] =
        ((extent[k] + paddings[2 * axis] + paddings[(2 * axis) + 1] - lost - 1) / strides[axis]) + 1;
  }
  draw.ints(0, groups == 1 && draw.one_in(4) ? extent : image);
  draw.operand(1, Type(dtype, {filter[0], filter[1], filter[2], groups * filter[3]}));
  draw.operand(2, Type(dtype, forward));
}

/// What the filter, operand 1, makes of a volume of this shape.
inline Shape convolved_volume(const Signature& op, Shape shape) {
  op.require_dtype(1, dtypes::floats);
  const auto& format = op.attr<Text>("data_format");
  require(format == "NDHWC" || format == "NCDHW",
          "attribute 'data_format' must be 'NDHWC' or 'NCDHW', but is ", graft::detail::quote(format));
  checked_paddings(op, ImageFormat("NHWC"));
  const Ints strides = bounded_list(op, "strides", 5, 1);
  const Ints dilations = bounded_list(op, "dilations", 5, 1);
  const std::size_t channels = format == "NCDHW" ? 1 : 4;
  require(std::max({strides[0], strides[channels], dilations[0], dilations[channels]}) == 1,
          "the strides and dilations must be 1 for the batch and the channels");
  const Shape filter = sizes_at_rank(op, 1, 5);
  check_groups(std::exchange(shape[channels], filter[4]), filter[3], filter[4]);
  for (std::size_t k = 0; k < 3; ++k) {
    const std::size_t axis = k + (channels == 1 ? 2 : 1);
    shape[axis] = window_count(op, shape[axis], 0, filter[k], dilations[axis], strides[axis]);
  }
  return shape;
}

inline Type infer_conv3d(const Signature& op) {
  op.require_dtype(0, dtypes::floats);
  op.require_same_dtype(1, 0);
  return op.type(0).with(convolved_volume(op, sizes_at_rank(op, 0, 5)));
}

inline Type infer_conv3d_backprop_input(const Signature& op) {
  op.require_same_dtype(2, 1);
  Shape shape = known_vector(op, 0, 5) ? shaped_by(op, 0, op.type(2)).shape() : Shape(5, dynamic);
  const Shape forward = convolved_volume(op, shape);
  agreed_size(op, "the number of channels", 0, shape[op.attr<Text>("data_format") == "NCDHW" ? 1 : 4], 1,
              sizes_at_rank(op, 1, 5)[3]);
  merge_operand(op, 2, op.type(2).with(forward));
  return op.type(2).with(std::move(shape));
}

template <bool Gradient>
void sample_conv3d(Sampler& draw) {
  const bool channels_first =
      draw.attr<Text>("data_format", draw.pick({"NDHWC", "NDHWC", "NCDHW"})) == "NCDHW";
  const auto arrange = [&](std::int64_t batch, std::int64_t most, std::int64_t channels) {
    Ints list = draw.integers(3, 1, most);
    list.insert(channels_first ? list.begin() : list.end(), channels);
    list.insert(list.begin(), batch);
    return list;
  };
  const DType dtype = draw.dtype(dtypes::floats);
  const std::int64_t groups = Gradient ? 1 : draw.pick({1, 1, 2});
  Shape filter = draw.integers(5, 1, 3);
  filter[4] *= groups;
  const bool is_padded = draw.attr<Text>("padding", draw.pick({"SAME", "VALID"})) == "SAME";
  const Ints strides = all_positive(draw.attr<Ints>("strides", arrange(1, 3, 1)), 5);
  const Ints dilations = all_positive(draw.attr<Ints>("dilations", arrange(1, draw.one_in(3) ? 2 : 1, 1)), 5);
  Shape volume = arrange(draw.integer(1, 2), 4, groups * filter[3]);
  Shape forward = volume;
  forward[channels_first ? 1 : 4] = filter[4];
  for (std::size_t k = 0; k < 3; ++k) {
    const std::size_t axis = k + (channels_first ? 2 : 1);
    forward[axis] = ((volume[axis] - 1) / strides[axis]) + 1;
    volume[axis] += is_padded ? 0 : (filter[k] - 1) * dilations[axis];
  }
  if (Gradient) {
    draw.ints(0, volume);
  }
  draw.operand(Gradient ? 2 : 0, Type(dtype, Gradient ? forward : volume));
  draw.operand(1, Type(dtype, filter));
}

/// The result of a pool whose window spans channels, which is all that it may then span.
inline Type pooled_channels(const Signature& op, const ImageFormat& format, const Ints& window) {
  const std::int64_t size = window[format.channels];
  const Ints strides = bounded_list(op, "strides", 4, 1);
  require(window == format.arrange(1, 1, 1, size) && strides == window,
          "a pool over channels must span no other axis and have its size as its stride, but 'ksize' is ",
          window, " and 'strides' is ", strides);
  Shape shape = windowed_shape(op, sizes_at_rank(op, 0, 4), format, window, {1, 1, 1, 1});
  if (std::int64_t& channels = shape[format.channels]; channels != dynamic) {
    require(channels % size == 0, "a window of ", size, " does not divide ", channels, " channels");
    channels /= size;
  }
  return op.type(0).with(std::move(shape));
}

inline Type pooled_image(const Signature& op, const ImageFormat& format) {
  spatial_list(op, "strides", format);
  return op.type(0).with(
      windowed_shape(op, sizes_at_rank(op, 0, 4), format, spatial_list(op, "ksize", format), {1, 1, 1, 1}));
}

inline Type infer_avg_pool(const Signature& op) {
  op.require_dtype(0, dtypes::floats);
  return pooled_image(op, ImageFormat(op.attr<Text>("data_format")));
}

inline Type infer_max_pool(const Signature& op) {
  op.require_dtype(0, dtypes::numbers);
  const ImageFormat format(op.attr<Text>("data_format"));
  const Ints window = bounded_list(op, "ksize", 4, 1);
  const Ints paddings = checked_paddings(op, format);
  for (std::size_t i = 0; i < paddings.size(); ++i) {
    require(paddings[i] < window[i / 2], "the padding ", paddings, " must be less than the window ", window);
  }
  return window[format.channels] == 1 ? pooled_image(op, format) : pooled_channels(op, format, window);
}

inline Type infer_max_pool_v2(const Signature& op) {
  const bool knows_window = known_vector(op, 1, 4).has_value();
  const bool knows_strides = known_vector(op, 2, 4).has_value();
  return knows_window && knows_strides ? infer_max_pool(op) : with_rank(op.type(0), 4);
}

inline void sample_max_pool_v2(Sampler& draw) {
  const ImageFormat format = draw_image_format(draw);
  const Type image = draw_image(draw, format, dtypes::numbers);
  const Text padding = draw.attr<Text>("padding", draw.pick({"SAME", "VALID"}));
  const Ints sizes = draw_window_size(draw, format, image, {1, 1, 1, 1}, padding);
  const Ints strides = draw.integers(2, 1, 3);
  draw.ints(1, format.arrange(1, sizes[0], sizes[1], 1));
  draw.ints(2, format.arrange(1, strides[0], strides[1], 1));
}

inline void draw_pool_window(Sampler& draw, const ImageFormat& format, const Type& image, const Text& padding,
                             std::int64_t longest_stride = 3) {
  draw_spatial_list(draw, "strides", format, longest_stride);
  const Ints size = draw_window_size(draw, format, image, {1, 1, 1, 1}, padding);
  draw.attr<Ints>("ksize", format.arrange(1, size[0], size[1], 1));
  if (padding == "EXPLICIT") {
    draw_explicit_paddings(draw, format, size);
  }
}

inline void sample_avg_pool(Sampler& draw) {
  const ImageFormat format = draw_image_format(draw);
  const Type image = draw_image(draw, format, dtypes::floats);
  draw_pool_window(draw, format, image, draw.attr<Text>("padding", draw.pick({"VALID", "SAME"})),
                   draw.one_in(16) ? 20'000 : 3);  // TOSA's pools stop at a stride of 8192.
}

inline void sample_max_pool(Sampler& draw) {
  const ImageFormat format = draw_image_format(draw);
  const Type image = draw_image(draw, format, dtypes::numbers);
  const Text padding = draw.attr<Text>("padding", draw.pick({"VALID", "SAME", "EXPLICIT"}));
  if (padding == "EXPLICIT" || !draw.one_in(6)) {
    draw_pool_window(draw, format, image, padding);
    return;
  }
  const std::int64_t channels = image.shape()[format.channels];
  const Ints window = format.arrange(1, 1, 1, channels % 2 == 0 ? 2 : channels);
  draw.attr<Ints>("strides", draw.attr<Ints>("ksize", window));
}

}  // namespace detail

/// The filter is `[height, width, input channels, output channels]` in either data format. With fewer
/// input channels than the input has, the convolution is grouped.
inline constexpr auto Conv2D = declare<"tf.Conv2D">(
    operands<"input", "filter">, attribute<"strides", Ints>, attribute<"use_cudnn_on_gpu", bool>(true),
    detail::padding_kind, attribute<"explicit_paddings", Ints>(default_ints<>), detail::data_format("NHWC"),
    attribute<"dilations", Ints>(default_ints<1, 1, 1, 1>), detail::infer_conv2d,
    detail::sample_convolution<false>);

/// The filter is `[height, width, channels, multiplier]`.
inline constexpr auto DepthwiseConv2dNative = declare<"tf.DepthwiseConv2dNative">(
    operands<"input", "filter">, attribute<"strides", Ints>, detail::padding_kind,
    attribute<"explicit_paddings", Ints>(default_ints<>), detail::data_format("NHWC"),
    attribute<"dilations", Ints>(default_ints<1, 1, 1, 1>), detail::infer_depthwise_conv2d,
    detail::sample_convolution<true>);

/// The gradient of `Conv2D` with respect to its input, which serves as a transposed convolution.
/// `input_sizes` is the result's shape, or only its height and width.
inline constexpr auto Conv2DBackpropInput = declare<"tf.Conv2DBackpropInput">(
    operands<"input_sizes", "filter", "out_backprop">, attribute<"strides", Ints>,
    attribute<"use_cudnn_on_gpu", bool>(true), detail::padding_kind,
    attribute<"explicit_paddings", Ints>(default_ints<>), detail::data_format("NHWC"),
    attribute<"dilations", Ints>(default_ints<1, 1, 1, 1>), detail::infer_conv2d_backprop_input,
    detail::sample_conv2d_backprop_input);

/// The filter is `[depth, height, width, input channels, output channels]`.
inline constexpr auto Conv3D = declare<"tf.Conv3D">(operands<"input", "filter">, attribute<"strides", Ints>,
                                                    detail::padding_kind, detail::data_format("NDHWC"),
                                                    attribute<"dilations", Ints>(default_ints<1, 1, 1, 1, 1>),
                                                    detail::infer_conv3d, detail::sample_conv3d<false>);

/// The gradient of `Conv3D` with respect to its input, whose shape is `input_sizes`. It has no groups.
inline constexpr auto Conv3DBackpropInputV2 = declare<"tf.Conv3DBackpropInputV2">(
    operands<"input_sizes", "filter", "out_backprop">, attribute<"strides", Ints>, detail::padding_kind,
    detail::data_format("NDHWC"), attribute<"dilations", Ints>(default_ints<1, 1, 1, 1, 1>),
    detail::infer_conv3d_backprop_input, detail::sample_conv3d<true>);

/// Padding does not count towards the average.
inline constexpr auto AvgPool = declare<"tf.AvgPool">(
    operands<"value">, attribute<"ksize", Ints>, attribute<"strides", Ints>, detail::padding_kind,
    detail::data_format("NHWC"), detail::infer_avg_pool, detail::sample_avg_pool);

/// A spatial window ignores NaN, and never gives less than the lowest finite value. Over channels,
/// whether TensorFlow gives NaN depends on where it stands; here it is ignored too.
inline constexpr auto MaxPool =
    declare<"tf.MaxPool">(operands<"input">, attribute<"ksize", Ints>, attribute<"strides", Ints>,
                          detail::padding_kind, attribute<"explicit_paddings", Ints>(default_ints<>),
                          detail::data_format("NHWC"), detail::infer_max_pool, detail::sample_max_pool);

/// `MaxPool`, with the window and the strides as operands.
inline constexpr auto MaxPoolV2 = declare<"tf.MaxPoolV2">(
    operands<"input", "ksize", "strides">, detail::padding_kind, detail::data_format("NHWC"),
    detail::infer_max_pool_v2, detail::sample_max_pool_v2);

namespace detail {

inline Dialect convolution_ops() {
  return Dialect(Conv2D, DepthwiseConv2dNative, Conv2DBackpropInput, Conv3D, Conv3DBackpropInputV2, AvgPool,
                 MaxPool, MaxPoolV2);
}

}  // namespace detail
}  // namespace graft::tf
