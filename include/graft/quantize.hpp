// Quantises a float model with graft's own rules and kernels. Slow to compile: include it in one source file.
#pragma once

#include "graft/lower.hpp"
#include "graft/quantize/pipeline.hpp"

namespace graft {

/// Quantises the graph in place, and tells what that costs. Its ports stay floats.
inline NoiseReport quantize_model(Graph& graph, const QuantizeOptions& options,
                                  const PipelineOptions& hooks = {}) {
  return quantize_model(graph, rules::lowering(), tf::kernels() + tfl::kernels() + tosa::kernels(), options,
                        hooks);
}

}  // namespace graft
