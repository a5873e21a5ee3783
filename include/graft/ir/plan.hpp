// A model in parts: those that a target takes, those that it does not, and how they connect.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "graft/ir/graph.hpp"

namespace graft {

/// What `partition` gives. Parts hand each other tensors, which are known by their numbers.
struct Plan {
  /// An input or a result, of the model or of a part.
  struct Port {
    std::string name;    ///< In the source.
    Type type;           ///< In the source. A lowered part may hold it otherwise.
    std::size_t tensor;  ///< Its number.
  };

  /// A variable. It belongs to no part, since one may read it and another write it.
  struct State {
    Port port;         ///< What this call finds.
    Tensor initial;    ///< What the first call finds.
    std::size_t next;  ///< The tensor that the next call is to find.
  };

  /// A graph that runs in one go.
  struct Part {
    Graph graph;                    ///< With its own copies of constants.
    bool is_lowered = false;        ///< TOSA for the target, or else the source's ops.
    std::vector<Port> inputs{};     ///< One for each argument.
    std::vector<Port> outputs{};    ///< One for each result.
    std::vector<Error> refusals{};  ///< Each node that the target does not take, and why.
  };

  std::string target;           ///< Its name.
  Graph source;                 ///< The whole model, to verify the parts against.
  std::vector<Port> inputs{};   ///< The model's.
  std::vector<Port> outputs{};  ///< The model's.
  std::vector<State> state{};   ///< In the order of the names.
  std::vector<Part> parts{};    ///< In the order in which they run.
};

}  // namespace graft
