// Every shipped rule passes `check`. `graft rules --check` runs more trials, on any seed.
#include <doctest/doctest.h>

#include "graft/rule_files.hpp"
#include "graft/verify/check.hpp"
#include "support/shipped_kernels.hpp"

using namespace graft;

TEST_CASE("every shipped rule passes check") {
  for (const Rule& rule : rules::detail::catalogue()) {
    CHECK(check(rule, shipped::kernels(), {.trials = 2, .seed = 1}));
  }
}
