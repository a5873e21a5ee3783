// Moved. This path stays for the programs that include it.
#pragma once

#include "graft/dialect/tosa/validate.hpp"
#include "graft/ir/verifier.hpp"
#include "graft/passes/lowering.hpp"
#include "graft/rewrite/legalize.hpp"
#include "graft/rules/control.hpp"
#include "graft/rules/lists.hpp"
#include "graft/rules/narrow.hpp"
#include "graft/rules/quantized_ports.hpp"
