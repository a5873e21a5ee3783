// Rules with their types erased, and ordered sets of them.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graft/pattern/rule.hpp"
#include "graft/pattern/rule_nodes.hpp"

namespace graft {
namespace detail {

template <class T>
concept IsTypedRule = requires(const T& rule) {
  T::name.view();
  rule.nodes;
  rule.options;
};

/// Who wrote a rule. A pipeline warns only of a host's rules, and runs a workaround only for its own target.
enum class Provenance : std::uint8_t {
  host,
  fallback,  // A host's, for an op that its target lacks.
  shipped,
  workaround,
  own_workaround,  // A host's, in the place of one.
};

}  // namespace detail

/// Any rule. Cheap to copy.
class Rule : public detail::RuleNodes {
 public:
  /// From what `rule` returns.
  template <detail::IsTypedRule Typed>
  Rule(const Typed& typed) : Rule(Typed::name.view(), typed.nodes, typed.options) {}

  /// From the engine's own tables. `owner` keeps what the name, the nodes and the options point to.
  [[gnu::noinline]] Rule(std::string_view name, std::span<const detail::Node> table, RuleOptions options,
                         detail::Shared owner = {})
      : RuleNodes(name, table, std::move(owner)), name_(name), options_(options) {}
  [[gnu::noinline]] Rule(std::string_view name, detail::Unpacked table, RuleOptions options)
      : Rule(name, table.nodes.view(), options, detail::Shared::of(std::move(table.definitions))) {}
  [[gnu::noinline]] Rule(std::string_view name, std::span<const detail::PackedNode> table,
                         RuleOptions options)
      : Rule(name, detail::Unpacked(table), options) {}
  Rule(std::string_view name, const detail::PackedRule& packed, RuleOptions options)
      : RuleNodes(name, packed), name_(name), options_(options) {}

  // Out of line, or every set would repeat them.
  [[gnu::noinline]] Rule(const Rule&) = default;
  [[gnu::noinline]] Rule(Rule&&) noexcept = default;
  Rule& operator=(const Rule&) = default;
  Rule& operator=(Rule&&) noexcept = default;
  [[gnu::noinline]] ~Rule() = default;

  /// As it was written, or as `RuleSet::delayed` and `lasting` changed it.
  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] const RuleOptions& options() const { return options_; }
  /// The name that `RuleSet::named` gave it, if any.
  [[nodiscard]] const std::string& group() const { return group_; }

  /// For pipelines.
  [[nodiscard]] detail::Provenance provenance() const { return provenance_; }

  /// Whether a side or a guard is a lambda.
  [[nodiscard]] bool has_lambda() const {
    return std::any_of(nodes().begin(), nodes().end(), [](const detail::Node& node) {
      return node.form == detail::Form::lambda || (node.form == detail::Form::call && node.name == "where");
    });
  }

  /// Whether an op of this kind can be its first root.
  [[nodiscard]] bool may_match(const OpSpec& spec) const { return may_have_root(spec); }

 private:
  friend class RuleSet;

  std::string_view name_;
  RuleOptions options_;
  std::string group_;
  detail::Provenance provenance_ = detail::Provenance::host;
};

/// Rules in order. Join sets with `+`. Names are unique.
class RuleSet {
 public:
  RuleSet() = default;

  /// The rules, in order.
  [[nodiscard]] const Rule* begin() const { return rules_.begin(); }
  [[nodiscard]] const Rule* end() const { return rules_.end(); }
  [[nodiscard]] std::size_t size() const { return rules_.size(); }

  /// Null if there is none of that name.
  [[nodiscard]] const Rule* find(std::string_view name) const {
    const detail::Id row = by_name_.find(std::hash<std::string_view>{}(name),
                                         [&](detail::Id each) { return rules_[each].name() == name; });
    return row == detail::no_id ? nullptr : &rules_[row];
  }

  /// Appends a rule. Throws if its name is taken.
  [[gnu::noinline]] void add(Rule rule) {
    require(find(rule.name()) == nullptr, "two rules are called '", rule.name(),
            "'; to put one in the other's place, use RuleSet::replace");
    by_name_.add(std::hash<std::string_view>{}(rule.name()), rules_.size());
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

  /// For graft's own sets.
  [[nodiscard, gnu::noinline]] RuleSet written_as(detail::Provenance provenance) const {
    RuleSet marked = *this;
    for (Rule& rule : marked.rules_) {
      rule.provenance_ = provenance;
    }
    return marked;
  }

  /// The rules and groups of these names, in this set's order. An unknown name is an error.
  [[nodiscard]] RuleSet select(const std::vector<std::string>& names) const {
    for (const std::string& name : names) {
      require_known(name);
    }
    return those([&](const Rule& rule) {
      return std::any_of(names.begin(), names.end(),
                         [&](const std::string& name) { return is_called(rule, name); });
    });
  }

  /// All but the rule or the group of this name. An unknown name is an error.
  [[nodiscard]] RuleSet without(std::string_view name) const {
    require_known(name);
    return those([&](const Rule& rule) { return !is_called(rule, name); });
  }

  /// The same set with others in place of the rule of this name, which they may take over. They get its
  /// position and group, and its phases and priority unless they have their own.
  [[nodiscard]] RuleSet replace(std::string_view name, const RuleSet& others) const {
    const Rule* old = find(name);
    require(old != nullptr, "no rule is called ", detail::quote(name));
    RuleSet edited;
    for (const Rule& rule : rules_) {
      if (&rule != old) {
        edited.add(rule);
        continue;
      }
      for (Rule heir : others) {
        heir.group_ = old->group_;
        for (int RuleOptions::* const option :
             {&RuleOptions::phase, &RuleOptions::later_phases, &RuleOptions::priority}) {
          heir.options_.*option = (heir.options_.*option != 0 ? heir : *old).options_.*option;
        }
        edited.add(std::move(heir));
      }
    }
    return edited;
  }

  /// The same for one rule.
  [[nodiscard]] RuleSet replace(std::string_view name, Rule other) const {
    RuleSet one;
    one.add(std::move(other));
    return replace(name, one);
  }

  /// The left set's rules, then the right's. Throws if they share a name.
  [[gnu::noinline]] friend RuleSet operator+(RuleSet left, const RuleSet& right) {
    for (const Rule& rule : right) {
      left.add(rule);
    }
    return left;
  }

 private:
  static bool is_called(const Rule& rule, std::string_view name) {
    return rule.name() == name || rule.group() == name;
  }

  void require_known(std::string_view name) const {
    require(std::any_of(begin(), end(), [&](const Rule& rule) { return is_called(rule, name); }),
            "no rule or set is called ", detail::quote(name));
  }

  template <std::predicate<const Rule&> Wanted>
  [[nodiscard]] RuleSet those(const Wanted& is_wanted) const {
    RuleSet chosen;
    for (const Rule& rule : rules_) {
      if (is_wanted(rule)) {
        chosen.add(rule);
      }
    }
    return chosen;
  }

  detail::Table<Rule> rules_;
  detail::HashIndex by_name_;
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

constexpr std::string_view first_duplicate(std::span<const std::string_view> names) {
  for (auto name = names.begin(); name != names.end(); ++name) {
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
  constexpr std::string_view duplicate =
      detail::first_duplicate(std::array<std::string_view, sizeof...(Rules)>{Rules::name.view()...});
  if constexpr (!duplicate.empty()) {
    stop_at(detail::report<error::duplicate_rule_name<detail::to_name<duplicate.size()>(duplicate)>>);
  }
  return detail::make_rule_set({{Rules::name.view(), rules.nodes, rules.options}...});
}

}  // namespace graft
