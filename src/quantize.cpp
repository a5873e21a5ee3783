// The quantiser.
#define GRAFT_COMPILE_QUANTIZE

#include "graft/quantize/pipeline.hpp"
