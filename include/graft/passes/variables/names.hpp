// Names for variables, which share them with a module's functions, and as ports with its inputs.
#pragma once

#include <string>
#include <unordered_map>

#include "graft/dialect/resources.hpp"
#include "graft/ir/graph.hpp"

namespace graft::detail::resources {

/// Gives out names that no function, port or other variable has.
class FreeNames {
 public:
  explicit FreeNames(const Graph& graph) : taken_{{"main", 0}} {
    for (const Region function : graph.functions()) {
      taken_.emplace(function.name(), 0);
      for (const Value argument : function.arguments()) {
        if (!is_handle(argument.type())) {
          taken_.emplace(argument.op().location().node, 0);
        }
      }
    }
  }

  std::string take(const std::string& wanted) {
    std::string name = wanted;
    while (!taken_.emplace(name, 0).second) {
      name = str(wanted, '_', ++taken_[wanted]);
    }
    return name;
  }

 private:
  std::unordered_map<std::string, std::size_t> taken_;  // With the number of clashes.
};

}  // namespace graft::detail::resources
