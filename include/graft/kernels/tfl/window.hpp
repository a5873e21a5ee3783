// The windows of TFLite's convolutions and pools.
#pragma once

#include <algorithm>
#include <cstdint>

#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/window.hpp"

namespace graft::tfl::detail {

/// The window of `sizes` that slides over `image` and gives `grid`. Half of what the windows reach past the
/// image lies before it.
inline graft::detail::Window window_of(const Call& call, const Shape& image, const Shape& grid,
                                       const Ints& sizes) {
  graft::detail::Window window;
  for (std::size_t i = 0; i < 2; ++i) {
    const char letter = i == 0 ? 'h' : 'w';
    const Text factor = str("dilation_", letter, "_factor");
    const std::int64_t stride = call.attr<std::int64_t>(str("stride_", letter));
    const std::int64_t dilation =
        call.op().spec().find_attribute(factor) != nullptr ? call.attr<std::int64_t>(factor) : 1;
    const std::int64_t reach = ((grid[i + 1] - 1) * stride) + ((sizes[i] - 1) * dilation) + 1;
    window.push_back({sizes[i], stride, dilation, std::max<std::int64_t>(reach - image[i + 1], 0) / 2});
  }
  return window;
}

}  // namespace graft::tfl::detail
