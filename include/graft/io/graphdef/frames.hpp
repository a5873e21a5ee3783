// Moved to graft/passes/loops/frames.hpp.
#pragma once

#include "graft/passes/loops/frames.hpp"
