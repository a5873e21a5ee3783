// Reference kernels for TOSA 1.0. Where the specification calls a result unpredictable, they throw: an
// error of kind `overflow` for integer overflow, and of kind `invalid` otherwise.
#pragma once

#include "graft/dialect/tosa.hpp"
#include "graft/ir/entry.hpp"
#include "graft/ir/kernel.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_TOSA_KERNELS)
#include "graft/kernels/tosa/control.hpp"
#include "graft/kernels/tosa/elementwise.hpp"
#include "graft/kernels/tosa/fft.hpp"
#include "graft/kernels/tosa/layout.hpp"
#include "graft/kernels/tosa/nn.hpp"
#include "graft/kernels/tosa/reduce.hpp"
#include "graft/kernels/tosa/variables.hpp"
#endif

namespace graft::tosa {

/// A kernel for every op of `tosa::dialect()`.
GRAFT_ENTRY Kernels kernels();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_TOSA_KERNELS)

GRAFT_ENTRY Kernels kernels() {
  return detail::elementwise_kernels() + detail::reduction_kernels() + detail::layout_kernels() +
         detail::nn_kernels() + detail::control_kernels() + detail::variable_kernels() +
         detail::fft_kernels();
}

#endif

}  // namespace graft::tosa
