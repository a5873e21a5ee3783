// The one file that compiles graft's rules and kernels.
#include <graft/lower_tf.hpp>

#include "host.hpp"

const graft::Kernels& host::kernels() {
  static const graft::Kernels all = graft::tf::kernels() + graft::tosa::kernels();
  return all;
}

graft::RuleCounts host::lower(graft::Graph& graph, const graft::RuleSet& own) {
  static const graft::RuleSet shipped = graft::rules::tf_lowering();
  return graft::lower_to_tosa(graph, own + shipped, kernels()).counts;
}
