// The drivers and folding.
#define GRAFT_COMPILE_ENGINE

#include "graft/rewrite/driver.hpp"
#include "graft/rewrite/fold.hpp"
#include "graft/rewrite/legalize.hpp"
