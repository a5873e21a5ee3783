// Moved to graft/read.hpp.
#pragma once

#include "graft/read.hpp"
