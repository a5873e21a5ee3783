// The shipped rules, and the targets that have rules of their own.
#define GRAFT_COMPILE_RULES

#include "graft/rules.hpp"
#include "graft/rules/gradients.hpp"
#include "graft/rules/tfl_optimizations.hpp"
#include "graft/targets.hpp"
