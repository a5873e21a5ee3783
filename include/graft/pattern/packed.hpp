// A node as the compiler carries it. Terms are copied at each level of a rule, and a constant expression
// pays for every member that it copies, so this points to what its type knows and holds only the rest.
#pragma once

#include <cstdint>

#include "graft/pattern/node.hpp"

namespace graft::detail {

/// It has no default member initialisers, because g++ skips only those members that were never set.
struct PackedNode {
  const Node* head;
  std::uint16_t size;
  Trait traits;
  const OpSpec* op;
  Node::Function function;
  const PackedNode* definition;
  // The parts of a `Literal`, if `has_literal`.
  bool has_literal;
  Sort sort;
  std::int64_t integer;
  double real;
  const char* text;

  constexpr void set(const Literal& literal) {
    has_literal = true;
    sort = literal.sort;
    integer = literal.integer;
    real = literal.real;
    text = literal.text.data();  // From a string literal, so it ends with a zero.
  }

  /// A phrase is left with the definition that its type knows, which has no literals or ops.
  [[nodiscard]] constexpr Node unpacked() const {
    Node node = *head;
    node.size = size;
    node.traits = traits;
    node.op = op;
    node.function = function;
    if (has_literal) {
      node.literal.sort = sort;
      node.literal.integer = integer;
      node.literal.real = real;
      node.literal.text = sort == Sort::text ? text : "";
    }
    return node;
  }
};

constexpr PackedNode leaf(const Node& head) {
  PackedNode packed{};
  packed.head = &head;
  packed.size = 1;
  return packed;
}

/// Copies `count` nodes, and gives the end of the copy.
constexpr PackedNode* copy_nodes(const PackedNode* from, std::size_t count, PackedNode* to) {
  for (std::size_t i = 0; i < count; ++i) {
    to[i] = from[i];
  }
  return to + count;
}

}  // namespace graft::detail
