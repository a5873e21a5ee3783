// Convolutions of any spatial rank. Each takes its result's shape and gives a tensor of `T`, without a
// bias. Padding counts as zeros, so an infinite weight over it gives NaN.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "graft/kernels/common/gemm.hpp"
#include "graft/kernels/common/window.hpp"

namespace graft::detail {

/// Where weights keep their spatial axes. Both orders are read in place.
enum class WeightLayout : std::uint8_t {
  spatial_first,  ///< TensorFlow's: HWIO, or HWOI for a transposed convolution.
  output_first,   ///< TOSA's: OHWI.
};

/// Whether each window is just the pixel at its own position.
inline bool is_pointwise(const Window& window, const Shape& image, const Shape& grid) {
  return std::equal(image.begin(), image.end() - 1, grid.begin()) &&
         std::all_of(window.begin(), window.end(), [](const WindowAxis& axis) {
           return axis.size == 1 && axis.stride == 1 && axis.padding == 0;
         });
}

/// im2col: a row for each of a tile's windows, which holds its group's `channels` at every tap.
template <Computed T>
Tensor gather_windows(const Tensor& x, const Window& window, const Shape& grid, const Tile& tile,
                      std::int64_t channels) {
  const std::int64_t all_taps = tap_count(window);
  const std::int64_t pixel_stride = x.dim(-1);
  Tensor panel = Tensor::uninitialized(Type(dtype_for<T>, {tile.rows, all_taps, channels}));
  const T* const group = x.data<T>().data() + (tile.product * channels);
  T* row = panel.mutable_data<T>().data();
  TapFinder finder(window, x.shape(), grid);
  for (std::int64_t i = 0; i < tile.rows; ++i, row += all_taps * channels) {
    const std::vector<Tap>& taps = finder.at(tile.row + i);
    if (std::ssize(taps) != all_taps) {
      std::fill_n(row, all_taps * channels, T{});
    }
    for (const Tap& tap : taps) {
      std::copy_n(group + (tap.pixel * pixel_stride), channels, row + (tap.index * channels));
    }
  }
  return panel;
}

/// If the weights have fewer input channels than `x`, the convolution is grouped.
template <Computed T>
Tensor convolve(const Tensor& x, const Tensor& weights, WeightLayout layout, const Window& window,
                const Shape& shape) {
  if (x.size() == 0 || weights.size() == 0) {
    return filled(shape, T{});
  }
  const bool output_first = layout == WeightLayout::output_first;
  const std::int64_t channels = weights.dim(output_first ? -1 : -2);
  const std::int64_t groups = x.dim(-1) / channels;
  const std::int64_t depth = tap_count(window) * channels;
  const std::int64_t outputs = shape.back();
  const bool pointwise = is_pointwise(window, x.shape(), shape);
  const Tensor input = widen<T>(x);
  const Tensor filter = widen<T>(weights);
  Tensor out = Tensor::uninitialized(Type(dtype_for<T>, shape));

  for_each_tile(groups, pixel_count(shape), depth, outputs / groups, [&](const Tile& tile) {
    const Tensor panel = pointwise ? input : gather_windows<T>(input, window, shape, tile, channels);
    const std::int64_t start = pointwise ? (tile.row * x.dim(-1)) + (tile.product * channels) : 0;
    const Product<T> band{.rows = tile.rows,
                          .depth = depth,
                          .columns = outputs,
                          .left = panel.data<T>().data() + start,
                          .left_stride = pointwise ? x.dim(-1) : depth,
                          .right = filter.data<T>().data(),
                          .right_stride = output_first ? depth : outputs,
                          .right_is_transposed = output_first,
                          .out = out.mutable_data<T>().data() + (tile.row * outputs),
                          .out_stride = outputs};
    gemm(band.with_columns((tile.product * (outputs / groups)) + tile.column, tile.columns));
  });
  return out;
}

/// `sums += x * y`, where each element of `x` serves `repeats` in a row.
template <Computed T>
void add_products(T* sums, const T* x, const T* y, std::int64_t count, std::int64_t repeats) {
  if constexpr (std::same_as<T, float>) {
    if (repeats == 1) {
      Run<T>(sums, count) += ConstRun<T>(x, count) * ConstRun<T>(y, count);
      return;
    }
  }
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::int64_t j = i * repeats; j < (i + 1) * repeats; ++j) {
      sums[j] = multiply_add(sums[j], x[i], y[j]);
    }
  }
}

/// The weights are `[spatial axes..., channels, multiplier]`.
template <Computed T>
Tensor convolve_depthwise(const Tensor& x, const Tensor& weights, const Window& window, const Shape& shape) {
  const std::int64_t channels = x.dim(-1);
  const std::int64_t multiplier = weights.dim(-1);
  const std::int64_t outputs = shape.back();
  const std::int64_t all_taps = tap_count(window);
  const Tensor input = widen<T>(x);
  const Tensor filter = widen<T>(weights);
  const Tensor zeros = filled({channels}, T{});
  Tensor out = filled(shape, T{});
  const T* const elements = input.data<T>().data();
  const T* const factors = filter.data<T>().data();
  const T* const padding = zeros.data<T>().data();
  T* const sums = out.mutable_data<T>().data();

  for_each_window(window, x.shape(), shape, [&](std::int64_t pixel, const std::vector<Tap>& taps) {
    auto tap = taps.begin();
    for (std::int64_t i = 0; i < all_taps; ++i) {
      const T* source = padding;
      if (tap != taps.end() && tap->index == i) {
        source = elements + (tap->pixel * channels);
        ++tap;
      }
      add_products(sums + (pixel * outputs), source, factors + (i * outputs), channels, multiplier);
    }
  });
  return out;
}

/// The gradient of `convolve`: each pixel of `x` is spread over its window in the result. The padding
/// is what is cut off the result, and may be negative.
template <Computed T>
Tensor convolve_transposed(const Tensor& x, const Tensor& weights, WeightLayout layout, const Window& window,
                           const Shape& shape) {
  Tensor out = filled(shape, T{});
  if (x.size() == 0 || weights.size() == 0) {
    return out;
  }
  const std::int64_t channels = x.dim(-1);
  const std::int64_t outputs = shape.back();
  const std::int64_t columns = weights.size() / channels;
  const std::int64_t tap_step = layout == WeightLayout::output_first ? 1 : outputs;
  const std::int64_t output_step = layout == WeightLayout::output_first ? tap_count(window) : 1;
  const Tensor input = widen<T>(x);
  const Tensor filter = widen<T>(weights).reshaped({columns, channels});
  T* const sums = out.mutable_data<T>().data();
  TapFinder finder(window, shape, x.shape());

  // Windows overlap, so only the products are parallel.
  const std::int64_t pixels = pixel_count(x.shape());
  const std::int64_t height = divide_up(std::int64_t{1} << 20, columns);
  for (std::int64_t first = 0; first < pixels; first += height) {
    const std::int64_t rows = std::min(height, pixels - first);
    Tensor band = Tensor::uninitialized(Type(dtype_for<T>, {rows, channels}));
    std::copy_n(input.data<T>().data() + (first * channels), band.size(), band.mutable_data<T>().data());
    const Tensor products = matmul<T>(band, filter, true);
    const T* row = products.data<T>().data();
    for (std::int64_t i = 0; i < rows; ++i, row += columns) {
      for (const Tap& tap : finder.at(first + i)) {
        T* const sum = sums + (tap.pixel * outputs);
        for (std::int64_t j = 0; j < outputs; ++j) {
          sum[j] = multiply_add(sum[j], row[(tap.index * tap_step) + (j * output_step)], T{1});
        }
      }
    }
  }
  return out;
}

}  // namespace graft::detail
