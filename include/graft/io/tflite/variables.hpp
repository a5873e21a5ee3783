// TFLite's two kinds of state, both as opaque ops on handles: resource variables, and tensors that an
// operator updates in place.
#pragma once

#include <algorithm>
#include <string_view>

#include "graft/dialect/resources.hpp"
#include "graft/io/tflite/model.hpp"
#include "graft/ir/builder.hpp"

namespace graft::detail::tflite {

inline bool is_on_resource(std::string_view builtin) {
  return builtin == "VAR_HANDLE" || builtin == "READ_VARIABLE" || builtin == "ASSIGN_VARIABLE" ||
         builtin == "CALL_ONCE";
}

/// The op of VAR_HANDLE, READ_VARIABLE or ASSIGN_VARIABLE.
inline Op resource_op(Builder& builder, std::string_view builtin, const flat::Table& options,
                      const Values& operands, const Types& results) {
  const bool declares = builtin == "VAR_HANDLE";
  const bool assigns = builtin == "ASSIGN_VARIABLE";
  const std::size_t count = declares ? 0 : (assigns ? 2 : 1);
  require(operands.size() == count, "takes ", count, " operands, but has ", operands.size());
  require(results.size() == (assigns ? 0U : 1U), "has ", assigns ? 0 : 1, " results, not ", results.size());
  if (const Type& handle = declares ? results[0] : operands[0].type(); !resources::is_handle(handle)) {
    decline("the handle is ", handle, ", and not a resource");
  }
  Attributes attributes;
  if (declares) {
    attributes = {{"container", options.string(0)}, {"shared_name", options.string(1)}};
  }
  return builder.create_opaque(op_name(builtin), operands, results, std::move(attributes));
}

/// Those of these tensors that are variables, in order.
inline TensorIds variables_among(const Subgraph& graph, TensorIds ids) {
  std::erase_if(ids, [&](TensorId id) { return id == no_tensor || !graph.tensor(id).is_variable(); });
  return ids;
}

/// Whether an operator may change state, and so matter though nothing needs its results.
inline bool may_change_state(const Model& model, const Subgraph& graph, const Operator& op) {
  return op.outputs.empty() || !variables_among(graph, op.inputs).empty() ||
         !variables_among(graph, op.outputs).empty() || (model.has_resources() && model.runs_subgraphs(op));
}

/// A handle for a variable tensor. TFLite resets one to zeros, or to its zero point if it is int8.
inline Value handle_of(Builder& builder, const Subgraph& graph, TensorId id) {
  const TensorEntry tensor = graph.tensor(id);
  const Type type = tensor.allocated_type();
  require(type.is_static(), "variable tensor ", quote(tensor.name()), " is ", type);
  const bool has_offset = type.dtype() == DType::i8 && type.is_quantized();
  const Tensor initial =
      Tensor::splat(type.with(Quantization()), has_offset ? type.quantization().zero_points().front() : 0);
  // Names are optional, so the container tells tensors apart.
  const Attributes attributes{{"container", str("tensor ", id, " at ", graph.tensors[id].offset())},
                              {"shared_name", tensor.name()},
                              {resources::initial_attribute, initial}};
  const Type handle = Type::of_opaque(std::string(resources::element));
  builder.locate({.node = tensor.name(), .op = resources::var_handle});
  return builder.create_opaque(resources::var_handle, {}, {&handle, 1}, attributes).result();
}

/// What a variable tensor holds now.
inline Value read_tensor(Builder builder, const Subgraph& graph, TensorId id) {
  const Value handle = handle_of(builder, graph, id);
  const Type type = graph.tensor(id).allocated_type();
  return builder.create_opaque(resources::read_variable, {&handle, 1}, {&type, 1}).result();
}

inline void assign_tensor(Builder builder, const Subgraph& graph, TensorId id, Value value) {
  builder.create_opaque(resources::assign_variable, Values{handle_of(builder, graph, id), value}, {});
}

}  // namespace graft::detail::tflite
