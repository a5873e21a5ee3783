// Moved to graft/passes/loops/functionalize.hpp.
#pragma once

#include "graft/passes/loops/functionalize.hpp"
