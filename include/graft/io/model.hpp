// Reads a model in any format that graft knows, which it tells by the content and never by the name.
#pragma once

#include <string>
#include <string_view>

#include "graft/io/format.hpp"
#include "graft/io/graphdef.hpp"
#include "graft/io/mlir/parser.hpp"
#include "graft/io/saved_model.hpp"
#include "graft/io/select_entry.hpp"
#include "graft/io/tflite.hpp"
#include "graft/io/tosa/reader.hpp"

namespace graft {
namespace detail {

inline void refuse_function(const Selection& selection, const std::string& file_name) {
  if (!selection.function.empty()) {
    throw Error(Error::Kind::unsupported, "a function can be picked only in MLIR text", file_name);
  }
}

}  // namespace detail

/// The model in `bytes`: a GraphDef in either form, a TFLite model, a .tosa file or MLIR text. `file_name`
/// names them in messages. In MLIR text, inputs and outputs are selected by the names that `input_names` and
/// `output_names` give.
inline Graph parse_model(std::string_view bytes, const std::string& file_name, const Dialect& dialect,
                         const Selection& selection = {}) {
  if (bytes.empty()) {
    throw Error(Error::Kind::invalid, "the file is empty", file_name);
  }
  if (detail::is_tflite(bytes)) {
    detail::refuse_function(selection, file_name);
    return parse_tflite(bytes, file_name, dialect, selection);
  }
  detail::refuse_foreign_format(bytes, file_name);
  if (detail::is_saved_model(bytes)) {
    detail::refuse_function(selection, file_name);
    const auto no_files = [](const std::string&) -> std::string_view {
      decline("a SavedModel's variables are in other files, so it must be read from its folder");
    };
    return parse_saved_model(bytes, file_name, no_files, dialect, selection);
  }
  if (!selection.signature.empty()) {
    throw Error(Error::Kind::invalid, "only a SavedModel or a TFLite model has signatures", file_name);
  }
  if (detail::tosa_file::has_identifier(bytes)) {
    return detail::select(parse_tosa(bytes, file_name, dialect), file_name, dialect, selection);
  }
  const bool is_text = detail::is_text(bytes);
  if (is_text && !detail::is_text_graphdef(bytes)) {
    return detail::select(parse_mlir(bytes, file_name, dialect), file_name, dialect, selection);
  }
  detail::refuse_function(selection, file_name);
  if (is_text) {
    return parse_text_graphdef(bytes, file_name, dialect, selection);
  }
  return parse_graphdef(bytes, file_name, dialect, selection);
}

/// The model in a file, a pipe or a SavedModel's folder.
inline Graph read_model(const std::string& path, const Dialect& dialect, const Selection& selection = {}) {
  if (detail::saved_model::is_folder(path)) {
    detail::refuse_function(selection, path);
    return read_saved_model(path, dialect, selection);
  }
  const MappedFile file(path);
  if (detail::is_saved_model(file.text())) {
    detail::refuse_function(selection, path);
    return parse_saved_model(file.text(), path, detail::saved_model::mapped_files(), dialect, selection);
  }
  return parse_model(file.text(), path, dialect, selection);
}

}  // namespace graft
