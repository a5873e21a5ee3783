// TOSA's variables, from its `variable` extension. They also hold the state of a graph in any other dialect.
//
// The IR has nothing outside its functions, so each access carries the declaration: the name, and the initial
// value as an operand, which folds and narrows as any other does. Writers gather these into `tosa.variable`.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graft/dialect/tosa/common.hpp"

namespace graft::tosa {
namespace detail {

inline Type infer_variable_read(const Signature& op) {
  op.require_dtype(0, dtypes::all);
  require(!op.attr<Text>("name").empty(), "a variable must have a name");
  return op.type(0);
}

inline Types infer_variable_write(const Signature& op) {
  const Type held = infer_variable_read(op);
  op.require_same_dtype(1, 0);
  if (!merge(held, op.type(1))) {
    decline("variable ", graft::detail::quote(op.attr<Text>("name")), " changes its shape from ", held,
            " to ", op.type(1));
  }
  return {};
}

template <std::size_t Operands>
void sample_access(Sampler& sampler) {
  const Type held(sampler.dtype(floats | DType::i8), sampler.shape());
  for (std::size_t i = 0; i < Operands; ++i) {
    sampler.operand(i, held);
  }
  sampler.attr<Text>("name", "v");
}

}  // namespace detail

/// Gives what was last written to the variable, in this call or an earlier one, or else its initial value.
inline constexpr auto variable_read = declare<"tosa.variable_read">(
    operands<"initial_value">, attribute<"name", Text>, Trait::effectful | Trait::signless,
    detail::infer_variable_read, &detail::sample_access<1>);

/// Gives the variable a new value.
inline constexpr auto variable_write = declare<"tosa.variable_write">(
    operands<"initial_value", "input1">, attribute<"name", Text>, Trait::effectful | Trait::signless,
    detail::infer_variable_write, &detail::sample_access<2>);

namespace detail {

inline constexpr DTypes variable_dtypes = floats | DType::i8;

inline bool is_access(Op op) { return op.is(variable_read) || op.is(variable_write); }

/// Whether a file can hold the access as TOSA's, which needs the initial value outside the function.
inline bool is_declarable(Op op) { return is_access(op) && op.operand(0).constant() != nullptr; }

/// Whether it is a constant that only declarations need, so that a writer leaves it out of the function.
inline bool is_only_initial_value(Op op) {
  if (!op.is(builtin::constant) || !op.result().is_used()) {
    return false;
  }
  Use use = op.result().first_use();
  while (use && is_access(use.user()) && use == use.user().use(0)) {
    use = use.next();
  }
  return !use;
}

inline Dialect variable_ops() { return Dialect(variable_read, variable_write); }

}  // namespace detail
}  // namespace graft::tosa

namespace graft {

/// A tensor that a model keeps from one call to the next.
struct Variable {
  std::string name;  ///< Unique in its graph.
  Tensor initial;    ///< What the first call finds. Of a quantised variable, the integers that store it.
};

/// The variables of a TOSA graph, in the order of their names. For those of another, call
/// `resolve_variables` first.
inline std::vector<Variable> variables_of(const Graph& graph) {
  std::map<std::string_view, const Tensor*> by_name;
  detail::for_each_op(graph, [&](Op op) {
    if (tosa::detail::is_declarable(op)) {
      by_name.emplace(op.attr<Text>("name"), op.operand(0).constant());
    }
  });
  std::vector<Variable> found;
  found.reserve(by_name.size());
  for (const auto& [name, initial] : by_name) {
    found.push_back({std::string(name), *initial});
  }
  return found;
}

}  // namespace graft
