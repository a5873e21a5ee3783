// Reads a SavedModel, the folder that TensorFlow 1, TensorFlow 2 and Keras export for serving.
//
// One signature becomes the entry `main`, and the variables that it needs get the checkpoint's values. Its
// inputs and outputs are selected by their keys. Only if the model has no signature are they selected by
// node.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/io/file.hpp"
#include "graft/io/format.hpp"
#include "graft/io/graphdef/text.hpp"
#include "graft/io/graphdef/topology.hpp"
#include "graft/io/saved_model/variables.hpp"

namespace graft::detail::saved_model {

/// A selection in terms of the graph's nodes, and the keys that its inputs and outputs had.
struct Binding {
  Selection by_node;
  std::vector<std::string> input_keys{};
  std::vector<std::string> output_keys{};
};

inline const TensorInfo& find_tensor(std::string_view role, const Tensors& tensors, std::string_view key) {
  const auto found = tensors.find(key);
  if (found == tensors.end()) {
    const std::vector<std::string> known = keys_of(tensors);
    fail("there is no ", role, ' ', quote(key), "; the signature has ", list_names(known),
         did_you_mean(key, known));
  }
  if (found->second.port.empty()) {
    decline(role, ' ', quote(key), " is a sparse or composite tensor");
  }
  return found->second;
}

/// The key that `name` stands for. It may also be a tensor's name, which `saved_model_cli` shows beside it.
inline std::string key_for(const std::string& name, const Tensors& tensors) {
  std::string key = usual_name(name, [&](const std::string& each) { return tensors.contains(each); });
  if (name.empty() || tensors.contains(key)) {
    return key;
  }
  const auto named = std::find_if(tensors.begin(), tensors.end(),
                                  [&](const auto& entry) { return entry.second.port == name; });
  return named == tensors.end() ? key : std::string(named->first);
}

inline Binding bind_signature(const Signature& signature, Selection selection) {
  for (InputSpec& input : selection.inputs) {
    input.name = key_for(input.name, signature.inputs);
  }
  for (std::string& output : selection.outputs) {
    output = key_for(output, signature.outputs);
  }
  Binding binding{selection};
  binding.by_node.inputs.clear();
  for (const InputSpec& input : bind_inputs(selection, keys_of(signature.inputs))) {
    const TensorInfo& info = find_tensor("input", signature.inputs, input.name);
    const Type type = input_type(selection, input, graphdef::with_shape(to_type(info.dtype), info.shape));
    binding.by_node.inputs.push_back(
        {std::string(info.port), type.is_ranked() ? type.shape() : graphdef::PartialShape(), type.dtype()});
    binding.input_keys.push_back(input.name);
  }
  binding.by_node.outputs.clear();
  binding.output_keys = selection.outputs.empty() ? keys_of(signature.outputs) : selection.outputs;
  require(!binding.output_keys.empty(), "the signature has no outputs");
  for (const std::string& key : binding.output_keys) {
    binding.by_node.outputs.emplace_back(find_tensor("output", signature.outputs, key).port);
  }
  return binding;
}

inline void name_by_keys(Region entry, const Binding& binding) {
  const Values arguments = entry.arguments();
  for (std::size_t i = 0; i < binding.input_keys.size(); ++i) {
    rename(arguments[i], binding.input_keys[i]);
  }
  Builder builder(entry);
  builder.derive_from(entry.yield());
  builder.set_results(entry.results(), binding.output_keys);
}

/// Makes ops of the frozen nodes.
using ImportNodes = std::function<Graph(const graphdef::GraphDef&, const Selection&)>;

inline Graph import_model(const graphdef::Source& source, const FileSource& files, const Selection& selection,
                          const ImportNodes& import_nodes) {
  const std::string file_name(source.file_name);
  MetaGraph meta = decode_saved_model({source, source.bytes});
  const bool by_node = meta.signatures.empty() && selection.signature.empty() && !selection.outputs.empty();
  const Binding binding = by_node ? Binding{selection, {}, selection.outputs}
                                  : bind_signature(choose_signature(meta, selection.signature), selection);
  std::vector<std::string_view> inputs;
  inputs.reserve(binding.by_node.inputs.size());
  for (const InputSpec& input : binding.by_node.inputs) {
    inputs.emplace_back(input.name);
  }
  Freezer freezer(meta, source, Checkpoint(folder_of(file_name) + "variables/variables", files));
  try {
    freezer.freeze({binding.by_node.outputs.begin(), binding.by_node.outputs.end()}, inputs);
  } catch (const Error& error) {
    selection.pass_over(error);  // The variables then stay, as opaque ops.
  }
  Graph graph = import_nodes(meta.graph, binding.by_node);
  name_by_keys(graph.main(), binding);
  return graph;
}

inline bool is_folder(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

/// The file that holds the graph of the SavedModel at `path`, which is that file or its folder.
inline std::string graph_file(const std::string& path) {
  if (!is_folder(path)) {
    return path;
  }
  for (const std::string_view name : {"saved_model.pb", "saved_model.pbtxt"}) {
    std::string file = str(path, path.ends_with('/') ? "" : "/", name);
    if (::access(file.c_str(), F_OK) == 0 || errno != ENOENT) {
      return file;
    }
  }
  throw Error(Error::Kind::invalid, "this folder is no SavedModel: it has no saved_model.pb", path);
}

/// Keeps the files that it opens.
inline FileSource mapped_files() {
  return [open = std::make_shared<std::deque<MappedFile>>()](const std::string& path) {
    if (is_lfs_pointer(open->emplace_back(path).text())) {
      throw Error(Error::Kind::invalid, str("this is ", lfs_pointer_format), path);
    }
    return open->back().text();
  };
}

inline Graph import_bytes(std::string_view bytes, const std::string& file_name, const FileSource& files,
                          const Selection& selection, const ImportNodes& import_nodes) {
  refuse_foreign_format(bytes, file_name);
  const bool is_text = is_text_saved_model(bytes);
  const std::string encoded =
      is_text ? graphdef::TextEncoder(bytes, file_name).encode(graphdef::Form::saved_model) : "";
  try {
    return import_model({is_text ? encoded : bytes, file_name}, files, selection, import_nodes);
  } catch (const Error& error) {
    throw error.at(file_name);
  }
}

}  // namespace graft::detail::saved_model
