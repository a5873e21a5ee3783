// Reads a TensorFlow Lite model.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/io/file.hpp"
#include "graft/ir/builder.hpp"
#include "graft/ir/entry.hpp"
#include "graft/ir/selection.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)
#include "graft/io/tflite/import.hpp"
#include "graft/io/tflite/ports.hpp"
#endif

namespace graft {

/// Reads the bytes of a `.tflite` file as ops of `dialect`, which should hold `tfl::dialect()`, and
/// `tf::dialect()` for branches and loops. Inputs and outputs are selected by a tensor's name or a
/// signature's key.
GRAFT_ENTRY Graph parse_tflite(std::string_view bytes, const std::string& file_name, const Dialect& dialect,
                               const Selection& selection = {});

/// Reads a `.tflite` file, as `parse_tflite` does.
inline Graph read_tflite(const std::string& path, const Dialect& dialect, const Selection& selection = {}) {
  return parse_tflite(MappedFile(path).text(), path, dialect, selection);
}

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)

namespace detail::tflite {

inline Ports select_outputs(PortNames names, const Selection& selection) {
  Ports outputs = selection.outputs.empty() ? names.own() : Ports();
  for (const std::string& name : selection.outputs) {
    outputs.push_back({name, names.find(name)});
  }
  return outputs;
}

/// The model's own inputs that the selection does not name. Of a part of the model, only those it needs.
inline std::vector<std::string> other_inputs(const Model& model, const Subgraph& graph, PortNames& names,
                                             const Selection& selection, const TensorIds& outputs) {
  TensorIds named;
  for (const InputSpec& input : selection.inputs) {
    if (!input.name.empty()) {
      named.push_back(names.find(input.name));
    }
  }
  const TensorIds own = tensors_of(names.own());
  const auto has = [](const TensorIds& ids, TensorId id) {
    return std::find(ids.begin(), ids.end(), id) != ids.end();
  };
  const bool is_whole = selection.outputs.empty() &&
                        std::all_of(named.begin(), named.end(), [&](TensorId id) { return has(own, id); });
  const std::vector<bool> needed = needed_tensors(
      graph, named, outputs, effects_of(model, graph, has_state(model, graph, named, outputs)));
  std::vector<std::string> others;
  for (const Port& port : names.own()) {
    if (!has(named, port.tensor) && (is_whole || needed[port.tensor])) {
      others.push_back(port.name);
    }
  }
  return others;
}

inline Graph import_model(Model& model, const Dialect& dialect, const Selection& selection) {
  const SignatureEntry signature(model, selection.signature);
  const Subgraph entry = model.subgraph(signature.subgraph());
  const bool by_key = !selection.signature.empty();
  PortNames input_names(entry, signature, SignatureEntry::inputs, by_key);
  const Ports outputs = select_outputs({entry, signature, SignatureEntry::outputs, by_key}, selection);
  require(!outputs.empty(), "the model has no outputs");

  Graph graph = Graph::without_functions(model.file_name());
  Builder builder(graph.add_function("main"));
  TensorIds inputs;
  Values arguments;
  for (const InputSpec& input :
       bind_inputs(selection, other_inputs(model, entry, input_names, selection, tensors_of(outputs)))) {
    inputs.push_back(input_names.find(input.name));
    const TensorEntry tensor = entry.tensor(inputs.back());
    const Type stated = selection.on_unsupported ? tensor.carried_type() : tensor.stated_type();
    // TFLite runs an input without sizes as a scalar, unless it is resized.
    const Type type =
        stated.is_ranked() || input.shape ? input_type(selection, input, stated) : stated.with(Shape{});
    arguments.push_back(builder.argument(type, input.name));
  }
  Refusals refusals;
  try {
    builder.set_results(Importer(model, entry, dialect, selection, refusals, builder)
                            .import(inputs, arguments, tensors_of(outputs)),
                        names_of(outputs));
  } catch (const Error&) {
    refusals.raise();  // One of them may be the cause.
    throw;
  }
  if (!selection.on_unsupported) {
    refusals.raise();
  }
  return graph;
}

}  // namespace detail::tflite

GRAFT_ENTRY Graph parse_tflite(std::string_view bytes, const std::string& file_name, const Dialect& dialect,
                               const Selection& selection) {
  try {
    require(bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3", "this is not a TensorFlow Lite model");
    const detail::flat::File file(bytes, file_name);
    detail::tflite::Model model(file);
    // Many operators may give rise to one note.
    Selection terse = selection;
    terse.note = [&selection, told = std::set<std::string>()](const std::string& note) mutable {
      if (told.insert(note).second) {
        selection.tell(note);
      }
    };
    return detail::tflite::import_model(model, dialect, terse);
  } catch (const Error& error) {
    throw error.at(file_name);
  }
}

#endif

}  // namespace graft
