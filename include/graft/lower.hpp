// Lowers to TOSA with graft's own rules and kernels. Slow to compile: include it in one source file.
#pragma once

#include "graft/kernels/tf.hpp"
#include "graft/kernels/tfl.hpp"
#include "graft/kernels/tosa.hpp"
#include "graft/passes/lowering.hpp"
#include "graft/rules.hpp"
#include "graft/targets.hpp"

namespace graft {

/// The pipeline for a target, which folds with graft's own kernels.
inline Pipeline lowering(const Target& target = targets::portable(),
                         const RuleSet& chosen = rules::lowering()) {
  return lowering(target, chosen, tf::kernels() + tfl::kernels() + tosa::kernels());
}

/// Lowers TensorFlow's and TFLite's ops in place. Throws if any is left, unless the options say `partial`.
inline LowerReport lower_to_tosa(Graph& graph, const LowerOptions& options = {}) {
  return lowering().run(graph, options);
}

}  // namespace graft
