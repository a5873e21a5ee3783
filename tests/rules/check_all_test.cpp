// Every shipped rule passes `check`. `graft rules --check` runs more trials, on any seed.
#include <doctest/doctest.h>

#include <cstdint>
#include <set>
#include <string>

#include "graft/rules/tfl_optimizations.hpp"
#include "graft/verify/check.hpp"
#include "support/shipped_kernels.hpp"
#include "support/shipped_rules.hpp"

using namespace graft;

TEST_CASE("every shipped rule passes check") {
  const RuleSet every_rule = rules::tfl_optimizations() + shipped::rules();
  std::set<std::string> groups;
  for (const Rule& rule : every_rule) {
    groups.insert(rule.group());
  }
  std::size_t checked = 0;
  for (const std::string& group : groups) {
    CAPTURE(group);
    const RuleSet rules = every_rule.select({group});
    checked += rules.size();
    for (const std::uint64_t seed : {0U, 1U, 2U}) {
      CHECK(check(rules, shipped::kernels(), {.trials = 40, .seed = seed}));
    }
  }
  CHECK(checked == every_rule.size());
}
