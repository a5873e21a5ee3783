// Where the size of a list is not known when a model is converted, as with Keras's recurrent layers on a
// batch of any size, the file keeps TensorFlow's ops on it as Flex operators.
#pragma once

#include <string>
#include <string_view>

#include "graft/ir/attribute.hpp"

namespace graft::detail::tflite {

inline bool is_on_list(std::string_view custom_name) { return custom_name.starts_with("FlexTensorList"); }

/// The op of TensorFlow's that a Flex operator stands for.
inline std::string flex_op_name(std::string_view custom_name) {
  return str("tf.", custom_name.substr(std::string_view("Flex").size()));
}

/// The options hold TensorFlow's node. Its attributes all restate types, but for the one that lets a list
/// grow.
inline Attributes list_attributes(std::string_view options) {
  constexpr std::string_view name = "resize_if_index_out_of_bounds";
  constexpr std::string_view encoded_false("\x12\x02\x28\x00", 4);
  const std::size_t at = options.rfind(name);
  const bool grows =
      at != std::string_view::npos && !options.substr(at + name.size()).starts_with(encoded_false);
  return grows ? Attributes{{name, true}} : Attributes{};
}

}  // namespace graft::detail::tflite
