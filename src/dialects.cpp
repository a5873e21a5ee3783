// The lists of ops, and so each op's inference and sampler.
#define GRAFT_COMPILE_DIALECTS

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tfl.hpp"
#include "graft/dialect/tosa.hpp"
