// Differentiates with graft's own rules and kernels. Slow to compile: include it in one source file.
#pragma once

#include <string>
#include <vector>

#include "graft/kernels/tf.hpp"
#include "graft/kernels/tfl.hpp"
#include "graft/kernels/tosa.hpp"
#include "graft/passes/gradients.hpp"
#include "graft/rule_files.hpp"

namespace graft {
namespace detail {

/// `own` among the gradient rules, and the rules that turn TFLite's ops into those that have one.
inline RuleSet differentiation_rules(const RuleSet& own) {
  RuleSet wanted;
  for (const Rule& each : rules::detail::catalogue(own)) {
    if (each.is_gradient() || each.group() == "tflite" || is_hosts(each)) {
      wanted.add(each);
    }
  }
  return wanted;
}

}  // namespace detail

/// Makes the graph give the gradient of the sum of its float outputs, for each input or node that `wrt`
/// names. Its inputs stay. The gradient rules of `own` go before graft's, or replace those of the same name.
/// Its other rules take apart an op that has no gradient rule. If it throws, the graph is of no further use.
inline PipelineReport differentiate(Graph& graph, const std::vector<std::string>& wrt,
                                    const RuleSet& own = {}, const PipelineOptions& options = {}) {
  const Kernels kernels = tf::kernels() + tfl::kernels() + tosa::kernels() + custom_kernels(own);
  return detail::differentiation(wrt, detail::differentiation_rules(own), kernels).run(graph, options);
}

}  // namespace graft
