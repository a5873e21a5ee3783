// Lists a set's rules as they are written, for a terminal or as Markdown, and picks rules by name.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/spelling.hpp"
#include "graft/pattern/decomposed.hpp"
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

/// A parameter of `custom_op`, from the pattern that it stands for.
inline std::string print_parameter(const OpSpec& op, const Node& pattern) {
  if (pattern.form != Form::attribute) {
    return print_term(pattern);
  }
  const Literal& fallback = op.find_attribute(pattern.name)->fallback;
  std::string items;
  for (const std::int64_t item : fallback.ints) {
    items += str(items.empty() ? "" : ", ", print_literal(Literal(item)));
  }
  return str(print_term(pattern.child()), " = ",
             fallback.sort == Sort::ints ? str("ints(", items, ')') : print_literal(fallback));
}

inline bool is_from_text(const OpSpec* op) { return DecomposedOp::find(op) != nullptr; }

/// The rule of a custom op is written as the statement that declares both.
inline std::string print_statement(const Rule& rule) {
  const Node& left = rule.written().front();
  if (!is_from_text(left.op) || rule.name() != print_op_name(left.op->name)) {
    return to_source(rule) + ';';
  }
  std::string parameters;
  for (const Node& pattern : left) {
    parameters += str(parameters.empty() ? "" : ", ", print_parameter(*left.op, pattern));
  }
  return str("custom_op<", print_text(left.op->name.substr(custom_dialect.size() + 1)), ">(", parameters,
             ")(", print_term(*left.end()), ");");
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
           std::none_of(all.begin(), all.end(),
                        [&](const Rule& other) { return other.name() != rule.name() && uses(other, node); });
  };
  const auto shares_warning_test = [&](const Rule& other) {
    return other.name() != rule.name() && other.options().warns_at == rule.options().warns_at;
  };
  return !rule.has_lambda() && std::none_of(rule.nodes().begin(), rule.nodes().end(), is_bespoke) &&
         (rule.options().warns_at == nullptr || std::any_of(all.begin(), all.end(), shares_warning_test));
}

inline std::string list_rule(const Rule& rule) {
  return wrap_statement(print_statement(rule), can_be_read_back(rule) ? "" : "// ");
}

inline std::string list_phrase(const Node& definition) {
  return wrap_statement(print_definition(definition) + ';');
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

inline std::vector<const Node*> phrases_of(const RuleSet& rules) {
  std::vector<const Node*> definitions;
  for (const Rule& rule : rules) {
    gather_phrases(rule.written(), definitions);
  }
  return definitions;
}

/// The definitions of the phrases that the rules use.
inline std::string list_phrases(const RuleSet& rules) {
  std::string out;
  for (const Node* definition : phrases_of(rules)) {
    out += list_phrase(*definition);
  }
  return out;
}

/// A section of Markdown with each extractor that the rules use, and its fields.
inline std::string list_extractors(const RuleSet& rules) {
  std::map<std::string_view, std::string> fields;
  for (const Rule& rule : rules) {
    for (const Node& node : rule.nodes()) {
      if (node.form != Form::extract || fields.contains(node.name)) {
        continue;
      }
      std::string& text = fields[node.name];
      for (std::size_t i = 0; i < node.parameters.size(); ++i) {
        const std::string_view field = node.child(i + 1).name;
        text += str(i == 0 ? "" : "; ", "`g", field.substr(field.rfind('.')), "`, ", node.parameters[i]);
      }
      text = str("| `.as(", node.name, "(g))` | ", rule.name(), " | ", text, " |\n");
    }
  }
  std::string rows;
  for (const auto& entry : fields) {
    rows += entry.second;
  }
  return rows.empty() ? "" : "\n## Extractors\n\n| extractor | as in | binds |\n|---|---|---|\n" + rows;
}

/// Writes each statement once, after the phrases and custom ops that it uses.
class FileWriter {
 public:
  /// The custom ops are looked up in `all`.
  explicit FileWriter(const RuleSet& all) : all_(all) {}

  std::string operator()(const Rule& rule) {
    return rules_.insert(rule.name()).second ? needed_by(rule.written()) + list_rule(rule) : "";
  }

  std::string operator()(const Node& definition) {
    if (const Node* known = phrases_[key_of(definition)]; known != nullptr && same_term(*known, definition)) {
      return {};
    }
    const std::string needed = needed_by(definition.subtree());
    phrases_[key_of(definition)] = &definition;
    return needed + list_phrase(definition);
  }

 private:
  /// A phrase hides an earlier one with the same key, which must then be written again.
  using Key = std::pair<std::string_view, std::size_t>;
  static Key key_of(const Node& definition) { return {definition.name, definition.child_count()}; }

  std::string needed_by(std::span<const Node> terms) {
    std::string out;
    for (const Node& node : terms) {
      if (node.form == Form::phrase) {
        out += (*this)(*node.definition);
      } else if (const Rule* op = is_from_text(node.op) ? all_.find(print_op_name(node.op->name)) : nullptr) {
        out += (*this)(*op);
      }
    }
    return out;
  }

  const RuleSet& all_;
  std::set<std::string_view> rules_;
  std::map<Key, const Node*> phrases_;
};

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

template <std::invocable<const Rule&> Write>
Section list_group(const RuleSet& rules, const std::string& group, Write& write) {
  Section section;
  for (const Rule& rule : rules) {
    if (rule.group() == group) {
      section.tally(rule);
      section.rules += write(rule);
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

template <std::invocable<const Rule&> Write>
std::string list_groups(const RuleSet& rules, Write& write) {
  std::string out;
  for (const std::string& group : groups_of(rules)) {
    const Section section = list_group(rules, group, write);
    out += str("// ", group_title(group), ": ", section.summary(), '\n', section.rules, '\n');
  }
  return str(out, "// ", summarize_rules(rules), '\n');
}

inline std::vector<std::string> rule_and_group_names(const RuleSet& rules) {
  std::vector<std::string> names = groups_of(rules);
  for (const Rule& rule : rules) {
    names.emplace_back(rule.name());
  }
  return names;
}

/// A gradient rule answers to the name that it is written with, unless it is graft's and another rule has
/// that.
inline std::vector<std::string> with_gradient_names(const RuleSet& all,
                                                    const std::vector<std::string>& names) {
  const std::vector<std::string> known = rule_and_group_names(all);
  std::vector<std::string> full;
  for (const std::string& name : names) {
    const Rule* namesake = all.find(str(gradient_prefix, name));
    const bool is_known = std::ranges::count(known, name) != 0;
    if (is_known || namesake == nullptr) {
      full.push_back(name);
    }
    if (namesake != nullptr && (!is_known || namesake->provenance() != Provenance::shipped)) {
      full.emplace_back(namesake->name());
    }
  }
  return full;
}

/// The rules, groups and phrases of these names, as a rule file that defines whatever they use.
inline std::string list_by_name(const RuleSet& all, const std::vector<std::string>& given) {
  const std::vector<std::string> names = with_gradient_names(all, given);
  const std::vector<const Node*> phrases = phrases_of(all);
  std::vector<std::string> known = rule_and_group_names(all);
  std::vector<std::string> of_rules;
  std::ranges::copy_if(names, std::back_inserter(of_rules),
                       [&](const std::string& name) { return std::ranges::count(known, name) != 0; });
  FileWriter write(all);
  std::string out;
  for (const Node* phrase : phrases) {
    known.emplace_back(phrase->name);
    out += std::ranges::count(names, phrase->name) != 0 ? write(*phrase) : "";
  }
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0) {
      fail("no rule, group or phrase is called ", quote(name), did_you_mean(name, known));
    }
  }
  return of_rules.empty() ? out : out + list_groups(all.select(of_rules), write);
}

}  // namespace detail

/// The rules and groups that a person named, or all if there are no names. The error for an unknown name
/// suggests a similar one.
inline RuleSet choose_rules(const RuleSet& rules, const std::vector<std::string>& names) {
  const std::vector<std::string> known = detail::rule_and_group_names(rules);
  const std::vector<std::string> full = detail::with_gradient_names(rules, names);
  for (const std::string& name : full) {
    if (std::find(known.begin(), known.end(), name) == known.end()) {
      fail("no rule or group is called ", detail::quote(name), detail::did_you_mean(name, known));
    }
  }
  return names.empty() ? rules : rules.select(full);
}

/// Each rule under its group, and a last line with the number of rules and of those without a lambda. It is a
/// text for `parse_rules`, in which the headings and the rules with a lambda are comments.
inline std::string list_rules(const RuleSet& rules) { return detail::list_groups(rules, detail::list_rule); }

/// The same as a page of documentation, with a table of the groups.
inline std::string list_rules_as_markdown(const RuleSet& rules) {
  std::string table = "| group | rules | without a lambda |\n|---|--:|--:|\n";
  std::string sections;
  for (const std::string& group : detail::groups_of(rules)) {
    const detail::Section section = detail::list_group(rules, group, detail::list_rule);
    table +=
        str("| ", detail::group_title(group), " | ", section.count, " | ", section.without_lambda, " |\n");
    sections += str("\n## ", detail::group_title(group), "\n\n```\n", section.rules, "```\n");
  }
  const auto declarative = std::count_if(
      rules.begin(), rules.end(), [&](const Rule& rule) { return detail::is_declarative(rule, rules); });
  const std::string phrases = detail::list_phrases(rules);
  return str("# Rules\n\n", detail::summarize_rules(rules),
             ". `graft rules --markdown` writes this page.\n\n", declarative,
             " are declarative: they have no lambda, and no function that builds ops or takes an `Op` is "
             "written for\n"
             "one of them alone. A rule with a lambda, which stands for C++ code, is shown as a comment.\n\n",
             table, sections, phrases.empty() ? "" : str("\n## Phrases\n\n```\n", phrases, "```\n"),
             detail::list_extractors(rules));
}

}  // namespace graft
