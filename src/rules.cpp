// The rules of the lowering.
#define GRAFT_COMPILE_RULES

#include "graft/rules.hpp"
