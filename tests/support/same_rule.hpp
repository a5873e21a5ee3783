// Whether two rules are one to the engine, and are written alike.
#pragma once

#include "graft/pattern/print.hpp"
#include "graft/pattern/same_rule.hpp"

inline bool same_rule(const graft::Rule& left, const graft::Rule& right) {
  return to_source(left) == to_source(right) && graft::detail::same_to_engine(left, right);
}
