// A set of rules as one constant, so that each rule is written once and needs no C++ name of its own.
#pragma once

#include <span>

#include "graft/pattern/rule_set.hpp"

namespace graft {
namespace detail {

struct TableEntry {
  std::string_view name;
  std::size_t size = 0;
  RuleOptions options;
};

[[gnu::noinline]] inline RuleSet make_rule_set(std::span<const TableEntry> entries, const PackedNode* nodes) {
  RuleSet set;
  for (const TableEntry& entry : entries) {
    set.add({entry.name, std::span(nodes, entry.size), entry.options});
    nodes += entry.size;
  }
  return set;
}

}  // namespace detail

/// What `rule_table` returns. It converts to a `RuleSet`.
template <std::size_t NodeCount, std::size_t RuleCount>
struct RuleTable {
  /// For the engine.
  detail::TableEntry entries[RuleCount];
  detail::PackedNode nodes[NodeCount];

  /// The rules, in order.
  operator RuleSet() const { return detail::make_rule_set({entries, RuleCount}, nodes); }
};

/// `constexpr auto arithmetic = rule_table(rule<"add">(...), rule<"sub">(...));`
template <detail::IsTypedRule... Rules>
constexpr auto rule_table(const Rules&... rules) {
  constexpr std::string_view duplicate = detail::first_duplicate({Rules::name.view()...});
  if constexpr (!duplicate.empty()) {
    stop_at(detail::report<error::duplicate_rule_name<detail::to_name<duplicate.size()>(duplicate)>>);
  }
  RuleTable<(std::extent_v<decltype(rules.nodes)> + ...), sizeof...(Rules)> table{
      {{Rules::name.view(), std::extent_v<decltype(rules.nodes)>, rules.options}...}, {}};
  detail::PackedNode* out = table.nodes;
  ((out = detail::copy_nodes(rules.nodes, std::extent_v<decltype(rules.nodes)>, out)), ...);
  return table;
}

}  // namespace graft
