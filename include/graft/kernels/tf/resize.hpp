// Kernels for TensorFlow's resizing. Positions are computed in f32, whose rounding picks the pixels.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/compute.hpp"

namespace graft::tf::detail {

/// An output row or column lies `weight` of the way from one input row or column to another.
struct ResizeSource {
  std::int64_t lower;
  std::int64_t upper;
  float weight;
};

inline std::vector<ResizeSource> resize_sources(const Call& call, std::int64_t axis, bool nearest) {
  const std::int64_t last = call.operand(0).dim(axis) - 1;
  const std::int64_t count = call.result_type().dim(axis);
  const bool aligned = call.attr<bool>("align_corners");
  const float centre = call.attr<bool>("half_pixel_centers") ? 0.5F : 0;
  const float scale = aligned && count > 1 ? static_cast<float>(last) / static_cast<float>(count - 1)
                                           : static_cast<float>(last + 1) / static_cast<float>(count);
  const auto pixel = [last](float whole) { return std::clamp<std::int64_t>(std::llround(whole), 0, last); };
  std::vector<ResizeSource> sources;
  for (std::int64_t i = 0; i < count; ++i) {
    const float scaled = (static_cast<float>(i) + centre) * scale;
    const float at = nearest ? (aligned ? std::round(scaled) : std::floor(scaled)) : scaled - centre;
    sources.push_back({pixel(std::floor(at)), pixel(std::ceil(at)), at - std::floor(at)});
  }
  return sources;
}

/// Calls `visit` with each of the result's pixels, the first row of its input image, and its place there.
template <std::invocable<std::int64_t, std::int64_t, ResizeSource, ResizeSource> Visit>
void for_each_resized(const Call& call, bool nearest, const Visit& visit) {
  if (call.result_type().size() == 0) {
    return;
  }
  const std::vector<ResizeSource> rows = resize_sources(call, 1, nearest);
  const std::vector<ResizeSource> columns = resize_sources(call, 2, nearest);
  std::int64_t pixel = 0;
  for (std::int64_t image = 0; image < call.operand(0).dim(0); ++image) {
    for (const ResizeSource& row : rows) {
      for (const ResizeSource& column : columns) {
        visit(pixel++, image * call.operand(0).dim(1), row, column);
      }
    }
  }
}

inline Tensor run_resize_nearest(const Call& call) {
  const Tensor input = call.operand(0).dense();
  Tensor out = Tensor::uninitialized(call.result_type());
  const std::int64_t width = input.dim(2);
  const std::int64_t bytes = input.dim(3) * static_cast<std::int64_t>(byte_width(input.dtype()));
  const std::byte* const from = input.bytes().data();
  std::byte* const to = out.mutable_bytes().data();
  for_each_resized(call, true,
                   [&](std::int64_t pixel, std::int64_t top, ResizeSource row, ResizeSource column) {
                     std::copy_n(from + ((((top + row.lower) * width) + column.lower) * bytes), bytes,
                                 to + (pixel * bytes));
                   });
  return out;
}

inline Tensor run_resize_bilinear(const Call& call) {
  Tensor input = graft::detail::widen<float>(call.operand(0));
  if (input.type() == call.result_type()) {
    return input;
  }
  Tensor out = Tensor::uninitialized(call.result_type());
  const std::int64_t width = input.dim(2);
  const std::int64_t channels = input.dim(3);
  const float* const from = input.data<float>().data();
  float* const to = out.mutable_data<float>().data();
  const auto between = [](float low, float high, float weight) { return low + ((high - low) * weight); };
  for_each_resized(
      call, false, [&](std::int64_t pixel, std::int64_t top, ResizeSource row, ResizeSource column) {
        for (std::int64_t channel = 0; channel < channels; ++channel) {
          const auto along = [&](std::int64_t y) {
            const float* const line = from + ((top + y) * width * channels) + channel;
            return between(line[column.lower * channels], line[column.upper * channels], column.weight);
          };
          to[(pixel * channels) + channel] = between(along(row.lower), along(row.upper), row.weight);
        }
      });
  return out;
}

}  // namespace graft::tf::detail
