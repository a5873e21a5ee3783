// The passes that take a graph to TOSA, in order. Rules and kernels are passed in, so this is quick to
// compile, and a host can add its own.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graft/dialect/tosa/validate.hpp"
#include "graft/ir/verifier.hpp"
#include "graft/rewrite/legalize.hpp"
#include "graft/rules/narrow.hpp"

namespace graft {

struct LowerOptions {
  Assumption granted = Assumption::none;
  /// Leave what cannot be lowered in place, and list it, instead of throwing.
  bool partial = false;
  /// Sees each rewrite just before it takes effect.
  std::function<void(const Firing&)> observer{};
  /// Told when an input or a result changes its type.
  std::function<void(const std::string&)> warn{};
};

struct LowerReport {
  RuleCounts counts;
  /// Empty unless the lowering was partial.
  std::vector<Leftover> leftovers;
};

/// Infers and folds, applies the rules, narrows types, and validates as TOSA 1.0 at level 8K.
inline LowerReport lower_to_tosa(Graph& graph, const RuleSet& rules, const Kernels& kernels,
                                 const LowerOptions& options = {}) {
  fold_constants(graph, kernels);
  LowerReport report;
  report.counts = rewrite(graph, rules,
                          {.kernels = &kernels,
                           .granted = options.granted,
                           .observer = options.observer,
                           .before_phase = remove_common_subexpressions});
  detail::narrow_types(graph, options.warn);
  remove_common_subexpressions(graph);
  check_well_formed(graph);
  report.leftovers = find_leftovers(graph, rules, tosa::why_illegal, options.granted);
  if (!options.partial) {
    refuse_leftovers(report.leftovers);
  }
  return report;
}

}  // namespace graft
