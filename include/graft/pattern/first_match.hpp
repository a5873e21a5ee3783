// Moved to graft/pattern/matcher.hpp.
#pragma once

#include "graft/pattern/matcher.hpp"
