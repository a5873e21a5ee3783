// The windows of TFLite's convolutions and pools.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/window.hpp"

namespace graft::tfl::detail {

/// The window that slides over `image` to give `grid`. `sizes` are its own, from the axis `first` on.
inline graft::detail::Window window_of(const Call& call, const Shape& image, const Shape& grid,
                                       const Ints& sizes, std::size_t first) {
  const std::string_view letters = image.size() == 5 ? "dhw" : "hw";
  graft::detail::Window window;
  for (std::size_t k = 0; k < letters.size(); ++k) {
    const Text dilation = str("dilation_", letters[k], "_factor");
    graft::detail::WindowAxis axis{.size = sizes[first + k],
                                   .stride = call.attr<std::int64_t>(str("stride_", letters[k]))};
    if (call.op().spec().find_attribute(dilation) != nullptr) {
      axis.dilation = call.attr<std::int64_t>(dilation);
    }
    // Half of what the last window overhangs goes in front. With VALID padding, that is nothing.
    const std::int64_t last_tap = ((grid[k + 1] - 1) * axis.stride) + ((axis.size - 1) * axis.dilation);
    axis.padding = std::max<std::int64_t>(last_tap + 1 - image[k + 1], 0) / 2;
    window.push_back(axis);
  }
  return window;
}

}  // namespace graft::tfl::detail
