// The kernels of all three dialects, which share their loops.
#define GRAFT_COMPILE_TF_KERNELS
#define GRAFT_COMPILE_TOSA_KERNELS

#include "graft/kernels/tf.hpp"
#include "graft/kernels/tfl.hpp"
#include "graft/kernels/tosa.hpp"
