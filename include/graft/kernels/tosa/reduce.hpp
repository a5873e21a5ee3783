// Kernels for TOSA's reductions.
#pragma once

#include <functional>

#include "graft/dialect/tosa/reduce.hpp"
#include "graft/kernels/common/reduce.hpp"
#include "graft/kernels/tosa/arithmetic.hpp"

namespace graft::tosa::detail {

template <Element T, std::invocable<T, T> Combine>
Tensor fold_axis(const Call& call, T initial, const Combine& combine) {
  return loops::reduce<T>(call.operand(0), {call.attr<Int>("axis")}, initial, combine)
      .cast(call.result_type().dtype());
}

inline Tensor run_reduce_sum(const Call& call) {
  if (floats.contains(call.operand(0).dtype())) {
    return loops::sum_floats(call.operand(0), {call.attr<Int>("axis")}).cast(call.result_type().dtype());
  }
  return fold_axis<Int>(call, 0, [math = Checked(call)](Int x, Int y) { return math.sum(x, y); });
}

inline Tensor run_reduce_product(const Call& call) {
  return compute(call, [&]<loops::Computed T>(T) {
    return fold_axis<T>(call, 1, [math = Checked(call)](T x, T y) { return math.product(x, y); });
  });
}

template <bool Larger>
Tensor run_reduce_extremum(const Call& call) {
  return compute(call, [&]<loops::Computed T>(T) {
    const Extremum<T, Larger> pick(call);
    return fold_axis<T>(call, pick.neutral(call), pick);
  });
}

inline Tensor run_argmax(const Call& call) {
  return compute(call, [&]<loops::Computed T>(T) {
    const Extremum<T, true> pick(call);
    const Tensor input = loops::widen<T>(call.operand(0));
    const Int axis = call.attr<Int>("axis");
    const Int length = input.dim(axis);
    const Int step = loops::strides_of(input.shape())[static_cast<std::size_t>(axis)];
    Tensor out = loops::filled(call.result_type().shape(), Int{});
    Int position = 0;
    for (Int& best : out.mutable_data<Int>()) {
      const T* const line = input.data<T>().data() + (position / step * length * step) + (position % step);
      for (Int i = 1; i < length; ++i) {
        best = pick.beats(line[i * step], line[best * step]) ? i : best;
      }
      ++position;
    }
    return out;
  });
}

inline Kernels reduction_kernels() {
  return {
      {reduce_all, [](const Call& call) { return fold_axis<bool>(call, true, std::logical_and<>()); }},
      {reduce_any, [](const Call& call) { return fold_axis<bool>(call, false, std::logical_or<>()); }},
      {reduce_sum, run_reduce_sum},
      {reduce_product, run_reduce_product},
      {reduce_max, run_reduce_extremum<true>},
      {reduce_min, run_reduce_extremum<false>},
      {argmax, run_argmax},
  };
}

}  // namespace graft::tosa::detail
