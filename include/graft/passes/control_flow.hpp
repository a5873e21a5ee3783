// The passes that take TensorFlow's branches and loops to TOSA's.
//
// No rule can say them, because they change a region's arguments and results.
#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "graft/dialect/tf/elementwise.hpp"
#include "graft/dialect/tosa/control.hpp"
#include "graft/ir/clone.hpp"
#include "graft/passes/pass.hpp"
#include "graft/passes/prune.hpp"

namespace graft::detail {

inline Use condition_of(Op op) { return is_loop(op) ? op.region(0).yield().use(0) : op.use(0); }

/// Makes each condition whose shape is known a scalar boolean. Returns whether any was not.
inline bool compare_conditions(Graph& graph) {
  bool changed = false;
  for (const Op op : control_flow_of(graph)) {
    const Use use = condition_of(op);
    const Type& type = use.value().type();
    if (!type.is_static() || type == Type(DType::boolean, {})) {
      continue;
    }
    Builder builder(use.user().parent());
    builder.derive_from(op);
    use.set(type.rank() == 0 ? tf::NotEqual(builder, use.value(), builder.constant(Tensor::splat(type, 0)))
                             : builder.constant(Tensor::splat(Type(DType::boolean, {}), type.size() != 0)));
    changed = true;
  }
  return changed;
}

/// A condition that becomes a constant decides its branch, which may tell the shape of the next.
inline void make_conditions_boolean(Graph& graph, const PassContext& context) {
  while (compare_conditions(graph)) {
    fold_constants(graph, context.kernels);
  }
}

/// What an op's regions use from outside, once each, except for constants.
inline Values computed_captures(Op op) {
  Values found;
  std::unordered_set<Id> seen;
  for (const Region region : op.regions()) {
    for (const Value value : region.captures()) {
      if (value.constant() == nullptr && seen.insert(value.id()).second) {
        found.push_back(value);
      }
    }
  }
  return found;
}

/// Why one of TensorFlow's branches or loops has no form in TOSA; nothing if it has, or is another op.
inline std::optional<std::string> why_control_flow_stays(Op op) {
  if (!is_control_flow(op)) {
    return std::nullopt;
  }
  if (const Type& condition = condition_of(op).value().type(); condition != Type(DType::boolean, {})) {
    return str("the shape of the condition, ", condition, ", is not known");
  }
  for (const Values& values : {op.results(), computed_captures(op)}) {
    for (const Value value : values) {
      if (value.dtype() == DType::opaque || value.dtype() == DType::f64) {
        return str("TOSA cannot pass ", value.type(), " to or from a region");
      }
    }
  }
  const Values first = is_loop(op) ? op.operands() : op.region(0).results();
  const Values second = op.region(1).results();
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first[i].type() != second[i].type() || !first[i].type().is_static()) {
      return str("TOSA needs one static shape for result ", i, ", but it is ", first[i].type(),
                 is_loop(op) ? " at first and " : " in one branch and ", second[i].type(),
                 is_loop(op) ? " after a step" : " in the other");
    }
  }
  return std::nullopt;
}

/// Fills `inner` with a copy of `region` that takes `inputs`: values for its own arguments, and then those
/// that it captures. It gets its own copies of constants. Returns the copy's results.
inline Values copy_isolated(Builder inner, Region region, const Values& inputs) {
  Cloner cloner;
  Values own = region.arguments();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Value argument = inner.argument(inputs[i].type());
    if (i < own.size()) {
      own[i] = argument;
    } else {
      cloner.map(inputs[i], argument);
    }
  }
  for (const Value captured : region.captures()) {
    if (const Tensor* elements = captured.constant()) {
      inner.derive_from(captured.op());
      cloner.map(captured, inner.constant(*elements));
    }
  }
  return cloner.inline_region(inner, region, own);
}

/// A loop carries what it captured as further values, which its body hands on.
inline void lower_control_op(Op op) {
  const bool loops = is_loop(op);
  Values operands = op.operands();
  const Values captured = computed_captures(op);
  operands.insert(operands.end(), captured.begin(), captured.end());
  Builder builder = builder_at(op);
  std::vector<Region> regions;
  for (const Region region : op.regions()) {
    Builder inner = builder.new_region();
    Values results = copy_isolated(inner, region, loops ? operands : captured);
    if (loops && regions.empty()) {
      results.resize(1);
    } else if (loops) {
      const Values arguments = inner.region().arguments();
      results.insert(results.end(), arguments.begin() + std::ssize(results), arguments.end());
    }
    inner.set_results(results);
    regions.push_back(inner.region());
  }
  const OpSpec& spec = loops ? static_cast<const OpSpec&>(tosa::while_loop) : tosa::cond_if;
  replace_op(op, builder.create(spec, operands, {}, regions).results());
}

/// Turns each branch and loop that TOSA can express into `tosa.cond_if` or `tosa.while_loop`.
inline void lower_control_flow(Graph& graph) {
  prune_control_flow(graph);
  const std::vector<Op> ops = control_flow_of(graph);
  for (const Op op : ops) {
    if (!why_control_flow_stays(op)) {
      lower_control_op(op);
    }
  }
  if (!ops.empty()) {
    remove_dead_code(graph);
  }
}

}  // namespace graft::detail
