// The gradient rules, and the passes that apply them.
#define GRAFT_COMPILE_GRADIENTS

#include "graft/passes/gradients.hpp"

#include "graft/rules/gradients.hpp"
