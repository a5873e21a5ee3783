// Decodes saved_model.pb, and chooses one of its meta graphs and one of that graph's signatures.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graft/io/graphdef/decode.hpp"
#include "graft/ir/spelling.hpp"

namespace graft::detail::saved_model {

using graphdef::Fields;

struct TensorInfo {
  /// `node:0`. Empty for a sparse or ragged tensor, which is made of several.
  std::string_view port;
  graphdef::DataType dtype = graphdef::DataType::invalid;
  graphdef::PartialShape shape;
};

/// By key. The file gives them no order, so they take that of their keys.
using Tensors = std::map<std::string_view, TensorInfo>;

struct Signature {
  Tensors inputs;
  Tensors outputs;
};

struct MetaGraph {
  graphdef::GraphDef graph;
  std::map<std::string_view, Signature> signatures;
  /// The node that fills the variables from the checkpoint.
  std::string_view restore_op;
  /// The nodes that a loader runs after that.
  std::vector<std::string_view> init_ops;
};

/// The message field `number`, such as the value of a map's entry. Empty if it is missing.
inline Fields message_field(const Fields& holder, std::uint32_t number) {
  Fields found = holder.empty_message();
  for (Fields field = holder; field.next();) {
    found = field.number() == number ? field.message() : found;
  }
  return found;
}

/// Every value of the repeated text field `number`.
inline std::vector<std::string_view> text_fields(Fields field, std::uint32_t number) {
  std::vector<std::string_view> values;
  while (field.next()) {
    if (field.number() == number) {
      values.push_back(field.text());
    }
  }
  return values;
}

inline void decode_tensor_entry(const Fields& entry, Tensors& tensors) {
  TensorInfo info;
  for (Fields field = message_field(entry, 2); field.next();) {
    switch (field.number()) {
      case 1: info.port = field.text(); break;
      case 2: info.dtype = static_cast<graphdef::DataType>(field.integer()); break;
      case 3: info.shape = graphdef::decode_shape(field.message()); break;
      default: break;
    }
  }
  tensors[graphdef::text_field(entry, 1)] = info;
}

inline void decode_signature_entry(const Fields& entry, MetaGraph& meta) {
  Signature signature;
  for (Fields field = message_field(entry, 2); field.next();) {
    switch (field.number()) {
      case 1: decode_tensor_entry(field.message(), signature.inputs); break;
      case 2: decode_tensor_entry(field.message(), signature.outputs); break;
      default: break;
    }
  }
  const std::string_view key = graphdef::text_field(entry, 1);
  if (key == "__saved_model_init_op") {
    for (const auto& [name, info] : signature.outputs) {
      meta.init_ops.push_back(info.port);
    }
  } else if (key != "__saved_model_train_op") {
    meta.signatures[key] = signature;
  }
}

inline void decode_collection_entry(const Fields& entry, MetaGraph& meta) {
  const std::string_view key = graphdef::text_field(entry, 1);
  if (key == "saved_model_main_op" || key == "legacy_init_op") {
    for (const std::string_view node : text_fields(message_field(message_field(entry, 2), 1), 1)) {
      meta.init_ops.push_back(node);
    }
  }
}

inline MetaGraph decode_meta_graph(Fields field) {
  MetaGraph meta;
  while (field.next()) {
    switch (field.number()) {
      case 2: meta.graph = graphdef::decode_graph(field.message()); break;
      case 3: meta.restore_op = graphdef::text_field(field.message(), 3); break;
      case 4: decode_collection_entry(field.message(), meta); break;
      case 5: decode_signature_entry(field.message(), meta); break;
      default: break;
    }
  }
  return meta;
}

/// Decodes the only meta graph, or else the one for serving with the fewest other tags, such as "gpu".
inline MetaGraph decode_saved_model(Fields field) {
  std::optional<Fields> last;
  std::optional<Fields> serving;
  std::size_t count = 0;
  std::size_t fewest = 0;
  while (field.next()) {
    if (field.number() == 2) {
      ++count;
      last = field.message();
      const std::vector<std::string_view> tags = text_fields(message_field(*last, 1), 4);
      if (std::find(tags.begin(), tags.end(), "serve") != tags.end() && (!serving || tags.size() < fewest)) {
        serving = last;
        fewest = tags.size();
      }
    }
  }
  if (!last) {
    fail("the SavedModel has no meta graph");
  }
  require(serving || count == 1, "none of the SavedModel's ", count, " meta graphs has the tag 'serve'");
  return decode_meta_graph(serving.value_or(*last));
}

template <std::copyable T>
std::vector<std::string> keys_of(const std::map<std::string_view, T>& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& [key, value] : map) {
    keys.emplace_back(key);
  }
  return keys;
}

/// The one that is wanted, or else "serving_default", or else the only one.
inline const Signature& choose_signature(const MetaGraph& meta, std::string_view wanted) {
  const auto found = meta.signatures.find(wanted.empty() ? "serving_default" : wanted);
  if (found != meta.signatures.end()) {
    return found->second;
  }
  const std::vector<std::string> known = keys_of(meta.signatures);
  require(wanted.empty(), "there is no signature ", quote(wanted), "; the model has ", list_names(known),
          did_you_mean(wanted, known));
  require(!meta.signatures.empty(), "the model has no signature, so its output nodes must be named");
  require(meta.signatures.size() == 1, "a signature must be chosen; the model has ", list_names(known));
  return meta.signatures.begin()->second;
}

}  // namespace graft::detail::saved_model
