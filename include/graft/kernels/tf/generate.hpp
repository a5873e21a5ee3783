// Kernels for the TensorFlow ops that make a tensor from types or from a few scalars.
#pragma once

#include <cstdint>

#include "graft/dialect/tf/generate.hpp"
#include "graft/dialect/tf/shape.hpp"
#include "graft/ir/kernel.hpp"

namespace graft::tf::detail {

/// Sizes as result `i`, whose element type must hold them.
inline Tensor measured(const Call& call, std::size_t i, const Ints& sizes) {
  Tensor out = Tensor::of(call.result_type(i).shape(), sizes).cast(call.result_type(i).dtype());
  require(out.ints() == sizes, "the size of ", call.operand(i).type(), " does not fit ", out.dtype());
  return out;
}

inline Tensor run_rank(const Call& call) { return measured(call, 0, {call.operand(0).rank()}); }
inline Tensor run_size(const Call& call) { return measured(call, 0, {call.operand(0).size()}); }

inline Tensors run_shapes(const Call& call) {
  Tensors shapes;
  for (const Tensor& operand : call.operands()) {
    shapes.push_back(measured(call, shapes.size(), operand.shape()));
  }
  return shapes;
}

inline Tensor run_zeros_like(const Call& call) { return Tensor::splat(call.result_type(), false); }
inline Tensor run_ones_like(const Call& call) { return Tensor::splat(call.result_type(), true); }

inline Tensor run_broadcast_args(const Call& call) {
  return measured(call, 0, broadcast(call.operand(0).ints(), call.operand(1).ints()).value_or(Shape{}));
}

template <Element T>
Tensor stepped(const Call& call) {
  Tensor out = Tensor::uninitialized(call.result_type().with(dtype_for<T>));
  const std::span<T> elements = out.mutable_data<T>();
  const T start = call.operand(0).at<T>(0);
  const T delta = call.operand(2).at<T>(0);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    // An integer product could overflow where no element does.
    elements[i] = std::integral<T> && i > 0 ? elements[i - 1] + delta : start + (static_cast<T>(i) * delta);
  }
  return out.cast(call.result_type().dtype());
}

inline Tensor run_range(const Call& call) {
  const DType dtype = call.result_type().dtype();
  if (!dtypes::floats.contains(dtype)) {
    return stepped<std::int64_t>(call);
  }
  return dtype == DType::f64 ? stepped<double>(call) : stepped<float>(call);
}

inline Tensor run_ensure_shape(const Call& call) { return call.operand(0); }

inline Kernels generating_kernels() {
  return {
      {Rank, run_rank},
      {Size, run_size},
      {tf::Shape, run_shapes},
      {ShapeN, run_shapes},
      {ZerosLike, run_zeros_like},
      {OnesLike, run_ones_like},
      {Empty, run_zeros_like},
      {BroadcastArgs, run_broadcast_args},
      {tf::Range, run_range},
      {EnsureShape, run_ensure_shape},
  };
}

}  // namespace graft::tf::detail
