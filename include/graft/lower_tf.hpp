// Lowers TensorFlow, but not TFLite, to TOSA. It compiles faster than lower.hpp, but is still best included
// in one source file.
#pragma once

#include "graft/kernels/tf.hpp"
#include "graft/kernels/tosa.hpp"
#include "graft/passes/lowering.hpp"
#include "graft/rules_tf.hpp"

namespace graft {

/// As `lower_to_tosa`, for a graph without TFLite's ops.
inline LowerReport lower_tf_to_tosa(Graph& graph, const LowerOptions& options = {}) {
  return lower_to_tosa(graph, rules::tf_lowering(), tf::kernels() + tosa::kernels(), options);
}

}  // namespace graft
