// Tests rules without anyone writing a test: random matching graphs, run before and after the rewrite.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "graft/ir/dump.hpp"
#include "graft/ir/entry.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/pattern/declare.hpp"
#include "graft/rewrite/cleanup.hpp"
#include "graft/rewrite/why_not.hpp"
#include "graft/verify/check/options.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_CHECKER)
#include "graft/verify/check/checker.hpp"
#endif

namespace graft {

/// True if every rule passed. It prints itself, so `CHECK(check(rule))` shows the counterexample.
struct CheckResult {
  std::size_t rules = 0;     ///< How many were checked.
  std::size_t compared = 0;  ///< How many of the random trials agreed, over all rules.
  /// A report for each rule that failed.
  std::vector<std::string> failures;
  /// A line for each rule that passed, with what was tried.
  std::vector<std::string> passes{};

  /// Whether none failed.
  explicit operator bool() const { return failures.empty(); }

  /// Takes in the result for further rules.
  CheckResult& operator+=(const CheckResult& other) {
    rules += other.rules;
    compared += other.compared;
    failures.insert(failures.end(), other.failures.begin(), other.failures.end());
    passes.insert(passes.end(), other.passes.begin(), other.passes.end());
    return *this;
  }

  /// The failures, then a line with the numbers of rules and of compared trials.
  friend std::string to_string(const CheckResult& result) {
    std::string out;
    for (const std::string& failure : result.failures) {
      out += failure + "\n";
    }
    return out + str(result.rules, result.rules == 1 ? " rule" : " rules", " checked, ",
                     result.failures.size(), " failed, ", result.compared, " trials compared");
  }

  /// Writes `to_string(result)`.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const CheckResult& result) {
    return out << to_string(result).c_str();
  }
};

/// Fails if the rule changes a result, builds something ill-typed, fires too rarely, has a branch that never
/// fires, or needs a kernel that is missing. The outcome depends only on the rule and the options.
GRAFT_ENTRY CheckResult check(const Rule& rule, const Kernels& kernels, const CheckOptions& options = {});

/// Checks each rule of a set, alone.
GRAFT_ENTRY CheckResult check(const RuleSet& rules, const Kernels& kernels, const CheckOptions& options = {});

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_CHECKER)

GRAFT_ENTRY CheckResult check(const Rule& rule, const Kernels& kernels, const CheckOptions& options) {
  detail::Checker checker(rule, kernels, options);
  const bool passes = checker.run();
  CheckResult result{.rules = 1, .compared = checker.compared(), .failures = {}};
  if (passes) {
    result.passes.push_back(str("rule '", rule.name(), "' passed ", checker.what_was_tried()));
  } else {
    result.failures.push_back(str("rule '", rule.name(), "' ", checker.why_it_failed()));
  }
  return result;
}

GRAFT_ENTRY CheckResult check(const RuleSet& rules, const Kernels& kernels, const CheckOptions& options) {
  CheckResult result;
  for (const Rule& rule : rules) {
    result += check(rule, kernels, options);
  }
  return result;
}

#endif

}  // namespace graft
