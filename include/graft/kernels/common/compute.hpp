// Kernels compute in three types only, which keeps them quick to compile: `float` for f16 and f32,
// `double` for f64, and `int64_t` for integers and booleans. `Tensor::cast` rounds or wraps at the end.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <span>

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

/// The type that computes for `dtype`.
inline DType compute_type(DType dtype) {
  return with_compute_type(dtype, []<Computed T>(T) { return dtype_for<T>; });
}

/// Casts elements that need no rounding to an integer, in a loop that is vectorised.
template <Element From, Element To>
[[gnu::noinline]] Tensor cast_directly(const Tensor& x) {
  Tensor out = Tensor::uninitialized(x.type().with(dtype_for<To>));
  const std::span<const From> from = x.data<From>();
  std::transform(from.begin(), from.end(), out.mutable_data<To>().data(),
                 [](From v) { return static_cast<To>(v); });
  return out;
}

/// `x.cast(to).dense()`, with a shorter way for the casts that networks make at each op.
[[gnu::noinline]] inline Tensor as_dense(const Tensor& x, DType to) {
  using std::int8_t, std::int32_t, std::int64_t;
  if (x.is_splat() || x.dtype() == to) {
    return x.is_splat() ? x.cast(to).dense() : x;
  }
  constexpr auto pair = [](DType from, DType target) {
    return (static_cast<int>(from) << 8) + static_cast<int>(target);
  };
  switch (pair(x.dtype(), to)) {
    case pair(DType::f32, DType::f64): return cast_directly<float, double>(x);
    case pair(DType::i8, DType::f32): return cast_directly<int8_t, float>(x);
    case pair(DType::i8, DType::i64): return cast_directly<int8_t, int64_t>(x);
    case pair(DType::i32, DType::i64): return cast_directly<int32_t, int64_t>(x);
    case pair(DType::i64, DType::f32): return cast_directly<int64_t, float>(x);
    case pair(DType::i64, DType::i8): return cast_directly<int64_t, int8_t>(x);
    case pair(DType::i64, DType::i32): return cast_directly<int64_t, int32_t>(x);
    default: return x.cast(to);
  }
}

/// The elements as `T`, each stored. Free if they already are.
template <Element T>
Tensor widen(const Tensor& x) {
  return as_dense(x, dtype_for<T>);
}

/// The elements of a dense tensor, for code that serves every type.
class Elements {
 public:
  [[gnu::noinline]] Elements(const Tensor& x, DType dtype)
      : tensor_(as_dense(x, dtype)), start_(tensor_.mutable_bytes().data()), width_(byte_width(dtype)) {}

  /// The address of the element at a row-major position.
  [[nodiscard]] std::byte* at(std::int64_t position) const {
    return start_ + (static_cast<std::size_t>(position) * width_);
  }
  [[nodiscard]] const Tensor& tensor() const { return tensor_; }

 private:
  Tensor tensor_;
  std::byte* start_;
  std::size_t width_;
};

/// The largest magnitude among integers, or a little more.
[[gnu::noinline]] inline double peak_of(const Tensor& x) {
  if (byte_width(x.dtype()) == 1) {
    return x.dtype() == DType::i8 ? 128 : 255;
  }
  const Tensor wide = widen<std::int64_t>(x);
  std::int64_t peak = 0;
  for (const std::int64_t element : wide.data<std::int64_t>()) {
    peak = std::max(peak, element < 0 ? ~element : element);
  }
  return static_cast<double>(peak) + 1;
}

/// Whether casting `wide` to `dtype` wraps no integer. Floats always fit.
inline bool fits(const Tensor& wide, DType dtype) {
  return !dtypes::integers.contains(dtype) || wide.cast(dtype).cast(wide.dtype()) == wide;
}

/// Casts a computed result to its type, and sets `wrapped` if an integer did not fit.
[[gnu::noinline]] inline Tensor narrow(const Tensor& wide, DType dtype, bool& wrapped) {
  wrapped = wrapped || !fits(wide, dtype);
  return wide.cast(dtype);
}

/// For any kind of number.
template <std::copyable T>
bool is_nan([[maybe_unused]] T x) {
  if constexpr (std::floating_point<T>) {
    return std::isnan(x);
  } else {
    return false;
  }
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
[[gnu::noinline]] Tensor filled(Shape shape, T value) {
  Tensor out = Tensor::uninitialized(Type(dtype_for<T>, std::move(shape)));
  std::fill_n(out.mutable_data<T>().data(), out.size(), value);
  return out;
}

/// Likewise, for zeros of any type.
[[gnu::noinline]] inline Tensor zeros(DType dtype, const Shape& shape) {
  Tensor out = Tensor::uninitialized(Type(dtype, shape));
  std::fill_n(out.mutable_bytes().data(), out.bytes().size(), std::byte{});
  return out;
}

/// `std::clamp` by value, which compilers do without a branch to mispredict.
constexpr std::int64_t clamped(std::int64_t x, std::int64_t low, std::int64_t high) {
  const std::int64_t raised = x < low ? low : x;
  return raised > high ? high : raised;
}

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t by) { return (count + by - 1) / by; }

}  // namespace graft::detail
