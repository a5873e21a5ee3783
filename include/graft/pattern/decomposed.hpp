// An op that is declared at run time, by the rule that takes it apart.
#pragma once

#include <vector>

#include "graft/pattern/node.hpp"

namespace graft::detail {

struct DecomposedOp : OpSpec {
  explicit DecomposedOp(const OpSpec& spec) : OpSpec(spec) {}

  /// Null for any other op.
  static const DecomposedOp* find(const OpSpec* op) {
    return op != nullptr && op->keep != nullptr ? static_cast<const DecomposedOp*>(op) : nullptr;
  }

  /// The op, with a variable for each operand and attribute.
  [[nodiscard]] const Node& pattern() const { return nodes.front(); }
  [[nodiscard]] const Node& body() const { return *pattern().end(); }

  /// The slot of the variable in a child of `pattern`.
  static std::size_t slot_of(const Node& parameter) {
    return (parameter.form == Form::variable ? parameter : parameter.child()).slot;
  }

  std::vector<Node> nodes;  // Not the rule itself, which keeps this op alive.
  std::size_t slot_count = 0;
};

}  // namespace graft::detail
