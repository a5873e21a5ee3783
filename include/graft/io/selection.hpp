// Moved to graft/ir/selection.hpp.
#pragma once

#include "graft/ir/selection.hpp"
