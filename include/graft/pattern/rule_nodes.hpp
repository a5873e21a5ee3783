// A rule's table at run time, with a slot for each thing that a match or a right side must hold.
#pragma once

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>

#include "graft/ir/budget.hpp"
#include "graft/pattern/expand.hpp"
#include "graft/pattern/inputs.hpp"
#include "graft/pattern/packed.hpp"
#include "graft/pattern/pairs.hpp"

namespace graft::detail {

inline bool same_term(const Node& left, const Node& right) {
  return std::equal(&left, &left + left.size, &right, &right + right.size, [](const Node& a, const Node& b) {
    return a.form == b.form && a.size == b.size &&
           (a.names_variable() && a.slot != Node::no_slot ? a.slot == b.slot : a.name == b.name) &&
           a.function == b.function && a.op == b.op && a.literal.sort == b.literal.sort &&
           a.literal.integer == b.literal.integer && a.literal.real == b.literal.real &&
           a.literal.text == b.literal.text;
  });
}

/// Gives each variable its slot, and one more slot to each op that the rule names twice.
class SlotAssigner {
 public:
  /// The variables of the left side as it is written come first, where `Captures` looks for them.
  SlotAssigner(Table<Node>& nodes, const Node& written_left) : nodes_(nodes) {
    slot_for({result_name, 0});
    for (const Node& node : written_left.subtree()) {
      if (node.names_variable()) {
        slot_for({node.name, 0});
      }
    }
    const Node& left = nodes_.front();
    for (Node::Iterator term{&left}; term.at != nodes_.end(); ++term) {
      name_variables(*term, term.at == &left);
    }
    count_ = variables_.size();
    Table<const Node*> picked;
    for (const Node& node : left.subtree()) {
      if (node.form == Form::pick && node.child().form == Form::op) {
        share(node.child(), picked);
      }
    }
    Table<const Node*> built;
    share_built(*left.end(), built);
  }

  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  struct Key {
    std::string_view name;
    std::size_t owner;
    friend bool operator==(const Key&, const Key&) = default;
  };

  [[gnu::noinline]] std::uint16_t slot_for(const Key& key) {
    const std::size_t at = variables_.find(key);
    if (at == variables_.size()) {
      variables_.push_back(key);
    }
    return static_cast<std::uint16_t>(at);
  }

  /// The variable of a loop or a `let` is known by its depth, so that two copies of one term are alike.
  [[gnu::noinline]] void name_variables(const Node& node, bool is_pattern) {
    if (node.names_variable()) {
      const std::size_t depth = binders_.find({node.name, node.owner});
      slot(node) = slot_for(depth < binders_.size() ? Key{{}, depth} : Key{node.name, node.owner});
    }
    const std::size_t count = is_pattern ? 0 : node.binder_count();
    if (count == 0) {
      for (const Node& child : node) {
        name_variables(child, is_pattern && (node.form != Form::guarded || &child == &node.child()));
      }
      return;
    }
    for (std::size_t i = 0; i < count; ++i) {
      name_variables(node.child((2 * i) + 1), false);
    }
    for (std::size_t i = 0; i < count; ++i) {
      binders_.push_back({node.child(2 * i).name, node.child(2 * i).owner});
      name_variables(node.child(2 * i), false);
    }
    name_variables(node.body(), false);
    binders_.shrink_to(binders_.size() - count);
  }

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

  /// A loop's body shares nothing with the outside, because its ops differ from step to step. That of a `let`
  /// shares what came before it, and nothing with what follows, where its variable's slot means something
  /// else.
  [[gnu::noinline]] void share_built(const Node& node, Table<const Node*>& earlier) {
    if (node.form == Form::op || node.form == Form::like || node.form == Form::let) {
      share(node, earlier);
    }
    const bool has_body = node.binder_count() != 0;
    for (const Node& child : node) {
      Table<const Node*> in_loop;
      const std::size_t before = earlier.size();
      const bool is_body = has_body && child.end() == node.end();
      share_built(child, is_body && node.form != Form::let ? in_loop : earlier);
      earlier.shrink_to(is_body ? before : earlier.size());
    }
  }

  std::uint16_t& slot(const Node& node) {
    return nodes_[static_cast<std::size_t>(&node - nodes_.begin())].slot;
  }

  Table<Node>& nodes_;
  Table<Key> variables_;  // For each slot.
  Table<Key> binders_;    // Those in reach, outermost first.
  std::size_t count_ = 0;
};

/// A rule that the compiler packed, and the definitions of its phrases.
struct Unpacked {
  struct Definition {
    const PackedNode* packed;
    Table<Node> nodes;
  };

  Table<Definition> definitions;
  Table<Node> nodes;

  [[gnu::noinline]] explicit Unpacked(std::span<const PackedNode> table, OpPair pair = {})
      : nodes(unpack(table)) {
    put_in_place(pair, {nodes.begin(), nodes.size()});
  }

 private:
  Table<Node> unpack(std::span<const PackedNode> table) {
    Table<Node> made(table.size());
    for (std::size_t i = 0; i < table.size(); ++i) {
      made[i] = table[i].unpacked();
      if (made[i].form == Form::phrase) {
        made[i].definition = definition(table[i].definition);
      }
    }
    return made;
  }

  const Node* definition(const PackedNode* packed) {
    for (const Definition& known : definitions) {
      if (known.packed == packed) {
        return known.nodes.begin();
      }
    }
    definitions.push_back({packed, unpack({packed, packed->size})});
    return definitions.back().nodes.begin();
  }
};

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

/// A rule as the compiler packed it, in a table that lasts as long as the program.
struct PackedRule {
  std::span<const PackedNode> nodes;
  OpPair pair;

  /// Whether the left side has such an op anywhere, or one that may be any.
  [[nodiscard]] bool mentions(const OpSpec& spec) const {
    return (pair.first != nullptr && (pair.first->id == spec.id || pair.second->id == spec.id)) ||
           mentions(nodes.front(), spec);
  }

 private:
  [[gnu::noinline]] static bool mentions(const PackedNode& term, const OpSpec& spec) {
    for (const PackedNode* node = &term; node != &term + term.size; ++node) {
      if ((node->op != nullptr && node->op->id == spec.id) || node->head->form == Form::family ||
          (node->definition != nullptr && mentions(*node->definition, spec))) {
        return true;
      }
    }
    return false;
  }
};

/// The part of a `Rule` that the matcher, the printer and `check` read. Copies share the tables.
class RuleNodes {
 public:
  RuleNodes(std::string_view name, std::span<const Node> table, Shared owner)
      : source_(Shared::of(Source{name})) {
    source().tables = new Tables(name, table, std::move(owner));
  }
  /// A model needs few of the shipped rules, so each is only spelt out when it is first read.
  RuleNodes(std::string_view name, const PackedRule& packed) : source_(Shared::of(Source{name, packed})) {}

  /// The left side, the right side and the guards, with phrases by their names. All else has them spelt out.
  [[nodiscard]] std::span<const Node> written() const {
    return tables().written.empty() ? nodes() : tables().written.view();
  }
  [[nodiscard]] std::span<const Node> nodes() const { return tables().expanded.view(); }
  [[nodiscard]] const Node& left() const { return nodes().front(); }
  [[nodiscard]] const Node& right() const { return *left().end(); }
  [[nodiscard]] Node::Iterator guards_begin() const { return right().end(); }
  [[nodiscard]] Node::Iterator guards_end() const { return {tables().expanded.end()}; }
  [[nodiscard]] std::size_t slot_count() const { return tables().slot_count; }
  [[nodiscard]] const RightInputs& right_inputs() const { return tables().inputs; }
  [[nodiscard]] bool is_gradient() const {
    return is_packed() ? source().packed.nodes.front().head->binds_gradient : left().binds_gradient;
  }

 protected:
  [[nodiscard]] bool may_have_root(const OpSpec& spec) const {
    return (!is_packed() || source().packed.mentions(spec)) && may_match(left(), spec);
  }

 private:
  struct Tables {
    Table<Node> written;
    Table<Node> expanded;
    std::size_t slot_count = 0;
    RightInputs inputs;
    Shared owner;

    [[gnu::cold, gnu::noinline]] Tables(std::string_view name, std::span<const Node> table, Shared keeper)
        : owner(std::move(keeper)) {
      const Expander count(table, {}, true);
      if (count.is_too_large()) {
        fail_past_limit(str("rule ", quote(name), " is"), limits::rule_terms, "rule_terms");
      }
      expanded.grow_to(count.size());
      Expander(table, {expanded.begin(), count.size()}, true);
      for (const Node& node : expanded) {
        require(node.form != Form::op || node.op != nullptr, "rule '", name, "' has ", node.name,
                ", which stands only in a rule with for_pairs, and not in a phrase");
      }
      if (has_phrase(table)) {
        written.grow_to(table.size());
        std::copy(table.begin(), table.end(), written.begin());
      }
      slot_count = SlotAssigner(expanded, table.front()).count();
      inputs = RightInputs(expanded.front());
    }
  };

  struct Source {
    std::string_view name;
    PackedRule packed;
    mutable std::atomic<const Tables*> tables = nullptr;

    explicit Source(std::string_view called, const PackedRule& rule = {}) : name(called), packed(rule) {}
    Source(Source&& other) noexcept : Source(other.name, other.packed) {
      tables = other.tables.exchange(nullptr);
    }
    ~Source() { delete tables.load(); }
  };

  [[nodiscard]] const Source& source() const { return source_.as<Source>(); }
  [[nodiscard]] bool is_packed() const { return !source().packed.nodes.empty(); }

  [[nodiscard]] const Tables& tables() const {
    const Tables* known = source().tables.load(std::memory_order_acquire);
    return known != nullptr ? *known : spell_out();
  }

  /// If threads race, the first to finish wins.
  [[nodiscard, gnu::cold, gnu::noinline]] const Tables& spell_out() const {
    Unpacked table(source().packed.nodes, source().packed.pair);
    const Tables* made =
        new Tables(source().name, table.nodes.view(), Shared::of(std::move(table.definitions)));
    if (const Tables* other = nullptr; !source().tables.compare_exchange_strong(other, made)) {
      delete std::exchange(made, other);
    }
    return *made;
  }

  Shared source_;
};

}  // namespace graft::detail
