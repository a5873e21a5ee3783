// A rule's table at run time, with a slot for each thing that a match or a right side must hold.
#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "graft/pattern/packed.hpp"

namespace graft::detail {

inline bool same_term(const Node& left, const Node& right) {
  return std::equal(&left, &left + left.size, &right, &right + right.size, [](const Node& a, const Node& b) {
    return a.form == b.form && a.size == b.size && a.name == b.name && a.function == b.function &&
           a.op == b.op && a.literal.sort == b.literal.sort && a.literal.integer == b.literal.integer &&
           a.literal.real == b.literal.real && a.literal.text == b.literal.text;
  });
}

/// Gives each variable its slot, and one more slot to each op that the rule names twice.
class SlotAssigner {
 public:
  explicit SlotAssigner(Table<Node>& nodes) : nodes_(nodes) {
    for (Node& node : nodes_) {
      if (node.names_variable()) {
        node.slot = slot_of(nodes_.view(), node.name);
        count_ = std::max<std::size_t>(count_, node.slot + 1U);
      }
    }
    const Node& left = nodes_.front();
    Table<const Node*> picked;
    for (const Node& node : left.subtree()) {
      if (node.form == Form::pick) {
        share(node.child(), picked);
      }
    }
    Table<const Node*> built;
    share_built(*left.end(), built);
  }

  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  [[gnu::noinline]] void share(const Node& op, Table<const Node*>& earlier) {
    for (const Node* twin : earlier) {
      if (same_term(*twin, op)) {
        if (twin->slot == Node::no_slot) {
          slot(*twin) = static_cast<std::uint16_t>(count_++);
        }
        slot(op) = twin->slot;
        return;
      }
    }
    earlier.push_back(&op);
  }

  /// A loop's body shares nothing with the outside, because its ops differ from step to step.
  [[gnu::noinline]] void share_built(const Node& node, Table<const Node*>& earlier) {
    if (node.form == Form::op || node.form == Form::like) {
      share(node, earlier);
    }
    for (const Node& child : node) {
      Table<const Node*> in_body;
      const bool is_body = (node.form == Form::each || node.form == Form::fold) && child.end() == node.end();
      share_built(child, is_body ? in_body : earlier);
    }
  }

  std::uint16_t& slot(const Node& node) {
    return nodes_[static_cast<std::size_t>(&node - nodes_.begin())].slot;
  }

  Table<Node>& nodes_;
  std::size_t count_ = 1;
};

inline Table<Node> unpack(std::span<const PackedNode> table) {
  Table<Node> nodes;
  for (const PackedNode& packed : table) {
    nodes.push_back(packed.unpacked());
  }
  return nodes;
}

/// Whether an op of this kind can be the first root of a left side.
[[gnu::noinline]] inline bool may_match(const Node& root, const OpSpec& spec) {
  if (root.form == Form::op || root.form == Form::family) {
    return root.accepts(spec);
  }
  for (const Node& child : root) {
    if (may_match(child, spec)) {
      return true;
    }
    if (root.form == Form::roots) {
      break;
    }
  }
  return false;
}

/// The part of a `Rule` that the matcher, the printer and `check` read. Copies share the table.
class RuleNodes {
 public:
  explicit RuleNodes(std::span<const Node> table) {
    Table<Node> own(table.size());
    std::copy(table.begin(), table.end(), own.begin());
    slots_ = SlotAssigner(own).count();
    nodes_ = own.view();
    owner_ = Shared::of(std::move(own));
  }

  [[nodiscard]] std::span<const Node> nodes() const { return nodes_; }
  [[nodiscard]] const Node& left() const { return nodes_.front(); }
  [[nodiscard]] const Node& right() const { return *left().end(); }
  [[nodiscard]] Node::Iterator guards_begin() const { return right().end(); }
  [[nodiscard]] Node::Iterator guards_end() const { return {nodes_.data() + nodes_.size()}; }
  [[nodiscard]] std::size_t slot_count() const { return slots_; }

 private:
  std::size_t slots_ = 0;
  std::span<const Node> nodes_;
  Shared owner_;  // Of `nodes_`.
};

}  // namespace graft::detail
