// The kernels of `quant.scast` and `quantfork.stats`.
#pragma once

#include "graft/dialect/quant.hpp"
#include "graft/ir/kernel.hpp"

namespace graft::quant {

/// `tfl::kernels` includes these.
inline Kernels kernels() {
  return {{scast, +[](const Call& call) { return call.operand(0).with(call.result_type().quantization()); }},
          {quantfork::stats, +[](const Call& call) { return call.operand(0); }}};
}

}  // namespace graft::quant
