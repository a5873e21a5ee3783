// Kernels compute in three types only, which keeps them quick to compile: `float` for f16 and f32,
// `double` for f64, and `int64_t` for integers and booleans. `Tensor::cast` rounds or wraps at the end.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "graft/ir/tensor.hpp"

namespace graft::detail {

template <class T>
concept Computed = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::int64_t>;

/// Calls `visit(T{})` with the type that computes for `dtype`, which is a float.
template <std::invocable<float> Visit>
decltype(auto) with_float_type(DType dtype, Visit&& visit) {
  return dtype == DType::f64 ? visit(double{}) : visit(float{});
}

/// Calls `visit(T{})` with the type that computes for `dtype`.
template <std::invocable<float> Visit>
decltype(auto) with_compute_type(DType dtype, Visit&& visit) {
  return dtypes::floats.contains(dtype) ? with_float_type(dtype, visit) : visit(std::int64_t{});
}

/// The elements as `T`, each stored. Free if they already are.
template <Element T>
Tensor widen(const Tensor& x) {
  return x.cast(dtype_for<T>).dense();
}

/// Whether casting `wide` to `dtype` wraps no integer. Floats always fit.
inline bool fits(const Tensor& wide, DType dtype) {
  return !dtypes::integers.contains(dtype) || wide.cast(dtype).cast(wide.dtype()) == wide;
}

/// Casts a computed result to its type, and sets `wrapped` if an integer did not fit.
inline Tensor narrow(const Tensor& wide, DType dtype, bool& wrapped) {
  wrapped = wrapped || !fits(wide, dtype);
  return wide.cast(dtype);
}

/// `sum + x * y`. Integers wrap.
template <Computed T>
T multiply_add(T sum, T x, T y) {
  if constexpr (std::integral<T>) {
    using Bits = std::uint64_t;
    return static_cast<T>(static_cast<Bits>(sum) + (static_cast<Bits>(x) * static_cast<Bits>(y)));
  } else {
    return sum + (x * y);
  }
}

/// A dense tensor whose elements are all `value`, to be updated in place.
template <Element T>
Tensor filled(Shape shape, T value) {
  Tensor out = Tensor::uninitialized(Type(dtype_for<T>, std::move(shape)));
  std::fill_n(out.mutable_data<T>().data(), out.size(), value);
  return out;
}

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t by) { return (count + by - 1) / by; }

}  // namespace graft::detail
