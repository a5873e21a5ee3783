// Every shipped rule passes `check`. `graft rules --check` runs more trials, on any seed.
#include <doctest/doctest.h>

#include "graft/rule_files.hpp"
#include "graft/verify/check.hpp"
#include "support/shipped_kernels.hpp"

using namespace graft;

TEST_CASE("every shipped rule passes check") {
  for (const Rule& rule : rules::detail::catalogue()) {
    // Each trial of a rule with `if_exact` runs it on up to 65,536 inputs.
    CHECK(check(rule, shipped::kernels(), {.trials = rule.options().if_exact ? 4U : 60U, .seed = 1}));
  }
}
