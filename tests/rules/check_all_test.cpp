// Every shipped rule passes `check`. `graft rules --check` runs more trials, on any seed.
#include <doctest/doctest.h>

#include <cstdint>
#include <set>
#include <string>

#include "graft/verify/check.hpp"
#include "prebuilt/prebuilt.hpp"

using namespace graft;

TEST_CASE("every shipped rule passes check") {
  std::set<std::string> groups;
  for (const Rule& rule : prebuilt::every_rule()) {
    groups.insert(rule.group());
  }
  std::size_t checked = 0;
  for (const std::string& group : groups) {
    CAPTURE(group);
    const RuleSet rules = prebuilt::every_rule().select({group});
    checked += rules.size();
    for (const std::uint64_t seed : {0U, 1U, 2U}) {
      CHECK(check(rules, prebuilt::kernels(), {.trials = 40, .seed = seed}));
    }
  }
  CHECK(checked == prebuilt::every_rule().size());
}
