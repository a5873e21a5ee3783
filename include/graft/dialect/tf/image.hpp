// TensorFlow's resizing and local response normalisation. Channels come last.
#pragma once

#include <cstdint>

#include "graft/dialect/tf/window.hpp"

namespace graft::tf {
namespace detail {

inline Type infer_resize_nearest(const Signature& op) {
  op.require_dtype(0, dtypes::numbers);
  require(!op.attr<bool>("align_corners") || !op.attr<bool>("half_pixel_centers"),
          "attributes 'align_corners' and 'half_pixel_centers' exclude each other");
  const Shape image = sizes_at_rank(op, 0, 4);
  require(image[1] != 0 && image[2] != 0, "cannot resize ", op.type(0), ", which has no pixels");
  const std::optional<Ints> size = known_vector(op, 1, 2);
  if (!size) {
    return op.type(0).with({image[0], dynamic, dynamic, image[3]});
  }
  require(size->front() > 0 && size->back() > 0, op.describe_operand(1), " must be positive, but is ", *size);
  return op.type(0).with({image[0], size->front(), size->back(), image[3]});
}

inline Type infer_resize_bilinear(const Signature& op) { return infer_resize_nearest(op).with(DType::f32); }

inline void sample_resize(Sampler& draw) {
  const Type image = draw_image(draw, ImageFormat("NHWC"), dtypes::numbers);
  const Ints size = draw.one_in(8) ? Ints{image.dim(1), image.dim(2)} : draw.integers(2, 1, 12);
  draw.ints(1, draw.one_in(32) ? Ints{1, 2053} : size);  // Further than TOSA can stretch.
  const bool aligned = draw.attr<bool>("align_corners", draw.one_in(3));
  draw.attr<bool>("half_pixel_centers", !aligned && draw.one_in(2));
}

template <Name N>
constexpr auto declare_resize(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<"images", "size">, attribute<"align_corners", bool>(false),
                    attribute<"half_pixel_centers", bool>(false), sample_resize, more...);
}

inline Type infer_lrn(const Signature& op) {
  op.require_dtype(0, DType::f16 | DType::f32);
  const std::int64_t radius = op.attr<std::int64_t>("depth_radius");
  require(0 <= radius && radius <= INT32_MAX, "attribute 'depth_radius' is out of range: ", radius);
  return op.type(0).with(sizes_at_rank(op, 0, 4));
}

inline void sample_lrn(Sampler& draw) {
  draw_image(draw, ImageFormat("NHWC"), DType::f16 | DType::f32);
  draw.attr<std::int64_t>("depth_radius", draw.integer(0, 5));
  draw.attr<double>("bias", draw.pick({1.0, 2.0, 0.5}));
  draw.attr<double>("alpha", draw.pick({1.0, 0.25}));
  draw.attr<double>("beta", draw.pick({0.5, 0.75, 1.0}));
}

}  // namespace detail

/// The result is f32, whatever the image is.
inline constexpr auto ResizeBilinear =
    detail::declare_resize<"tf.ResizeBilinear">(detail::infer_resize_bilinear, Trait::blends);
/// Keeps the element type.
inline constexpr auto ResizeNearestNeighbor =
    detail::declare_resize<"tf.ResizeNearestNeighbor">(detail::infer_resize_nearest, fact::moves<"images">);

/// Divides by `(bias + alpha * s) ^ beta`, where `s` sums the squares within `depth_radius` channels.
inline constexpr auto LRN = declare<"tf.LRN">(
    operands<"input">, attribute<"depth_radius", std::int64_t>(5), attribute<"bias", double>(1.0),
    attribute<"alpha", double>(1.0), attribute<"beta", double>(0.5), detail::infer_lrn, detail::sample_lrn);

namespace detail {

inline Dialect image_ops() { return Dialect(ResizeBilinear, ResizeNearestNeighbor, LRN); }

}  // namespace detail
}  // namespace graft::tf
