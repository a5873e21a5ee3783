// Reference kernels for the `tf` dialect. They follow TensorFlow's CPU kernels, and never run a lowering.
#pragma once

#include "graft/dialect/tf.hpp"
#include "graft/ir/entry.hpp"
#include "graft/ir/kernel.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_TF_KERNELS)
#include "graft/kernels/tf/control.hpp"
#include "graft/kernels/tf/crop.hpp"
#include "graft/kernels/tf/displace.hpp"
#include "graft/kernels/tf/elementwise.hpp"
#include "graft/kernels/tf/fake_quant.hpp"
#include "graft/kernels/tf/gather.hpp"
#include "graft/kernels/tf/generate.hpp"
#include "graft/kernels/tf/layers.hpp"
#include "graft/kernels/tf/layout.hpp"
#include "graft/kernels/tf/math.hpp"
#include "graft/kernels/tf/reduce.hpp"
#include "graft/kernels/tf/scatter.hpp"
#include "graft/kernels/tf/signal.hpp"
#include "graft/kernels/tf/sort.hpp"
#endif

namespace graft::tf {

/// A kernel for every op of `tf::dialect()`.
GRAFT_ENTRY Kernels kernels();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_TF_KERNELS)

GRAFT_ENTRY Kernels kernels() {
  return detail::elementwise_kernels() + detail::math_kernels() + detail::fake_quant_kernels() +
         detail::reduce_kernels() + detail::layout_kernels() + detail::generating_kernels() +
         detail::gather_kernels() + detail::scatter_kernels() + detail::sorting_kernels() +
         detail::displacing_kernels() + detail::cropping_kernels() + detail::layer_kernels() +
         detail::control_kernels() + detail::signal_kernels();
}

#endif

}  // namespace graft::tf
