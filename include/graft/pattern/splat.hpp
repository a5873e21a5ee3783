// Compares a constant with a number, for patterns and for the functions that rules call.
#pragma once

#include <cmath>
#include <cstdint>

#include "graft/ir/graph.hpp"

namespace graft::detail {

inline bool is_near(double found, double wanted, double relative_error) {
  return found == wanted || std::fabs(found - wanted) < relative_error * std::fabs(wanted);
}

/// Whether `value` is a constant whose elements all equal `number`, once that is rounded to a float type.
/// The stored integers of a quantised constant are not its numbers.
[[gnu::noinline]] inline bool is_splat_of(Value value, double number, double relative_error = 0) {
  const Tensor* elements = value.constant();
  if (elements == nullptr || elements->size() == 0 || value.type().is_quantized() ||
      value.dtype() == DType::complex64) {
    return false;
  }
  const DType dtype = elements->dtype();
  const double wanted = dtype == DType::f32   ? convert<float>(number)
                        : dtype == DType::f16 ? convert<double>(Half(number))
                                              : number;
  const auto fits = [&](std::int64_t position) {
    return is_near(elements->at<double>(position), wanted, relative_error);
  };
  // Each use of a weight asks again, so the quick answers come first.
  if (!fits(0) || !fits(elements->size() - 1)) {
    return false;
  }
  for (std::int64_t i = elements->is_uniform() ? 0 : elements->size() - 1; i > 0; --i) {
    if (!fits(i)) {
      return false;
    }
  }
  return true;
}

}  // namespace graft::detail
