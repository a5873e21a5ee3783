// What the reader knows of TensorFlow's ops beyond their declarations. A GraphDef states neither result
// types nor effects, and the reader must also cope with ops that no dialect declares.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "graft/io/graphdef/attributes.hpp"
#include "graft/io/hints.hpp"

namespace graft::detail::graphdef {

inline bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

inline bool is_placeholder(const NodeDef& node) {
  return is_one_of(node.op, {"Placeholder", "PlaceholderV2"});
}

inline bool has_no_results(const NodeDef& node) {
  return node.op.starts_with("ResourceScatter") || node.op.starts_with("ResourceApply") ||
         is_one_of(node.op,
                   {"NoOp", "Assert", "PrintV2", "ControlTrigger", "AssignVariableOp", "AssignAddVariableOp",
                    "AssignSubVariableOp", "Save", "SaveV2", "MergeV2Checkpoints", "InitializeTableV2",
                    "LookupTableImportV2", "MakeIterator", "ResourceStridedSliceAssign", "StackCloseV2"});
}

inline bool is_predicate(const NodeDef& node) {
  return is_one_of(node.op, {"Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual",
                             "ApproximateEqual", "LogicalAnd", "LogicalOr", "LogicalNot", "All", "Any",
                             "IsNan", "IsInf", "IsFinite", "LoopCond"});
}

/// Whether the node cannot change any result by running, even if no dialect declares it.
inline bool is_inert(const NodeDef& node) {
  return is_placeholder(node) || is_predicate(node) ||
         is_one_of(node.op, {"Const", "PlaceholderWithDefault", "NoOp", "Assert", "CheckNumerics", "Identity",
                             "IdentityN", "Print", "PrintV2", "StringFormat", "ReadVariableOp", "VarHandleOp",
                             "PartitionedCall", "StatelessIf", "StatelessWhile", "ControlTrigger"});
}

/// The attribute that states the element type of the first result, if the node has one.
inline const DataType* stated_result_dtype(const NodeDef& node) {
  for (const std::string_view name : {"DstT", "out_type", "output_type", "Tout", "dtype"}) {
    if (const auto* dtype = node.get_if<DataType>(name)) {
      return dtype;
    }
  }
  return nullptr;
}

/// The attribute that states the element type of the data operands, if the node has one.
inline const Attr* stated_operand_dtype(const NodeDef& node) {
  for (const std::string_view name : {"T", "SrcT", "Tparams"}) {
    if (node.get_if<DataType>(name) != nullptr) {
      return node.find(name);
    }
  }
  return nullptr;
}

/// The attribute that lists the element type of every result, if the node has one.
inline const Attr* stated_result_dtypes(const NodeDef& node) {
  for (const std::string_view name : {"Tout", "output_types", "dtypes", "T"}) {
    if (const Attr* attr = node.find(name); attr != nullptr && attr->is_list) {
      return attr;
    }
  }
  return nullptr;
}

/// The likeliest element type of a result, going by the conventions of TensorFlow's attribute names.
inline std::optional<Type> guess_element(const NodeDef& node, std::size_t index) {
  if (const Attr* list = stated_result_dtypes(node);
      list != nullptr && list->item<DataType>(index) != nullptr) {
    return to_type(*list->item<DataType>(index));
  }
  if (is_predicate(node)) {
    return Type::unranked(DType::boolean);
  }
  if (index == 1 && is_one_of(node.op, {"Merge", "TopKV2", "Unique", "DecodeWav"})) {
    return Type::unranked(DType::i32);
  }
  if (index == 1 && is_one_of(node.op, {"TensorListConcat", "TensorListConcatV2", "TensorArrayConcatV3"})) {
    return Type::unranked(DType::i64);
  }
  if (index == 0 &&
      is_one_of(node.op, {"VarHandleOp", "StackV2", "TensorArrayV3", "HashTableV2", "IteratorV2"})) {
    return Type::of_opaque("!tf_type.resource");
  }
  if (is_one_of(node.op,
                {"EmptyTensorList", "TensorListReserve", "TensorListFromTensor", "TensorListSetItem",
                 "TensorListPushBack", "TensorListScatterIntoExistingList", "TensorListScatterV2"})) {
    return Type::of_opaque("!tf_type.variant");
  }
  if (is_one_of(node.op, {"TensorListLength", "TensorArraySizeV3"})) {
    return Type::unranked(DType::i32);
  }
  if (is_one_of(node.op, {"TensorArrayV3", "TensorArrayWriteV3", "TensorArrayScatterV3"})) {
    return Type::unranked(DType::f32);  // The flow, which orders the ops on an array.
  }
  for (const DataType* dtype : {stated_result_dtype(node), node.get_if<DataType>("element_dtype"),
                                node.get_if<DataType>("elem_type")}) {
    if (dtype != nullptr) {
      return to_type(*dtype);
    }
  }
  if (node.op == "VariableShape") {
    return Type::unranked(DType::i32);  // A file may leave out the default of 'out_type'.
  }
  const Attr* data = stated_operand_dtype(node);
  return data == nullptr ? std::nullopt : std::optional(to_type(*data->get_if<DataType>()));
}

/// The shape that the exporter recorded for a result, if it did.
inline PartialShape recorded_shape(const NodeDef& node, std::size_t index) {
  for (const std::string_view name : {"_output_shapes", "output_shapes"}) {
    if (const Attr* attr = node.find(name); attr != nullptr && attr->item<PartialShape>(index) != nullptr) {
      return *attr->item<PartialShape>(index);
    }
  }
  return std::nullopt;
}

/// Whether an op computes the same without this attribute.
inline bool is_harmless(const OpSpec& op, const Attr& attr) {
  if (op.dialect() == custom_dialect) {
    return is_bookkeeping(op, attr.name, attr.item<DataType>(0) != nullptr);
  }
  if (is_hint(attr.name) || attr.item<DataType>(0) != nullptr) {
    return true;
  }
  const auto* real = attr.get_if<float>();
  return is_neutral_setting(str(attr.name, '=', real != nullptr ? str(*real) : to_verbatim(attr).text));
}

}  // namespace graft::detail::graphdef
