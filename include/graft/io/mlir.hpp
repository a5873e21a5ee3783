// MLIR text: `to_mlir`, `print_mlir` and `write_mlir` write it, and `parse_mlir` and `read_mlir` read it.
#pragma once

#include <string>
#include <string_view>

#include "graft/io/file.hpp"
#include "graft/io/mlir/parser.hpp"
#include "graft/io/mlir/printer.hpp"

namespace graft {

/// Reads a file of MLIR text, as `parse_mlir` does.
inline Graph read_mlir(const std::string& path, const Dialect& dialect) {
  return parse_mlir(MappedFile(path).text(), path, dialect);
}

/// Adds what `to_mlir` gives to a file, which the caller commits.
inline void write_mlir(OutputFile& file, const Graph& graph, MlirForm form = MlirForm::custom) {
  file.reserve(detail::mlir::least_size(graph));
  print_mlir(graph, [&file](std::string_view piece) { file.write(piece); }, form);
}

/// Writes what `to_mlir` gives. A failure leaves an existing file as it was.
inline void write_mlir(const std::string& path, const Graph& graph, MlirForm form = MlirForm::custom) {
  OutputFile file(path);
  write_mlir(file, graph, form);
  file.commit();
}

}  // namespace graft
