// Reduction over any set of axes.
#pragma once

#include <concepts>
#include <cstdint>

#include "graft/kernels/common/compute.hpp"
#include "graft/kernels/common/strides.hpp"

namespace graft::detail {

/// Folds the elements along `axes` into `initial` with `combine(total, element)`, in row-major order and
/// on the calling thread. The axes stay, with size 1; they may be negative or repeated.
/// Sum floats as `double`: a long `float` sum in this order drifts.
template <Element T, std::invocable<T, T> Combine>
Tensor reduce(const Tensor& x, const Ints& axes, T initial, const Combine& combine) {
  Shape shape = x.shape();
  for (const std::int64_t axis : axes) {
    shape[normalize_axis(axis, x.rank())] = 1;
  }
  const Tensor input = widen<T>(x);
  Tensor out = filled(shape, initial);
  const T* const elements = input.data<T>().data();
  T* const totals = out.mutable_data<T>().data();

  LoopNest nest(x.shape(), {strides_of(x.shape()), broadcast_strides(shape, shape.size())});
  const Loop inner = nest.take_innermost();
  nest.for_each([&](const Offsets& at) {
    for (std::int64_t i = 0; i < inner.count; ++i) {
      T& total = totals[at[1] + (i * inner.steps[1])];
      total = combine(total, elements[at[0] + i]);
    }
  });
  return out;
}

}  // namespace graft::detail
