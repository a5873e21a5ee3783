// `graft passes`, and the flags that watch passes run: --trace, --dump-after and --time-passes.
#include <algorithm>
#include <cstdio>

#include "command.hpp"
#include "graft/io/mlir/printer.hpp"
#include "graft/passes/pipeline.hpp"
#include "graft/passes/trace.hpp"
#include "history.hpp"

namespace command {
namespace {

void dump(const graft::Pass& pass, const graft::Graph& graph, const Options& options) {
  options.session->log(graft::str("// after ", pass.name(), '\n'));
  graft::print_mlir(
      graph, [&](std::string_view piece) { options.session->log(piece); },
      options.generic ? graft::MlirForm::generic : graft::MlirForm::custom);
}

void stop_if_asked(const Session& session) {
  if (session.is_stopped) {
    throw graft::detail::Stopped();
  }
}

void show_times(Session& session) {
  const auto row = [&](double milliseconds, const std::string& ops, const std::string& pass) {
    char figures[64];
    std::snprintf(figures, sizeof figures, "%10.2f %10s  ", milliseconds, ops.c_str());
    session.log(figures + pass + '\n');
  };
  double total = 0;
  session.log("        ms  ops after  pass\n");
  for (const Lap& lap : std::exchange(session.laps, {})) {
    row(lap.taken.count(), graft::str(lap.ops), lap.pass);
    total += lap.taken.count();
  }
  row(total, "", "in all");
}

void after_pass(const Options& options, const graft::Pass& pass, const graft::Graph& graph) {
  if (options.time_passes) {
    Lap& lap = options.session->laps.back();
    lap.taken = Lap::Clock::now() - lap.start;
    lap.ops = count_ops(graph);
  }
  const auto is_this = [&](const std::string& name) { return name == "all" || name == pass.name(); };
  if (std::ranges::any_of(options.dump_after, is_this)) {
    dump(pass, graph, options);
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
  Session& session = *options.session;
  const graft::PipelineOptions hooks{
      .granted = options.granted,
      .observer =
          [&session](const graft::Firing& firing) {
            stop_if_asked(session);
            if (session.history) {
              session.history->note(firing);
            }
          },
      .warn = [&session](const std::string& message) { session.report("warning", message); },
      .before_pass =
          [&session](const graft::Pass& pass, const graft::Graph& /*graph*/) {
            stop_if_asked(session);
            session.laps.push_back({pass.name()});
          },
      .after_pass = [&options](const graft::Pass& pass,
                               const graft::Graph& graph) { after_pass(options, pass, graph); }};
  return options.trace
             ? graft::traced(hooks, [&session](const std::string& line) { session.report("trace", line); })
             : hooks;
}

graft::PipelineReport run_passes(graft::Graph& graph, const graft::Pipeline& pipeline, const Options& options,
                                 const char* activity) {
  const Progress progress(*options.session, activity);
  graft::PipelineOptions hooks = watch(options);
  hooks.partial = options.partial;
  hooks.before_pass = [&progress, next = hooks.before_pass](const graft::Pass& pass,
                                                            const graft::Graph& now) {
    progress.show(pass.name());
    next(pass, now);
  };
  graft::PipelineReport done = pipeline.run(graph, hooks);
  if (options.counts) {
    options.session->log(graft::tabulate(done.counts));
  }
  if (options.time_passes) {
    show_times(*options.session);
  }
  return done;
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

void passes(const Options& options) {
  constexpr std::size_t width = 17;
  std::string out;
  for (const graft::Pass& pass : all_passes(options, lowering(options))) {
    const std::size_t count = pass.rules().size();
    out += graft::str(pass.name(), std::string(width - std::min(width - 1, pass.name().size()), ' '),
                      pass.purpose(), count == 0 ? "" : graft::str(" (", count, " rules)"), '\n');
  }
  options.session->print(out);
}

}  // namespace command
