// Finds the functions that others still name, and erases the rest.
#pragma once

#include <concepts>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/graph.hpp"

namespace graft::detail {

using FunctionsByName = std::map<std::string_view, Region>;

/// Moves those that the attribute may name from `others` to `wanted`. One that graft only carries is searched
/// as text.
inline void take_named(const Attribute& attribute, FunctionsByName& others, std::vector<Region>& wanted) {
  if (const auto* symbol = attribute.get_if<Symbol>()) {
    if (const auto named = others.extract(symbol->name)) {
      wanted.push_back(named.mapped());
    }
  } else if (const auto* carried = attribute.get_if<Verbatim>();
             carried != nullptr && carried->text.find('@') != std::string::npos) {
    for (auto other = others.begin(); other != others.end();) {
      const bool named = carried->text.find(other->first) != std::string::npos;
      if (named) {
        wanted.push_back(other->second);
      }
      other = named ? others.erase(other) : std::next(other);
    }
  }
}

/// Keeps the roots and whatever they name, in turn. `prepare` may change each before its names are read.
template <std::predicate<Region> IsRoot, std::invocable<Region> Prepare>
void keep_functions(Graph& graph, const IsRoot& is_root, const Prepare& prepare) {
  const std::vector<Region> all = graph.functions();
  std::vector<Region> wanted;
  FunctionsByName others;
  for (const Region function : all) {
    if (is_root(function)) {
      wanted.push_back(function);
    } else {
      others.emplace(function.name(), function);
    }
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    prepare(wanted[i]);
    for_each_op(wanted[i], [&](Op op) {
      for (const NamedAttribute& attribute : op.attributes()) {
        take_named(attribute.value, others, wanted);
      }
    });
  }
  // `Graph::erase_function` would search the list for each.
  Storage& storage = *graph.main().storage();
  Table<Id> kept;
  for (const Region function : all) {
    if (others.erase(function.name()) != 0) {
      storage.erase_contents(function.id());
    } else {
      kept.push_back(function.id());
    }
  }
  storage.functions = std::move(kept);
}

}  // namespace graft::detail
