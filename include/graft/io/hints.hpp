// The attributes that a reader may drop when an op's declaration lacks them.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "graft/ir/op_spec.hpp"

namespace graft::detail {

/// Whether an op computes the same without this attribute, whatever its value: bookkeeping, what the
/// operands imply, and hints to a device or to gradients.
inline bool is_hint(std::string_view name) {
  const std::initializer_list<std::string_view> hints{"N",
                                                      "device",
                                                      "tac.device",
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

/// Whether TensorFlow's ops use the name to restate the element type of an operand or a result.
inline bool names_a_type(std::string_view name) {
  const std::initializer_list<std::string_view> names{"T",        "Tin",   "Tout",    "Tidx",
                                                      "Tindices", "dtype", "out_type"};
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// What stands for `is_hint` with a model's own op, whose attributes may mean anything: what TensorFlow adds
/// to any node, and what restates the operands and results. `is_type` if the value is an element type.
inline bool is_bookkeeping(const OpSpec& op, std::string_view name, bool is_type) {
  return name.starts_with('_') || name == "device" || name == "tac.device" || (op.variadic && name == "N") ||
         (is_type && (name.starts_with('T') || names_a_type(name)));
}

/// The declaration of the op that a model calls `name`, if it is one of its own.
inline const OpSpec* find_custom(const Dialect& dialect, std::string_view name) {
  return dialect.find(std::string(custom_dialect).append(1, '.').append(name));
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
                                                        "bad_indices_policy=\"ERROR\"",
                                                        "half_pixel_centers=false",
                                                        "exponential_avg_factor=1"};
  return std::find(neutral.begin(), neutral.end(), setting) != neutral.end();
}

}  // namespace graft::detail
