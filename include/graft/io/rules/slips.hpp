// Refuses rules that are well formed, but cannot mean what their author did.
#pragma once

#include <algorithm>
#include <span>

#include "graft/io/rules/lexer.hpp"
#include "graft/pattern/node.hpp"

namespace graft::detail::rule_text {

/// A variable needs no declaration, so a misspelt constant would match anything.
inline void refuse_misspelt_constant(const Lexer& in, const Node& variable, std::span<const Node> rule) {
  constexpr std::pair<std::string_view, std::string_view> slips[]{{"zero", "zeros"},   {"one", "ones"},
                                                                  {"True", "true"},    {"False", "false"},
                                                                  {"inf", "INFINITY"}, {"nan", "NAN"}};
  const auto is_it = [&](const Node& node) { return node.names_variable() && node.name == variable.name; };
  for (const auto& [written, meant] : slips) {
    if (variable.name == written && std::ranges::count_if(rule, is_it) == 1) {
      in.error(variable.place,
               str(quote(written), " would match anything; did you mean ", quote(meant), '?'));
    }
  }
}

/// Of two settings of one attribute, the last counts.
inline void refuse_lost_attribute(const Lexer& in, const Node& op) {
  for (const Node& setting : op) {
    for (auto later = setting.end(); setting.form == Form::attribute && later != op.end(); ++later) {
      if ((*later).form == Form::attrs_of) {
        in.error((*later).place, str("this would overwrite ", quote(setting.name), "; write attrs_of first"));
      } else if ((*later).form == Form::attribute && (*later).name == setting.name) {
        in.error((*later).place, str("attribute ", quote(setting.name), " is given twice"));
      }
    }
  }
}

inline void refuse_flattened_rows(const Lexer& in, const Node& list) {
  std::size_t rows = 0;
  for (const Node& item : list) {
    rows += item.form == Form::ints ? 1U : 0U;
  }
  if (rows > 1 && rows == list.child_count()) {
    in.error(list.place,
             "ints would join these lists into one; for rows, write matrix(ints(...), ints(...))");
  }
}

/// `rule` is the left side, the right side and the guards, as they are written.
inline void refuse_slips(const Lexer& in, std::span<const Node> rule) {
  for (const Node& node : rule.front().subtree()) {
    if (node.form == Form::variable) {
      refuse_misspelt_constant(in, node, rule);
    }
  }
  for (const Node& node : rule.subspan(rule.front().size)) {
    if (node.form == Form::op || node.form == Form::like) {
      refuse_lost_attribute(in, node);
    } else if (node.form == Form::ints) {
      refuse_flattened_rows(in, node);
    }
  }
}

}  // namespace graft::detail::rule_text
