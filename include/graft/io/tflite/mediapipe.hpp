// MediaPipe's custom operator for a transposed convolution, from before TFLite's own had a bias.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "graft/io/tflite/forms/given.hpp"

namespace graft::detail::tflite {

inline constexpr std::string_view mediapipe_convolution = "Convolution2DTransposeBias";

/// It takes the input, the weights and the bias, and no shape. Its options are the bytes of a C struct.
inline Given as_transpose_conv(const Assembler& make, const Values& operands, const Types& results,
                               std::string_view options) {
  std::array<std::int32_t, 3> fields{};
  require(options.size() >= sizeof fields, "its options have only ", options.size(), " bytes");
  std::memcpy(fields.data(), options.data(), sizeof fields);
  const auto [padding, stride_w, stride_h] = fields;
  require((padding == 1 || padding == 2) && stride_w > 0 && stride_h > 0,
          "its options cannot be the padding ", padding, " and the strides ", stride_w, " and ", stride_h);
  require(operands.size() == 3 && results.size() == 1, "takes 3 operands, and has 1 result");
  require_present(operands);
  if (!is_static_image(operands[0].type()) || !is_static_image(operands[1].type())) {
    decline("the input and the weights must have four known sizes, but are ", operands[0].type(), " and ",
            operands[1].type());
  }
  const Shape grid = operands[0].shape();
  const Shape filter = operands[1].shape();
  Shape size{grid[0], 0, 0, filter[0]};
  for (const std::size_t k : {1U, 2U}) {
    // Delegates go by the size in the file. MediaPipe's own kernel works one out.
    const std::int64_t stated =
        results[0].is_ranked() && results[0].rank() == 4 ? results[0].shape()[k] : dynamic;
    const std::int64_t stride = k == 1 ? stride_h : stride_w;
    const std::int64_t last = padding == 1 ? std::min(filter[k], ((grid[k] - 1) % stride) + 1) : filter[k];
    size[k] =
        stated != dynamic ? stated : element_count({std::max<std::int64_t>(grid[k] - 1, 0), stride}) + last;
  }
  return {&make.spec("tfl.transpose_conv"),
          {make.ints(size), operands[1], operands[0], operands[2]},
          {{"padding", padding == 1 ? "SAME" : "VALID"},
           {"stride_h", stride_h},
           {"stride_w", stride_w},
           {"quantization", results[0].quantization()}},
          results};
}

}  // namespace graft::detail::tflite
