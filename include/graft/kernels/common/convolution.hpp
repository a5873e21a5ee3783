// Convolutions of any spatial rank. Each takes its result's shape, and gives a tensor of the type that
// computes for `x`. Padding counts as zeros, so an infinite weight over it gives NaN.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "graft/kernels/common/eigen.hpp"
#include "graft/kernels/common/gemm.hpp"
#include "graft/kernels/common/window.hpp"

namespace graft::detail {

/// Where weights keep their spatial axes. Both orders are read in place.
enum class WeightLayout : std::uint8_t {
  spatial_first,  ///< TensorFlow's: HWIO, or HWOI for a transposed convolution.
  output_first,   ///< TOSA's: OHWI.
};

/// An image, with the addresses of what its windows cover.
class WindowedImage {
 public:
  [[gnu::noinline]] WindowedImage(const Tensor& x, DType dtype, const Window& window, const Shape& grid)
      : pixels_(x, dtype),
        padding_(zeros(dtype, {x.dim(-1)}), dtype),
        window_(&window),
        image_(&x.shape()),
        grid_(&grid) {}

  /// Where `channel` is at each tap of `count` windows from `first`, as `[taps, count]`.
  [[nodiscard, gnu::noinline]] std::vector<const void*> locate(std::int64_t first, std::int64_t count,
                                                               std::int64_t channel) const {
    const WindowAxis axis = window_->back();
    const std::int64_t taps = tap_count(*window_);
    const std::int64_t width = (*image_)[window_->size()];
    const std::int64_t windows = (*grid_)[window_->size()];
    const std::byte* const start = pixels_.at(channel);
    const std::int64_t step = padding_.at(image_->back()) - padding_.at(0);
    const void* const zero = padding_.at(0);
    std::vector<const void*> table(static_cast<std::size_t>(taps * count));
    for (std::int64_t done = 0, run = 0; done < count; done += run) {
      const std::int64_t left = (first + done) % windows;
      run = std::min(count - done, windows - left);
      const void** const entry = table.data() + done;
      for (std::int64_t outer = 0; outer < taps / axis.size; ++outer) {
        const std::int64_t line = find_line((first + done) / windows, outer);
        for (std::int64_t t = 0; t < axis.size; ++t) {
          std::int64_t at = (left * axis.stride) + (t * axis.dilation) - axis.padding;
          for (std::int64_t i = 0; i < run; ++i, at += axis.stride) {
            entry[(((outer * axis.size) + t) * count) + i] =
                line >= 0 && at >= 0 && at < width ? start + (((line * width) + at) * step) : zero;
          }
        }
      }
    }
    return table;
  }

 private:
  /// A line runs along the last spatial axis. This is the line of the image that a line of windows meets
  /// with one line of its taps, or -1 in the padding.
  [[nodiscard]] std::int64_t find_line(std::int64_t windows, std::int64_t taps) const {
    std::int64_t line = 0;
    std::int64_t lines = 1;
    for (std::size_t i = window_->size() - 1; i > 0; --i) {
      const WindowAxis& axis = (*window_)[i - 1];
      const std::int64_t at =
          (windows % (*grid_)[i] * axis.stride) + (taps % axis.size * axis.dilation) - axis.padding;
      if (at < 0 || at >= (*image_)[i]) {
        return -1;
      }
      line += at * lines;
      lines *= (*image_)[i];
      windows /= (*grid_)[i];
      taps /= axis.size;
    }
    return line + (windows * lines);
  }

  Elements pixels_;
  Elements padding_;
  const Window* window_;
  const Shape* image_;
  const Shape* grid_;
};

/// If the weights have fewer input channels than `x`, the convolution is grouped. Only one of floats that
/// are not empty may have a `bias`, with an element for each output channel.
[[gnu::noinline]] inline Tensor convolve(Runtime& runtime, const Tensor& x, const Tensor& weights,
                                         WeightLayout layout, const Window& window, const Shape& shape,
                                         const Tensor* bias = nullptr) {
  if (x.size() == 0 || weights.size() == 0 || element_count(shape) == 0) {
    return zeros(compute_type(x.dtype()), shape);
  }
  const bool output_first = layout == WeightLayout::output_first;
  const std::int64_t channels = weights.dim(output_first ? -1 : -2);
  const std::int64_t groups = x.dim(-1) / channels;
  const std::int64_t taps = tap_count(window);
  const std::int64_t depth = taps * channels;
  const std::int64_t outputs = shape.back();
  const DType dtype = summing_type(x, weights, depth);
  const WindowedImage image(x, dtype, window, shape);
  const Elements filter(weights, dtype);
  const Elements offsets(bias != nullptr ? *bias : zeros(dtype, {outputs}), dtype);
  const Elements out(runtime.allocate(Type(dtype, shape)), dtype);

  for_each_tile(runtime, groups, pixel_count(shape), taps, depth, outputs / groups, [&](const Tile& tile) {
    const std::vector<const void*> starts = image.locate(tile.row, tile.rows, tile.product * channels);
    const std::int64_t column = (tile.product * (outputs / groups)) + tile.column;
    multiply(dtype, {.rows = tile.rows,
                     .taps = taps,
                     .channels = channels,
                     .columns = tile.columns,
                     .columns_after = outputs - column - tile.columns,
                     .left = starts.data(),
                     .right = filter.at(column * (output_first ? depth : 1)),
                     .right_stride = output_first ? depth : outputs,
                     .right_is_transposed = output_first,
                     .bias = offsets.at(column),
                     .out = out.at((tile.row * outputs) + column),
                     .out_stride = outputs});
  });
  return finished_sums(out.tensor(), x);
}

/// Some pixels of a depthwise convolution, in which each channel serves `multiplier` outputs in a row.
struct Depthwise {
  std::int64_t pixels;
  std::int64_t taps;
  std::int64_t outputs;
  std::int64_t multiplier;
  const void* const* starts;  ///< `[taps, pixels]`.
  const void* weights;
  const void* bias;
  void* out;

  /// Computes `Width` outputs at a time from `first`, while so many are left. Gives the next.
  template <Scalar T, int Width>
  [[nodiscard]] std::int64_t run_from(std::int64_t pixel, std::int64_t first) const {
    for (; first + Width <= outputs; first += Width) {
      const std::int64_t channel = multiplier == 1 ? first : first / multiplier;
      Line<T, Width> sums = Line<T, Width>::Zero();
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        sums += line_at<const T, Width>(static_cast<const T*>(starts[(tap * pixels) + pixel]) + channel) *
                line_at<const T, Width>(static_cast<const T*>(weights) + (tap * outputs) + first);
      }
      line_at<T, Width>(static_cast<T*>(out) + (pixel * outputs) + first) =
          sums + line_at<const T, Width>(static_cast<const T*>(bias) + first);
    }
    return first;
  }

  /// Integers are summed unsigned, so that they wrap.
  template <Computed T>
  void run() const {
    for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
      std::int64_t done = 0;
      if constexpr (std::same_as<T, float>) {
        done = multiplier == 1 ? run_from<T, 8>(pixel, run_from<T, 32>(pixel, 0)) : 0;
      }
      static_cast<void>(run_from<std::conditional_t<std::integral<T>, std::uint64_t, T>, 1>(pixel, done));
    }
  }
};

/// The weights are `[spatial axes..., channels, multiplier]`. The bias is as for `convolve`.
[[gnu::noinline]] inline Tensor convolve_depthwise(Runtime& runtime, const Tensor& x, const Tensor& weights,
                                                   const Window& window, const Shape& shape,
                                                   const Tensor* bias = nullptr) {
  if (weights.size() == 0 || element_count(shape) == 0) {
    return zeros(compute_type(x.dtype()), shape);
  }
  const std::int64_t outputs = shape.back();
  const std::int64_t multiplier = weights.dim(-1);
  const std::int64_t taps = tap_count(window);
  const DType dtype = summing_type(x, weights, taps);
  const WindowedImage image(x, dtype, window, shape);
  const Elements filter(weights, dtype);
  const Elements offsets(bias != nullptr ? *bias : zeros(dtype, {outputs}), dtype);
  const Elements out(runtime.allocate(Type(dtype, shape)), dtype);

  const std::int64_t pixels = pixel_count(shape);
  const std::int64_t chunk = divide_up(1 << 16, taps * std::max<std::int64_t>(outputs, 32));
  runtime.parallel_for(
      divide_up(pixels, chunk), 4 * std::min(chunk, pixels) * taps * (outputs + 4), [&](std::int64_t task) {
        const std::int64_t count = std::min(chunk, pixels - (task * chunk));
        const std::vector<const void*> starts = image.locate(task * chunk, count, 0);
        const Depthwise part{count,         taps,         outputs,       multiplier,
                             starts.data(), filter.at(0), offsets.at(0), out.at(task * chunk * outputs)};
        with_compute_type(dtype, [&]<Computed T>(T) { part.run<T>(); });
      });
  return finished_sums(out.tensor(), x);
}

/// The gradient of `convolve`: each pixel of `x` is spread over its window in the result. The padding
/// is what is cut off the result, and may be negative.
[[gnu::noinline]] inline Tensor convolve_transposed(Runtime& runtime, const Tensor& x, const Tensor& weights,
                                                    WeightLayout layout, const Window& window,
                                                    const Shape& shape) {
  const DType dtype = compute_type(x.dtype());
  const Elements out(zeros(dtype, shape), dtype);
  if (x.size() == 0 || weights.size() == 0) {
    return out.tensor();
  }
  const std::int64_t channels = x.dim(-1);
  const std::int64_t outputs = shape.back();
  const std::int64_t columns = weights.size() / channels;
  const std::int64_t tap_step = layout == WeightLayout::output_first ? 1 : outputs;
  const std::int64_t output_step = layout == WeightLayout::output_first ? tap_count(window) : 1;
  const Elements input(x, dtype);
  const Tensor filter = weights.cast(dtype).reshaped({columns, channels});
  TapFinder finder(window, shape, x.shape());

  // Windows overlap, so only the products are parallel.
  const std::int64_t pixels = pixel_count(x.shape());
  const std::int64_t height = divide_up(std::int64_t{1} << 20, columns);
  for (std::int64_t first = 0; first < pixels; first += height) {
    const std::int64_t rows = std::min(height, pixels - first);
    const Tensor band = Tensor::from_bytes(Type(dtype, {rows, channels}),
                                           {input.at(first * channels), input.at((first + rows) * channels)});
    const Elements products(matmul(runtime, band, filter, true), dtype);
    for (std::int64_t i = 0; i < rows; ++i) {
      for (const Tap& tap : finder.at(first + i)) {
        with_compute_type(dtype, [&]<Computed T>(T) {
          T* const sums = reinterpret_cast<T*>(out.at(tap.pixel * outputs));
          const T* const terms = reinterpret_cast<T*>(products.at((i * columns) + (tap.index * tap_step)));
          for (std::int64_t j = 0; j < outputs; ++j) {
            sums[j] = multiply_add(sums[j], terms[j * output_step], T{1});
          }
        });
      }
    }
  }
  return out.tensor();
}

}  // namespace graft::detail
