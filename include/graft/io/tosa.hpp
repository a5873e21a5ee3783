// TOSA 1.0 flatbuffers: `to_tosa` and `write_tosa` write them, and `parse_tosa` and `read_tosa` read them.
#pragma once

#include <string>

#include "graft/io/file.hpp"
#include "graft/io/tosa/reader.hpp"
#include "graft/io/tosa/writer.hpp"
#include "graft/ir/entry.hpp"

namespace graft {

/// Reads a `.tosa` file, as `parse_tosa` does.
inline Graph read_tosa(const std::string& path, const Dialect& dialect) {
  return parse_tosa(MappedFile(path).text(), path, dialect);
}

/// Adds what `to_tosa` gives to a file, which the caller commits.
GRAFT_ENTRY void write_tosa(OutputFile& file, const Graph& graph);

/// Writes what `to_tosa` gives. A failure leaves an existing file as it was.
inline void write_tosa(const std::string& path, const Graph& graph) {
  OutputFile file(path);
  write_tosa(file, graph);
  file.commit();
}

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)

GRAFT_ENTRY void write_tosa(OutputFile& file, const Graph& graph) {
  file.write(detail::tosa_file::Writer().write(graph));
}

#endif

}  // namespace graft
