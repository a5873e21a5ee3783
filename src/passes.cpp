// The passes of reading, of the lowering and of differentiation.
#define GRAFT_COMPILE_PASSES

#include "graft/passes/gradients.hpp"
#include "graft/passes/import.hpp"
#include "graft/passes/lowering.hpp"
