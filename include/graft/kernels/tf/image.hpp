// Reads the layout and the padding of a TensorFlow convolution or pool, for its kernel.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/copy.hpp"
#include "graft/kernels/common/window.hpp"

namespace graft::tf::detail {

/// Presents a call as if its data format were NHWC.
class ImageCall {
 public:
  explicit ImageCall(const Call& call)
      : call_(&call), channels_first_(call.attr<Text>("data_format") == "NCHW") {}

  [[nodiscard]] Tensor input() const {
    return channels_first_ ? graft::detail::transpose(call_->operand(0), {0, 2, 3, 1}) : call_->operand(0);
  }
  [[nodiscard]] Ints result_shape() const { return channels_last(call_->result_type().shape()); }
  [[nodiscard]] Ints list(std::string_view name) const { return channels_last(call_->attr<Ints>(name)); }

  /// An NHWC result in the op's own data format and element type.
  [[nodiscard]] Tensor result(const Tensor& image) const {
    const Tensor typed = image.cast(call_->result_type().dtype());
    return channels_first_ ? graft::detail::transpose(typed, {0, 3, 1, 2}) : typed;
  }

  /// The window of these sizes and dilations, with the op's strides and padding.
  [[nodiscard]] graft::detail::Window window(const Ints& sizes, const Ints& dilations = {1, 1, 1, 1}) const {
    const Ints strides = list("strides");
    graft::detail::Window axes;
    for (std::size_t i = 1; i <= 2; ++i) {
      axes.push_back({.size = sizes[i], .stride = strides[i], .dilation = dilations[i]});
      axes.back().padding = leading_padding(channels_first_ ? i + 1 : i, axes.back());
    }
    return axes;
  }

 private:
  [[nodiscard]] Ints channels_last(const Ints& list) const {
    return channels_first_ ? Ints{list[0], list[2], list[3], list[1]} : list;
  }

  [[nodiscard]] std::int64_t leading_padding(std::size_t axis, const graft::detail::WindowAxis& along) const {
    if (call_->attr<Text>("padding") == "EXPLICIT") {
      return call_->attr<Ints>("explicit_paddings")[2 * axis];
    }
    // Unpadded, the last window ends this far past the input, which VALID never does. SAME moves half
    // of that to the front, rounded down.
    const std::int64_t last_window = call_->result_type().shape()[axis] - 1;
    const std::int64_t last_tap = (last_window * along.stride) + ((along.size - 1) * along.dilation);
    return std::max<std::int64_t>(last_tap - (call_->operand(0).shape()[axis] - 1), 0) / 2;
  }

  const Call* call_;
  bool channels_first_;
};

}  // namespace graft::tf::detail
