// `graft grad`.
#include "command.hpp"
#include "graft/gradients.hpp"

namespace command {

Change gradient_change(const Options& options) {
  const graft::Pipeline pipeline = graft::detail::differentiation(
      options.wrt, graft::detail::differentiation_rules(own_rules(options)), all_kernels(options));
  check_pass_names(options, pipeline);
  return [&options, pipeline](Model& model) {
    const std::size_t before = count_ops(model.graph);
    run_passes(model.graph, pipeline, options, "differentiating");
    return std::vector{graft::str("differentiated ", counted(before, "op"), "; the result has ",
                                  count_ops(model.graph), ", and gives ",
                                  counted(options.wrt.size(), "gradient"))};
  };
}

void grad(const Options& options) { convert(options, gradient_change(options)); }

}  // namespace command
