// Reference kernels for the `tfl` dialect. They never run a lowering.
#pragma once

#include <utility>

#include "graft/dialect/tfl.hpp"
#include "graft/ir/entry.hpp"
#include "graft/kernels/quant.hpp"
#include "graft/kernels/tf.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_TF_KERNELS)
#include "graft/kernels/tfl/borrowed.hpp"
#include "graft/kernels/tfl/float.hpp"
#include "graft/kernels/tfl/indexing.hpp"
#include "graft/kernels/tfl/int8.hpp"
#include "graft/kernels/tfl/recurrent.hpp"
#include "graft/kernels/tfl/unquantized.hpp"
#endif

namespace graft::tfl {

/// A kernel for every op of `tfl::dialect()`.
GRAFT_ENTRY Kernels kernels();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_TF_KERNELS)

namespace detail {

/// For an op that has a quantised kernel, and may have one for plain numbers too.
inline Tensor run_int8_or_real(const Call& call) {
  static const Kernels for_int8 = int8::kernels();
  static const Kernels for_reals = borrowed_kernels() + real::kernels();
  const bool is_quantized = call.operand(0).type().is_quantized() || call.result_type().is_quantized();
  const Kernel* kernel = (is_quantized ? for_int8 : for_reals).find(call.op().spec());
  return kernel->one != nullptr ? kernel->one(call) : kernel->many(call).front();
}

}  // namespace detail

GRAFT_ENTRY Kernels kernels() {
  Kernels all = quant::kernels() + detail::borrowed_kernels() + detail::indexing_kernels() +
                detail::unquantized_kernels() + detail::real::kernels() + detail::recurrent::kernels();
  for (const OpSpec* op : detail::int8::kernels().ops()) {
    all = std::move(all) + Kernels{{*op, detail::run_int8_or_real}};
  }
  return all;
}

#endif

}  // namespace graft::tfl
