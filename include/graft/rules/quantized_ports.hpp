// Moved. This path stays for the programs that include it.
#pragma once

#include "graft/dialect/quant.hpp"
#include "graft/passes/ports.hpp"
