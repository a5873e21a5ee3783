// Moved to graft/passes/select.hpp.
#pragma once

#include "graft/io/mlir/calls.hpp"
#include "graft/io/selection.hpp"
#include "graft/ir/spelling.hpp"
#include "graft/passes/select.hpp"
