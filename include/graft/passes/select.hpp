// Applies a selection to a graph that was read whole: its entry function, its arguments and its results.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graft/ir/builder.hpp"
#include "graft/ir/selection.hpp"
#include "graft/ir/spelling.hpp"
#include "graft/passes/assertions.hpp"
#include "graft/passes/functions.hpp"

namespace graft::detail {

/// The names of a model's inputs, outputs or functions, each found in constant time.
class Roster {
 public:
  Roster(std::string_view role, std::vector<std::string> names) : role_(role), names_(std::move(names)) {
    for (std::size_t k = 0; k < names_.size(); ++k) {
      positions_[names_[k]].push_back(k);
    }
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  [[nodiscard]] std::string usual(const std::string& name) const {
    return usual_name(name, [this](const std::string& each) { return positions_.contains(each); });
  }

  [[nodiscard]] std::size_t position_of(const std::string& name) const {
    const auto found = positions_.find(name);
    if (found == positions_.end()) {
      fail("there is no ", role_, ' ', quote(name), "; the model has ", list_names(names_),
           did_you_mean(name, names_));
    }
    require(found->second.size() == 1, "more than one ", role_, " is called ", quote(name));
    return found->second.front();
  }

 private:
  std::string_view role_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::vector<std::size_t>> positions_;
};

inline void select_results(Region entry, std::vector<std::string> wanted) {
  const Roster outputs("output", output_names(entry));
  Values results;
  for (std::string& name : wanted) {
    name = outputs.usual(name);
    results.push_back(entry.yield().operand(outputs.position_of(name)));
  }
  Builder builder(entry);
  builder.derive_from(entry.yield());
  builder.set_results(results, wanted);
}

inline void select_arguments(Region entry, Selection selection) {
  const Values arguments = entry.arguments();
  const Roster inputs("input", input_names(entry));
  for (InputSpec& input : selection.inputs) {
    input.name = inputs.usual(input.name);
  }
  Table<Id> order;
  bool pinned = false;
  for (const InputSpec& input : bind_inputs(selection, inputs.names())) {
    const std::size_t position = inputs.position_of(input.name);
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

/// `given` in the type of an input. Python's numbers are wider than a model's, so any exact conversion
/// serves.
inline Tensor as_input(const Tensor& given, const Type& wanted) {
  require(dtypes::all.contains(wanted.dtype()), "a constant cannot be ", wanted);
  const Tensor plain = given.with(Quantization());
  const Tensor converted = plain.cast(wanted.dtype());
  const bool is_exact =
      converted.cast(DType::f64) == plain.cast(DType::f64) && converted.cast(plain.dtype()) == plain;
  require(is_exact && merge(wanted.with(Quantization()), converted.type()).has_value(), "it is ", wanted,
          ", so it cannot be ", given);
  return converted.with(wanted.quantization());
}

/// The inputs that a selection names are the first arguments, in its order.
inline void fix_inputs(Graph& graph, const Selection& selection) {
  const Values arguments = graph.main().arguments();
  std::vector<std::optional<Tensor>> constants(selection.inputs.size());
  for (std::size_t i = 0; i < constants.size() && i < arguments.size(); ++i) {
    try {
      if (const std::optional<Tensor>& given = selection.inputs[i].constant) {
        constants[i] = as_input(*given, arguments[i].type());
      }
    } catch (const Error& error) {
      throw error.at(str("input ", quote(input_names(graph.main())[i])));
    }
  }
  fix_arguments(graph.main(), constants);
}

inline void select_function(Graph& graph, const Selection& selection) {
  const std::string& name = selection.function;
  if (name.empty()) {
    return;
  }
  const std::vector<Region> functions = graph.functions();
  const auto names =
      functions | ranges::views::transform(&Region::name) | ranges::to<std::vector<std::string>>();
  const Region entry = functions[Roster("function", names).position_of(name)];
  keep_functions(graph, [entry](Region function) { return function == entry; }, [](Region /*function*/) {});
  const Table<Id>& order = entry.storage()->functions;
  std::iter_swap(order.begin(), std::find(order.begin(), order.end(), entry.id()));
  if (graph.main() != entry) {
    decline("function ", quote(name), " refers to 'main', so it cannot take its place as the entry");
  }
}

}  // namespace graft::detail
