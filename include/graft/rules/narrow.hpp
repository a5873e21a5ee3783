// Moved. This path stays for the programs that include it.
#pragma once

#include "graft/dialect/tosa/validate.hpp"
#include "graft/passes/narrow.hpp"
