// A range of phases, to which a run of a driver can be confined.
#pragma once

#include <climits>
#include <cstdint>

#include "graft/pattern/rule.hpp"

namespace graft::detail {

/// From the first to the last, both included.
struct Phases {
  int first = INT_MIN;
  int last = INT_MAX;

  [[nodiscard]] bool overlaps(const RuleOptions& rule) const {
    return rule.phase <= last && std::int64_t{rule.phase} + rule.later_phases >= first;
  }
};

}  // namespace graft::detail
