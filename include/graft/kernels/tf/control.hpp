// Kernels for TensorFlow's branches and loops.
#pragma once

#include "graft/dialect/tf/control.hpp"
#include "graft/ir/kernel.hpp"

namespace graft::tf::detail {

inline bool is_true(const Tensor& condition) {
  return condition.type().rank() == 0 ? condition.cast(DType::boolean).at<bool>(0) : condition.size() != 0;
}

inline Tensors run_if_region(const Call& call) {
  return call.runtime().run(call.op().region(is_true(call.operand(0)) ? 0 : 1), {});
}

inline Tensors run_while_region(const Call& call) {
  Tensors carried(call.operands().begin(), call.operands().end());
  for (std::int64_t step = 0; is_true(call.runtime().run(call.op().region(0), carried).front()); ++step) {
    if (step == limits::loop_steps) {
      fail(Error::Kind::limit, "the loop is past the limit of ", limits::loop_steps, " steps");
    }
    carried = call.runtime().run(call.op().region(1), std::move(carried));
  }
  return carried;
}

inline Kernels control_kernels() { return {{IfRegion, run_if_region}, {WhileRegion, run_while_region}}; }

}  // namespace graft::tf::detail
