// Lists a set's rules as they are written, for a terminal or as Markdown, and picks rules by name.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/spelling.hpp"
#include "graft/pattern/print.hpp"

namespace graft {
namespace detail {

/// How bad it is to end a line at each space of a rule; -1 where a line cannot end.
inline std::vector<int> break_costs(std::string_view text) {
  std::vector<int> costs(text.size(), -1);
  int depth = 0;
  for (std::size_t i = 1; i < text.size(); ++i) {
    depth += (text[i] == '(' ? 1 : 0) - (text[i] == ')' ? 1 : 0);
    const auto precedes = [&](std::string_view word) { return text.substr(i).starts_with(word); };
    if (precedes(" >> ") || precedes(" when ") || precedes(" assuming ") || precedes(" exact if ")) {
      costs[i] = 0;
    } else if (precedes(" && ") || precedes(" || ") || (text[i] == ' ' && text[i - 1] == ',')) {
      costs[i] = 1 + depth;
    }
  }
  return costs;
}

/// One line if it fits. Otherwise each clause starts a line, and breaks inside the fewest brackets.
inline std::string wrap_rule(std::string_view text, const std::string& indent, std::size_t width) {
  if (indent.size() + text.size() <= width) {
    return str(indent, text, '\n');
  }
  std::vector<int> costs = break_costs(text);
  costs.push_back(0);
  std::string out;
  std::string margin = indent;
  for (std::size_t start = 0; start < text.size();) {
    std::size_t end = start;
    for (std::size_t i = start + 1; i < costs.size() && (end == start || costs[end] != 0); ++i) {
      const bool fits = margin.size() + i - start <= width;
      if (costs[i] >= 0 && (end == start || (fits && costs[i] <= costs[end]))) {
        end = i;
      }
    }
    out += str(margin, text.substr(start, end - start), '\n');
    margin = indent + std::string(costs[end] == 0 ? 0 : 1 + (2 * static_cast<std::size_t>(costs[end])), ' ');
    start = end + 1;
  }
  return out;
}

inline std::vector<std::string> groups_of(const RuleSet& rules) {
  std::vector<std::string> groups;
  for (const Rule& rule : rules) {
    if (std::find(groups.begin(), groups.end(), rule.group()) == groups.end()) {
      groups.push_back(rule.group());
    }
  }
  return groups;
}

struct Section {
  std::string rules;
  std::size_t count = 0;
  std::size_t without_lambda = 0;

  void tally(const Rule& rule) {
    ++count;
    without_lambda += rule.has_lambda() ? 0U : 1U;
  }

  [[nodiscard]] std::string summary() const {
    return str(count, count == 1 ? " rule, " : " rules, ", without_lambda, " without a lambda");
  }
};

inline Section list_group(const RuleSet& rules, const std::string& group, const std::string& indent) {
  constexpr std::size_t width = 100;
  Section section;
  for (const Rule& rule : rules) {
    if (rule.group() == group) {
      section.tally(rule);
      section.rules += str(indent, rule.name(), '\n', wrap_rule(to_string(rule), indent + "    ", width));
    }
  }
  return section;
}

inline std::string summarize_rules(const RuleSet& rules) {
  Section all;
  for (const Rule& rule : rules) {
    all.tally(rule);
  }
  return all.summary();
}

inline std::string group_title(const std::string& group) { return group.empty() ? "no group" : group; }

}  // namespace detail

/// The rules and groups that a person named, or all if there are no names. The error for an unknown name
/// suggests a similar one.
inline RuleSet choose_rules(const RuleSet& rules, const std::vector<std::string>& names) {
  std::vector<std::string> known = detail::groups_of(rules);
  for (const Rule& rule : rules) {
    known.emplace_back(rule.name());
  }
  for (const std::string& name : names) {
    if (std::find(known.begin(), known.end(), name) == known.end()) {
      fail("no rule or group is called ", detail::quote(name), detail::did_you_mean(name, known));
    }
  }
  return names.empty() ? rules : rules.select(names);
}

/// Each rule under its group, and a last line with the number of rules and of those without a lambda.
inline std::string list_rules(const RuleSet& rules) {
  std::string out;
  for (const std::string& group : detail::groups_of(rules)) {
    const detail::Section section = detail::list_group(rules, group, "  ");
    out += str(detail::group_title(group), ": ", section.summary(), '\n', section.rules, '\n');
  }
  return out + detail::summarize_rules(rules) + '\n';
}

/// The same as a page of documentation, with a table of the groups.
inline std::string list_rules_as_markdown(const RuleSet& rules) {
  std::string table = "| group | rules | without a lambda |\n|---|--:|--:|\n";
  std::string sections;
  for (const std::string& group : detail::groups_of(rules)) {
    const detail::Section section = detail::list_group(rules, group, "");
    table +=
        str("| ", detail::group_title(group), " | ", section.count, " | ", section.without_lambda, " |\n");
    sections += str("\n## ", detail::group_title(group), "\n\n```\n", section.rules, "```\n");
  }
  return str(
      "# Rules\n\n",
      detail::summarize_rules(rules),
      ". `graft rules --markdown` writes this page.\n\n"
      "A rule reads `pattern >> replacement`, and its guards follow `when`. One marked `assuming` runs\n"
      "only under `--assume`. One marked `exact if` always runs, and keeps the result where that\n"
      "condition holds. `lambda` stands for C++ code.\n\n",
      table,
      sections);
}

}  // namespace graft
