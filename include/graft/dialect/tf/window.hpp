// The attributes that TensorFlow's convolutions and pools share: layout, strides and padding.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "graft/dialect/tf/operands.hpp"

namespace graft::tf::detail {

/// Where a `data_format` puts the axes of an image. The batch is always first.
struct ImageFormat {
  std::size_t channels;
  std::array<std::size_t, 2> spatial;

  explicit ImageFormat(const Text& name)
      : channels(name == "NCHW" ? 1 : 3), spatial{name == "NCHW" ? 2U : 1U, name == "NCHW" ? 3U : 2U} {
    if (name == "NCHW_VECT_C") {
      decline("the data format 'NCHW_VECT_C' is not supported");
    }
    require(name == "NHWC" || name == "NCHW", "attribute 'data_format' must be 'NHWC' or 'NCHW', but is ",
            graft::detail::quote(name));
  }

  /// A shape, or a list attribute, in this order.
  [[nodiscard]] Ints arrange(std::int64_t batch, std::int64_t height, std::int64_t width,
                             std::int64_t depth) const {
    return channels == 1 ? Ints{batch, depth, height, width} : Ints{batch, height, width, depth};
  }
};

/// The sizes of operand `i`, which must have that rank. All are `dynamic` if it is unranked.
inline Shape sizes_at_rank(const Signature& op, std::size_t i, std::int64_t rank) {
  op.require_rank(i, rank);
  return op.type(i).is_ranked() ? op.shape(i) : Shape(static_cast<std::size_t>(rank), dynamic);
}

/// What operands `i` and `j` say together of the size that `what` names. Fails if they differ.
inline std::int64_t agreed_size(const Signature& op, std::string_view what, std::size_t i, std::int64_t left,
                                std::size_t j, std::int64_t right) {
  if (left != dynamic && right != dynamic && left != right) {
    fail(op.describe_operand(i), " is ", op.type(i), " and ", op.describe_operand(j), " is ", op.type(j),
         ", so ", what, " is both ", left, " and ", right);
  }
  return left == dynamic ? right : left;
}

/// A list attribute of `count` entries, each from `least` to the i32 maximum. MaxPoolV2 has constant
/// operands in place of two of them.
inline Ints bounded_list(const Signature& op, std::string_view name, std::size_t count, std::int64_t least) {
  const bool is_attribute = op.spec().find_attribute(name) != nullptr;
  Ints list = is_attribute ? op.attr<Ints>(name) : op.constant(name == "ksize" ? 1 : 2)->ints();
  require(list.size() == count, "attribute '", name, "' must have ", count, " entries, but has ",
          list.size());
  for (const std::int64_t entry : list) {
    require(least <= entry && entry <= INT32_MAX, "the entries of attribute '", name, "' must be from ",
            least, " to ", INT32_MAX, ", but it is ", list);
  }
  return list;
}

/// A list attribute that is 1 for the batch and the channels.
inline Ints spatial_list(const Signature& op, std::string_view name, const ImageFormat& format) {
  Ints list = bounded_list(op, name, 4, 1);
  require(list[0] == 1 && list[format.channels] == 1, "attribute '", name,
          "' must be 1 for the batch and the channels, but is ", list);
  return list;
}

/// Checks the padding attributes. Gives the explicit padding before and after each axis, or zeros.
inline Ints checked_paddings(const Signature& op, const ImageFormat& format) {
  const auto& padding = op.attr<Text>("padding");
  const bool has_list = op.spec().find_attribute("explicit_paddings") != nullptr;
  if (has_list && padding == "EXPLICIT") {
    Ints list = bounded_list(op, "explicit_paddings", 8, 0);
    require(list[0] + list[1] + list[2 * format.channels] + list[(2 * format.channels) + 1] == 0,
            "attribute 'explicit_paddings' must be 0 for the batch and the channels, but is ", list);
    return list;
  }
  require(padding == "VALID" || padding == "SAME", "attribute 'padding' must be ",
          has_list ? "'VALID', 'SAME' or 'EXPLICIT'" : "'VALID' or 'SAME'", ", but is ",
          graft::detail::quote(padding));
  require(!has_list || op.attr<Ints>("explicit_paddings").empty(),
          "attribute 'explicit_paddings' must be empty unless the padding is 'EXPLICIT'");
  return Ints(8, 0);
}

/// The number of windows along an axis of `size` elements, to which `padding` more are added.
inline std::int64_t window_count(const Signature& op, std::int64_t size, std::int64_t padding,
                                 std::int64_t window, std::int64_t dilation, std::int64_t stride) {
  require(window != 0 && window <= INT32_MAX, "a window cannot have the size ", window);
  if (size != dynamic && op.attr<Text>("padding") == "SAME") {
    return (size + stride - 1) / stride;
  }
  if (size == dynamic || window == dynamic) {
    return dynamic;
  }
  const std::int64_t span = ((window - 1) * dilation) + 1;
  require(span <= size + padding, "the window spans ", span, " elements, but its axis has ", size + padding,
          " with its padding");
  return ((size + padding - span) / stride) + 1;
}

/// `shape`, with each spatial size replaced by the number of windows along it. `window` and `dilations`
/// are in the image's order.
inline Shape windowed_shape(const Signature& op, Shape shape, const ImageFormat& format, const Shape& window,
                            const Ints& dilations) {
  const Ints strides = bounded_list(op, "strides", 4, 1);
  const Ints paddings = checked_paddings(op, format);
  for (const std::size_t axis : format.spatial) {
    shape[axis] = window_count(op, shape[axis], paddings[2 * axis] + paddings[(2 * axis) + 1], window[axis],
                               dilations[axis], strides[axis]);
  }
  return shape;
}

inline ImageFormat draw_image_format(Sampler& draw) {
  return ImageFormat(draw.attr<Text>("data_format", draw.one_in(3) ? "NCHW" : "NHWC"));
}

/// Draws operand 0, large enough for strides to leave remainders.
inline Type draw_image(Sampler& draw, const ImageFormat& format, DTypes allowed) {
  const DType dtype = draw.dtype(allowed);
  const std::int64_t batch = draw.integer(1, 2);
  const Ints sizes = draw.integers(2, 1, 8);
  Type image = draw.operand(0, Type(dtype, format.arrange(batch, sizes[0], sizes[1], draw.integer(1, 4))));
  require(image.rank() == 4, "an image has rank 4");
  return image;
}

/// Draws a list attribute that is 1 for the batch and the channels.
inline Ints draw_spatial_list(Sampler& draw, std::string_view name, const ImageFormat& format,
                              std::int64_t most) {
  const Ints entries = draw.integers(2, 1, most);
  return all_positive(draw.attr<Ints>(name, format.arrange(1, entries[0], entries[1], 1)), 4);
}

/// Draws the height and width of a window that fits in the image.
inline Ints draw_window_size(Sampler& draw, const ImageFormat& format, const Type& image,
                             const Ints& dilations, const Text& padding) {
  Ints size;
  for (const std::size_t axis : format.spatial) {
    const std::int64_t room = ((image.shape()[axis] - 1) / dilations[axis]) + 1;
    size.push_back(draw.integer(1, padding == "SAME" ? 4 : std::clamp<std::int64_t>(room, 1, 4)));
  }
  return size;
}

/// Draws explicit paddings that are less than `bounds`, for the height and the width.
inline Ints draw_explicit_paddings(Sampler& draw, const ImageFormat& format, const Ints& bounds) {
  Ints list(8, 0);
  for (std::size_t i = 0; i < 4; ++i) {
    list[(2 * format.spatial[0]) + i] = draw.integer(0, bounds[i / 2] - 1);
  }
  return draw.attr<Ints>("explicit_paddings", list);
}

}  // namespace graft::tf::detail
