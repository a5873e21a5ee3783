// Lowers to TOSA with graft's own rules and kernels. Slow to compile: include it in one source file.
#pragma once

#include "graft/kernels/tf.hpp"
#include "graft/kernels/tfl.hpp"
#include "graft/kernels/tosa.hpp"
#include "graft/rules/lowering.hpp"
#include "graft/rules/pipeline.hpp"

namespace graft {

/// Lowers TensorFlow's and TFLite's ops in place. Throws if any is left, unless the options say `partial`.
inline LowerReport lower_to_tosa(Graph& graph, const LowerOptions& options = {}) {
  return lower_to_tosa(graph, rules::lowering(), tf::kernels() + tfl::kernels() + tosa::kernels(), options);
}

}  // namespace graft
