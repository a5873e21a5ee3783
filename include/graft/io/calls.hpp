// Moved to graft/ir/call_stack.hpp and graft/passes/control_builder.hpp.
#pragma once

#include "graft/ir/call_stack.hpp"
#include "graft/passes/control_builder.hpp"
