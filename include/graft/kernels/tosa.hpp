// Reference kernels for TOSA 1.0. Where the specification calls a result unpredictable, they throw: an
// error of kind `overflow` for integer overflow, and of kind `invalid` otherwise.
#pragma once

#include "graft/dialect/tosa.hpp"
#include "graft/kernels/tosa/control.hpp"
#include "graft/kernels/tosa/elementwise.hpp"
#include "graft/kernels/tosa/layout.hpp"
#include "graft/kernels/tosa/nn.hpp"
#include "graft/kernels/tosa/reduce.hpp"

namespace graft::tosa {

/// A kernel for every op of `tosa::dialect()`.
inline Kernels kernels() {
  return detail::elementwise_kernels() + detail::reduction_kernels() + detail::layout_kernels() +
         detail::nn_kernels() + detail::control_kernels();
}

}  // namespace graft::tosa
