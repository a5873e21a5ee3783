// The names by which readers and passes know the handles of variables, in TensorFlow and in TFLite.
#pragma once

#include <string_view>

#include "graft/ir/type.hpp"

namespace graft::detail::resources {

inline constexpr std::string_view element = "!tf_type.resource";

/// MLIR text may add the type of what the handle stands for.
inline bool is_handle(const Type& type) {
  return type.dtype() == DType::opaque && type.element().starts_with(element);
}

/// Of an op that gives a variable's handle: its value before the first call, where a reader knows that.
inline constexpr std::string_view initial_attribute = "graft.initial";

/// Runs its region in the first call only.
inline constexpr std::string_view call_once = "tfl.call_once";
inline constexpr std::string_view var_handle = "tfl.var_handle";
inline constexpr std::string_view read_variable = "tfl.read_variable";
inline constexpr std::string_view assign_variable = "tfl.assign_variable";

}  // namespace graft::detail::resources
