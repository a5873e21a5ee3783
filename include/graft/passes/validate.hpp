// The last pass: it finds the nodes that the target cannot take.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graft/ir/custom.hpp"
#include "graft/ir/verifier.hpp"
#include "graft/passes/control_flow.hpp"
#include "graft/passes/narrow.hpp"
#include "graft/passes/rules.hpp"
#include "graft/passes/unroll.hpp"
#include "graft/targets/target.hpp"

namespace graft::detail {

/// The wide types that some op keeps from being narrowed.
inline std::vector<DType> stuck_dtypes(const Graph& graph) {
  std::vector<DType> stuck;
  for (const DType wide : wide_dtypes) {
    if (has_had_dtype(graph, wide) && ranges::any_of(views::all_ops(graph), [wide](Op op) {
          return touches(op, wide) && !may_narrow(op, wide);
        })) {
      stuck.push_back(wide);
    }
  }
  return stuck;
}

inline std::optional<std::string> why_left_over(Op op, const Target& target,
                                                const std::vector<DType>& stuck) {
  if (is_known_loop(op) && !has_loops(target)) {
    return str("target ", quote(target.name()),
               target.has("controlflow") ? " has no tosa.while_loop" : " has no extension controlflow",
               ", and the loop cannot be unrolled, because its count is not constant");
  }
  if (std::optional<std::string> reason = why_control_flow_stays(op)) {
    return reason;
  }
  if (op.spec().is_declared() && !target.keeps(op.spec()) && touches(op, DType::f64)) {
    return "TOSA has no f64";
  }
  // Where a type had to stay, only the ops that need it are to blame.
  bool waits = false;
  for (const DType wide : stuck) {
    if (touches(op, wide) && !may_narrow(op, wide)) {
      const Value constant = wide_constant_of(op);
      return constant && keeps_meaning(op, wide)
                 ? str("TOSA has no i64, and the constant ", *constant.constant(), " does not fit in i32")
                 : target.why_illegal(op);
    }
    waits = waits || touches(op, wide);
  }
  return waits ? std::nullopt : target.why_illegal(op);
}

inline RuleSet hosts_rules(const Target& target) {
  RuleSet own;
  for (const Rule& rule : target.rules()) {
    if (is_hosts(rule)) {
      own.add(rule);
    }
  }
  return own;
}

inline void validate(Graph& graph, const PassContext& context, const Target& target) {
  check_well_formed(graph);
  for (const OpSpec* kind : target.kept()) {
    mark_custom(*graph.main().storage(), *kind);
  }
  // Most graphs have no leftover, and need no rules.
  std::optional<RuleSet> rules;
  const auto explain = [&](Op op) {
    rules = rules ? std::move(rules) : rules_of(context.run.passes);
    // graft's own rules do not set out to remove what only this target lacks.
    return why_not(graph, target.why_lacking(op) ? hosts_rules(target) : *rules, op, context.options.granted);
  };
  std::vector<Leftover>& leftovers = context.run.report.leftovers;
  const std::vector<DType> stuck = stuck_dtypes(graph);
  leftovers = LeftoverFinder([&](Op op) { return why_left_over(op, target, stuck); }, explain).run(graph);
  if (!context.options.partial) {
    refuse_leftovers(leftovers);
  }
}

}  // namespace graft::detail
