// The `tfl` dialect: TFLite's builtins, with the operand order and attribute names that MLIR gives them.
//
// Of TFLite's quantisation schemes, only int8 is declared. Inference declines the others by name.
#pragma once

#include "graft/dialect/quant.hpp"
#include "graft/dialect/tfl/elementwise.hpp"
#include "graft/dialect/tfl/layers.hpp"
#include "graft/dialect/tfl/layout.hpp"
#include "graft/dialect/tfl/reduce.hpp"

namespace graft::tfl {

/// Every declared TFLite op, and `quant::scast`.
inline Dialect dialect() {
  return detail::elementwise_ops() + detail::reduce_ops() + detail::layout_ops() + detail::layer_ops() +
         Dialect(quant::scast);
}

}  // namespace graft::tfl
