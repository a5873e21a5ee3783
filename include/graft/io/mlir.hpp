// MLIR text: `print_mlir` and `to_mlir` write it, and `parse_mlir` and `read_mlir` read it.
#pragma once

#include <string>

#include "graft/io/file.hpp"
#include "graft/io/mlir/parser.hpp"
#include "graft/io/mlir/printer.hpp"

namespace graft {

/// Reads a file of MLIR text, as `parse_mlir` does.
inline Graph read_mlir(const std::string& path, const Dialect& dialect) {
  return parse_mlir(MappedFile(path).text(), path, dialect);
}

}  // namespace graft
