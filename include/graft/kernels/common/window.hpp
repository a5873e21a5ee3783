// Windows that slide over images of any rank. An image is `[batch, spatial axes..., channels]`.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <utility>
#include <vector>

#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/compute.hpp"

namespace graft::detail {

/// Along one axis, tap `t` of window `w` lies at `w * stride + t * dilation - padding`. The number of
/// windows decides the padding at the far end.
struct WindowAxis {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t padding = 0;
};

/// One for each spatial axis.
using Window = std::vector<WindowAxis>;

/// A place where a window meets the image: row-major positions in each, without the channels.
struct Tap {
  std::int64_t index;
  std::int64_t pixel;
};

/// The number of taps in a window, padding included.
inline std::int64_t tap_count(const Window& window) {
  std::int64_t count = 1;
  for (const WindowAxis& axis : window) {
    count *= axis.size;
  }
  return count;
}

/// The number of pixels in all images of a batch.
inline std::int64_t pixel_count(const Shape& image) {
  return element_count({image.begin(), image.end() - 1});
}

/// Finds the taps of windows. `grid` is the shape of an image with a pixel for each window.
class TapFinder {
 public:
  TapFinder(const Window& window, const Shape& image, const Shape& grid)
      : window_(&window), image_(&image), grid_(&grid), position_(window.size()) {}

  /// The taps of the window at a pixel of the grid that are not in the padding, in row-major order.
  [[gnu::noinline]] const std::vector<Tap>& at(std::int64_t pixel) {
    for (std::size_t i = position_.size(); i-- > 0;) {
      position_[i] = pixel % (*grid_)[i + 1];
      pixel /= (*grid_)[i + 1];
    }
    taps_.assign(1, {0, pixel});
    for (std::size_t i = 0; i < position_.size(); ++i) {
      extend((*window_)[i], position_[i], (*image_)[i + 1]);
    }
    return taps_;
  }

 private:
  void extend(const WindowAxis& axis, std::int64_t position, std::int64_t extent) {
    const std::int64_t start = (position * axis.stride) - axis.padding;
    const std::int64_t first = start < 0 ? divide_up(-start, axis.dilation) : 0;
    std::swap(taps_, outer_);
    taps_.clear();
    for (const Tap& outer : outer_) {
      for (std::int64_t t = first; t < axis.size && start + (t * axis.dilation) < extent; ++t) {
        taps_.push_back(
            {(outer.index * axis.size) + t, (outer.pixel * extent) + start + (t * axis.dilation)});
      }
    }
  }

  const Window* window_;
  const Shape* image_;
  const Shape* grid_;
  Ints position_;
  std::vector<Tap> taps_;
  std::vector<Tap> outer_;
};

/// Calls `visit`, in parallel, with each pixel of `grid` and its window's taps.
[[gnu::noinline]] inline void for_each_window(Runtime& runtime, const Window& window, const Shape& image,
                                              const Shape& grid,
                                              FunctionRef<std::int64_t, const std::vector<Tap>&> visit) {
  constexpr std::int64_t chunk = 64;
  const std::int64_t pixels = grid.back() == 0 ? 0 : pixel_count(grid);
  std::int64_t taps = 1;
  for (std::size_t i = 0; i < window.size(); ++i) {
    taps *= std::min(window[i].size, image[i + 1]);
  }
  // Visiting a tap costs far more than one of GEMM's multiplications.
  const std::int64_t cost = 4 * std::min(chunk, pixels) * taps * (grid.back() + 8);
  runtime.parallel_for(divide_up(pixels, chunk), cost, [&](std::int64_t task) {
    TapFinder finder(window, image, grid);
    for (std::int64_t pixel = task * chunk; pixel < std::min(pixels, (task + 1) * chunk); ++pixel) {
      visit(pixel, finder.at(pixel));
    }
  });
}

/// Folds each window into `initial` with `combine(total, element)`, on several threads. Padding is left
/// out. The result has `shape` and is of `T`.
template <Element T, std::invocable<T, T> Combine>
Tensor pool(Runtime& runtime, const Tensor& x, const Window& window, const Shape& shape, T initial,
            const Combine& combine) {
  const Tensor input = widen<T>(x);
  Tensor out = runtime.allocate(Type(dtype_for<T>, shape));
  const T* const elements = input.data<T>().data();
  T* const totals = out.mutable_data<T>().data();
  const std::int64_t channels = shape.back();
  for_each_window(runtime, window, x.shape(), shape, [&](std::int64_t pixel, const std::vector<Tap>& taps) {
    T* const total = totals + (pixel * channels);
    std::fill_n(total, channels, initial);
    for (const Tap& tap : taps) {
      std::transform(total, total + channels, elements + (tap.pixel * channels), total, combine);
    }
  });
  return out;
}

/// How many elements `pool` folds into each result, as i64 that broadcasts to `shape`.
inline Tensor pool_counts(Runtime& runtime, const Shape& image, const Window& window, Shape shape) {
  shape.front() = shape.back() = 1;
  Tensor out = Tensor::uninitialized(Type(DType::i64, shape));
  std::int64_t* const counts = out.mutable_data<std::int64_t>().data();
  for_each_window(runtime, window, image, shape, [&](std::int64_t pixel, const std::vector<Tap>& taps) {
    counts[pixel] = std::ssize(taps);
  });
  return out;
}

}  // namespace graft::detail
