// Kernels for TOSA's variables, which whoever runs them keeps from call to call.
#pragma once

#include "graft/dialect/tosa/variables.hpp"
#include "graft/ir/kernel.hpp"

namespace graft::tosa::detail {

inline Tensor& variable_of(const Call& call) {
  return call.runtime().variable(call.attr<Text>("name"), call.operand(0));
}

inline Tensor run_variable_read(const Call& call) { return variable_of(call); }

inline Tensors run_variable_write(const Call& call) {
  variable_of(call) = call.operand(1);
  return {};
}

inline Kernels variable_kernels() {
  return {{variable_read, run_variable_read}, {variable_write, run_variable_write}};
}

}  // namespace graft::tosa::detail
