// Kernels for TOSA's branches and loops.
#pragma once

#include "graft/dialect/tosa/control.hpp"
#include "graft/ir/kernel.hpp"

namespace graft::tosa::detail {

inline Tensors run_cond_if(const Call& call) {
  const Region branch = call.op().region(call.operand(0).at<bool>(0) ? 0 : 1);
  return call.runtime().run(branch, {call.operands().begin() + 1, call.operands().end()});
}

inline Tensors run_while_loop(const Call& call) {
  Tensors carried(call.operands().begin(), call.operands().end());
  for (std::int64_t step = 0; call.runtime().run(call.op().region(0), carried).front().at<bool>(0); ++step) {
    if (step == limits::loop_steps) {
      fail(Error::Kind::limit, "the loop is past the limit of ", limits::loop_steps, " steps");
    }
    carried = call.runtime().run(call.op().region(1), std::move(carried));
  }
  return carried;
}

inline Kernels control_kernels() { return {{cond_if, run_cond_if}, {while_loop, run_while_loop}}; }

}  // namespace graft::tosa::detail
