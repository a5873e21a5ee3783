// Applies a selection to a graph that was read whole: its entry function, its arguments and its results.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/io/mlir/calls.hpp"
#include "graft/io/selection.hpp"
#include "graft/ir/spelling.hpp"

namespace graft::detail {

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

inline std::string usual_name_among(const std::string& name, const std::vector<std::string>& names) {
  return usual_name(
      name, [&](const std::string& each) { return std::count(names.begin(), names.end(), each) != 0; });
}

inline void erase_dead_ops(Region region) {
  const std::vector<Op> ops = region.ops();
  std::for_each(ops.rbegin(), ops.rend(), [](Op op) {
    if (op.is_dead() || (op.name() == "tf.Const" && op.result_count() == 1 && !op.result().is_used())) {
      op.erase();
    }
  });
}

inline void select_results(Region entry, std::vector<std::string> wanted) {
  const std::vector<std::string> names = output_names(entry);
  Values results;
  for (std::string& name : wanted) {
    name = usual_name_among(name, names);
    results.push_back(entry.yield().operand(position_of("output", name, names)));
  }
  Builder builder(entry);
  builder.derive_from(entry.yield());
  builder.set_results(results, wanted);

  erase_dead_ops(entry);  // What only the other results needed must not stand in the way of lowering.
}

inline void select_arguments(Region entry, Selection selection) {
  const Values arguments = entry.arguments();
  const std::vector<std::string> names = input_names(entry);
  for (InputSpec& input : selection.inputs) {
    input.name = usual_name_among(input.name, names);
  }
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

}  // namespace graft::detail
