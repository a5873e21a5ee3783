// The rules of the lowering, put together once for all cases of a test.
#pragma once

#include "graft/rules.hpp"

namespace shipped {

inline const graft::RuleSet& rules() {
  static const graft::RuleSet all = graft::rules::lowering();
  return all;
}

}  // namespace shipped
