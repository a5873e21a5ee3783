// The passes that take TensorFlow's branches and loops to TOSA's.
//
// They are passes and not rules because they change a region's arguments, and because of their order: the
// rules run while regions still capture values, so that a pattern inside one sees the constants outside.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graft/dialect/tf/control.hpp"
#include "graft/dialect/tf/elementwise.hpp"
#include "graft/dialect/tosa/control.hpp"
#include "graft/ir/clone.hpp"
#include "graft/rewrite/cleanup.hpp"

namespace graft::detail {

/// TensorFlow's branches and loops, each after those inside it.
inline std::vector<Op> control_flow_of(const Graph& graph) {
  const auto is_control_flow = [](Op op) { return op.is(tf::IfRegion) || op.is(tf::WhileRegion); };
  std::vector<Op> found;
  if (has_op(graph, is_control_flow)) {
    walk(graph, [&](Op op) {
      if (is_control_flow(op)) {
        found.push_back(op);
      }
    });
  }
  return found;
}

inline Builder builder_beside(Op op) {
  Builder builder(op.parent());
  builder.derive_from(op);
  return builder;
}

inline Values kept_of(const Values& values, const std::vector<bool>& kept) {
  Values out;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (kept[i]) {
      out.push_back(values[i]);
    }
  }
  return out;
}

inline void replace_all(const Values& old, const Values& replacements) {
  for (std::size_t i = 0; i < old.size(); ++i) {
    old[i].replace_uses(replacements[i]);
  }
}

/// Lets everything use the first value of what a loop hands on unchanged.
inline void bypass_invariants(Op loop) {
  const Values tested = loop.region(0).arguments();
  const Values carried = loop.region(1).arguments();
  for (std::size_t i = 0; i < carried.size(); ++i) {
    Value next = loop.region(1).yield().operand(i);
    while (next.op().name() == "tf.Identity" && next.op().operand_count() == 1) {
      next = next.op().operand(0);
    }
    if (next == carried[i] || next == loop.operand(i)) {
      replace_all({tested[i], carried[i], loop.result(i)}, Values(3, loop.operand(i)));
    }
  }
}

inline std::vector<bool> used_results(Op op) {
  std::vector<bool> used;
  for (const Value result : op.results()) {
    used.push_back(result.is_used());
  }
  return used;
}

/// The carried values that a used result, the condition or an effect depends on, at any step.
inline std::vector<bool> live_carried(Op loop) {
  std::vector<bool> live = used_results(loop);
  const Values next = loop.region(1).results();
  Values pending = kept_of(next, live);
  pending.push_back(loop.region(0).results().front());
  const auto need_operands = [&](Op op) {
    for_each_dependency(op, [&](Value value) { pending.push_back(value); });
  };
  std::unordered_map<Id, std::size_t> positions;
  for (const Region region : loop.regions()) {
    const Values arguments = region.arguments();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      positions.emplace(arguments[i].op().id(), i);
    }
    for (const Op op : region.ops()) {
      if (!op.is_pure()) {
        need_operands(op);
      }
    }
  }
  std::unordered_set<Id> seen;
  while (!pending.empty()) {
    const Op op = pending.back().op();
    pending.pop_back();
    if (op.parent().owner() != loop || !seen.insert(op.id()).second) {
      continue;
    }
    if (const auto position = positions.find(op.id()); position != positions.end()) {
      live[position->second] = true;
      pending.push_back(next[position->second]);
    }
    need_operands(op);
  }
  return live;
}

/// Replaces a branch or a loop by one with fewer results. What only the others needed is left dead.
inline void keep_results(Op op, const std::vector<bool>& kept) {
  const bool loops = op.is(tf::WhileRegion);
  Builder builder = builder_beside(op);
  std::vector<Region> regions;
  for (const Region region : op.regions()) {
    Builder inner = builder.new_region();
    Values arguments = region.arguments();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      arguments[i] = kept[i] ? inner.argument(arguments[i].type()) : op.operand(i);
    }
    const Values results = inline_region(inner, region, arguments);
    inner.set_results(loops && regions.empty() ? Values{results.front()} : kept_of(results, kept));
    regions.push_back(inner.region());
  }
  const Values old = kept_of(op.results(), kept);
  Types stated;
  for (const Value result : old) {
    stated.push_back(result.type());
  }
  const Values operands = loops ? kept_of(op.operands(), kept) : op.operands();
  replace_all(old, builder.create(op.spec(), operands, op.attributes(), regions, &stated).results());
  op.erase();
}

/// Drops the results that nothing uses, and the carried values that never change or never matter.
inline void prune_control_flow(Graph& graph) {
  for (bool changed = !control_flow_of(graph).empty(); changed;) {
    changed = false;
    remove_dead_code(graph);
    const std::vector<Op> ops = control_flow_of(graph);
    // Users go first. The ops inside one that is replaced wait for the next round.
    for (auto op = ops.rbegin(); op != ops.rend(); ++op) {
      if (op->is_erased()) {
        continue;
      }
      if (op->is(tf::WhileRegion)) {
        bypass_invariants(*op);
      }
      const std::vector<bool> kept = op->is(tf::WhileRegion) ? live_carried(*op) : used_results(*op);
      if (std::find(kept.begin(), kept.end(), false) != kept.end()) {
        keep_results(*op, kept);
        changed = true;
      }
    }
  }
}

inline Use condition_of(Op op) { return op.is(tf::IfRegion) ? op.use(0) : op.region(0).yield().use(0); }

/// Makes each condition whose shape is known a scalar boolean. Returns whether any was not.
inline bool make_conditions_boolean(Graph& graph) {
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
  if (!op.is(tf::IfRegion) && !op.is(tf::WhileRegion)) {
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
  const Values first = op.is(tf::IfRegion) ? op.region(0).results() : op.operands();
  const Values second = op.region(1).results();
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first[i].type() != second[i].type() || !first[i].type().is_static()) {
      return str("TOSA needs one static shape for result ",
                 i,
                 ", but it is ",
                 first[i].type(),
                 op.is(tf::IfRegion) ? " in one branch and " : " at first and ",
                 second[i].type(),
                 op.is(tf::IfRegion) ? " in the other" : " after a step");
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
  const bool loops = op.is(tf::WhileRegion);
  Values operands = op.operands();
  const Values captured = computed_captures(op);
  operands.insert(operands.end(), captured.begin(), captured.end());
  Builder builder = builder_beside(op);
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
  replace_all(op.results(), builder.create(spec, operands, {}, regions).results());
  op.erase();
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
