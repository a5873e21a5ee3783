// `graft passes`, and the flags that watch passes run: --trace, --dump-after and --time-passes.
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "command.hpp"
#include "graft/io/mlir/printer.hpp"
#include "graft/passes/pipeline.hpp"
#include "graft/passes/trace.hpp"

namespace command {
namespace {

using Clock = std::chrono::steady_clock;

struct Lap {
  std::string pass;
  Clock::time_point start = Clock::now();
  std::chrono::duration<double, std::milli> taken{};
  std::size_t ops = 0;
};

/// Of every pass that has run, in reading the model and in changing it.
std::vector<Lap>& laps() {
  static std::vector<Lap> all;
  return all;
}

void dump(const graft::Pass& pass, const graft::Graph& graph, graft::MlirForm form) {
  clear_progress();
  std::fprintf(stderr, "// after %s\n", pass.name().c_str());
  graft::print_mlir(
      graph, [](std::string_view piece) { std::fwrite(piece.data(), 1, piece.size(), stderr); }, form);
}

void after_pass(const Options& options, const graft::Pass& pass, const graft::Graph& graph) {
  if (options.time_passes) {
    laps().back().taken = Clock::now() - laps().back().start;
    laps().back().ops = count_ops(graph);
  }
  const auto is_this = [&](const std::string& name) { return name == "all" || name == pass.name(); };
  if (std::ranges::any_of(options.dump_after, is_this)) {
    dump(pass, graph, options.generic ? graft::MlirForm::generic : graft::MlirForm::custom);
  }
}

/// Those of reading, of quantising, and then the pipeline's.
std::vector<graft::Pass> all_passes(const Options& options, const graft::Pipeline& pipeline) {
  const graft::Pipeline reading = import_passes(options);
  std::vector<graft::Pass> all(reading.begin(), reading.end());
  std::ranges::copy(quantization_passes(options), std::back_inserter(all));
  all.insert(all.end(), pipeline.begin(), pipeline.end());
  return all;
}

}  // namespace

std::size_t count_ops(const graft::Graph& graph) {
  std::size_t count = 0;
  graft::detail::for_each_op(graph,
                             [&](graft::Op op) { count += op.is(graft::builtin::constant) ? 0U : 1U; });
  return count;
}

graft::PipelineOptions watch(const Options& options) {
  const graft::PipelineOptions hooks{
      .granted = options.granted,
      .warn = [](const std::string& message) { report("warning", message); },
      .before_pass = [](const graft::Pass& pass,
                        const graft::Graph& /*graph*/) { laps().push_back({pass.name()}); },
      .after_pass = [&options](const graft::Pass& pass,
                               const graft::Graph& graph) { after_pass(options, pass, graph); }};
  return options.trace ? graft::traced(hooks, [](const std::string& line) { report("trace", line); }) : hooks;
}

void check_pass_names(const Options& options, const graft::Pipeline& pipeline) {
  std::vector<std::string> names{"all"};
  for (const graft::Pass& pass : all_passes(options, pipeline)) {
    names.push_back(pass.name());
  }
  for (const std::string& name : options.dump_after) {
    if (std::ranges::find(names, name) == names.end()) {
      throw UsageError(graft::str("--dump-after: this command has no pass ", graft::detail::quote(name),
                                  graft::detail::did_you_mean(name, names)));
    }
  }
}

void show_times(const Options& options) {
  if (!options.time_passes) {
    return;
  }
  double total = 0;
  clear_progress();
  std::fprintf(stderr, "%10s %10s  %s\n", "ms", "ops after", "pass");
  for (const Lap& lap : laps()) {
    std::fprintf(stderr, "%10.2f %10zu  %s\n", lap.taken.count(), lap.ops, lap.pass.c_str());
    total += lap.taken.count();
  }
  std::fprintf(stderr, "%10.2f %10s  in all\n", total, "");
  laps().clear();
}

void passes(const Options& options) {
  constexpr std::size_t width = 17;
  std::string out;
  for (const graft::Pass& pass : all_passes(options, lowering(options))) {
    const std::size_t count = pass.rules().size();
    out += graft::str(pass.name(), std::string(width - std::min(width - 1, pass.name().size()), ' '),
                      pass.purpose(), count == 0 ? "" : graft::str(" (", count, " rules)"), '\n');
  }
  print(out);
}

}  // namespace command
