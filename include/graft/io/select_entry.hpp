// Moved to graft/passes/select.hpp.
#pragma once

#include "graft/passes/select.hpp"
