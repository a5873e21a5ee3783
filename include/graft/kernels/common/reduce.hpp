// Reduction over any set of axes, and normalisation along the last.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <numeric>

#include "graft/kernels/common/compute.hpp"
#include "graft/kernels/common/eigen.hpp"
#include "graft/kernels/common/strides.hpp"

namespace graft::detail {

/// What `reduce` does for every type. `fold` gets a run of elements, and the total or the totals for it.
[[gnu::noinline]] inline Tensor reduce_runs(const Tensor& x, const Ints& axes, DType read_as, DType dtype,
                                            const void* initial,
                                            FunctionRef<const void*, void*, const Loop&> fold) {
  Shape shape = x.shape();
  for (const std::int64_t axis : axes) {
    shape[normalize_axis(axis, x.rank())] = 1;
  }
  const Tensor first =
      Tensor::from_bytes(Type(dtype, {}), {static_cast<const std::byte*>(initial), byte_width(dtype)});
  const Elements input(x, read_as);
  const Elements totals(first.repeated(shape), dtype);
  LoopNest nest(x.shape(), {strides_of(x.shape()), broadcast_strides(shape, shape.size())});
  const Loop inner = nest.take_innermost();
  nest.for_each([&](const Offsets& at) { fold(input.at(at[0]), totals.at(at[1]), inner); });
  return totals.tensor();
}

/// Folds the elements along `axes` into `initial` with `combine(total, element)`, in row-major order and
/// on the calling thread. The axes stay, with size 1; they may be negative or repeated.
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
  return reduce_runs(x, axes, dtype_for<T>, dtype_for<T>, &initial, fold);
}

/// The same for a sum of floats, which is of f64.
[[gnu::noinline]] inline Tensor sum_floats(const Tensor& x, const Ints& axes) {
  return with_float_type(x.dtype(), [&]<std::floating_point T>(T) {
    const auto add = [](const void* from, void* to, const Loop& inner) {
      const T* const terms = static_cast<const T*>(from);
      if (inner.steps[1] == 0) {
        *static_cast<double*>(to) += total_of(terms, inner.count);
      } else {
        line_at(static_cast<double*>(to), inner.count) += line_at(terms, inner.count).template cast<double>();
      }
    };
    constexpr double zero = 0;
    return reduce_runs(x, axes, dtype_for<T>, DType::f64, &zero, add);
  });
}

/// Calls `formula` with each row along the last axis, as `T`, and with the row of the result to fill.
template <std::floating_point T, std::invocable<View<const T, Line<T>>, View<T, Line<T>>> Formula>
Tensor map_rows(const Tensor& x, const Formula& formula) {
  const Tensor input = widen<T>(x);
  Tensor out = Tensor::uninitialized(input.type());
  const T* const from = input.data<T>().data();
  T* const to = out.mutable_data<T>().data();
  for (std::int64_t first = 0, length = input.dim(-1); first < input.size(); first += length) {
    formula(line_at(from + first, length), line_at(to + first, length));
  }
  return out.cast(x.dtype());
}

}  // namespace graft::detail
