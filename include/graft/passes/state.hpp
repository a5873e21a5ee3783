// The pass that fits a model's variables to the target: as TOSA's, which hold few types, or as ports.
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

inline void make_state_ports(Region function, const PassContext& context) {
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

/// Byte number `index` of each element, from the lowest.
inline Tensor byte_of(const Tensor& whole, std::size_t index) {
  const std::size_t width = byte_width(whole.dtype());
  Tensor part = Tensor::uninitialized(Type(DType::i8, whole.is_splat() ? Shape{} : whole.shape()));
  for (std::size_t i = 0; i < part.bytes().size(); ++i) {
    part.mutable_bytes()[i] = whole.bytes()[(i * width) + index];
  }
  return whole.is_splat() ? part.repeated(whole.shape()) : part;
}

/// The number whose bytes are `high`, if there are any yet, and then `low`.
inline Value with_low_byte(Builder& builder, Value high, Value low, DType dtype) {
  const Value wide = tosa::cast(builder, low, attr<"to"> = dtype);
  return high ? tosa::bitwise_or(builder, tosa::logical_left_shift(builder, high, 8),
                                 tosa::bitwise_and(builder, wide, UINT8_MAX))
              : wide;
}

/// Keeps each byte of a boolean or a wider integer in an i8 variable of its own.
inline void split_into_bytes(const std::string& whole, const StateAccesses& state,
                             resources::FreeNames& names) {
  const DType dtype = state.initial.dtype();
  const std::size_t width = byte_width(dtype);
  Value joined;
  for (std::size_t index = width; index-- > 0;) {
    const Text name = width == 1 ? whole : names.take(str(whole, ".byte", index));
    const Value initial = builder_at(state.initial.op()).constant(byte_of(*state.initial.constant(), index));
    if (state.read) {
      Builder builder = builder_at(state.read);
      joined =
          with_low_byte(builder, joined, tosa::variable_read(builder, initial, attr<"name"> = name), dtype);
    }
    if (state.write) {
      Builder builder = builder_at(state.write);
      Value part = state.write.operand(1);
      part = index == 0 ? part : tosa::arithmetic_right_shift(builder, part, static_cast<int>(8 * index));
      part = tosa::cast(builder, part, attr<"to"> = DType::i8);
      builder.create(tosa::variable_write, Values{initial, part}, {{"name", name}});
    }
  }
  if (state.write) {
    state.write.erase();
  }
  if (state.read) {
    replace_op(state.read, {joined});
  }
}

inline void fit_variables(Region function, resources::FreeNames names) {
  for (auto& [name, state] : state_of(function)) {
    if (state.read && !state.read.result().is_used()) {
      std::exchange(state.read, {}).erase();
    }
    if (DTypes(DType::boolean | DType::i16 | DType::i32).contains(state.initial.dtype())) {
      split_into_bytes(name, state, names);
    }
  }
}

inline void fit_state(Graph& graph, const PassContext& context, const Target& target) {
  const std::vector<Variable> variables = variables_of(graph);
  if (variables.empty()) {
    return;
  }
  resources::FreeNames names(graph);
  for (const Variable& variable : variables) {
    names.take(variable.name);
  }
  for (const Region function : graph.functions()) {
    // Each function has a copy of the names, so that those which share a variable name its bytes alike.
    target.has("variable") ? fit_variables(function, names) : make_state_ports(function, context);
  }
  remove_dead_code(graph);
}

}  // namespace graft::detail
