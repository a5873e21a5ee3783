// The kernel for quantised bilinear resizing.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "graft/dialect/tfl/common.hpp"
#include "graft/kernels/tfl/int8/levels.hpp"

namespace graft::tfl::detail::int8 {

/// Resizes one axis of an i64 image, with positions and weights in 1024ths of a pixel.
inline Tensor blended(const Call& call, const Tensor& image, std::int64_t axis) {
  constexpr Wide unit = 1024;
  const Wide from = image.dim(axis);
  const Wide to = call.result_type().dim(axis);
  const Wide ends = call.attr<bool>("align_corners") && to > 1 ? 1 : 0;
  const Wide step = rounded_quotient(unit * (from - ends), to - ends);
  const Wide start = call.attr<bool>("half_pixel_centers") ? (step / 2) - (unit / 2) : 0;
  const Wide depth = axis == 1 ? image.dim(2) * image.dim(3) : image.dim(3);
  Tensor out = Tensor::uninitialized(tfd::with_size(image.type(), static_cast<std::size_t>(axis), to));
  const std::span<const Wide> pixels = image.data<Wide>();
  Wide index = 0;
  for (Wide& blend : out.mutable_data<Wide>()) {
    const Wide position = std::max<Wide>(start + (index / depth % to * step), 0);
    const auto at = [&](Wide pixel) {
      const Wide line = index / depth / to;
      return pixels[static_cast<std::size_t>((((line * from) + std::min(pixel, from - 1)) * depth) +
                                             (index % depth))];
    };
    blend =
        (at(position / unit) * (unit - (position % unit))) + (at((position / unit) + 1) * (position % unit));
    ++index;
  }
  return out;
}

/// Where TFLite reads a uint8 image: between two pixels, and how far beyond the first.
struct Between {
  Wide first;
  Wide second;
  float distance;

  Between(const Call& call, std::int64_t axis, Wide k) {
    const Wide from = call.operand(0).dim(axis);
    const Wide to = call.result_type().dim(axis);
    const Wide ends = call.attr<bool>("align_corners") && to > 1 ? 1 : 0;
    const float half = call.attr<bool>("half_pixel_centers") ? 0.5F : 0;
    const float at =
        ((static_cast<float>(k) + half) * (static_cast<float>(from - ends) / static_cast<float>(to - ends))) -
        half;
    first = std::clamp<Wide>(std::llround(std::floor(at)), 0, from - 1);
    second = std::min<Wide>(std::llround(std::ceil(at)), from - 1);
    distance = at - static_cast<float>(first);
  }
};

inline Tensor resized_in_float(const Call& call) {
  const Tensor image = call.operand(0).dense();
  const Shape& in = image.shape();
  const Shape& shape = call.result_type().shape();
  Tensor out = Tensor::uninitialized(call.result_type());
  std::uint8_t* next = out.mutable_data<std::uint8_t>().data();
  for (Wide pixel = 0; pixel < shape[0] * shape[1] * shape[2]; ++pixel) {
    const Between y(call, 1, pixel / shape[2] % shape[1]);
    const Between x(call, 2, pixel % shape[2]);
    for (Wide c = 0; c < shape[3]; ++c) {
      const auto at = [&](Wide row, Wide column) {
        const Wide line = (pixel / shape[2] / shape[1] * in[1]) + row;
        return static_cast<float>(
            image.data<std::uint8_t>()[static_cast<std::size_t>((((line * in[2]) + column) * in[3]) + c)]);
      };
      const float blend = (at(y.first, x.first) * (1 - y.distance) * (1 - x.distance)) +
                          (at(y.second, x.first) * y.distance * (1 - x.distance)) +
                          (at(y.first, x.second) * (1 - y.distance) * x.distance) +
                          (at(y.second, x.second) * y.distance * x.distance);
      *next++ = convert<std::uint8_t>(blend + 0.5F);
    }
  }
  return out;
}

inline Tensor run_resize_bilinear(const Call& call) {
  if (call.result_type().dtype() == DType::u8) {
    return resized_in_float(call);
  }
  const Tensor blends = blended(call, blended(call, call.operand(0).cast(DType::i64), 1), 2);
  return Levels(call).store(map_elements<Wide>([](Wide blend) { return shift_right(blend, 20); }, blends));
}

}  // namespace graft::tfl::detail::int8
