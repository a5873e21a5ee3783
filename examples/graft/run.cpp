// `graft run` and `graft verify`, which execute graphs.
#include <deque>
#include <filesystem>

#include "command.hpp"
#include "graft/io/npy.hpp"
#include "graft/rules/lists.hpp"
#include "graft/verify/blame.hpp"
#include "graft/verify/inputs.hpp"
#include "graft/verify/verify.hpp"
#include "prebuilt/prebuilt.hpp"

namespace command {
namespace {

/// Kernels work on tensors, and not on lists of them.
Model load_to_run(const Options& options) {
  Model model = load(options);
  graft::densify_lists(model.graph, prebuilt::kernels(),
                       [](const std::string& why) { report("warning", why); });
  return model;
}

graft::Tensors given_inputs(const Model& model) {
  graft::Tensors inputs;
  for (const std::optional<graft::Tensor>& data : model.data) {
    if (!data) {
      const std::string name = graft::input_names(model.graph.main())[inputs.size()];
      throw UsageError("input " + graft::detail::quote(name) +
                       " has no data; give it with --input NAME=FILE.npy");
    }
    inputs.push_back(*data);
  }
  return inputs;
}

/// No file is replaced until all are written.
void write_results(const std::string& folder, const graft::Tensors& results) {
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  graft::require(!problem, folder, ": cannot create the folder: ", problem.message());
  std::deque<graft::OutputFile> files;
  const auto next_path = [&] { return graft::str(folder, '/', files.size(), ".npy"); };
  for (const graft::Tensor& result : results) {
    graft::write_npy(files.emplace_back(next_path()), result);
  }
  for (graft::OutputFile& file : files) {
    file.commit();
  }
  if (std::filesystem::exists(next_path(), problem)) {
    report("warning", next_path() + " was there before, and is no result of this run");
  }
}

/// Fails with `problem`, and with the node and the rule behind it if they can be found.
[[noreturn]] void fail_with_blame(std::string_view problem, const graft::Graph& source,
                                  const graft::Tensors& inputs, const Options& options) {
  const auto pass = [&](graft::Graph& graph, const Observer& observer) {
    lower_again(graph, options, observer);
  };
  const std::optional<graft::Blame> culprit =
      graft::blame(source, pass, prebuilt::kernels(), inputs, options.tolerance);
  graft::fail(problem, culprit ? "\n  " + to_string(*culprit) : "");
}

}  // namespace

void run(const Options& options) {
  const Model model = load_to_run(options);
  write_results(options.destination,
                graft::run(model.graph, prebuilt::kernels(), given_inputs(model), options.threads));
}

void verify(const Options& options) {
  const Model model = load_to_run(options);
  graft::Graph lowered = model.graph.clone();
  lower_graph(lowered, options);
  const graft::Tensors inputs = graft::draw_inputs(model.graph, options.seed, model.data);
  graft::Verification result;
  try {
    result = graft::verify(model.graph, lowered, prebuilt::kernels(), inputs, options.tolerance);
  } catch (const graft::Error& error) {
    fail_with_blame(error.what(), model.graph, inputs, options);
  }
  print(to_string(result));
  for (const std::string& warning : result.warnings) {
    report("warning", warning);
  }
  if (result.differs()) {
    fail_with_blame("the lowered graph's results differ from the model's", model.graph, inputs, options);
  }
  graft::require(result.agrees(),
                 "no finite number was compared; give other inputs with --input NAME=FILE.npy");
}

}  // namespace command
