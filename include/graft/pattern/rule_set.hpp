// Rules with their types erased, and ordered sets of them.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graft/pattern/rule.hpp"

namespace graft {
namespace detail {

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

template <class T>
concept IsTypedRule = requires(const T& rule) {
  T::name.view();
  rule.nodes;
  rule.options;
};

}  // namespace detail

/// Any rule. Cheap to copy.
class Rule {
 public:
  template <detail::IsTypedRule Typed>
  Rule(const Typed& typed) : Rule(Typed::name.view(), typed.nodes, typed.options) {}

  [[gnu::noinline]] Rule(std::string_view name, std::span<const detail::Node> table, RuleOptions options)
      : name_(name), options_(options) {
    detail::Table<detail::Node> nodes(table.size());
    std::copy(table.begin(), table.end(), nodes.begin());
    slots_ = detail::SlotAssigner(nodes).count();
    nodes_ = nodes.view();
    owner_ = detail::Shared::of(std::move(nodes));
  }

  [[gnu::noinline]] Rule(std::string_view name, std::span<const detail::PackedNode> nodes,
                         RuleOptions options)
      : Rule(name, detail::unpack(nodes).view(), options) {}

  // Out of line, or every set would repeat them.
  [[gnu::noinline]] Rule(const Rule&) = default;
  [[gnu::noinline]] Rule(Rule&&) noexcept = default;
  Rule& operator=(const Rule&) = default;
  Rule& operator=(Rule&&) noexcept = default;
  [[gnu::noinline]] ~Rule() = default;

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] const RuleOptions& options() const { return options_; }
  /// The name that `RuleSet::named` gave it, if any.
  [[nodiscard]] const std::string& group() const { return group_; }

  /// Whether a side or a guard is a lambda.
  [[nodiscard]] bool has_lambda() const {
    return std::any_of(nodes_.begin(), nodes_.end(), [](const detail::Node& node) {
      return node.form == detail::Form::lambda || (node.form == detail::Form::call && node.name == "where");
    });
  }

  /// Whether an op of this kind can be its first root.
  [[nodiscard]] bool may_match(const OpSpec& spec) const { return may_match(left(), spec); }

  // The table, for the matcher, the printer and `check`.
  [[nodiscard]] const detail::Node& left() const { return nodes_.front(); }
  [[nodiscard]] const detail::Node& right() const { return *left().end(); }
  [[nodiscard]] detail::Node::Iterator guards_begin() const { return right().end(); }
  [[nodiscard]] detail::Node::Iterator guards_end() const { return {nodes_.data() + nodes_.size()}; }
  [[nodiscard]] std::size_t slot_count() const { return slots_; }

 private:
  friend class RuleSet;

  [[gnu::noinline]] static bool may_match(const detail::Node& root, const OpSpec& spec) {
    if (root.form == detail::Form::op || root.form == detail::Form::family) {
      return root.accepts(spec);
    }
    for (const detail::Node& child : root) {
      if (may_match(child, spec)) {
        return true;
      }
      if (root.form == detail::Form::roots) {
        break;
      }
    }
    return false;
  }

  std::string_view name_;
  RuleOptions options_;
  std::string group_;
  std::span<const detail::Node> nodes_;
  detail::Shared owner_;  // Of `nodes_`.
  std::size_t slots_ = 0;
};

/// Rules in order. Join sets with `+`. Names are unique.
class RuleSet {
 public:
  RuleSet() = default;

  [[nodiscard]] const Rule* begin() const { return rules_.begin(); }
  [[nodiscard]] const Rule* end() const { return rules_.end(); }
  [[nodiscard]] std::size_t size() const { return rules_.size(); }

  /// Null if there is none of that name.
  [[nodiscard]] const Rule* find(std::string_view name) const {
    for (const Rule& rule : rules_) {
      if (rule.name() == name) {
        return &rule;
      }
    }
    return nullptr;
  }

  [[gnu::noinline]] void add(Rule rule) {
    require(find(rule.name()) == nullptr, "two rules are called '", rule.name(), '\'');
    rules_.push_back(std::move(rule));
  }

  /// The same rules, `phases` phases later.
  [[nodiscard, gnu::noinline]] RuleSet delayed(int phases) const {
    RuleSet moved = *this;
    for (Rule& rule : moved.rules_) {
      rule.options_.phase += phases;
    }
    return moved;
  }

  /// The same rules, each in force up to `span` phases after its own.
  [[nodiscard, gnu::noinline]] RuleSet lasting(int span) const {
    RuleSet kept = *this;
    for (Rule& rule : kept.rules_) {
      rule.options_.later_phases = span;
    }
    return kept;
  }

  /// The same rules as a group, which `select` can pick by this name.
  [[nodiscard, gnu::noinline]] RuleSet named(std::string_view group) const {
    RuleSet grouped = *this;
    for (Rule& rule : grouped.rules_) {
      rule.group_ = group;
    }
    return grouped;
  }

  /// The rules and groups of these names, in this set's order. An unknown name is an error.
  [[nodiscard]] RuleSet select(const std::vector<std::string>& names) const {
    const auto is_called = [](const Rule& rule, const std::string& name) {
      return rule.name() == name || rule.group() == name;
    };
    for (const std::string& name : names) {
      require(std::any_of(begin(), end(), [&](const Rule& rule) { return is_called(rule, name); }),
              "no rule or set is called ", detail::quote(name));
    }
    RuleSet chosen;
    for (const Rule& rule : rules_) {
      if (std::any_of(names.begin(), names.end(),
                      [&](const std::string& name) { return is_called(rule, name); })) {
        chosen.rules_.push_back(rule);
      }
    }
    return chosen;
  }

  [[gnu::noinline]] friend RuleSet operator+(RuleSet left, const RuleSet& right) {
    for (const Rule& rule : right) {
      left.add(rule);
    }
    return left;
  }

 private:
  detail::Table<Rule> rules_;
};

namespace detail {

struct RuleView {
  std::string_view name;
  std::span<const PackedNode> nodes;
  RuleOptions options;
};

[[gnu::noinline]] inline RuleSet make_rule_set(std::initializer_list<RuleView> rules) {
  RuleSet set;
  for (const RuleView& rule : rules) {
    set.add({rule.name, rule.nodes, rule.options});
  }
  return set;
}

constexpr std::string_view first_duplicate(std::initializer_list<std::string_view> names) {
  for (const auto* name = names.begin(); name != names.end(); ++name) {
    if (std::find(names.begin(), name, *name) != name) {
      return *name;
    }
  }
  return {};
}

}  // namespace detail

/// A set of the given rules. Keep sets to a theme and join them, so that compile errors stay short.
template <detail::IsTypedRule... Rules>
RuleSet rule_set(const Rules&... rules) {
  constexpr std::string_view duplicate = detail::first_duplicate({Rules::name.view()...});
  if constexpr (!duplicate.empty()) {
    stop_at(detail::report<error::duplicate_rule_name<detail::to_name<duplicate.size()>(duplicate)>>);
  }
  return detail::make_rule_set({{Rules::name.view(), rules.nodes, rules.options}...});
}

}  // namespace graft
