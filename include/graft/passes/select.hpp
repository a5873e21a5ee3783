// Applies a selection to a graph that was read whole: its entry function, its arguments and its results.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/builder.hpp"
#include "graft/ir/selection.hpp"
#include "graft/ir/spelling.hpp"
#include "graft/passes/assertions.hpp"
#include "graft/passes/functions.hpp"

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

/// Its arguments and results can be selected, but no inner value.
inline void select_ports(Graph& graph, const Selection& selection) {
  if (!selection.outputs.empty()) {
    select_results(graph.main(), selection.outputs);
    remove_unneeded(graph);  // What only the other results needed must not stand in the way of lowering.
  }
  select_arguments(graph.main(), selection);
}

inline void select_function(Graph& graph, const Selection& selection) {
  const std::string& name = selection.function;
  if (name.empty()) {
    return;
  }
  const std::vector<Region> functions = graph.functions();
  const auto names =
      functions | ranges::views::transform(&Region::name) | ranges::to<std::vector<std::string>>();
  const Region entry = functions[position_of("function", name, names)];
  keep_functions(graph, [entry](Region function) { return function == entry; }, [](Region /*function*/) {});
  const Table<Id>& order = entry.storage()->functions;
  std::iter_swap(order.begin(), std::find(order.begin(), order.end(), entry.id()));
  if (graph.main() != entry) {
    decline("function ", quote(name), " refers to 'main', so it cannot take its place as the entry");
  }
}

}  // namespace graft::detail
