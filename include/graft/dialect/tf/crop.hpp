// TensorFlow's ops that cut boxes out of images. Channels come last.
#pragma once

#include <cstdint>
#include <optional>

#include "graft/dialect/tf/gather.hpp"
#include "graft/dialect/tf/window.hpp"

namespace graft::tf {
namespace detail {

inline Type infer_crop_and_resize(const Signature& op) {
  op.require_dtype(0, dtypes::numbers);
  op.require_dtype(2, DType::i32);
  const Shape image = sizes_at_rank(op, 0, 4);
  require(image[1] != 0 && image[2] != 0, "cannot crop ", op.type(0), ", which has no pixels");
  const std::int64_t boxes = merge_operand(op, 1, Type(DType::f32, {dynamic, 4})).dim(0);
  const std::int64_t count = agreed_size(op, "the number of boxes", 1, boxes, 2, sizes_at_rank(op, 2, 1)[0]);
  check_indices(op, {image[0]}, 2);
  const std::optional<Ints> size = known_vector(op, 3, 2);
  if (!size) {
    return {DType::f32, {count, dynamic, dynamic, image[3]}};
  }
  require(size->front() > 0 && size->back() > 0, op.describe_operand(3), " must be positive, but is ", *size);
  return {DType::f32, {count, size->front(), size->back(), image[3]}};
}

inline void sample_crop_and_resize(Sampler& draw) {
  const Type image = draw_image(draw, ImageFormat("NHWC"), dtypes::numbers);
  const std::int64_t count = draw.integer(1, 3);
  draw.operand(1, Type(DType::f32, {count, 4}), Range{-0.25, 1.25});
  draw.operand(2, Type(DType::i32, {count}), indices_below({image.dim(0)}));
  draw.ints(3, draw.integers(2, 1, 4));
  draw.attr<Text>("method", draw.pick({"bilinear", "nearest"}));
}

inline std::optional<Range> inside_image(Op /*op*/) { return Range{0, 1}; }

inline Type infer_image_patches(const Signature& op) {
  const ImageFormat format("NHWC");
  const Ints sizes = spatial_list(op, "ksizes", format);
  spatial_list(op, "strides", format);
  Shape shape = windowed_shape(op, sizes_at_rank(op, 0, 4), format, sizes, spatial_list(op, "rates", format));
  shape[3] = shape[3] == dynamic ? dynamic : element_count({sizes[1], sizes[2], shape[3]});
  return op.type(0).with(std::move(shape));
}

inline void sample_image_patches(Sampler& draw) {
  const ImageFormat format("NHWC");
  const Type image = draw_image(draw, format, dtypes::all);
  const Text padding = draw.attr<Text>("padding", draw.pick({"VALID", "SAME"}));
  const bool tiles = draw.one_in(3);
  const Ints rates = draw_spatial_list(draw, "rates", format, tiles ? 1 : 2);
  const Ints size = draw_window_size(draw, format, image, rates, padding);
  const Ints sizes = draw.attr<Ints>("ksizes", {1, size[0], size[1], 1});
  if (tiles) {
    draw.attr<Ints>("strides", sizes);
  } else {
    draw_spatial_list(draw, "strides", format, 3);
  }
}

}  // namespace detail

/// Resizes boxes whose corners are fractions of the image, in the order top, left, bottom, right. The result
/// is f32, and `extrapolation_value` where it lies outside the image.
inline constexpr auto CropAndResize = declare<"tf.CropAndResize">(
    operands<"image", "boxes", "box_ind", "crop_size">, fact::defined_within<"boxes">(detail::inside_image),
    fact::index_into<"box_ind", "image", 0>,
    attribute<"method", Text>.among(texts<"bilinear", "nearest">)("bilinear"),
    attribute<"extrapolation_value", double>(0.0), detail::infer_crop_and_resize,
    detail::sample_crop_and_resize);

/// The pixels of each window, row by row, as the channels of one.
inline constexpr auto ExtractImagePatches = declare<"tf.ExtractImagePatches">(
    operands<"images">, fact::moves<"images">, attribute<"ksizes", Ints>, attribute<"strides", Ints>,
    attribute<"rates", Ints>, detail::padding_kind, detail::infer_image_patches,
    detail::sample_image_patches);

namespace detail {

inline Dialect cropping_ops() { return Dialect(CropAndResize, ExtractImagePatches); }

}  // namespace detail
}  // namespace graft::tf
