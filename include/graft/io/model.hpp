// Reads a model in any format that graft knows, which it tells by the content and never by the name.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/io/format.hpp"
#include "graft/io/graphdef.hpp"
#include "graft/io/mlir/calls.hpp"
#include "graft/io/mlir/parser.hpp"
#include "graft/io/saved_model.hpp"
#include "graft/io/tflite.hpp"
#include "graft/io/tosa/reader.hpp"
#include "graft/ir/spelling.hpp"

namespace graft {
namespace detail {

inline std::size_t position_of(std::string_view role, const std::string& name,
                               const std::vector<std::string>& names) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    fail("there is no ", role, ' ', quote(name), "; the model has ", list_names(names),
         did_you_mean(name, names));
  }
  require(std::count(found, names.end(), name) == 1, "more than one ", role, " is called ", quote(name));
  return static_cast<std::size_t>(found - names.begin());
}

inline void erase_dead_ops(Region region) {
  const std::vector<Op> ops = region.ops();
  std::for_each(ops.rbegin(), ops.rend(), [](Op op) {
    if (op.is_dead() || (op.name() == "tf.Const" && op.result_count() == 1 && !op.result().is_used())) {
      op.erase();
    }
  });
}

inline void select_results(Region entry, const std::vector<std::string>& wanted) {
  const std::vector<std::string> names = output_names(entry);
  Values results;
  for (const std::string& name : wanted) {
    results.push_back(entry.yield().operand(position_of("output", name, names)));
  }
  Builder builder(entry);
  builder.derive_from(entry.yield());
  builder.set_results(results, wanted);

  erase_dead_ops(entry);  // What only the other results needed must not stand in the way of lowering.
}

inline void select_arguments(Region entry, const Selection& selection) {
  const Values arguments = entry.arguments();
  const std::vector<std::string> names = input_names(entry);
  Table<Id> order;
  bool pinned = false;
  for (const InputSpec& input : bind_inputs(selection, names)) {
    const std::size_t position = position_of("input", input.name, names);
    const Value argument = arguments[position];
    if (position != order.size()) {
      rename(argument, input.name);  // It may be known only by the position that it leaves.
    }
    const Type type = input_type(selection, input, argument.type());
    pinned = pinned || type != argument.type();
    argument.set_type(type);
    order.push_back(argument.id());
  }
  entry.storage()->regions[entry.id()].arguments = std::move(order);
  if (pinned) {
    walk(entry, refine_types);
  }
}

inline void select_function(Graph& graph, const std::string& name) {
  std::vector<Region> others = graph.functions();
  std::vector<std::string> names;
  names.reserve(others.size());
  for (const Region function : others) {
    names.emplace_back(function.name());
  }
  const Region entry = others[position_of("function", name, names)];
  std::erase(others, entry);
  for (std::vector<Region> needed{entry}; !needed.empty();) {
    const Region caller = needed.back();
    needed.pop_back();
    walk(caller, [&](Op op) {
      for (const NamedAttribute& attribute : op.attributes()) {
        const auto called = std::partition(others.begin(), others.end(), [&](Region function) {
          return !mlir::may_name(attribute.value, function.name());
        });
        needed.insert(needed.end(), called, others.end());
        others.erase(called, others.end());
      }
    });
  }
  for (const Region function : others) {
    graph.erase_function(function);
  }
  const Table<Id>& order = entry.storage()->functions;
  std::iter_swap(order.begin(), std::find(order.begin(), order.end(), entry.id()));
  if (graph.main() != entry) {
    decline("function ", quote(name), " refers to 'main', so it cannot take its place as the entry");
  }
}

/// As in a GraphDef, where they hang on control edges.
inline void drop_assertions(const Graph& graph, const Selection& selection) {
  std::size_t count = 0;
  walk(graph, [&](Op op) {
    if (op.name() == "tf.Assert" && op.result_count() == 0) {
      op.erase();
      ++count;
    }
  });
  if (count != 0) {
    selection.tell(str("assertions are not checked; the model has ", count));
    for (const Region function : graph.functions()) {
      erase_dead_ops(function);
    }
  }
}

/// For formats that state an entry function. Its arguments and results can be selected, but no inner value.
inline Graph select(Graph graph, const std::string& file_name, const Dialect& dialect,
                    const Selection& selection) {
  try {
    if (!selection.function.empty()) {
      select_function(graph, selection.function);
    }
    mlir::inline_calls(graph, dialect);
    drop_assertions(graph, selection);
    if (!selection.outputs.empty()) {
      select_results(graph.main(), selection.outputs);
    }
    select_arguments(graph.main(), selection);
    return graph;
  } catch (const Error& error) {
    throw error.at(file_name);
  }
}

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
  if (const std::string_view format = detail::foreign_format(bytes); !format.empty()) {
    throw Error(Error::Kind::unsupported, str("this is ", format), file_name);
  }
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
