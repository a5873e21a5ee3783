// `graft lower` and `graft rewrite`, and `graft info`, which tries the same lowering.
#include <cstdio>

#include "command.hpp"
#include "graft/dialect/tosa/profiles.hpp"
#include "graft/io/dot.hpp"
#include "graft/io/file.hpp"
#include "graft/io/mlir/printer.hpp"
#include "graft/io/mlir/split.hpp"
#include "graft/io/summary.hpp"
#include "graft/io/tosa.hpp"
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

bool is_standard_output(const std::string& destination) { return destination.empty() || destination == "-"; }

void write(const graft::Graph& graph, const std::string& destination) {
  if (destination.ends_with(".tosa")) {
    graft::write_tosa(destination, graph);
    return;
  }
  graft::OutputFile file(is_standard_output(destination) ? "/dev/stdout" : destination);
  if (destination.ends_with(".dot")) {
    file.write(graft::to_dot(graph));
  } else {
    file.reserve(graft::least_mlir_size(graph));
    graft::print_mlir(graph, [&file](std::string_view piece) { file.write(piece); });
  }
  file.commit();
}

using Pass = std::function<void(graft::Graph&)>;

/// A part that fails does not stop the others. Standard output gets those that worked, but a file all or
/// none.
void convert_parts(const Options& options, const Pass& pass) {
  if (options.destination.ends_with(".dot") || options.destination.ends_with(".tosa")) {
    throw UsageError("--split-input-file writes MLIR text, and no picture or flatbuffer");
  }
  const graft::MappedFile input(options.model);
  const std::vector<graft::MlirPart> parts = graft::split_mlir(input.text());
  graft::require(!parts.empty(), options.model, ": the file defines no function");
  std::string text;
  std::size_t failures = 0;
  for (const graft::MlirPart& part : parts) {
    text += &part == parts.data() ? "" : graft::str(graft::mlir_split_marker, '\n');
    try {
      graft::Graph graph = load(options, part.in_place()).graph;
      pass(graph);
      text += graft::to_mlir(graph);
    } catch (const graft::Error& error) {
      report("error", error.what());
      ++failures;
    }
  }
  if (is_standard_output(options.destination)) {
    print(text);
  } else if (failures == 0) {
    graft::OutputFile file(options.destination);
    file.write(text);
    file.commit();
  }
  graft::require(failures == 0, failures, " of ", parts.size(), " parts failed");
}

/// Reads the model, changes it and writes it.
void convert(const Options& options, const Pass& pass) {
  if (options.split) {
    convert_parts(options, pass);
    return;
  }
  graft::Graph graph = load(options).graph;
  pass(graph);
  write(graph, options.destination);
}

void rewrite_graph(graft::Graph& graph, const graft::RuleSet& chosen, const Options& options) {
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
}

}  // namespace

void lower_graph(graft::Graph& graph, const Options& options) {
  const graft::LowerReport lowered =
      graft::lower_to_tosa(graph, prebuilt::rules(), prebuilt::kernels(),
                           {.granted = options.granted,
                            .partial = options.partial,
                            .observer = tracer(options),
                            .warn = [](const std::string& message) { report("warning", message); }});
  show_counts(lowered.counts, options);
  for (const graft::Leftover& leftover : lowered.leftovers) {
    report("warning", graft::str(leftover.place, " is not lowered: ", leftover.reason));
  }
}

void lower_again(graft::Graph& graph, const Options& options, const Observer& observer) {
  graft::lower_to_tosa(graph, prebuilt::rules(), prebuilt::kernels(),
                       {.granted = options.granted, .observer = observer});
}

void lower(const Options& options) {
  convert(options, [&](graft::Graph& graph) {
    lower_graph(graph, options);
    report("note", graft::str(options.partial ? "the lowered part" : "the result", " needs ",
                              graft::tosa::requirements(graph)));
  });
}

void rewrite(const Options& options) {
  const graft::RuleSet chosen = chosen_rules(options);
  convert(options, [&](graft::Graph& graph) { rewrite_graph(graph, chosen, options); });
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
