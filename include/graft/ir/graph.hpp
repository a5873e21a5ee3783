// A graph owns its functions and everything in them.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/handles.hpp"

namespace graft {

/// Graphs share nothing that changes, so threads may work on different ones, or read the same one.
class Graph {
 public:
  /// A graph with one empty function, `main`.
  Graph() : Graph(std::make_unique<detail::Storage>()) { add_function("main"); }

  /// A graph with no function yet. `file` names the source in messages.
  static Graph without_functions(std::string file = {}) {
    Graph graph(std::make_unique<detail::Storage>());
    graph.storage_->file = std::move(file);
    return graph;
  }

  /// An independent copy with the same ids. Constants share their bytes.
  [[nodiscard]] Graph clone() const { return Graph(std::make_unique<detail::Storage>(*storage_)); }

  /// An empty function, for a `Builder` to fill.
  [[gnu::noinline]] Region add_function(std::string name) {
    storage_->functions.push_back(static_cast<detail::Id>(storage_->regions.size()));
    storage_->regions.emplace_back().name = std::move(name);
    return {storage_.get(), storage_->functions.back()};
  }

  /// Erases it with all its ops. Nothing may call it.
  void erase_function(Region function) {
    storage_->erase_contents(function.id());
    storage_->functions.remove(function.id());
  }

  /// In the order in which they were added.
  [[nodiscard]] std::vector<Region> functions() const {
    return detail::handles<Region>(storage_.get(), storage_->functions);
  }

  /// False if there is none of that name.
  [[nodiscard]] Region find_function(std::string_view name) const {
    for (const detail::Id id : storage_->functions) {
      if (storage_->regions[id].name == name) {
        return {storage_.get(), id};
      }
    }
    return {};
  }

  /// The entry: the function called `main`, or else the first.
  [[nodiscard, gnu::noinline]] Region main() const {
    require(!storage_->functions.empty(), "the graph has no function");
    const Region named = find_function("main");
    return named ? named : Region(storage_.get(), storage_->functions.front());
  }

  /// One more than the largest id so far, to size a side table.
  [[nodiscard]] std::size_t op_id_bound() const { return storage_->ops.size(); }
  [[nodiscard]] std::size_t value_id_bound() const { return storage_->values.size(); }

 private:
  explicit Graph(std::unique_ptr<detail::Storage> storage) : storage_(std::move(storage)) {}

  std::unique_ptr<detail::Storage> storage_;
};

/// Calls `visit` with each op of `region` in order, and with its nested ops before it.
/// `visit` may erase or add ops; added ones are not visited.
template <std::invocable<Op> Visit>
void walk(Region region, Visit&& visit) {
  for (const detail::Id id : detail::ordered_ids(region)) {
    const Op op(region.storage(), id);
    for (std::size_t i = 0; i < op.region_count(); ++i) {
      walk(op.region(i), visit);
    }
    if (!op.is_erased()) {
      visit(op);
    }
  }
}

/// Walks every function.
template <std::invocable<Op> Visit>
void walk(const Graph& graph, Visit&& visit) {
  for (const Region function : graph.functions()) {
    walk(function, visit);
  }
}

namespace detail {

/// Visits the ops that `walk` does, but in no useful order, which spares sorting them. It must not add any.
template <std::invocable<Op> Visit>
void for_each_op(Region region, const Visit& visit) {
  for (const Id id : region.storage()->regions[region.id()].ops) {
    if (const Op op(region.storage(), id); !op.is_erased()) {
      for (std::size_t i = 0; i < op.region_count(); ++i) {
        for_each_op(op.region(i), visit);
      }
      visit(op);
    }
  }
}

template <std::invocable<Op> Visit>
void for_each_op(const Graph& graph, const Visit& visit) {
  for (const Region function : graph.functions()) {
    for_each_op(function, visit);
  }
}

/// Lets a pass see quickly that it has nothing to do.
template <std::predicate<Op> Wanted>
bool has_op(const Graph& graph, const Wanted& is_wanted) {
  bool found = false;
  for_each_op(graph, [&](Op op) { found = found || is_wanted(op); });
  return found;
}

}  // namespace detail

/// The names of a function's arguments. Those without one are called `arg0`, `arg1` and so on.
inline std::vector<std::string> input_names(Region function) {
  std::vector<std::string> names;
  for (const Value argument : function.arguments()) {
    const std::string_view name = argument.op().location().node;
    names.push_back(name.empty() ? str("arg", names.size()) : std::string(name));
  }
  return names;
}

/// The names of a function's results. Those without one are called `result0`, `result1` and so on.
inline std::vector<std::string> output_names(Region function) {
  std::vector<std::string> names;
  for (const std::string& name : function.result_names()) {
    names.push_back(name.empty() ? str("result", names.size()) : name);
  }
  return names;
}

}  // namespace graft
