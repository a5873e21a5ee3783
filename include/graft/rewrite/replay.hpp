// Moved to graft/rewrite/programs.hpp.
#pragma once

#include "graft/rewrite/programs.hpp"
