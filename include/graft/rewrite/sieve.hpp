// Moved to graft/rewrite/outline.hpp.
#pragma once

#include "graft/rewrite/outline.hpp"
