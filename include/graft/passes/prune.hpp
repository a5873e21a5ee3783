// Drops what TensorFlow's branches and loops give or carry for nothing.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graft/dialect/tf/lists.hpp"
#include "graft/ir/clone.hpp"
#include "graft/ir/views.hpp"
#include "graft/rewrite/cleanup.hpp"

namespace graft::detail {

/// Another dialect's branch or loop may mean more than its trait says, so these passes leave it alone.
inline bool is_control_flow(Op op) {
  return (op.spec().has(Trait::branch) || op.spec().has(Trait::loop)) && op.spec().dialect() == "tf";
}

inline bool is_loop(Op op) { return op.spec().has(Trait::loop); }

/// TensorFlow's branches and loops, each after those inside it.
inline std::vector<Op> control_flow_of(const Graph& graph) {
  return has_op(graph, is_control_flow)
             ? views::all_ops(graph) | ranges::views::filter(is_control_flow) | ranges::to<std::vector>()
             : std::vector<Op>();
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

/// Lets everything use the first value of what a loop hands on unchanged.
inline void bypass_invariants(Op loop) {
  const Values tested = loop.region(0).arguments();
  const Values carried = loop.region(1).arguments();
  for (std::size_t i = 0; i < carried.size(); ++i) {
    Value next = loop.region(1).yield().operand(i);
    while (lists::is_identity(next.op())) {
      next = next.op().operand(next.index());
    }
    if (next == carried[i] || next == loop.operand(i)) {
      replace_all({tested[i], carried[i], loop.result(i)}, Values(3, loop.operand(i)));
    }
  }
}

inline std::vector<bool> used_results(Op op) {
  return views::results(op) | ranges::views::transform(&Value::is_used) | ranges::to<std::vector<bool>>();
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
    for (const Op effect : views::effects(region)) {
      need_operands(effect);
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
inline Op keep_results(Op op, const std::vector<bool>& kept) {
  const bool loops = is_loop(op);
  Builder builder = builder_at(op);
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
  const auto stated = old | ranges::views::transform(&Value::type) | ranges::to<Types>();
  const Values operands = loops ? kept_of(op.operands(), kept) : op.operands();
  const Op smaller = builder.create(op.spec(), operands, op.attributes(), regions, &stated);
  replace_all(old, smaller.results());
  op.erase();
  return smaller;
}

/// Returns whether it replaced a branch or a loop. Users go first and dead ops go at once, so what one drops
/// frees the one before it, and a chain of any length takes one sweep.
inline bool prune_region(Region region) {
  bool changed = false;
  for (std::vector<Op> ops = region.ops(); !ops.empty(); ops.pop_back()) {
    Op op = ops.back();
    if (op.is_dead()) {
      op.erase();
      continue;
    }
    if (is_control_flow(op)) {
      if (is_loop(op)) {
        bypass_invariants(op);
      }
      const std::vector<bool> kept = is_loop(op) ? live_carried(op) : used_results(op);
      if (std::find(kept.begin(), kept.end(), false) != kept.end()) {
        op = keep_results(op, kept);
        changed = true;
      }
    }
    for (const Region nested : op.regions()) {
      changed = prune_region(nested) || changed;
    }
  }
  return changed;
}

/// Drops the results that nothing uses, and the carried values that never change or never matter.
inline void prune_control_flow(Graph& graph) {
  for (bool changed = has_op(graph, is_control_flow); changed;) {
    changed = false;
    remove_dead_code(graph);
    for (const Region function : graph.functions()) {
      changed = prune_region(function) || changed;
    }
  }
}

}  // namespace graft::detail
