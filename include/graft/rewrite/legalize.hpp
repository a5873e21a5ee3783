// Rewrites a graph until only a target's ops are left, or says what stands in the way.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "graft/rewrite/driver.hpp"
#include "graft/rewrite/why_not.hpp"

namespace graft {

/// Says why a target cannot take an op, or nothing if it can. It also sees arguments and yields.
using Legality = std::function<std::optional<std::string>(Op)>;

/// An op that the target cannot take.
struct Leftover {
  std::string place;   ///< As from `Op::place`.
  std::string reason;  ///< The target's, then that of the rule that came closest.
};

namespace detail {

class LeftoverFinder {
 public:
  LeftoverFinder(Graph& graph, const RuleSet& rules, const Legality& why_illegal, Assumption granted)
      : graph_(graph), rules_(rules), why_illegal_(why_illegal), granted_(granted) {}

  std::vector<Leftover> run() {
    for (const Region function : graph_.functions()) {
      search(function);
    }
    // An illegal constant or result is usually the echo of an op that is listed already.
    return found_.empty() ? echoes_ : found_;
  }

 private:
  void search(Region region) {
    for (const Value argument : region.arguments()) {
      inspect(argument.op(), region.owner() ? echoes_ : found_);
    }
    for (const Op op : region.ops()) {
      for (const Region nested : op.regions()) {
        search(nested);
      }
      inspect(op, op.is(builtin::constant) ? echoes_ : found_);
    }
    require(static_cast<bool>(region.yield()), "a region's results were never set");
    inspect(region.yield(), echoes_);
  }

  void inspect(Op op, std::vector<Leftover>& list) {
    std::optional<std::string> reason = why_illegal_(op);
    if (!reason) {
      return;
    }
    if (!op.spec().is_declared() && op.spec().dialect() != builtin::constant.dialect()) {
      reason = "graft does not know this op, or not with these attributes and types";
    } else if (const std::optional<NearMiss> miss = why_not(graph_, rules_, op, granted_)) {
      *reason += str("; ", *miss);
    }
    // One node may have become many ops that share its fault.
    const bool is_named = !op.location().node.empty() || op.location().line != 0;
    if (!is_named || listed_.emplace(&list == &echoes_, op.place()).second) {
      list.push_back({op.place(), *std::move(reason)});
    }
  }

  Graph& graph_;
  const RuleSet& rules_;
  const Legality& why_illegal_;
  Assumption granted_;
  std::vector<Leftover> found_;
  std::vector<Leftover> echoes_;
  /// Whether as an echo, and the place. An echo must not hide its own node's fault.
  std::set<std::pair<bool, std::string>> listed_;
};

}  // namespace detail

/// Every node that is still illegal, producers first, with the rule that came closest to mending it.
inline std::vector<Leftover> find_leftovers(Graph& graph, const RuleSet& rules, const Legality& why_illegal,
                                            Assumption granted = Assumption::none) {
  return detail::LeftoverFinder(graph, rules, why_illegal, granted).run();
}

/// Throws one error that lists them all, if there are any.
inline void refuse_leftovers(const std::vector<Leftover>& leftovers) {
  std::string list;
  for (const Leftover& leftover : leftovers) {
    list += str("\n  ", leftover.place, ": ", leftover.reason);
  }
  if (!leftovers.empty()) {
    decline(leftovers.size(), leftovers.size() == 1 ? " node" : " nodes", " cannot be lowered:", list);
  }
}

/// Rewrites to a fixed point, then throws unless every op is legal.
inline RuleCounts legalize(Graph& graph, const RuleSet& rules, const Legality& why_illegal,
                           const RewriteOptions& options = {}) {
  RuleCounts counts = rewrite(graph, rules, options);
  refuse_leftovers(find_leftovers(graph, rules, why_illegal, options.granted));
  return counts;
}

}  // namespace graft
