// `graft grad`.
#include <cstdio>

#include "command.hpp"
#include "graft/gradients.hpp"
#include "graft/rewrite/trace.hpp"

namespace command {
namespace {

std::string differentiate_and_sum_up(graft::Graph& graph, const graft::Pipeline& pipeline,
                                     const Options& options) {
  const std::size_t before = count_ops(graph);
  const graft::PipelineReport done = pipeline.run(graph, watch(options));
  if (options.counts) {
    std::fputs(graft::tabulate(done.counts).c_str(), stderr);
  }
  show_times(options);
  return graft::str("differentiated ", counted(before, "op"), "; the result has ", count_ops(graph),
                    ", and gives ", counted(options.wrt.size(), "gradient"));
}

}  // namespace

void grad(const Options& options) {
  const graft::Pipeline pipeline = graft::detail::differentiation(
      options.wrt, graft::detail::differentiation_rules(own_rules(options)), all_kernels(options));
  check_pass_names(options, pipeline);
  convert(options, [&](Model& model) {
    return std::vector{differentiate_and_sum_up(model.graph, pipeline, options)};
  });
}

}  // namespace command
