// The `tfl` dialect: TFLite's builtins, with the operand order and attribute names that MLIR gives them.
//
// Quantised activations are int8, uint8 or int16. Inference declines what TFLite has no kernel for, by name.
#pragma once

#include "graft/dialect/quant.hpp"
#include "graft/dialect/tfl/elementwise.hpp"
#include "graft/dialect/tfl/indexing.hpp"
#include "graft/dialect/tfl/layers.hpp"
#include "graft/dialect/tfl/layout.hpp"
#include "graft/dialect/tfl/recurrent.hpp"
#include "graft/dialect/tfl/reduce.hpp"
#include "graft/dialect/tfl/signal.hpp"
#include "graft/dialect/tfl/unquantized.hpp"
#include "graft/ir/entry.hpp"

namespace graft::tfl {

/// Every declared TFLite op, `quant::scast` and `quantfork::stats`.
GRAFT_ENTRY Dialect dialect();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_DIALECTS)

GRAFT_ENTRY Dialect dialect() {
  return detail::elementwise_ops() + detail::reduce_ops() + detail::layout_ops() + detail::layer_ops() +
         detail::indexing_ops() + detail::unquantized_ops() + detail::signal_ops() + detail::recurrent_ops() +
         Dialect(quant::scast, quantfork::stats);
}

#endif

}  // namespace graft::tfl
