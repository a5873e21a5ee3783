// The `tf` dialect: TensorFlow's ops, with its operand order, attribute names and defaults.
//
// Attributes that the operands imply, such as `T`, `N` and `Tidx`, are not declared.
#pragma once

#include "graft/dialect/tf/bitcast.hpp"
#include "graft/dialect/tf/control.hpp"
#include "graft/dialect/tf/crop.hpp"
#include "graft/dialect/tf/diagonal.hpp"
#include "graft/dialect/tf/displace.hpp"
#include "graft/dialect/tf/elementwise.hpp"
#include "graft/dialect/tf/fake_quant.hpp"
#include "graft/dialect/tf/gather.hpp"
#include "graft/dialect/tf/generate.hpp"
#include "graft/dialect/tf/layers.hpp"
#include "graft/dialect/tf/layout.hpp"
#include "graft/dialect/tf/math.hpp"
#include "graft/dialect/tf/rearrange.hpp"
#include "graft/dialect/tf/reduce.hpp"
#include "graft/dialect/tf/scatter.hpp"
#include "graft/dialect/tf/segment.hpp"
#include "graft/dialect/tf/shape.hpp"
#include "graft/dialect/tf/signal.hpp"
#include "graft/dialect/tf/slice.hpp"
#include "graft/dialect/tf/sort.hpp"
#include "graft/ir/entry.hpp"

namespace graft::tf {

/// Every declared TensorFlow op.
GRAFT_ENTRY Dialect dialect();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_DIALECTS)

GRAFT_ENTRY Dialect dialect() {
  return detail::elementwise_ops() + detail::math_ops() + detail::fake_quant_ops() + detail::reduce_ops() +
         detail::shape_ops() + detail::layout_ops() + detail::slice_ops() + detail::generating_ops() +
         detail::rearranging_ops() + detail::gather_ops() + detail::layer_ops() + detail::control_ops() +
         detail::scatter_ops() + detail::segment_ops() + detail::sorting_ops() + detail::displacing_ops() +
         detail::diagonal_ops() + detail::cropping_ops() + detail::bitcast_ops() + detail::signal_ops();
}

#endif

}  // namespace graft::tf
