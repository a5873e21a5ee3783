// TOSA's kernels.
#define GRAFT_COMPILE_TOSA_KERNELS

#include "graft/kernels/tosa.hpp"
