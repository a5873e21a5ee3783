// The TOSA 1.0 dialect, with MLIR's names. `const` and `const_shape` are the IR's own constant.
//
// Inference checks structure, and accepts types and sizes that later rules repair, such as i64 or rank 7.
// tosa/validate.hpp says whether an op is legal TOSA.
#pragma once

#include "graft/dialect/tosa/binary.hpp"
#include "graft/dialect/tosa/control.hpp"
#include "graft/dialect/tosa/fft.hpp"
#include "graft/dialect/tosa/layout.hpp"
#include "graft/dialect/tosa/nn.hpp"
#include "graft/dialect/tosa/reduce.hpp"
#include "graft/dialect/tosa/unary.hpp"
#include "graft/dialect/tosa/variables.hpp"
#include "graft/ir/entry.hpp"

namespace graft::tosa {

/// Every TOSA op, for readers.
GRAFT_ENTRY Dialect dialect();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_DIALECTS)

GRAFT_ENTRY Dialect dialect() {
  return detail::unary_ops() + detail::binary_ops() + detail::reduce_ops() + detail::layout_ops() +
         detail::nn_ops() + detail::control_ops() + detail::variable_ops() + detail::fft_ops();
}

#endif

}  // namespace graft::tosa
