// Checking and proving rules, comparing graphs, and blame.
#define GRAFT_COMPILE_CHECKER

#include "graft/verify.hpp"
