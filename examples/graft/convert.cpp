// From MODEL to -o: the reading and writing that `graft lower` and `graft rewrite` share.
#include <filesystem>

#include "command.hpp"
#include "graft/io/dot.hpp"
#include "graft/io/file.hpp"
#include "graft/io/mlir.hpp"
#include "graft/io/mlir/split.hpp"
#include "graft/io/plan/folder.hpp"
#include "graft/io/tosa.hpp"
#include "graft/ir/spelling.hpp"
#include "graft/report.hpp"

namespace command {
namespace {

namespace fs = std::filesystem;

void report_notes(const std::vector<std::string>& notes, const Options& options) {
  for (const std::string& note : notes) {
    options.session->report("note", note);
  }
}

bool is_standard_output(const std::string& destination) { return destination.empty() || destination == "-"; }

graft::MlirForm form_of(const Options& options) {
  return options.generic ? graft::MlirForm::generic : graft::MlirForm::custom;
}

std::string suffix_of(const fs::path& path) {
  const std::string name = path.filename().string();
  return graft::detail::lower_case(name.substr(std::min(name.rfind('.'), name.size())));
}

/// Any other suffix gets MLIR text, but these promise another format.
void refuse_foreign_suffix(const std::string& suffix) {
  constexpr const char* ours = "-o takes OUT.mlir, OUT.tosa or OUT.dot";
  constexpr const char* picture = "write OUT.dot, and draw that with Graphviz";
  for (const auto& [foreign, advice] : {
           std::pair{".pb", ours},
           {".pbtxt", ours},
           {".tflite", ours},
           {".lite", ours},
           {".onnx", ours},
           {".h5", ours},
           {".keras", ours},
           {".npy", ours},
           {".png", picture},
           {".pdf", picture},
           {".mlirbc", "write OUT.mlir, and convert that with mlir-opt --emit-bytecode"},
           {".vgf", "write OUT.tosa, and convert that with Arm's model-converter"},
           {".vmfb", "write OUT.mlir with --generic, and compile that with iree-compile"},
       }) {
    if (suffix == foreign) {
      throw UsageError(graft::str("graft writes no ", suffix, " files; ", advice));
    }
  }
}

/// The paths that the model, its inputs and the rule files may lie at.
std::vector<fs::path> source_files(const Options& options) {
  const fs::path model = options.model;
  std::vector<fs::path> files{model};
  files.insert(files.end(), options.rule_files.begin(), options.rule_files.end());
  std::vector<std::string> inputs = options.inputs;
  inputs.insert(inputs.end(), options.constants.begin(), options.constants.end());
  inputs.insert(inputs.end(), options.calibration.begin(), options.calibration.end());
  for (const std::string& input : inputs) {
    if (const std::size_t equals = input.find('='); equals != std::string::npos) {
      files.emplace_back(input.substr(equals + 1));
    }
    if (input.ends_with(".npy")) {
      files.emplace_back(input);
    }
  }
  std::error_code ignored;
  if (graft::detail::plan_file::is_folder(options.model)) {
    namespace plan_file = graft::detail::plan_file;
    files.insert(files.end(), {model / plan_file::plan_name, model / plan_file::source_name});
    for (const std::string& part : plan_file::written_parts(options.model)) {
      files.push_back(model / part);
    }
  }
  const fs::path folder = fs::is_directory(model, ignored) ? model : model.parent_path();
  if (folder != model && model.stem() != "saved_model") {
    return files;
  }
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt", "fingerprint.pb", "keras_metadata.pb"}) {
    files.push_back(folder / name);
  }
  for (const char* name : {"variables", "assets"}) {
    const fs::recursive_directory_iterator first(folder / name, fs::directory_options::skip_permission_denied,
                                                 ignored);
    files.insert(files.end(), first, {});
  }
  return files;
}

/// `rewrite` may edit a file in place, if that keeps its format.
bool edits_in_place(const Options& options) {
  std::error_code ignored;
  const std::string suffix = suffix_of(options.destination);
  return options.may_edit_in_place && (suffix == ".mlir" || suffix == ".tosa") &&
         fs::equivalent(options.model, options.destination, ignored) &&
         suffix == suffix_of(fs::canonical(options.model, ignored));
}

std::string path_of(const std::string& destination) {
  return is_standard_output(destination) ? "/dev/stdout" : destination;
}

void check_report_path(const Options& options) {
  const auto resolved = [](const std::string& destination) {
    std::error_code ignored;
    const fs::path path = fs::absolute(graft::detail::follow_links(path_of(destination)), ignored);
    return fs::is_other(path, ignored) ? path : fs::weakly_canonical(path, ignored);
  };
  if (resolved(options.report) == resolved(options.destination)) {
    throw UsageError("--report and the result would go to the same place; give each a file of its own");
  }
  refuse_to_replace_source(options, "--report", options.report);
}

void write_graph(graft::OutputFile& file, const graft::Graph& graph, const Options& options) {
  if (const std::string suffix = suffix_of(options.destination); suffix == ".tosa") {
    graft::write_tosa(file, graph);
  } else if (suffix == ".dot") {
    file.write(graft::to_dot(graph));
  } else if (suffix == ".svg") {
    file.write(to_svg(graph));
  } else {
    graft::write_mlir(file, graph, form_of(options));
  }
}

bool is_page(const std::string& path) { return suffix_of(path) == ".html" || suffix_of(path) == ".htm"; }

void check_paths(const Options& options) {
  refuse_foreign_suffix(suffix_of(options.destination));
  if (!edits_in_place(options)) {
    refuse_to_replace_source(options, "-o", options.destination);
  }
  if (!options.report.empty()) {
    check_report_path(options);
  }
}

/// A part that fails does not stop the others. Standard output gets those that worked, but a file all or
/// none.
void convert_parts(const Options& options, const Change& change) {
  if (const std::string suffix = suffix_of(options.destination);
      suffix == ".dot" || suffix == ".svg" || suffix == ".tosa") {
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
      report_notes(change(model), options);
      text += graft::to_mlir(model.graph, form_of(options));
    } catch (const graft::Error& error) {
      options.session->report("error", error.what());
      ++failures;
    }
  }
  if (is_standard_output(options.destination) || failures == 0) {
    const auto files = options.session->output_files();
    files->open(path_of(options.destination)).write(text);
    files->commit();
  }
  graft::require(failures == 0, failures, " of ", parts.size(), " parts failed");
}

}  // namespace

void refuse_to_replace_source(const Options& options, const char* flag, const std::string& path) {
  std::error_code ignored;
  if (is_standard_output(path) || !fs::is_regular_file(path, ignored)) {
    return;
  }
  for (const fs::path& source : source_files(options)) {
    if (fs::equivalent(source, path, ignored)) {
      throw UsageError(graft::str(flag, ' ', path, " would replace the source file ", source.string(),
                                  "; write to another"));
    }
  }
}

std::string report_of(const Model& lowered, const graft::Graph& source, const Options& options) {
  const bool is_flatbuffer = suffix_of(options.destination) == ".tosa";
  return is_page(options.report)
             ? to_page(lowered, source, is_flatbuffer, options)
             : graft::to_report(source, lowered.graph, all_kernels(options),
                                is_flatbuffer ? graft::FileFormat::tosa : graft::FileFormat::mlir);
}

void save(const Model& model, const graft::Graph& source, const Options& options) {
  check_paths(options);
  const auto files = options.session->output_files();
  if (!options.report.empty()) {
    files->open(path_of(options.report)).write(report_of(model, source, options));
  }
  write_graph(files->open(path_of(options.destination)), model.graph, options);
  files->commit();
}

void convert(const Options& options, const Change& change) {
  check_paths(options);  // Also before the work, which may be long.
  if (options.split) {
    convert_parts(options, change);
    return;
  }
  Options reading = options;
  reading.keeps_history = is_page(options.report);
  Model model = load(reading);
  const graft::Graph source = options.report.empty() ? graft::Graph() : model.graph.clone();
  const std::vector<std::string> notes = change(model);
  save(model, source, options);
  report_notes(notes, options);
}

}  // namespace command
