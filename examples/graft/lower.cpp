// `graft lower`, and `graft info`, which tries the same lowering.
#include "command.hpp"
#include "graft/io/file.hpp"
#include "graft/io/mlir/printer.hpp"
#include "graft/io/summary.hpp"
#include "graft/rules/pipeline.hpp"
#include "prebuilt/prebuilt.hpp"

namespace command {

void lower_graph(graft::Graph& graph, const Options& options) {
  graft::lower_to_tosa(
      graph, prebuilt::rules(), prebuilt::kernels(),
      {.granted = options.granted, .warn = [](const std::string& message) { report("warning", message); }});
}

void lower(const Options& options) {
  if (options.destination.ends_with(".tosa")) {
    throw UsageError("graft writes TOSA as MLIR text, and not as a .tosa flatbuffer; use -o OUT.mlir");
  }
  graft::Graph graph = load(options).graph;
  lower_graph(graph, options);
  const bool to_stdout = options.destination.empty() || options.destination == "-";
  graft::OutputFile file(to_stdout ? "/dev/stdout" : options.destination);
  graft::print_mlir(graph, [&file](std::string_view piece) { file.write(piece); });
  file.commit();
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
