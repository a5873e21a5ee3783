// Moved to graft/passes/inline.hpp.
#pragma once

#include "graft/passes/inline.hpp"
