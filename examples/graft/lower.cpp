// `graft lower` and `graft rewrite`, and `graft info`, which tries the same lowering.
#include <cstdio>

#include "command.hpp"
#include "graft/io/dot.hpp"
#include "graft/io/file.hpp"
#include "graft/io/mlir/printer.hpp"
#include "graft/io/summary.hpp"
#include "graft/rewrite/trace.hpp"
#include "graft/rules/pipeline.hpp"
#include "prebuilt/prebuilt.hpp"

namespace command {
namespace {

Observer tracer(const Options& options) {
  const auto trace = [](const graft::Firing& firing) { report("trace", to_string(firing)); };
  return options.trace ? trace : Observer();
}

void show_counts(const graft::RuleCounts& counts, const Options& options) {
  if (options.counts) {
    std::fputs(graft::tabulate(counts).c_str(), stderr);
  }
}

void report_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) {
    report("note", note);
  }
}

void require_known_format(const std::string& destination) {
  if (destination.ends_with(".tosa")) {
    throw UsageError("graft writes TOSA as MLIR text, and not as a .tosa flatbuffer; use -o OUT.mlir");
  }
}

void write(const graft::Graph& graph, const std::string& destination) {
  graft::OutputFile file(destination.empty() || destination == "-" ? "/dev/stdout" : destination);
  if (destination.ends_with(".dot")) {
    file.write(graft::to_dot(graph));
  } else {
    graft::print_mlir(graph, [&file](std::string_view piece) { file.write(piece); });
  }
  file.commit();
}

}  // namespace

void lower_graph(graft::Graph& graph, const Options& options) {
  const graft::LowerReport lowered = graft::lower_to_tosa(
      graph, prebuilt::rules(), prebuilt::kernels(),
      {.granted = options.granted, .observer = tracer(options), .warn = [](const std::string& message) {
         report("warning", message);
       }});
  show_counts(lowered.counts, options);
}

void lower_again(graft::Graph& graph, const Options& options, const Observer& observer) {
  graft::lower_to_tosa(graph, prebuilt::rules(), prebuilt::kernels(),
                       {.granted = options.granted, .observer = observer});
}

void lower(const Options& options) {
  require_known_format(options.destination);
  graft::Graph graph = load(options).graph;
  lower_graph(graph, options);
  write(graph, options.destination);
}

void rewrite(const Options& options) {
  require_known_format(options.destination);
  const graft::RuleSet chosen = chosen_rules(options);
  graft::Graph graph = load(options).graph;
  if (options.fold) {
    graft::fold_constants(graph, prebuilt::kernels());
  }
  const graft::RuleCounts counts = graft::rewrite(graph, chosen,
                                                  {.kernels = options.fold ? &prebuilt::kernels() : nullptr,
                                                   .granted = options.granted,
                                                   .observer = tracer(options)});
  show_counts(counts, options);
  report_notes(graft::explain_idle_rules(graph, chosen, counts, options.granted, options.rules));
  if (options.why_not) {
    report_notes(graft::explain_remaining_ops(graph, chosen, options.granted));
  }
  write(graph, options.destination);
}

void info(const Options& options) {
  graft::Graph graph = load(options).graph;
  print(to_string(graft::summarize(graph)));
  try {
    lower_graph(graph, options);
    print("every node can be lowered\n");
  } catch (const graft::Error& error) {
    if (error.kind() != graft::Error::Kind::unsupported) {
      throw;
    }
    print(graft::str(error.what(), '\n'));
  }
}

}  // namespace command
