// Reads TensorFlow's GraphDef, the format of a frozen model, in its binary or its text form.
//
// A node with op X becomes the dialect's "tf.X". A node that the dialect does not cover becomes an opaque
// op, for a later step to refuse by name. Only what the outputs need is read. Control edges are dropped,
// but a node that the outputs wait for stays if it may have an effect.
#pragma once

#include <string>
#include <string_view>

#include "graft/io/file.hpp"
#include "graft/io/graphdef/decode.hpp"
#include "graft/io/graphdef/import.hpp"
#include "graft/io/graphdef/text.hpp"
#include "graft/io/selection.hpp"

namespace graft {

/// The graph in `bytes`, with the entry `main`. `file_name` names them in messages.
/// Inputs and outputs are selected as `node` or `node:1`.
inline Graph parse_graphdef(std::string_view bytes, const std::string& file_name, const Dialect& dialect,
                            const Selection& selection = {}) {
  const detail::graphdef::Source source{bytes, file_name};
  return import_graph(detail::graphdef::decode_graph({source, bytes}), file_name, dialect, selection);
}

/// The same for protobuf's text format, as in a .pbtxt file. Errors of syntax have a line and a column.
inline Graph parse_text_graphdef(std::string_view text, const std::string& file_name, const Dialect& dialect,
                                 const Selection& selection = {}) {
  return parse_graphdef(detail::graphdef::TextEncoder(text, file_name).encode(), file_name, dialect,
                        selection);
}

/// The binary graph in a file or a pipe.
inline Graph read_graphdef(const std::string& path, const Dialect& dialect, const Selection& selection = {}) {
  return parse_graphdef(MappedFile(path).text(), path, dialect, selection);
}

}  // namespace graft
