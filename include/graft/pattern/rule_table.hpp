// A set of rules as one constant, so that each rule is written once and needs no C++ name of its own.
#pragma once

#include <array>
#include <span>

#include "graft/pattern/rule_set.hpp"

namespace graft {
namespace detail {

struct TableEntry {
  std::string_view name;
  std::size_t start = 0;  // Of its nodes, which the rules of a family share.
  std::size_t size = 0;
  RuleOptions options;
  OpPair pair{};
};

[[gnu::noinline]] inline RuleSet make_rule_set(std::span<const TableEntry> entries, const PackedNode* nodes) {
  RuleSet set;
  for (const TableEntry& entry : entries) {
    set.add({entry.name, Unpacked({nodes + entry.start, entry.size}, entry.pair), entry.options});
  }
  return set;
}

template <class T>
concept IsFamily = requires(const T& family) { family.pairs; };

template <class T>
concept IsRuleOrFamily = IsTypedRule<T> || IsFamily<T>;

/// What a table must know of a rule's or a family's type.
struct Shelf {
  std::span<const std::string_view> names;
  std::size_t size;
};

template <Name N>
inline constexpr std::string_view one_name[]{N.view()};

template <IsRuleOrFamily T>
constexpr Shelf shelf_of() {
  if constexpr (IsFamily<T>) {
    return {T::names, std::extent_v<decltype(decltype(T::rule)::nodes)>};
  } else {
    return {one_name<T::name>, std::extent_v<decltype(T::nodes)>};
  }
}

constexpr std::string_view first_duplicate(std::span<const Shelf> shelves, std::size_t count) {
  auto* const names = new std::string_view[count];
  std::string_view* end = names;
  for (const Shelf& shelf : shelves) {
    end = std::copy(shelf.names.begin(), shelf.names.end(), end);
  }
  const std::string_view duplicate = first_duplicate({names, count});
  delete[] names;
  return duplicate;
}

/// Writes rules into a table, one after another.
struct TableWriter {
  TableEntry* entries;
  PackedNode* nodes;
  std::size_t start = 0;

  constexpr void add(const Shelf& shelf, const PackedNode* own, const RuleOptions& options,
                     std::span<const OpPair> pairs = {}) {
    for (std::size_t i = 0; i < shelf.names.size(); ++i) {
      *entries++ = {shelf.names[i], start, shelf.size, options, pairs.empty() ? OpPair{} : pairs[i]};
    }
    copy_nodes(own, shelf.size, nodes + start);
    start += shelf.size;
  }

  template <IsRuleOrFamily T>
  constexpr void add(const T& item) {
    if constexpr (IsFamily<T>) {
      add(shelf_of<T>(), item.rule.nodes, item.rule.options, item.pairs);
    } else {
      add(shelf_of<T>(), item.nodes, item.options);
    }
  }
};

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
template <detail::IsRuleOrFamily... Rules>
constexpr auto rule_table(const Rules&... rules) {
  constexpr std::size_t count = (detail::shelf_of<Rules>().names.size() + ...);
  constexpr std::string_view duplicate =
      detail::first_duplicate(std::array{detail::shelf_of<Rules>()...}, count);
  if constexpr (!duplicate.empty()) {
    stop_at(detail::report<error::duplicate_rule_name<detail::to_name<duplicate.size()>(duplicate)>>);
  }
  RuleTable<(detail::shelf_of<Rules>().size + ...), count> table{};
  detail::TableWriter writer{table.entries, table.nodes};
  (writer.add(rules), ...);
  return table;
}

/// As for rules alone, with families among them.
template <detail::IsRuleOrFamily... Rules>
  requires(detail::IsFamily<Rules> || ...)
RuleSet rule_set(const Rules&... rules) {
  return rule_table(rules...);
}

}  // namespace graft
