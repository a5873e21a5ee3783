// Drops what TensorFlow's branches and loops give or carry for nothing.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graft/dialect/tf/control.hpp"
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

}  // namespace graft::detail
