// Reads rules from text, in the syntax that they have in C++.
#pragma once

#include <string>
#include <string_view>

#include "graft/io/file.hpp"
#include "graft/io/rules/lexicon.hpp"
#include "graft/ir/entry.hpp"
#include "graft/ir/kernel.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULE_FILES)
#include "graft/io/rules/parser.hpp"
#endif

namespace graft {

/// The rules of a text, in order. An error gives `file`, the line and the column.
GRAFT_ENTRY RuleSet parse_rules(std::string_view text, const Lexicon& lexicon,
                                std::string_view file = "<rules>");

/// The same for a `.rules` file.
inline RuleSet read_rules(const std::string& path, const Lexicon& lexicon) {
  return parse_rules(MappedFile(path).text(), lexicon, path);
}

/// The ops of `custom_op` statements that these rules name. Add them to the dialect that reads a model.
GRAFT_ENTRY Dialect custom_ops(const RuleSet& rules);

/// Their kernels. Add them to a table that has those of the ops which they decompose into.
GRAFT_ENTRY Kernels custom_kernels(const RuleSet& rules);

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULE_FILES)

GRAFT_ENTRY RuleSet parse_rules(std::string_view text, const Lexicon& lexicon, std::string_view file) {
  return detail::rule_text::Parser(text, lexicon.words(), file).parse();
}

GRAFT_ENTRY Dialect custom_ops(const RuleSet& rules) {
  Dialect ops;
  for (const Rule& rule : rules) {
    detail::rule_text::CustomOp::gather(rule.nodes(), ops);
  }
  return ops;
}

GRAFT_ENTRY Kernels custom_kernels(const RuleSet& rules) {
  Kernels kernels;
  for (const Dialect ops = custom_ops(rules); const OpSpec* op : ops.ops()) {
    kernels = std::move(kernels) + Kernels{{*op, detail::rule_text::CustomOp::run}};
  }
  return kernels;
}

#endif

}  // namespace graft
