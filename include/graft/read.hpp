// Reads a model: a reader of io/ turns its bytes into ops, and the import passes finish them.
//
// Each function takes `options` for those passes, with which a caller can trace, dump or time them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/dialect/tosa/profiles.hpp"
#include "graft/io/file.hpp"
#include "graft/io/mlir/parser.hpp"
#include "graft/io/tflite.hpp"
#include "graft/io/tosa/reader.hpp"
#include "graft/ir/clone.hpp"
#include "graft/ir/entry.hpp"
#include "graft/passes/import.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)
#include "graft/io/format.hpp"
#include "graft/io/graphdef/decode.hpp"
#include "graft/io/graphdef/import.hpp"
#include "graft/io/graphdef/text.hpp"
#include "graft/io/plan/reader.hpp"
#include "graft/io/saved_model/import.hpp"
#include "graft/passes/loops/functionalize.hpp"
#endif

namespace graft {

/// The GraphDef in `bytes`, with the entry `main`. `file_name` names them in messages.
/// Inputs and outputs are selected as `node` or `node:1`.
GRAFT_ENTRY Graph parse_graphdef(std::string_view bytes, const std::string& file_name, const Dialect& dialect,
                                 const Selection& selection = {}, const PipelineOptions& options = {});

/// The same for protobuf's text format, as in a .pbtxt file. Errors of syntax have a line and a column.
GRAFT_ENTRY Graph parse_text_graphdef(std::string_view text, const std::string& file_name,
                                      const Dialect& dialect, const Selection& selection = {},
                                      const PipelineOptions& options = {});

/// The binary GraphDef in a file or a pipe.
GRAFT_ENTRY Graph read_graphdef(const std::string& path, const Dialect& dialect,
                                const Selection& selection = {}, const PipelineOptions& options = {});

/// The SavedModel whose saved_model.pb or .pbtxt holds `bytes` and is called `file_name`. `files` is asked
/// for those of the checkpoint that are needed, by path: `variables/...` in the folder of `file_name`.
GRAFT_ENTRY Graph parse_saved_model(std::string_view bytes, const std::string& file_name,
                                    const FileSource& files, const Dialect& dialect,
                                    const Selection& selection = {}, const PipelineOptions& options = {});

/// The SavedModel at `path`, which is its folder or its saved_model.pb.
GRAFT_ENTRY Graph read_saved_model(const std::string& path, const Dialect& dialect,
                                   const Selection& selection = {}, const PipelineOptions& options = {});

/// The model in `bytes`: a GraphDef in either form, a TFLite model, a .tosa file or MLIR text, which it
/// tells by the content. `file_name` names them in messages. In MLIR text, inputs and outputs are selected by
/// the names that `input_names` and `output_names` give.
GRAFT_ENTRY Graph parse_model(std::string_view bytes, const std::string& file_name, const Dialect& dialect,
                              const Selection& selection = {}, const PipelineOptions& options = {});

/// The model in a file, a pipe or a SavedModel's folder, or the parts in a plan's folder as one graph.
GRAFT_ENTRY Graph read_model(const std::string& path, const Dialect& dialect, const Selection& selection = {},
                             const PipelineOptions& options = {});

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)

namespace detail {

inline void refuse_function(const Selection& selection, const std::string& file_name) {
  if (!selection.function.empty()) {
    throw Error(Error::Kind::unsupported, "a function can be picked only in MLIR text", file_name);
  }
}

inline void refuse_signature(const Selection& selection, const std::string& file_name) {
  if (!selection.signature.empty()) {
    throw Error(Error::Kind::invalid, "only a SavedModel or a TFLite model has signatures", file_name);
  }
}

inline Graph finish(Graph graph, const std::string& file_name, const Pipeline& passes,
                    const PipelineOptions& options) {
  try {
    passes.run(graph, options);
    return graph;
  } catch (const Error& error) {
    throw error.at(file_name);
  }
}

inline Graph import_with_loops(const graphdef::GraphDef& proto, const std::string& file_name,
                               const Dialect& dialect, const Selection& selection) {
  try {
    const std::optional<graphdef::FunctionalGraph> functional = functionalize(proto, selection);
    return import_graph(functional ? functional->proto : proto, file_name, dialect, selection);
  } catch (const Error& error) {
    throw error.at(file_name);
  }
}

/// For the readers that can cut at an inner node, and so read only what is selected. The passes that select
/// stay in place with nothing to do, so that every format has the same ones to watch.
inline Pipeline passes_after_selection(const Dialect& dialect, const Selection& selection) {
  std::vector<Pass> passes;
  for (const Pass& each : import_passes(dialect, selection)) {
    passes.push_back(each.name().starts_with("select-") ? pass(each.name(), [](Graph&) {}) : each);
  }
  return Pipeline(std::move(passes));
}

}  // namespace detail

GRAFT_ENTRY Graph parse_graphdef(std::string_view bytes, const std::string& file_name, const Dialect& dialect,
                                 const Selection& selection, const PipelineOptions& options) {
  const detail::graphdef::Source source{bytes, file_name};
  Graph graph = detail::import_with_loops(detail::graphdef::decode_graph({source, bytes}), file_name, dialect,
                                          selection);
  return detail::finish(std::move(graph), file_name, detail::passes_after_selection(dialect, selection),
                        options);
}

GRAFT_ENTRY Graph parse_text_graphdef(std::string_view text, const std::string& file_name,
                                      const Dialect& dialect, const Selection& selection,
                                      const PipelineOptions& options) {
  return parse_graphdef(detail::graphdef::TextEncoder(text, file_name).encode(), file_name, dialect,
                        selection, options);
}

GRAFT_ENTRY Graph read_graphdef(const std::string& path, const Dialect& dialect, const Selection& selection,
                                const PipelineOptions& options) {
  return parse_graphdef(MappedFile(path).text(), path, dialect, selection, options);
}

GRAFT_ENTRY Graph parse_saved_model(std::string_view bytes, const std::string& file_name,
                                    const FileSource& files, const Dialect& dialect,
                                    const Selection& selection, const PipelineOptions& options) {
  const auto import_nodes = [&](const detail::graphdef::GraphDef& proto, const Selection& by_node) {
    return detail::import_with_loops(proto, file_name, dialect, by_node);
  };
  return detail::finish(detail::saved_model::import_bytes(bytes, file_name, files, selection, import_nodes),
                        file_name, detail::passes_after_selection(dialect, selection), options);
}

GRAFT_ENTRY Graph read_saved_model(const std::string& path, const Dialect& dialect,
                                   const Selection& selection, const PipelineOptions& options) {
  const std::string file = detail::saved_model::graph_file(path);
  return parse_saved_model(MappedFile(file).text(), file, detail::saved_model::mapped_files(), dialect,
                           selection, options);
}

GRAFT_ENTRY Graph parse_model(std::string_view bytes, const std::string& file_name, const Dialect& dialect,
                              const Selection& selection, const PipelineOptions& options) {
  if (bytes.empty()) {
    throw Error(Error::Kind::invalid, "the file is empty", file_name);
  }
  if (detail::is_tflite(bytes)) {
    detail::refuse_function(selection, file_name);
    return detail::finish(parse_tflite(bytes, file_name, dialect, selection), file_name,
                          detail::passes_after_selection(dialect, selection), options);
  }
  detail::refuse_foreign_format(bytes, file_name);
  if (detail::is_saved_model(bytes)) {
    detail::refuse_function(selection, file_name);
    const auto no_files = [](const std::string&) -> std::string_view {
      decline("a SavedModel's variables are in other files, so it must be read from its folder");
    };
    return parse_saved_model(bytes, file_name, no_files, dialect, selection, options);
  }
  detail::refuse_signature(selection, file_name);
  if (detail::tosa_file::has_identifier(bytes)) {
    return detail::finish(parse_tosa(bytes, file_name, dialect), file_name, import_passes(dialect, selection),
                          options);
  }
  const bool is_text = detail::is_text(bytes);
  if (is_text && !detail::is_text_graphdef(bytes)) {
    return detail::finish(parse_mlir(bytes, file_name, dialect), file_name, import_passes(dialect, selection),
                          options);
  }
  detail::refuse_function(selection, file_name);
  if (is_text) {
    return parse_text_graphdef(bytes, file_name, dialect, selection, options);
  }
  return parse_graphdef(bytes, file_name, dialect, selection, options);
}

GRAFT_ENTRY Graph read_model(const std::string& path, const Dialect& dialect, const Selection& selection,
                             const PipelineOptions& options) {
  if (detail::plan_file::is_folder(path)) {
    detail::refuse_function(selection, path);
    detail::refuse_signature(selection, path);
    return detail::finish(detail::plan_file::Reader(path, dialect).read(), path,
                          import_passes(dialect, selection), options);
  }
  if (detail::saved_model::is_folder(path)) {
    detail::refuse_function(selection, path);
    return read_saved_model(path, dialect, selection, options);
  }
  const MappedFile file(path);
  if (detail::is_saved_model(file.text())) {
    detail::refuse_function(selection, path);
    return parse_saved_model(file.text(), path, detail::saved_model::mapped_files(), dialect, selection,
                             options);
  }
  return parse_model(file.text(), path, dialect, selection, options);
}

#endif

}  // namespace graft
