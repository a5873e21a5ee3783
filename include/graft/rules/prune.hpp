// Moved. This path stays for the programs that include it.
#pragma once

#include "graft/dialect/tf/control.hpp"
#include "graft/ir/clone.hpp"
#include "graft/passes/prune.hpp"
#include "graft/rewrite/cleanup.hpp"
