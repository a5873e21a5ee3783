// The names that the text format gives to the fields of a GraphDef or a SavedModel, and to element types.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace graft::detail::graphdef {

/// What a field holds: a scalar, or from `skipped` on a message. Nothing in a skipped one affects results.
enum class Form : std::uint8_t {
  string,
  int32,
  int64,
  uint32,
  uint64,
  float32,
  float64,
  boolean,
  dtype,
  skipped,
  graph,
  versions,
  node,
  attr_entry,
  attr_value,
  list,
  function_name,
  shape,
  dim,
  tensor,
  variant,
  library,
  function,
  string_entry,
  arg_attr_entry,
  arg_attrs,
  signature,
  argument,
  saved_model,
  meta_graph,
  meta_info,
  saver,
  collection_entry,
  collection,
  node_list,
  signature_entry,
  signature_def,
  tensor_info_entry,
  tensor_info
};

struct TextField {
  std::string_view name;
  std::uint32_t number;
  Form form;
  bool repeated = false;
};

/// The field of that name in a message.
inline std::optional<TextField> find_field(Form message, std::string_view name) {
  using enum Form;
  constexpr bool repeated = true;
  const auto among = [name](std::initializer_list<TextField> fields) {
    const auto* found = std::find_if(fields.begin(), fields.end(),
                                     [name](const TextField& field) { return field.name == name; });
    return found == fields.end() ? std::nullopt : std::optional(*found);
  };
  const TextField other{name, 0, skipped, repeated};
  switch (message) {
    case graph:
      return among({{"node", 1, node, repeated},
                    {"library", 2, library},
                    {"version", 3, int32},
                    {"versions", 4, versions},
                    {"debug_info", 5, skipped}});
    case versions:
      return among(
          {{"producer", 1, int32}, {"min_consumer", 2, int32}, {"bad_consumers", 3, int32, repeated}});
    case node:
      return among({{"name", 1, string},
                    {"op", 2, string},
                    {"input", 3, string, repeated},
                    {"device", 4, string},
                    {"attr", 5, attr_entry, repeated},
                    {"experimental_debug_info", 6, skipped},
                    {"experimental_type", 7, skipped}});
    case attr_entry: return among({{"key", 1, string}, {"value", 2, attr_value}});
    case attr_value:
      return among({{"list", 1, list},
                    {"s", 2, string},
                    {"i", 3, int64},
                    {"f", 4, float32},
                    {"b", 5, boolean},
                    {"type", 6, dtype},
                    {"shape", 7, shape},
                    {"tensor", 8, tensor},
                    {"placeholder", 9, string},
                    {"func", 10, function_name}});
    case list:
      return among({{"s", 2, string, repeated},
                    {"i", 3, int64, repeated},
                    {"f", 4, float32, repeated},
                    {"b", 5, boolean, repeated},
                    {"type", 6, dtype, repeated},
                    {"shape", 7, shape, repeated},
                    {"tensor", 8, tensor, repeated},
                    {"func", 9, function_name, repeated}});
    case function_name: return among({{"name", 1, string}, {"attr", 2, attr_entry, repeated}});
    case shape: return among({{"dim", 2, dim, repeated}, {"unknown_rank", 3, boolean}});
    case dim: return among({{"size", 1, int64}, {"name", 2, string}});
    case tensor:
      return among({{"dtype", 1, dtype},
                    {"tensor_shape", 2, shape},
                    {"version_number", 3, int32},
                    {"tensor_content", 4, string},
                    {"float_val", 5, float32, repeated},
                    {"double_val", 6, float64, repeated},
                    {"int_val", 7, int32, repeated},
                    {"string_val", 8, string, repeated},
                    {"scomplex_val", 9, float32, repeated},
                    {"int64_val", 10, int64, repeated},
                    {"bool_val", 11, boolean, repeated},
                    {"dcomplex_val", 12, float64, repeated},
                    {"half_val", 13, int32, repeated},
                    {"resource_handle_val", 14, skipped, repeated},
                    {"variant_val", 15, variant, repeated},
                    {"uint32_val", 16, uint32, repeated},
                    {"uint64_val", 17, uint64, repeated},
                    {"float8_val", 18, string}});
    case variant:
      return among({{"type_name", 1, string}, {"metadata", 2, string}, {"tensors", 3, tensor, repeated}});
    case library:
      return among({{"function", 1, function, repeated},
                    {"gradient", 2, skipped, repeated},
                    {"registered_gradients", 3, skipped, repeated}});
    case function:
      return among({{"signature", 1, signature},
                    {"node_def", 3, node, repeated},
                    {"ret", 4, string_entry, repeated},
                    {"attr", 5, attr_entry, repeated},
                    {"control_ret", 6, string_entry, repeated},
                    {"arg_attr", 7, arg_attr_entry, repeated},
                    {"resource_arg_unique_id", 8, skipped, repeated}});
    case string_entry: return among({{"key", 1, string}, {"value", 2, string}});
    case arg_attr_entry: return among({{"key", 1, uint32}, {"value", 2, arg_attrs}});
    case arg_attrs: return among({{"attr", 1, attr_entry, repeated}});
    case signature:
      return among({{"name", 1, string},
                    {"input_arg", 2, argument, repeated},
                    {"output_arg", 3, argument, repeated},
                    {"attr", 4, skipped, repeated},
                    {"summary", 5, string},
                    {"description", 6, string},
                    {"deprecation", 8, skipped},
                    {"is_aggregate", 16, boolean},
                    {"is_stateful", 17, boolean},
                    {"is_commutative", 18, boolean},
                    {"allows_uninitialized_input", 19, boolean},
                    {"control_output", 20, string, repeated},
                    {"is_distributed_communication", 21, boolean}});
    case argument:
      return among({{"name", 1, string},
                    {"description", 2, string},
                    {"type", 3, dtype},
                    {"type_attr", 4, string},
                    {"number_attr", 5, string},
                    {"type_list_attr", 6, string},
                    {"handle_data", 7, skipped, repeated},
                    {"is_ref", 16, boolean},
                    {"experimental_full_type", 17, skipped}});
    case saved_model:
      return among({{"saved_model_schema_version", 1, int64}, {"meta_graphs", 2, meta_graph, repeated}});
    case meta_graph:
      return among({{"meta_info_def", 1, meta_info},
                    {"graph_def", 2, graph},
                    {"saver_def", 3, saver},
                    {"collection_def", 4, collection_entry, repeated},
                    {"signature_def", 5, signature_entry, repeated},
                    {"asset_file_def", 6, skipped, repeated},
                    {"object_graph_def", 7, skipped}});
    case meta_info: return among({{"tags", 4, string, repeated}}).value_or(other);
    case saver: return among({{"restore_op_name", 3, string}}).value_or(other);
    case collection_entry: return among({{"key", 1, string}, {"value", 2, collection}});
    case collection: return among({{"node_list", 1, node_list}}).value_or(other);
    case node_list: return among({{"value", 1, string, repeated}});
    case signature_entry: return among({{"key", 1, string}, {"value", 2, signature_def}});
    case signature_def:
      return among({{"inputs", 1, tensor_info_entry, repeated},
                    {"outputs", 2, tensor_info_entry, repeated},
                    {"method_name", 3, string},
                    {"defaults", 4, skipped, repeated}});
    case tensor_info_entry: return among({{"key", 1, string}, {"value", 2, tensor_info}});
    case tensor_info:
      return among({{"name", 1, string},
                    {"dtype", 2, dtype},
                    {"tensor_shape", 3, shape},
                    {"coo_sparse", 4, skipped},
                    {"composite_tensor", 5, skipped}});
    default: return other;
  }
}

/// The number of an element type such as `DT_FLOAT` or `DT_FLOAT_REF`.
inline std::optional<std::uint64_t> dtype_number(std::string_view name) {
  static constexpr std::array<std::string_view, 31> names{"DT_INVALID",
                                                          "DT_FLOAT",
                                                          "DT_DOUBLE",
                                                          "DT_INT32",
                                                          "DT_UINT8",
                                                          "DT_INT16",
                                                          "DT_INT8",
                                                          "DT_STRING",
                                                          "DT_COMPLEX64",
                                                          "DT_INT64",
                                                          "DT_BOOL",
                                                          "DT_QINT8",
                                                          "DT_QUINT8",
                                                          "DT_QINT32",
                                                          "DT_BFLOAT16",
                                                          "DT_QINT16",
                                                          "DT_QUINT16",
                                                          "DT_UINT16",
                                                          "DT_COMPLEX128",
                                                          "DT_HALF",
                                                          "DT_RESOURCE",
                                                          "DT_VARIANT",
                                                          "DT_UINT32",
                                                          "DT_UINT64",
                                                          "DT_FLOAT8_E5M2",
                                                          "DT_FLOAT8_E4M3FN",
                                                          "DT_FLOAT8_E4M3FNUZ",
                                                          "DT_FLOAT8_E4M3B11FNUZ",
                                                          "DT_FLOAT8_E5M2FNUZ",
                                                          "DT_INT4",
                                                          "DT_UINT4"};
  const bool is_reference = name.ends_with("_REF");
  const auto* found =
      std::find(names.begin(), names.end(), name.substr(0, name.size() - (is_reference ? 4 : 0)));
  if (found == names.end()) {
    return std::nullopt;
  }
  return (found - names.begin()) + (is_reference ? 100 : 0);
}

}  // namespace graft::detail::graphdef
