// Kernels for TOSA's branches and loops.
#pragma once

#include "graft/dialect/tosa/control.hpp"
#include "graft/kernels/common/loop.hpp"

namespace graft::tosa::detail {

inline bool is_true(const Tensor& condition) { return condition.at<bool>(0); }

inline Tensors run_cond_if(const Call& call) {
  const Region branch = call.op().region(is_true(call.operand(0)) ? 0 : 1);
  return call.runtime().run(branch, {call.operands().begin() + 1, call.operands().end()});
}

inline Tensors run_while_loop(const Call& call) { return graft::detail::run_loop(call, is_true); }

inline Kernels control_kernels() { return {{cond_if, run_cond_if}, {while_loop, run_while_loop}}; }

}  // namespace graft::tosa::detail
