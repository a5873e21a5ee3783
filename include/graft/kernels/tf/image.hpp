// Reads the layout and the padding of a TensorFlow convolution or pool, for its kernel.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string_view>

#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/copy.hpp"
#include "graft/kernels/common/window.hpp"

namespace graft::tf::detail {

/// Presents a call as if its channels came last.
class ImageCall {
 public:
  explicit ImageCall(const Call& call)
      : call_(&call), channels_first_(call.attr<Text>("data_format").starts_with("NC")) {}

  [[nodiscard]] Tensor input(std::size_t i = 0) const {
    const Tensor& image = call_->operand(i);
    return channels_first_ ? graft::detail::transpose(image, channels_last(axes_of(image))) : image;
  }
  [[nodiscard]] Ints result_shape() const { return channels_last(call_->result_type().shape()); }
  [[nodiscard]] Ints list(std::string_view name) const { return channels_last(call_->attr<Ints>(name)); }

  [[nodiscard]] Ints channels_last(Ints list) const {
    std::rotate(list.begin() + 1, list.begin() + (channels_first_ ? 2 : 1), list.end());
    return list;
  }

  /// A result whose channels come last, in the op's own data format and element type.
  [[nodiscard]] Tensor result(const Tensor& image) const {
    const Tensor typed = image.cast(call_->result_type().dtype());
    Ints axes = axes_of(image);
    std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
    return channels_first_ ? graft::detail::transpose(typed, axes) : typed;
  }

  /// The window that slides over `image` to give `grid`, with the op's padding. `sizes` starts with the
  /// spatial sizes, as a filter's shape does; the other lists have an entry for each axis.
  [[nodiscard]] graft::detail::Window window(const Shape& image, const Shape& grid, const Ints& sizes,
                                             const Ints& strides, const Ints& dilations) const {
    graft::detail::Window axes;
    for (std::size_t i = 1; i + 1 < image.size(); ++i) {
      // Unpadded, the last window ends this far past the image, which VALID never does. SAME moves half
      // of that to the front, rounded down.
      const std::int64_t last_tap = ((grid[i] - 1) * strides[i]) + ((sizes[i - 1] - 1) * dilations[i]);
      const std::int64_t padding =
          call_->attr<Text>("padding") == "EXPLICIT"
              ? call_->attr<Ints>("explicit_paddings")[2 * (channels_first_ ? i + 1 : i)]
              : std::max<std::int64_t>(last_tap - (image[i] - 1), 0) / 2;
      axes.push_back(
          {.size = sizes[i - 1], .stride = strides[i], .dilation = dilations[i], .padding = padding});
    }
    return axes;
  }

 private:
  static Ints axes_of(const Tensor& image) {
    Ints axes(image.shape().size());
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
  }

  const Call* call_;
  bool channels_first_;
};

}  // namespace graft::tf::detail
