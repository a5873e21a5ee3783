// TensorFlow's convolutions and pools.
#pragma once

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
  return windowed_shape(op, format, format.arrange(1, filter[0], filter[1], 1),
                        spatial_list(op, "dilations", format));
}

inline Type infer_conv2d(const Signature& op) {
  const ImageFormat format(op.attr<Text>("data_format"));
  Shape shape = convolved_shape(op, format, convolved_types);
  const Shape filter = sizes_at_rank(op, 1, 4);
  const std::int64_t channels = std::exchange(shape[format.channels], filter[3]);
  require(channels != 0 && filter[2] != 0, "the input and the filter must have input channels");
  if (channels != dynamic && filter[2] != dynamic) {
    require(channels % filter[2] == 0, "the input's ", channels, " channels are no multiple of the filter's ",
            filter[2]);
    const std::int64_t groups = channels / filter[2];
    require(filter[3] == dynamic || filter[3] % groups == 0, "the filter's ", filter[3],
            " output channels do not divide into ", groups, " groups");
  }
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

/// The result of a pool whose window spans channels, which is all that it may then span.
inline Type pooled_channels(const Signature& op, const ImageFormat& format, const Ints& window) {
  const std::int64_t size = window[format.channels];
  require(window == format.arrange(1, 1, 1, size) && op.attr<Ints>("strides") == window,
          "a pool over channels must span no other axis and have its size as its stride, but 'ksize' is ",
          window, " and 'strides' is ", op.attr<Ints>("strides"));
  Shape shape = windowed_shape(op, format, window, {1, 1, 1, 1});
  if (std::int64_t& channels = shape[format.channels]; channels != dynamic) {
    require(channels % size == 0, "a window of ", size, " does not divide ", channels, " channels");
    channels /= size;
  }
  return op.type(0).with(std::move(shape));
}

inline Type pooled_image(const Signature& op, const ImageFormat& format) {
  spatial_list(op, "strides", format);
  return op.type(0).with(windowed_shape(op, format, spatial_list(op, "ksize", format), {1, 1, 1, 1}));
}

inline Type infer_avg_pool(const Signature& op) {
  op.require_dtype(0, dtypes::floats);
  return pooled_image(op, ImageFormat(op.attr<Text>("data_format")));
}

inline Type infer_max_pool(const Signature& op) {
  op.require_dtype(0, dtypes::numbers);
  const ImageFormat format(op.attr<Text>("data_format"));
  const Ints& window = bounded_list(op, "ksize", 4, 1);
  const Ints paddings = checked_paddings(op, format);
  for (std::size_t i = 0; i < paddings.size(); ++i) {
    require(paddings[i] < window[i / 2], "the padding ", paddings, " must be less than the window ", window);
  }
  return window[format.channels] == 1 ? pooled_image(op, format) : pooled_channels(op, format, window);
}

inline void draw_pool_window(Sampler& draw, const ImageFormat& format, const Type& image,
                             const Text& padding) {
  draw_spatial_list(draw, "strides", format, 3);
  const Ints size = draw_window_size(draw, format, image, {1, 1, 1, 1}, padding);
  draw.attr<Ints>("ksize", format.arrange(1, size[0], size[1], 1));
  if (padding == "EXPLICIT") {
    draw_explicit_paddings(draw, format, size);
  }
}

inline void sample_avg_pool(Sampler& draw) {
  const ImageFormat format = draw_image_format(draw);
  const Type image = draw_image(draw, format, dtypes::floats);
  draw_pool_window(draw, format, image, draw.attr<Text>("padding", draw.pick({"VALID", "SAME"})));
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
    attribute<"padding", Text>, attribute<"explicit_paddings", Ints>(default_ints<>),
    attribute<"data_format", Text>("NHWC"), attribute<"dilations", Ints>(default_ints<1, 1, 1, 1>),
    detail::infer_conv2d, detail::sample_convolution<false>);

/// The filter is `[height, width, channels, multiplier]`.
inline constexpr auto DepthwiseConv2dNative = declare<"tf.DepthwiseConv2dNative">(
    operands<"input", "filter">, attribute<"strides", Ints>, attribute<"padding", Text>,
    attribute<"explicit_paddings", Ints>(default_ints<>), attribute<"data_format", Text>("NHWC"),
    attribute<"dilations", Ints>(default_ints<1, 1, 1, 1>), detail::infer_depthwise_conv2d,
    detail::sample_convolution<true>);

/// Padding does not count towards the average.
inline constexpr auto AvgPool = declare<"tf.AvgPool">(
    operands<"value">, attribute<"ksize", Ints>, attribute<"strides", Ints>, attribute<"padding", Text>,
    attribute<"data_format", Text>("NHWC"), detail::infer_avg_pool, detail::sample_avg_pool);

/// A spatial window ignores NaN, and never gives less than the lowest finite value. Over channels,
/// whether TensorFlow gives NaN depends on where it stands; here it is ignored too.
inline constexpr auto MaxPool = declare<"tf.MaxPool">(
    operands<"input">, attribute<"ksize", Ints>, attribute<"strides", Ints>, attribute<"padding", Text>,
    attribute<"explicit_paddings", Ints>(default_ints<>), attribute<"data_format", Text>("NHWC"),
    detail::infer_max_pool, detail::sample_max_pool);

}  // namespace graft::tf
