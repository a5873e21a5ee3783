// Rewrites a graph until only a target's ops are left, or says what stands in the way.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/entry.hpp"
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

/// Tells the ops that are at fault from those that only echo another's fault.
class LeftoverFinder {
 public:
  using Explain = std::function<std::optional<NearMiss>(Op)>;

  LeftoverFinder(Legality why_illegal, Explain explain)
      : why_illegal_(std::move(why_illegal)), explain_(std::move(explain)) {}

  /// The echoes are given only if nothing else explains them.
  std::vector<Leftover> run(const Graph& graph) {
    unknown_.grow_to(graph.value_id_bound());
    for (const Region function : graph.functions()) {
      search(function);
      name_inputs(function);
    }
    return describe(causes_.empty() ? echoes_ : causes_);
  }

 private:
  /// What an op that is left keeps from being known of a value.
  enum class Unknown : std::uint8_t { nothing, elements, shape };

  void search(Region region) {
    const Op owner = region.owner();
    for (const Value argument : region.arguments()) {
      inspect(argument.op(), static_cast<bool>(owner), owner ? unknown_in(owner) : Unknown::nothing);
    }
    for (const Op op : region.ops()) {
      Unknown unknown = unknown_in(op);
      for (const Region nested : op.regions()) {
        search(nested);
        unknown = std::max(unknown, unknown_in(nested.yield()));
      }
      const bool is_healthy =
          op.spec().is_declared() &&
          (unknown != Unknown::nothing || op.spec().has(Trait::copies) || borders_complex(op));
      inspect(op, is_healthy || op.is(builtin::constant), unknown);
    }
    require(static_cast<bool>(region.yield()), "a region's results were never set");
    inspect(region.yield(), true, Unknown::nothing);
  }

  /// What makes complex numbers, or takes them apart, is left only for the sake of an op that needs them.
  static bool borders_complex(Op op) {
    return op.spec().has(Trait::elementwise) &&
           (op.result().dtype() == DType::complex64 || op.operand(0).dtype() == DType::complex64);
  }

  /// An input without a name of its own has the one that `--input` knows it by.
  void name_inputs(Region function) {
    const Values arguments = function.arguments();
    const std::vector<std::string> names = input_names(function);
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      if (const Op op = arguments[k].op(); op.location().node.empty()) {
        input_places_.emplace(op.id(), str("input ", quote(names[k])));
      }
    }
  }

  [[nodiscard]] Unknown unknown_in(Op op) const {
    Unknown worst = Unknown::nothing;
    for (std::size_t i = 0; i < op.operand_count(); ++i) {
      worst = std::max(worst, unknown_[op.operand(i).id()]);
    }
    return worst;
  }

  /// Whether folding would have computed it, but for an op that is left.
  [[nodiscard]] bool would_fold(Op op) const {
    bool folds = op.operand_count() != 0;
    for (std::size_t i = 0; i < op.operand_count() && !op.spec().has(Trait::types_only); ++i) {
      folds =
          folds && (op.operand(i).constant() != nullptr || unknown_[op.operand(i).id()] == Unknown::elements);
    }
    return folds;
  }

  void inspect(Op op, bool is_echo, Unknown inherited) {
    const bool is_left = why_illegal_(op).has_value();
    if (is_left) {
      (is_echo ? echoes_ : causes_).push_back(op);
    }
    if (is_left || inherited != Unknown::nothing) {
      const Unknown if_static = would_fold(op) ? Unknown::elements : Unknown::nothing;
      for (const Value result : op.results()) {
        unknown_[result.id()] = result.type().is_static() ? if_static : Unknown::shape;
      }
    }
  }

  [[nodiscard]] std::vector<Leftover> describe(const Table<Op>& ops) const {
    std::vector<Leftover> out;
    // One node may have become many ops that share its fault.
    std::set<std::string> listed;
    for (const Op op : ops) {
      const Location at = op.location();
      if ((at.node.empty() && at.line == 0) ||
          listed.insert(str(at.line, ':', at.column, ' ', at.op, ' ', at.node)).second) {
        const auto input = input_places_.find(op.id());
        out.push_back({input == input_places_.end() ? op.place() : input->second, reason_for(op)});
      }
    }
    return out;
  }

  [[nodiscard]] std::string reason_for(Op op) const {
    if (!op.spec().is_declared() && op.spec().dialect() != builtin::constant.dialect()) {
      const bool may_be_custom = op.spec().dialect() == "tf" && op.region_count() == 0 &&
                                 op.result_count() != 0 && op.result().dtype() != DType::opaque;
      return str("graft does not know this op, or not with these attributes and types",
                 may_be_custom ? custom_op_advice : "");
    }
    const std::optional<NearMiss> miss = explain_(op);
    return str(why_illegal_(op).value_or(""), miss ? str("; ", *miss) : "");
  }

  Legality why_illegal_;
  Explain explain_;
  Table<Unknown> unknown_;  // By value.
  Table<Op> causes_;
  Table<Op> echoes_;
  std::map<Id, std::string> input_places_;
};

}  // namespace detail

/// Every node that is still illegal, producers first, with the rule that came closest to mending it. One that
/// only waits for another's shape or constant is left out.
GRAFT_ENTRY std::vector<Leftover> find_leftovers(Graph& graph, const RuleSet& rules,
                                                 const Legality& why_illegal,
                                                 Assumption granted = Assumption::none);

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

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_ENGINE)

GRAFT_ENTRY std::vector<Leftover> find_leftovers(Graph& graph, const RuleSet& rules,
                                                 const Legality& why_illegal, Assumption granted) {
  return detail::LeftoverFinder(why_illegal, [&](Op op) { return why_not(graph, rules, op, granted); })
      .run(graph);
}

#endif

}  // namespace graft
