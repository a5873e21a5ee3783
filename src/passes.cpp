// The passes of reading and of the lowering.
#define GRAFT_COMPILE_PASSES

#include "graft/passes/import.hpp"
#include "graft/passes/lowering.hpp"
