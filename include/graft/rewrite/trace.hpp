// Words for what a driver did, and for what it did not do.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graft/rewrite/driver.hpp"
#include "graft/rewrite/why_not.hpp"

namespace graft {
namespace detail {

/// Constants are left out: nearly every TOSA op comes with some.
inline std::string op_names(std::span<const Op> ops) {
  std::string out;
  for (const Op op : ops) {
    if (!op.is(builtin::constant)) {
      out += str(out.empty() ? "" : ", ", op.name());
    }
  }
  return out;
}

/// Where a rule came closest, and what stopped it there. Empty if no op can be its root.
inline std::string closest_approach(Graph& graph, const Rule& rule, Assumption granted) {
  Explainer explainer;
  std::string out;
  bool matches = false;
  walk(graph, [&](Op op) {
    if (matches || !rule.may_match(op.spec())) {
      return;
    }
    const auto before = explainer.progress();
    matches = explainer.try_rule(graph, rule, op, granted);
    if (matches) {
      out = str(op.place(), ": it matches now, but did not in its own phase");
    } else if (explainer.closest && (out.empty() || explainer.progress() != before)) {
      out = str(op.place(), ": ", explainer.closest->reason);
    }
  });
  return out;
}

}  // namespace detail

/// Such as "square at node 'y' (tf.Square): tf.Square -> tosa.mul". Call it from an observer.
inline std::string to_string(const Firing& firing) {
  std::string made = detail::op_names(firing.created);
  if (made.empty()) {
    made = firing.created.empty() ? "no new op" : "a constant";
  }
  return str(firing.rule.name(), " at ", firing.roots.front().place(), ": ", detail::op_names(firing.roots),
             " -> ", made);
}

/// One line for each rule, the busiest first, and then the total.
inline std::string tabulate(const RuleCounts& counts) {
  std::vector<std::pair<std::string_view, std::size_t>> rows(counts.begin(), counts.end());
  std::sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) {
    return std::pair(b.second, a.first) < std::pair(a.second, b.first);
  });
  std::size_t total = 0;
  for (const auto& row : rows) {
    total += row.second;
  }
  rows.emplace_back("in all", total);
  std::string out;
  for (const auto& [name, count] : rows) {
    out += str(std::string(str(total).size() - str(count).size(), ' '), count, ' ', name, '\n');
  }
  return out;
}

/// After a rewrite that gave `counts`, a sentence for each rule that never fired: where it came closest, and
/// why. One that no remaining op could start is only mentioned if it is among the `named`.
inline std::vector<std::string> explain_idle_rules(Graph& graph, const RuleSet& rules,
                                                   const RuleCounts& counts,
                                                   Assumption granted = Assumption::none,
                                                   const std::vector<std::string>& named = {}) {
  std::vector<std::string> out;
  for (const Rule& rule : rules) {
    if (counts.contains(rule.name())) {
      continue;
    }
    const std::string start = str("rule '", rule.name(), "' never fired");
    if (const std::string closest = detail::closest_approach(graph, rule, granted); !closest.empty()) {
      out.push_back(str(start, "; it came closest at ", closest));
    } else if (std::find(named.begin(), named.end(), rule.name()) != named.end()) {
      out.push_back(str(start, "; no op is left that could start ", detail::print_briefly(rule.left())));
    }
  }
  return out;
}

/// After a rewrite, a sentence for each remaining op that could be the root of one of the rules.
inline std::vector<std::string> explain_remaining_ops(Graph& graph, const RuleSet& rules,
                                                      Assumption granted = Assumption::none) {
  std::vector<std::string> out;
  walk(graph, [&](Op op) {
    if (const std::optional<NearMiss> miss = why_not(graph, rules, op, granted)) {
      out.push_back(str(op.place(), ": ", *miss));
    } else if (std::any_of(rules.begin(), rules.end(),
                           [&](const Rule& rule) { return rule.may_match(op.spec()); })) {
      out.push_back(str(op.place(), ": a rule matches now, but did not in its own phase"));
    }
  });
  return out;
}

}  // namespace graft
