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

/// How bad it is to start a line at each character of a statement; -1 where a line cannot start.
inline std::vector<int> break_costs(std::string_view text) {
  std::vector<int> costs(text.size(), -1);
  int depth = 0;
  bool in_text = false;
  for (std::size_t i = 1; i < text.size(); i += in_text && text[i] == '\\' ? 2U : 1U) {
    in_text = in_text != (text[i] == '"');
    if (in_text) {
      continue;
    }
    depth += (text[i] == '(' ? 1 : 0) - (text[i] == ')' ? 1 : 0);
    const auto precedes = [&](std::string_view word) { return text.substr(i).starts_with(word); };
    if (precedes(" >> ") || (text[i] == '.' && depth == 0)) {
      costs[i] = 0;
    } else if (precedes(" && ") || precedes(" || ") || (text[i] == ' ' && text[i - 1] == ',')) {
      costs[i] = depth;
    }
  }
  return costs;
}

/// Each line breaks inside the fewest brackets that let it fit, and starts with `lead`.
inline std::string wrap_statement(std::string_view text, std::string_view lead = {},
                                  std::size_t width = 110) {
  const std::size_t shortest = width / 3;  // A line that ends sooner is not worth a better break.
  std::vector<int> costs = break_costs(text);
  costs.push_back(0);
  std::string out;
  std::size_t indent = 0;
  for (std::size_t start = 0; start < text.size();) {
    std::size_t end = start;
    for (std::size_t i = start + 1; i < costs.size() && (end == start || indent + i - start <= width); ++i) {
      if (costs[i] >= 0 &&
          (end == start || costs[i] <= costs[end] || (costs[end] > 0 && end - start < shortest))) {
        end = i;
      }
    }
    out += str(lead, std::string(indent, ' '), text.substr(start, end - start), '\n');
    indent = 4 + (2 * std::min<std::size_t>(static_cast<std::size_t>(costs[end]), 12));
    start = end + (text.substr(end).starts_with(' ') ? 1 : 0);
  }
  return out;
}

inline bool can_be_read_back(const Rule& rule) {
  return !rule.has_lambda() && (rule.options().warns_at == nullptr || !rule.options().warns_at_name.empty());
}

inline bool uses(const Rule& rule, const Node& function) {
  return std::any_of(rule.nodes().begin(), rule.nodes().end(), [&](const Node& node) {
    return node.handles_ops && node.function == function.function && node.extract == function.extract;
  });
}

/// Whether it has no lambda, and no function that builds ops or takes one is written for it alone.
inline bool is_declarative(const Rule& rule, const RuleSet& all) {
  const auto is_bespoke = [&](const Node& node) {
    return node.handles_ops && node.name != "same_op" && node.name != "in_dialect" &&
           std::none_of(all.begin(), all.end(), [&](const Rule& other) {
             return other.name() != rule.name() && uses(other, node);
           });
  };
  return !rule.has_lambda() && std::none_of(rule.nodes().begin(), rule.nodes().end(), is_bespoke);
}

/// Each phrase once, after those that it uses.
inline void gather_phrases(std::span<const Node> terms, std::vector<const Node*>& found) {
  for (const Node& node : terms) {
    const auto is_same = [&](const Node* known) { return same_term(*known, *node.definition); };
    if (node.form == Form::phrase && std::none_of(found.begin(), found.end(), is_same)) {
      gather_phrases(node.definition->subtree(), found);
      found.push_back(node.definition);
    }
  }
}

/// The definitions of the phrases that the rules use; with a name, only of that one.
inline std::string list_phrases(const RuleSet& rules, std::string_view name = {}) {
  std::vector<const Node*> definitions;
  for (const Rule& rule : rules) {
    gather_phrases(rule.written(), definitions);
  }
  std::string out;
  for (const Node* definition : definitions) {
    out +=
        name.empty() || definition->name == name ? wrap_statement(print_definition(*definition) + ';') : "";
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

inline Section list_group(const RuleSet& rules, const std::string& group) {
  Section section;
  for (const Rule& rule : rules) {
    if (rule.group() == group) {
      section.tally(rule);
      section.rules += wrap_statement(to_source(rule) + ';', can_be_read_back(rule) ? "" : "// ");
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

/// Each rule under its group, and a last line with the number of rules and of those without a lambda. It is a
/// text for `parse_rules`, in which the headings and the rules with a lambda are comments.
inline std::string list_rules(const RuleSet& rules) {
  std::string out;
  for (const std::string& group : detail::groups_of(rules)) {
    const detail::Section section = detail::list_group(rules, group);
    out += str("// ", detail::group_title(group), ": ", section.summary(), '\n', section.rules, '\n');
  }
  return str(out, "// ", detail::summarize_rules(rules), '\n');
}

/// The same as a page of documentation, with a table of the groups.
inline std::string list_rules_as_markdown(const RuleSet& rules) {
  std::string table = "| group | rules | without a lambda |\n|---|--:|--:|\n";
  std::string sections;
  for (const std::string& group : detail::groups_of(rules)) {
    const detail::Section section = detail::list_group(rules, group);
    table +=
        str("| ", detail::group_title(group), " | ", section.count, " | ", section.without_lambda, " |\n");
    sections += str("\n## ", detail::group_title(group), "\n\n```\n", section.rules, "```\n");
  }
  const auto declarative = std::count_if(
      rules.begin(), rules.end(), [&](const Rule& rule) { return detail::is_declarative(rule, rules); });
  const std::string phrases = detail::list_phrases(rules);
  return str("# Rules\n\n",
             detail::summarize_rules(rules),
             ". `graft rules --markdown` writes this page.\n\n",
             declarative,
             " are declarative: they have no lambda, and no function that builds ops or takes an `Op` is "
             "written for\n"
             "one of them alone. A rule with a lambda, which stands for C++ code, is shown as a comment.\n\n",
             table,
             sections,
             phrases.empty() ? "" : str("\n## Phrases\n\n```\n", phrases, "```\n"));
}

}  // namespace graft
