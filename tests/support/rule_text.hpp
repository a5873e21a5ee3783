// Rules as text, which costs a test no compile time.
#pragma once

#include <string>

#include "graft/rule_files.hpp"

namespace shipped {

inline graft::RuleSet rules_of(const std::string& text) {
  static const graft::Lexicon words = graft::rules::lexicon();
  return graft::parse_rules(text, words);
}

/// `rule_of("tf::Neg(x) >> x", ".when(is_float(x))")`, with graft's ops and words.
inline graft::Rule rule_of(const std::string& identity, const std::string& options = "") {
  return *rules_of("rule<\"r\">(" + identity + ")" + options + ";").begin();
}

}  // namespace shipped
