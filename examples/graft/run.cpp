// `graft run` and `graft verify`, which execute graphs.
#include <filesystem>

#include "command.hpp"
#include "graft/io/npy.hpp"
#include "graft/io/plan/folder.hpp"
#include "graft/passes/lists.hpp"
#include "graft/passes/pipeline.hpp"
#include "graft/passes/variables.hpp"
#include "graft/verify/blame.hpp"
#include "graft/verify/inputs.hpp"
#include "graft/verify/verify.hpp"

namespace command {
namespace {

namespace plan_file = graft::detail::plan_file;

/// The rest of a plan often holds an op that only its host can run, which is better said before anything
/// else.
void require_kernels(const graft::Graph& graph, const Options& options) {
  graft::walk(graph, [&](graft::Op op) {
    if (!op.is(graft::builtin::constant) && all_kernels(options).find(op.spec()) == nullptr) {
      const graft::Attribute* code = graft::detail::find_attribute(op.attributes(), "custom_code");
      const graft::Text* name = code == nullptr ? nullptr : code->get_if<graft::Text>();
      graft::decline(options.model, ": ", op.place(), ": there is no kernel for ",
                     graft::detail::quote(name == nullptr ? op.name() : *name),
                     "; each other part can be run by its file");
    }
  });
}

Model load_to_run(const Options& options) {
  Model model = load(options);
  make_runnable(model, options);
  return model;
}

graft::Tensors given_inputs(const Model& model) {
  graft::Tensors inputs;
  for (const std::optional<graft::Tensor>& data : model.data) {
    if (!data) {
      const std::string name = graft::input_names(model.graph.main())[inputs.size()];
      throw UsageError(graft::str("input ", graft::detail::quote(name), " has no data; give a ",
                                  model.graph.main().arguments()[inputs.size()].type(),
                                  " with --input NAME=FILE.npy"));
    }
    inputs.push_back(*data);
  }
  return inputs;
}

/// No file is replaced until all are written.
void write_results(const graft::Tensors& results, const Options& options) {
  const std::string& folder = options.destination;
  graft::detail::make_folder(folder);
  const auto files = options.session->output_files();
  const auto next_path = [&] { return graft::str(folder, '/', files->size(), ".npy"); };
  for (const graft::Tensor& result : results) {
    graft::OutputFile& file = files->open(next_path());
    graft::write_npy(file, result);
    file.close();
  }
  files->commit();
  if (std::error_code ignored; std::filesystem::exists(next_path(), ignored)) {
    options.session->report("warning", next_path() + " was there before, and is no result of this run");
  }
}

graft::Verification verify_calls(const Model& model, const graft::Graph& lowered, const graft::Tensors& first,
                                 const Options& options) {
  if (!options.steps) {
    return graft::verify(model.graph, lowered, all_kernels(options), first, options.tolerance);
  }
  const graft::Tensors all = graft::detail::stack_steps(
      *options.steps, [&](std::int64_t step) { return inputs_at(model, options, step); });
  return graft::verify_steps(model.graph, lowered, all_kernels(options), all, *options.steps,
                             options.tolerance);
}

struct Findings {
  graft::Verification verification;
  /// Empty if the graphs agree.
  std::string problem;
  std::optional<graft::Blame> blame;
};

Findings compare_graphs(const Model& model, const graft::Graph& lowered, const graft::Pipeline* pipeline,
                        const Options& options) {
  const Progress progress(*options.session, "running both graphs");
  const graft::Tensors inputs = inputs_at(model, options, 0);
  Findings found;
  try {
    found.verification = verify_calls(model, lowered, inputs, options);
    found.problem = found.verification.differs() ? "the lowered graph's results differ from the model's" : "";
  } catch (const graft::Error& error) {
    found.problem = error.what();
  }
  if (!found.problem.empty() && pipeline != nullptr) {
    progress.show("looking for the cause");
    found.blame = graft::blame(model.graph, *pipeline, all_kernels(options), inputs, options.tolerance,
                               options.granted);
  } else if (found.problem.empty() && !found.verification.agrees()) {
    found.problem = "no finite number was compared; give other inputs with --input NAME=FILE.npy";
  }
  return found;
}

std::string to_json(const graft::Verification::Output& output) {
  const graft::Comparison& comparison = output.comparison;
  json::Fields fields = json::port(output.name, output.type);
  fields.insert(fields.end(), {{"agrees", json::boolean(comparison.agrees())},
                               {"largest_error", json::number(comparison.error)},
                               {"tolerance", json::number(comparison.tolerance)},
                               {"finite", json::number(comparison.finite)},
                               {"difference", json::text_or_null(comparison.difference)}});
  return json::object(fields);
}

std::string to_json(const graft::Blame& blame) {
  return json::object({{"place", json::text(blame.place)},
                       {"rule", json::text_or_null(blame.rule)},
                       {"rule_at_fault", json::boolean(blame.is_rule_at_fault)},
                       {"reason", json::text(blame.reason)},
                       {"pass", json::text_or_null(blame.pass)}});
}

std::string to_json(const Findings& found, const graft::NoiseReport& noise) {
  json::Fields fields{{"agrees", json::boolean(found.problem.empty())},
                      {"outputs", json::array(found.verification.outputs,
                                              [](const auto& output) { return to_json(output); })},
                      {"warnings", json::array(found.verification.warnings, json::text)},
                      {"blame", found.blame ? to_json(*found.blame) : json::null}};
  if (noise.calls > 0) {
    fields.emplace_back("noise", noise_json(noise));
  }
  if (!found.problem.empty()) {
    fields.emplace_back("error", json::text(found.problem));
  }
  return json::document(fields);
}

void tell(const Verdict& verdict, const Options& options) {
  options.session->print(options.json ? verdict.json : verdict.text);
  for (const auto& [severity, message] : verdict.remarks) {
    options.session->report(severity, message);
  }
  if (!verdict.problem.empty()) {
    throw Disagreement(verdict.problem);
  }
}

}  // namespace

void make_runnable(Model& model, const Options& options) {
  const auto warn = [&](const std::string& why) { options.session->report("warning", why); };
  const graft::Values before = model.graph.main().arguments();
  graft::resolve_variables(model.graph, all_kernels(options), warn);
  graft::densify_lists(model.graph, all_kernels(options), warn);
  if (plan_file::is_folder(options.model)) {
    require_kernels(model.graph, options);
  }
  // An argument that was the handle of a variable is gone.
  std::vector<std::optional<graft::Tensor>> data;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (!before[i].op().is_erased()) {
      data.push_back(model.data[i]);
    } else if (model.data[i]) {
      throw UsageError(
          graft::str("input ", i, " is a variable's handle, which takes no data; name the others"));
    }
  }
  model.data = std::move(data);
}

Verdict compare(const Model& model, const graft::Graph& lowered, const graft::Pipeline* pipeline,
                const Options& options) {
  const Findings found = compare_graphs(model, lowered, pipeline, options);
  Verdict verdict{to_string(found.verification) + noise_text(model.noise), to_json(found, model.noise),
                  found.problem + (found.blame ? "\n  " + to_string(*found.blame) : "")};
  for (const std::string& warning : found.verification.warnings) {
    verdict.remarks.emplace_back("warning", warning);
  }
  if (!options.steps && !graft::variables_of(model.graph).empty()) {
    verdict.remarks.emplace_back(
        "note", "the model has state, and only its first call was compared; --steps N compares more");
  }
  return verdict;
}

graft::Tensors inputs_at(const Model& model, const Options& options, std::int64_t step) {
  std::vector<std::optional<graft::Tensor>> given = model.data;
  for (std::optional<graft::Tensor>& data : given) {
    data = data && options.steps ? graft::detail::step_of(*data, step) : data;
  }
  // An odd stride, so that the calls of one seed are not those of the next.
  constexpr std::uint64_t stride = 0x9E3779B97F4A7C15U;
  return graft::draw_inputs(model.graph, options.seed + (stride * static_cast<std::uint64_t>(step)), given);
}

graft::Tensors run_model(const Model& model, const Options& options) {
  const Progress progress(*options.session, "running");
  const graft::Kernels& kernels = all_kernels(options);
  return options.steps
             ? graft::run_steps(model.graph, kernels, given_inputs(model), *options.steps, options.threads)
             : graft::run(model.graph, kernels, given_inputs(model), options.threads);
}

void run(const Options& options) { write_results(run_model(load_to_run(options), options), options); }

void verify(const Options& options) {
  const graft::Pipeline pipeline = lowering(options);
  Options verifying = options;
  verifying.is_verifying = true;
  const Model model = load_to_run(verifying);
  if (plan_file::is_folder(options.model)) {
    Options whole = options;
    whole.model = plan_file::Folder(options.model).source();
    tell(compare(load_to_run(whole), model.graph, nullptr, options), options);
    return;
  }
  graft::Graph lowered = model.graph.clone();
  run_passes(lowered, pipeline, options, "lowering");
  tell(compare(model, lowered, &pipeline, options), options);
}

}  // namespace command
