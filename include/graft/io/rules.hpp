// Reads rules from text, in the syntax that they have in C++.
#pragma once

#include <string>
#include <string_view>

#include "graft/io/file.hpp"
#include "graft/io/rules/parser.hpp"

namespace graft {

/// The rules of a text, in order. An error gives `file`, the line and the column.
inline RuleSet parse_rules(std::string_view text, const Lexicon& lexicon, std::string_view file = "<rules>") {
  return detail::rule_text::Parser(text, lexicon.words(), file).parse();
}

/// The same for a `.rules` file.
inline RuleSet read_rules(const std::string& path, const Lexicon& lexicon) {
  return parse_rules(MappedFile(path).text(), lexicon, path);
}

}  // namespace graft
