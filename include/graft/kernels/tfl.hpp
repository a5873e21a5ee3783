// Reference kernels for the `tfl` dialect. They never run a lowering.
#pragma once

#include "graft/kernels/quant.hpp"
#include "graft/kernels/tfl/borrowed.hpp"
#include "graft/kernels/tfl/float.hpp"

namespace graft::tfl {

/// A kernel for every op of `tfl::dialect()`.
inline Kernels kernels() { return quant::kernels() + detail::borrowed_kernels() + detail::real::kernels(); }

}  // namespace graft::tfl
