// MLIR text: `print_mlir` and `to_mlir` write it.
#pragma once

#include "graft/io/mlir/printer.hpp"
