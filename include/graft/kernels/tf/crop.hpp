// Kernels for the TensorFlow ops that cut boxes out of images.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "graft/dialect/tf/crop.hpp"
#include "graft/kernels/tf/gather.hpp"

namespace graft::tf::detail {

/// Where a crop reads along one axis: between two pixels, or outside the image.
struct CropSample {
  bool is_inside = false;
  std::int64_t before = 0;
  std::int64_t after = 0;
  float weight = 0;
};

/// The order of the `float` operations decides whether the last sample is still inside.
inline std::vector<CropSample> crop_samples(float from, float to, std::int64_t size, std::int64_t count,
                                            bool is_nearest) {
  require(std::isfinite(from) && std::isfinite(to), "a box has a corner that is not finite");
  const auto edge = static_cast<float>(size - 1);
  std::vector<CropSample> samples;
  for (std::int64_t k = 0; k < count; ++k) {
    float at =
        count == 1
            ? (from + to) / 2 * edge
            : (from * edge) + (static_cast<float>(k) * ((to - from) * edge / static_cast<float>(count - 1)));
    CropSample& sample = samples.emplace_back();
    if (0 <= at && at <= edge) {
      at = is_nearest ? std::round(at) : at;
      const auto pixel = [size](float whole) { return std::min(static_cast<std::int64_t>(whole), size - 1); };
      sample = {true, pixel(std::floor(at)), pixel(std::ceil(at)), at - std::floor(at)};
    }
  }
  return samples;
}

inline Tensor run_crop_and_resize(const Call& call) {
  const Tensor image = call.operand(0).cast(DType::f32);
  const Shape& sizes = image.shape();
  const Shape& shape = call.result_type().shape();
  const std::span<const float> pixels = image.data<float>();
  const bool is_nearest = call.attr<Text>("method") == "nearest";
  const auto outside = static_cast<float>(call.attr<double>("extrapolation_value"));
  const auto blend = [is_nearest](float x, float y, float weight) {
    return is_nearest ? x : x + ((y - x) * weight);
  };
  Tensor out = Tensor::uninitialized(call.result_type());
  float* next = out.mutable_data<float>().data();
  for (std::int64_t box = 0; out.size() != 0 && box < shape[0]; ++box) {
    const auto corner = [&](std::int64_t k) { return call.operand(1).at<float>((4 * box) + k); };
    const std::int64_t top = call.operand(2).at<std::int64_t>(box) * sizes[1];
    const std::vector<CropSample> columns =
        crop_samples(corner(1), corner(3), sizes[2], shape[2], is_nearest);
    for (const CropSample& row : crop_samples(corner(0), corner(2), sizes[1], shape[1], is_nearest)) {
      for (const CropSample& column : columns) {
        for (std::int64_t channel = 0; channel < shape[3]; ++channel) {
          const auto across = [&](std::int64_t y) {
            const auto at = [&](std::int64_t x) {
              return pixels[static_cast<std::size_t>(((((top + y) * sizes[2]) + x) * sizes[3]) + channel)];
            };
            return blend(at(column.before), at(column.after), column.weight);
          };
          *next++ = row.is_inside && column.is_inside
                        ? blend(across(row.before), across(row.after), row.weight)
                        : outside;
        }
      }
    }
  }
  return out;
}

inline Tensor run_image_patches(const Call& call) {
  const Shape& image = call.operand(0).shape();
  const Shape& grid = call.result_type().shape();
  const auto& sizes = call.attr<Ints>("ksizes");
  const auto& strides = call.attr<Ints>("strides");
  const auto& rates = call.attr<Ints>("rates");
  return pick_pieces(call, call.operand(0), 0, [&](const Ints& at) {
    const std::int64_t tap = at[3] / image[3];
    std::int64_t pixel = at[0];
    for (const std::size_t k : {1U, 2U}) {
      // Unpadded, the last window ends this far past the image. Half of that moves to the front.
      const std::int64_t overhang =
          ((grid[k] - 1) * strides[k]) + ((sizes[k] - 1) * rates[k]) - (image[k] - 1);
      const std::int64_t i = (at[k] * strides[k]) + ((k == 1 ? tap / sizes[2] : tap % sizes[2]) * rates[k]) -
                             (overhang > 0 ? overhang / 2 : 0);
      if (i < 0 || i >= image[k]) {
        return zero_piece;
      }
      pixel = (pixel * image[k]) + i;
    }
    return (pixel * image[3]) + (at[3] % image[3]);
  });
}

inline Kernels cropping_kernels() {
  return {{CropAndResize, run_crop_and_resize}, {ExtractImagePatches, run_image_patches}};
}

}  // namespace graft::tf::detail
