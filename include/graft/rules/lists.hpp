// Moved. This path stays for the programs that include it.
#pragma once

#include "graft/dialect/tf/scatter.hpp"
#include "graft/dialect/tf/shape.hpp"
#include "graft/passes/lists.hpp"
#include "graft/rewrite/fold.hpp"
#include "graft/rules/lists/survey.hpp"
