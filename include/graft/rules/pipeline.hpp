// The passes that take a graph to TOSA, in order. Rules and kernels are passed in, so this is quick to
// compile, and a host can add its own.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graft/dialect/tosa/validate.hpp"
#include "graft/ir/verifier.hpp"
#include "graft/rewrite/legalize.hpp"
#include "graft/rules/control.hpp"
#include "graft/rules/lists.hpp"
#include "graft/rules/narrow.hpp"
#include "graft/rules/quantized_ports.hpp"

namespace graft {

/// How `lower_to_tosa` runs.
struct LowerOptions {
  /// What the rules marked `assuming` may take for true.
  Assumption granted = Assumption::none;
  /// Leave what cannot be lowered in place, and list it, instead of throwing.
  bool partial = false;
  /// Sees each rewrite just before it takes effect.
  std::function<void(const Firing&)> observer{};
  /// Told when an input or a result changes its type, i64 arithmetic is done in i32, or a list stays one.
  std::function<void(const std::string&)> warn{};
};

/// What `lower_to_tosa` did.
struct LowerReport {
  /// How often each rule fired.
  RuleCounts counts;
  /// Empty unless the lowering was partial.
  std::vector<Leftover> leftovers;
};

namespace detail {

/// TOSA 1.0 has only static shapes. An input that is not would make every op after it a leftover.
inline void refuse_dynamic_inputs(Region function) {
  const Values arguments = function.arguments();
  const std::vector<std::string> names = input_names(function);
  std::string list;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (!arguments[k].type().is_static() && arguments[k].dtype() != DType::opaque) {
      list += str(list.empty() ? "input " : ", and input ", quote(names[k]), " is ", arguments[k].type());
    }
  }
  if (!list.empty()) {
    decline("TOSA needs static shapes, but ", list, "; pin each, as in --input NAME=1x224x224x3");
  }
}

inline std::optional<std::string> why_left_over(Op op) {
  std::optional<std::string> reason = why_control_flow_stays(op);
  return reason ? reason : why_illegal_once_narrowed(op);
}

}  // namespace detail

/// Infers and folds, applies the rules, narrows types, and validates as TOSA 1.0 at level 8K.
inline LowerReport lower_to_tosa(Graph& graph, const RuleSet& rules, const Kernels& kernels,
                                 const LowerOptions& options = {}) {
  if (!options.partial) {
    detail::refuse_dynamic_inputs(graph.main());
  }
  detail::store_quantized_ports(graph.main());
  densify_lists(graph, kernels, options.warn);
  detail::prune_control_flow(graph);
  fold_constants(graph, kernels);
  while (detail::make_conditions_boolean(graph)) {
    fold_constants(graph, kernels);
  }
  LowerReport report;
  report.counts = rewrite(graph,
                          rules,
                          {.kernels = &kernels,
                           .granted = options.granted,
                           .observer = options.observer,
                           .before_phase = remove_common_subexpressions});
  detail::lower_control_flow(graph);
  detail::narrow_types(graph, options.warn);
  remove_common_subexpressions(graph);
  check_well_formed(graph);
  report.leftovers = find_leftovers(graph, rules, detail::why_left_over, options.granted);
  if (!options.partial) {
    refuse_leftovers(report.leftovers);
  }
  return report;
}

}  // namespace graft
