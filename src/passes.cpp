// The passes of the lowering, and its default target.
#define GRAFT_COMPILE_PASSES

#include "graft/passes/lowering.hpp"
#include "graft/passes/rules.hpp"
#include "graft/targets/portable.hpp"
