// Tells formats apart by their content, and says what to do with those that graft does not read.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "graft/io/graphdef/text_fields.hpp"
#include "graft/io/graphdef/text_lexer.hpp"
#include "graft/io/graphdef/wire.hpp"

namespace graft::detail {

/// Every node of a binary GraphDef has the tag of its `op` field. Text may have another stray control
/// character, in a comment or as a mistake that deserves a line and a column.
inline bool is_text(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, std::size_t{1} << 16);
  if (start.find('\x12') != std::string_view::npos) {
    return false;
  }
  const auto controls = std::count_if(start.begin(), start.end(), [](char c) {
    return static_cast<unsigned char>(c) < ' ' && (c < '\t' || c > '\r');
  });
  return controls <= std::ssize(start) / 64;
}

/// The first word that is in no `#` comment. An MLIR alias passes for one, but no field's name follows it.
inline std::string_view first_word(std::string_view text) { return graphdef::TextLexer(text, "").word(); }

inline bool is_text_graphdef(std::string_view text) {
  return graphdef::find_field(graphdef::Form::graph, first_word(text)).has_value();
}

inline bool is_text_saved_model(std::string_view bytes) {
  return is_text(bytes) && graphdef::find_field(graphdef::Form::saved_model, first_word(bytes)).has_value();
}

/// In binary form, it starts with version 1 of its schema and a meta graph.
inline bool is_saved_model(std::string_view bytes) {
  return bytes.starts_with("\x08\x01\x12") || is_text_saved_model(bytes);
}

/// A GraphDef starts with a line feed, and may have its first node's name where TFLite has its mark.
inline bool is_tflite(std::string_view bytes) {
  return bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3" && bytes[0] != '\n';
}

/// Its graph comes first or second, in field 2. There a GraphDef has its library, whose functions lack the
/// field 2 in which a node has its op.
inline bool is_meta_graph(std::string_view bytes) {
  const graphdef::Source source{bytes, ""};
  const auto reaches = [](graphdef::Fields& fields, std::uint32_t number) {
    return fields.next() && (fields.number() == number || (fields.next() && fields.number() == number));
  };
  try {
    graphdef::Fields fields(source, bytes);
    for (const std::uint32_t number : {2U, 1U, 2U}) {
      if (!reaches(fields, number)) {
        return false;
      }
      fields = fields.message();
    }
    return bytes[0] == '\n' || bytes[0] == '\x12';
  } catch (const Error&) {
    return false;  // The reader of GraphDefs says what is wrong.
  }
}

inline constexpr std::string_view meta_graph_format =
    "a MetaGraph, part of a TensorFlow 1 checkpoint; restore it with tf.compat.v1.train.import_meta_graph, "
    "and export a SavedModel";
inline constexpr std::string_view checkpoint_format =
    "part of a TensorFlow checkpoint; restore it in TensorFlow and export a SavedModel, or give the folder "
    "of the one that it is in";

inline constexpr std::string_view lfs_pointer_format =
    "a Git LFS pointer; fetch the model with 'git lfs pull'";

/// Any file of a model may be one, in a clone that was made without Git LFS.
inline bool is_lfs_pointer(std::string_view bytes) { return bytes.starts_with("version https://git-lfs"); }

inline std::string_view foreign_text_format(std::string_view text) {
  if (is_lfs_pointer(text)) {
    return lfs_pointer_format;
  }
  const std::string_view word = first_word(text);
  if (word == "meta_info_def" || word == "graph_def") {
    return meta_graph_format;
  }
  return word == "model_checkpoint_path" ? checkpoint_format : "";
}

inline std::string_view foreign_binary_format(std::string_view bytes) {
  // A zip archive lists its files at its end.
  const std::string_view end = bytes.substr(bytes.size() - std::min<std::size_t>(bytes.size(), 4096));
  if (bytes.starts_with("PK\x03\x04") && end.find("model.weights.") != std::string_view::npos) {
    return "a Keras model; export it with keras.saving.load_model(FILE).export(FOLDER), and give the folder";
  }
  constexpr std::string_view utf16 = "UTF-16 text; save it as UTF-8";
  for (const auto& [magic, format] : {
           std::pair<std::string_view, std::string_view>{"ML\xEFR",
                                                         "MLIR bytecode; print it as text with mlir-opt"},
           {"\x93NUMPY", "a NumPy array; give it with --input"},
           {"\x89HDF",
            "an HDF5 file; if it holds a Keras model, export that with "
            "keras.saving.load_model(FILE).export(FOLDER), and give the folder"},
           {"PK\x03\x04", "a zip archive; unpack it"},
           {"\x1F\x8B", "a gzip file; unpack it"},
           {"\xFF\xFE", utf16},
           {"\xFE\xFF", utf16},
       }) {
    if (bytes.starts_with(magic)) {
      return format;
    }
  }
  // Field 1 is a version: 3 or more in ONNX, and 1 in a SavedModel. In a GraphDef it is no number.
  if (bytes.size() >= 3 && bytes[0] == '\x08' && bytes[1] >= 3 && bytes[1] < ' ') {
    return "an ONNX model; export a SavedModel from its source, or convert it to one with onnx2tf";
  }
  if (bytes.ends_with("\x57\xFB\x80\x8B\x24\x75\x47\xDB") && bytes[0] == '\0') {  // The index's table.
    return checkpoint_format;
  }
  return is_meta_graph(bytes) ? meta_graph_format : "";
}

/// What the bytes are and what to do with them, if they are easily mistaken for a model that graft reads.
inline std::string_view foreign_format(std::string_view bytes) {
  const std::string_view binary = foreign_binary_format(bytes);
  return binary.empty() && is_text(bytes) ? foreign_text_format(bytes) : binary;
}

inline void refuse_foreign_format(std::string_view bytes, const std::string& file_name) {
  if (const std::string_view format = foreign_format(bytes); !format.empty()) {
    throw Error(Error::Kind::unsupported, str("this is ", format), file_name);
  }
}

}  // namespace graft::detail
