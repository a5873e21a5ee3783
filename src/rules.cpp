// The shipped rules.
#define GRAFT_COMPILE_RULES

#include "graft/rules.hpp"
#include "graft/rules/tfl_optimizations.hpp"
