// The attributes that a reader may drop when an op's declaration lacks them.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace graft::detail {

/// Whether an op computes the same without this attribute, whatever its value: bookkeeping, what the
/// operands imply, and hints to a device or to gradients.
inline bool is_hint(std::string_view name) {
  const std::initializer_list<std::string_view> hints{"N",
                                                      "device",
                                                      "use_cudnn_on_gpu",
                                                      "grad_a",
                                                      "grad_b",
                                                      "grad_x",
                                                      "grad_y",
                                                      "validate_indices",
                                                      "local_bound",
                                                      "parallel_iterations",
                                                      "shape_invariant"};
  return name.starts_with('_') || std::find(hints.begin(), hints.end(), name) != hints.end();
}

/// Whether `name=value` turns off a feature that TensorFlow added to an op over time.
inline bool is_neutral_setting(std::string_view setting) {
  const std::initializer_list<std::string_view> neutral{"explicit_paddings=[]",
                                                        "dilations=[1, 1, 1, 1]",
                                                        "dilations=[1, 1, 1, 1, 1]",
                                                        "data_format=\"NHWC\"",
                                                        "data_format=\"NDHWC\"",
                                                        "Truncate=false",
                                                        "batch_dims=0",
                                                        "incompatible_shape_error=true",
                                                        "bad_indices_policy=\"\"",
                                                        "bad_indices_policy=\"DEFAULT\"",
                                                        "half_pixel_centers=false",
                                                        "exponential_avg_factor=1"};
  return std::find(neutral.begin(), neutral.end(), setting) != neutral.end();
}

}  // namespace graft::detail
