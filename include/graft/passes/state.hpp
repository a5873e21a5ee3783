// The passes that fit a model's variables to the target: as ports, or as TOSA's, which hold few types.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graft/ir/clone.hpp"
#include "graft/passes/pass.hpp"
#include "graft/passes/variables/names.hpp"
#include "graft/rewrite/cleanup.hpp"
#include "graft/targets/target.hpp"

namespace graft::detail {

/// The accesses to one variable that `resolve_variables` leaves in a function.
struct StateAccesses {
  Value initial{};
  Op read{};
  Op write{};
};

/// By name. Empty if a variable has another form, which validation then judges as it is.
inline std::map<std::string, StateAccesses> state_of(Region function) {
  std::map<std::string, StateAccesses> all;
  bool is_resolved = true;
  walk(function, [&](Op op) {
    if (tosa::detail::is_access(op)) {
      StateAccesses& state = all[op.attr<Text>("name")];
      Op& access = op.is(tosa::variable_read) ? state.read : state.write;
      is_resolved = is_resolved && !access && !state.write && op.parent() == function &&
                    tosa::detail::is_declarable(op);
      state.initial = op.operand(0);
      access = op;
    }
  });
  return is_resolved ? all : decltype(all)();
}

inline void add_ports(Region function, const PassContext& context) {
  const std::map<std::string, StateAccesses> all = state_of(function);
  Builder builder(function);
  Values arguments;
  for (const auto& [name, state] : all) {
    if (*state.initial.constant() != Tensor::splat(state.initial.type(), 0)) {
      context.warn(str("the state input ", quote(name), " does not start as zeros; ",
                       "'graft info --json' on the source gives its initial value"));
    }
    arguments.push_back(builder.argument(state.initial.type(), name));
    if (state.read) {
      replace_op(state.read, {arguments.back()});
    }
  }
  Values results = function.results();
  std::vector<std::string> names = function.result_names();
  auto argument = arguments.begin();
  for (const auto& [name, state] : all) {
    results.push_back(state.write ? state.write.operand(1) : *argument);
    names.push_back(name + ".next");
    if (state.write) {
      state.write.erase();
    }
    ++argument;
  }
  builder.derive_from(function.yield());
  builder.set_results(results, std::move(names));
}

inline void make_state_ports(Graph& graph, const PassContext& context, const Target& target) {
  if (!target.has("variable") && has_op(graph, tosa::detail::is_access)) {
    for (const Region function : graph.functions()) {
      add_ports(function, context);
    }
    remove_dead_code(graph);
  }
}

// A wider integer is kept as its bytes. All but the highest are stored less 128, so that plain sums take them
// apart and join them: not every NPU has bitwise ops, or a cast that drops bits.

inline constexpr int byte_offset = 128;

/// Byte number `index` of each element, from the lowest.
inline Tensor byte_of(const Tensor& whole, std::size_t index) {
  const std::size_t width = byte_width(whole.dtype());
  const auto offset = static_cast<std::byte>(index + 1 == width ? 0 : byte_offset);
  Tensor part = Tensor::uninitialized(Type(DType::i8, whole.is_splat() ? Shape{} : whole.shape()));
  for (std::size_t i = 0; i < part.bytes().size(); ++i) {
    part.mutable_bytes()[i] = whole.bytes()[(i * width) + index] ^ offset;
  }
  return whole.is_splat() ? part.repeated(whole.shape()) : part;
}

/// The numbers must fit the new type.
inline Value converted(Builder& builder, Value value, DType dtype) {
  if (dtype == DType::boolean || byte_width(dtype) >= byte_width(value.dtype())) {
    return value.dtype() == dtype ? value : tosa::cast(builder, value, attr<"to"> = dtype);
  }
  const auto number = [&](DType type, int of) {
    return builder.constant(Tensor::splat(Type(type, {1}), of));
  };
  return tosa::rescale(builder, value, number(DType::i32, 1 << 30), number(DType::i8, 30),
                       attr<"to"> = dtype);
}

inline Value joined_bytes(Builder& builder, const Values& bytes, DType dtype) {
  Value whole = bytes.back();
  for (auto byte = bytes.rbegin() + 1; byte != bytes.rend(); ++byte) {
    const Value high = tosa::logical_left_shift(builder, converted(builder, whole, DType::i32), 8);
    whole = tosa::add(builder, high, tosa::add(builder, converted(builder, *byte, DType::i32), byte_offset));
  }
  return converted(builder, whole, dtype);
}

inline Values bytes_of(Builder& builder, Value whole) {
  Values bytes;
  for (std::size_t left = byte_width(whole.dtype()); left > 1; --left) {
    const Value wide = converted(builder, whole, DType::i32);
    // Rounded down, by the shift that rounds to the nearest. Only the lowest numbers would overflow on the
    // way.
    const Value raised = tosa::maximum(builder, wide, INT32_MIN + byte_offset);
    whole = tosa::arithmetic_right_shift(builder, tosa::sub(builder, raised, byte_offset), 8,
                                         attr<"round"> = true);
    const Value low = tosa::sub(builder, wide, tosa::logical_left_shift(builder, whole, 8));
    bytes.push_back(converted(builder, tosa::sub(builder, low, byte_offset), DType::i8));
  }
  bytes.push_back(converted(builder, whole, DType::i8));
  return bytes;
}

/// Replaces the accesses to a variable by those to its bytes.
inline void split_variable(const std::string& name, const StateAccesses& state, resources::FreeNames& names) {
  const Tensor initial = *state.initial.constant();
  std::vector<Variable> parts;
  for (std::size_t i = 0, width = byte_width(initial.dtype()); i < width; ++i) {
    parts.push_back({width == 1 ? name : names.take(str(name, ".byte", i)), byte_of(initial, i)});
  }
  if (state.read) {
    Builder builder = builder_at(state.read);
    Values bytes;
    for (const Variable& part : parts) {
      bytes.push_back(tosa::variable_read(builder, builder.constant(part.initial), attr<"name"> = part.name));
    }
    replace_op(state.read, {joined_bytes(builder, bytes, initial.dtype())});
  }
  if (state.write) {
    Builder builder = builder_at(state.write);
    const Values bytes = bytes_of(builder, state.write.operand(1));
    for (std::size_t i = 0; i < parts.size(); ++i) {
      builder.create(tosa::variable_write, Values{builder.constant(parts[i].initial), bytes[i]},
                     {{"name", parts[i].name}});
    }
    state.write.erase();
  }
}

inline void fit_variables(Region function, resources::FreeNames names) {
  for (auto& [name, state] : state_of(function)) {
    if (state.read && !state.read.result().is_used()) {
      std::exchange(state.read, {}).erase();
    }
    if (DTypes(DType::boolean | DType::i16 | DType::i32).contains(state.initial.dtype())) {
      split_variable(name, state, names);
    }
  }
}

inline void fit_state(Graph& graph) {
  const std::vector<Variable> variables = variables_of(graph);
  if (variables.empty()) {
    return;
  }
  resources::FreeNames names(graph);
  for (const Variable& variable : variables) {
    names.take(variable.name);
  }
  // Each function has a copy of the names, so that those which share a variable name its bytes alike.
  for (const Region function : graph.functions()) {
    fit_variables(function, names);
  }
  remove_dead_code(graph);
}

}  // namespace graft::detail
