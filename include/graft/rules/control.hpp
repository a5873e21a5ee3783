// Moved. This path stays for the programs that include it.
#pragma once

#include "graft/dialect/tf/elementwise.hpp"
#include "graft/dialect/tosa/control.hpp"
#include "graft/ir/clone.hpp"
#include "graft/passes/control_flow.hpp"
#include "graft/rules/prune.hpp"
