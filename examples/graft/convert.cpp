// From MODEL to -o: the reading and writing that `graft lower` and `graft rewrite` share.
#include "command.hpp"
#include "graft/io/dot.hpp"
#include "graft/io/file.hpp"
#include "graft/io/mlir.hpp"
#include "graft/io/mlir/split.hpp"
#include "graft/io/tosa.hpp"

namespace command {
namespace {

void report_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) {
    report("note", note);
  }
}

bool is_standard_output(const std::string& destination) { return destination.empty() || destination == "-"; }

graft::MlirForm form_of(const Options& options) {
  return options.generic ? graft::MlirForm::generic : graft::MlirForm::custom;
}

void write(const graft::Graph& graph, const Options& options) {
  const std::string& destination = options.destination;
  if (destination.ends_with(".tosa")) {
    graft::write_tosa(destination, graph);
  } else if (destination.ends_with(".dot")) {
    graft::write_dot(destination, graph);
  } else {
    graft::write_mlir(is_standard_output(destination) ? "/dev/stdout" : destination, graph, form_of(options));
  }
}

/// A part that fails does not stop the others. Standard output gets those that worked, but a file all or
/// none.
void convert_parts(const Options& options, const Change& change) {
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
      Model model = load(options, part.in_place());
      report_notes(change(model));
      text += graft::to_mlir(model.graph, form_of(options));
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

}  // namespace

void convert(const Options& options, const Change& change) {
  for (const char* extension : {".pb", ".pbtxt", ".tflite", ".onnx"}) {
    if (options.destination.ends_with(extension)) {
      throw UsageError(
          graft::str("graft writes no ", extension, " files; -o takes OUT.mlir, OUT.tosa or OUT.dot"));
    }
  }
  if (options.split) {
    convert_parts(options, change);
    return;
  }
  Model model = load(options);
  const std::vector<std::string> notes = change(model);
  write(model.graph, options);
  report_notes(notes);
}

}  // namespace command
