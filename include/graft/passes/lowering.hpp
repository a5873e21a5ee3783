// The passes that take a graph to TOSA, in order. Rules and kernels are passed in, so this is quick to
// compile, and a host can bring its own.
#pragma once

#include <climits>
#include <utility>
#include <vector>

#include "graft/dialect/quant.hpp"
#include "graft/ir/custom.hpp"
#include "graft/ir/entry.hpp"
#include "graft/ir/verifier.hpp"
#include "graft/ir/views.hpp"
#include "graft/passes/lists.hpp"
#include "graft/passes/pipeline.hpp"
#include "graft/passes/rules.hpp"
#include "graft/passes/variables.hpp"
#include "graft/targets/portable.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_PASSES)
#include "graft/passes/complex.hpp"
#include "graft/passes/control_flow.hpp"
#include "graft/passes/layout.hpp"
#include "graft/passes/narrow.hpp"
#include "graft/passes/ports.hpp"
#include "graft/passes/state.hpp"
#include "graft/passes/unroll.hpp"
#include "graft/passes/validate.hpp"
#include "graft/targets/policy.hpp"
#endif

namespace graft {
namespace detail {

inline void fold_pass(Graph& graph, const PassContext& context) { fold_constants(graph, context.kernels); }

}  // namespace detail

/// The pipeline that lowers a graph for a target, with `rules` and the target's own. It folds with `kernels`.
GRAFT_ENTRY Pipeline lowering(const Target& target, const RuleSet& rules, Kernels kernels);

/// How `lower_to_tosa` runs, and what it did.
using LowerOptions = PipelineOptions;
using LowerReport = PipelineReport;

/// Lowers with just these rules, and validates for `targets::portable()`.
GRAFT_ENTRY LowerReport lower_to_tosa(Graph& graph, const RuleSet& rules, const Kernels& kernels,
                                      const LowerOptions& options = {});

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_PASSES)

namespace detail {

inline std::vector<Pass> lowering_passes(const Target& target, const RuleSet& rules) {
  namespace phase = rules::phase;
  const auto phases = [&](const char* name, int first, int end, const char* purpose) {
    return rules_pass(name, purpose, rules, {first, end - 1});
  };
  const auto validation = [target](Graph& graph, const PassContext& context) {
    validate(graph, context, target);
  };
  const auto state_ports = [target](Graph& graph, const PassContext& context) {
    make_state_ports(graph, context, target);
  };
  const auto unroll = [target](Graph& graph, const PassContext& context) {
    unroll_loops(graph, context, target);
  };
  const auto layouts = [target](Graph& graph) { choose_layouts(graph, target); };
  // clang-format off
  return {
      pass("check-inputs", refuse_dynamic_inputs,     "refuses inputs of unknown size"),
      pass("store-ports",  store_quantized_ports,     "makes quantised inputs and results plain integers"),
      // Before lists, which is what stacks become.
      pass("variables",    resolve_variables_pass,    "turns variables and stacks into data flow"),
      pass("state-ports",  state_ports,               "makes state inputs and results, if the target has no variables"),
      pass("lists",        densify_lists_pass,        "turns tensor lists and arrays into tensors"),
      // Before folding, so that what a loop never changes is a constant inside it.
      pass("prune",        prune_control_flow,        "drops what branches and loops give or carry for nothing"),
      pass("fold",         fold_pass,                 "infers shapes, and computes what is constant"),
      pass("unroll",       unroll,                    "unrolls loops of constant count, if the target has no loops"),
      pass("conditions",   make_conditions_boolean,   "makes each condition one boolean"),
      pass("pair-complex", pair_complex_numbers,      "makes complex ports, and what regions pass on, pairs of floats"),

      phases("host",       INT_MIN,         phase::tflite,   "a host's rules, on the source graph"),
      phases("tflite",     phase::tflite,   phase::simplify, "TFLite to TensorFlow, and its int8 arithmetic to TOSA"),
      phases("simplify",   phase::simplify, phase::lower,    "TensorFlow to simpler TensorFlow"),
      phases("lower",      phase::lower,    phase::optimize, "TensorFlow to TOSA"),
      // Before the optimiser, which then finds pads and biases next to their convolutions.
      pass("layout",       layouts,                   "orders axes so that few transposes are left"),
      phases("optimize",   phase::optimize, phase::legalize, "TOSA to less TOSA"),
      rules_pass("legalize", "TOSA to the TOSA that the target takes", rules, {phase::legalize, INT_MAX}),

      // After the rules, which inside a region can match the constants outside only until now.
      pass("control-flow", lower_control_flow,        "makes branches and loops TOSA's, which capture nothing"),
      // After control flow, since only TOSA's ops say that they can be narrowed.
      pass("narrow",       narrow_types,              "turns i64 into i32, and u8 into i8"),
      pass("split-state",  fit_state,                 "keeps what TOSA's variables cannot hold as bytes"),
      pass("merge",        remove_common_subexpressions, "keeps one of each group of equal ops"),
      pass("validate",     validation,                "names the nodes that the target cannot take"),
  };
  // clang-format on
}

}  // namespace detail

GRAFT_ENTRY Pipeline lowering(const Target& target, const RuleSet& rules, Kernels kernels) {
  return {{.kernels = std::move(kernels),
           .object_to = [target](const Firing& firing) { return detail::object_to(target, firing); },
           .keeps_unfolded = [target](Op op) { return target.keeps_unfolded(op); }},
          detail::lowering_passes(target, detail::rules_for(target, rules))};
}

GRAFT_ENTRY LowerReport lower_to_tosa(Graph& graph, const RuleSet& rules, const Kernels& kernels,
                                      const LowerOptions& options) {
  return Pipeline(detail::lowering_passes(targets::portable(), rules), kernels).run(graph, options);
}

#endif

}  // namespace graft
