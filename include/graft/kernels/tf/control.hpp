// Kernels for TensorFlow's branches and loops.
#pragma once

#include "graft/dialect/tf/control.hpp"
#include "graft/kernels/common/loop.hpp"

namespace graft::tf::detail {

inline bool is_true(const Tensor& condition) {
  return condition.type().rank() == 0 ? condition.cast(DType::boolean).at<bool>(0) : condition.size() != 0;
}

inline Tensors run_if_region(const Call& call) {
  return call.runtime().run(call.op().region(is_true(call.operand(0)) ? 0 : 1), {});
}

inline Tensors run_while_region(const Call& call) { return graft::detail::run_loop(call, is_true); }

inline Kernels control_kernels() { return {{IfRegion, run_if_region}, {WhileRegion, run_while_region}}; }

}  // namespace graft::tf::detail
