// A set of rules as one constant, so that each rule is written once and needs no C++ name of its own.
#pragma once

#include <array>

#include "graft/pattern/rule_set.hpp"

namespace graft {

/// What `rule_table` returns. It converts to a `RuleSet`.
template <std::size_t NodeCount, std::size_t RuleCount>
struct RuleTable {
  struct Entry {
    std::string_view name;
    std::size_t end = 0;
    RuleOptions options;
  };

  std::array<detail::Node, NodeCount> nodes{};
  std::array<Entry, RuleCount> entries{};

  operator RuleSet() const {
    RuleSet set;
    std::size_t begin = 0;
    for (const Entry& entry : entries) {
      set.add({entry.name, std::span(nodes).subspan(begin, entry.end - begin), entry.options});
      begin = entry.end;
    }
    return set;
  }
};

/// `constexpr auto arithmetic = rule_table(rule<"add">(...), rule<"sub">(...));`
template <detail::IsTypedRule... Rules>
constexpr auto rule_table(const Rules&... rules) {
  constexpr std::string_view duplicate = detail::first_duplicate({Rules::name.view()...});
  if constexpr (!duplicate.empty()) {
    stop_at(detail::report<error::duplicate_rule_name<detail::to_name<duplicate.size()>(duplicate)>>);
  }
  RuleTable<(std::tuple_size_v<decltype(rules.nodes)> + ...), sizeof...(Rules)> table;
  detail::Node* out = table.nodes.data();
  std::size_t count = 0;
  for (const detail::RuleView& rule : {detail::RuleView{Rules::name.view(), rules.nodes, rules.options}...}) {
    for (const detail::Node& node : rule.nodes) {
      *out++ = node;
    }
    table.entries[count++] = {rule.name, static_cast<std::size_t>(out - table.nodes.data()), rule.options};
  }
  return table;
}

}  // namespace graft
