// Reduction over any set of axes.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <numeric>

#include "graft/kernels/common/compute.hpp"
#include "graft/kernels/common/strides.hpp"

namespace graft::detail {

/// What `reduce` does for every type. `fold` gets a run of elements, and the total or the totals for it.
[[gnu::noinline]] inline Tensor reduce_runs(const Tensor& x, const Ints& axes, DType dtype,
                                            const void* initial,
                                            FunctionRef<const void*, void*, const Loop&> fold) {
  Shape shape = x.shape();
  for (const std::int64_t axis : axes) {
    shape[normalize_axis(axis, x.rank())] = 1;
  }
  const Tensor first =
      Tensor::from_bytes(Type(dtype, {}), {static_cast<const std::byte*>(initial), byte_width(dtype)});
  const Elements input(x, dtype);
  const Elements totals(first.repeated(shape), dtype);
  LoopNest nest(x.shape(), {strides_of(x.shape()), broadcast_strides(shape, shape.size())});
  const Loop inner = nest.take_innermost();
  nest.for_each([&](const Offsets& at) { fold(input.at(at[0]), totals.at(at[1]), inner); });
  return totals.tensor();
}

/// Folds the elements along `axes` into `initial` with `combine(total, element)`, in row-major order and
/// on the calling thread. The axes stay, with size 1; they may be negative or repeated.
/// Sum floats as `double`: a long `float` sum in this order drifts.
template <Element T, std::invocable<T, T> Combine>
Tensor reduce(const Tensor& x, const Ints& axes, T initial, const Combine& combine) {
  const auto fold = [&](const void* from, void* to, const Loop& inner) {
    const T* const run = static_cast<const T*>(from);
    T* const total = static_cast<T*>(to);
    if (inner.steps[1] == 0) {
      *total = std::accumulate(run, run + inner.count, *total, combine);
    } else {
      std::transform(total, total + inner.count, run, total, combine);
    }
  };
  return reduce_runs(x, axes, dtype_for<T>, &initial, fold);
}

}  // namespace graft::detail
