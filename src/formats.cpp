// The readers and the writers.
#define GRAFT_COMPILE_FORMATS

#include "graft/io/mlir.hpp"
#include "graft/io/tosa.hpp"
#include "graft/read.hpp"
