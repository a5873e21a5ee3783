// Checks a set of rules on all cores.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "graft/kernels/common/parallel.hpp"
#include "graft/verify/check.hpp"

namespace graft {

/// The same result as `check`, whatever the number of threads. `progress` is told how many rules are done,
/// from several threads at once.
inline CheckResult check_in_parallel(const RuleSet& rules, const Kernels& kernels,
                                     const CheckOptions& options = {},
                                     const std::function<void(std::size_t)>& progress = {}) {
  std::atomic<std::size_t> done = 0;
  std::vector<CheckResult> results(rules.size());
  detail::Workers(0).run(std::ssize(results), [&](std::int64_t i) {
    results[static_cast<std::size_t>(i)] = check(rules.begin()[i], kernels, options);
    if (progress) {
      progress(++done);
    }
  });
  CheckResult all;
  for (const CheckResult& result : results) {
    all += result;
  }
  return all;
}

}  // namespace graft
