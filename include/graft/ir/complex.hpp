// Files and TOSA hold complex numbers as floats with a last axis of two: the real part, then the imaginary.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "graft/ir/tensor.hpp"

namespace graft::detail {

/// The type that holds a complex one. Any other stays.
inline Type as_pairs(const Type& type) {
  if (type.dtype() != DType::complex64) {
    return type;
  }
  if (!type.is_ranked()) {
    return Type::unranked(DType::f32);
  }
  Shape shape = type.shape();
  shape.push_back(2);
  return {DType::f32, std::move(shape)};
}

/// The floats of a complex tensor. Any other stays.
inline Tensor as_pairs(const Tensor& tensor) {
  return tensor.dtype() == DType::complex64
             ? Tensor::from_bytes(as_pairs(tensor.type()), tensor.dense().bytes())
             : tensor;
}

inline bool holds_pairs(const Type& type) {
  return type.dtype() == DType::f32 && type.is_ranked() && type.rank() > 0 && type.dim(-1) == 2;
}

/// Undoes `as_pairs`.
inline Tensor from_pairs(const Tensor& pairs) {
  require(holds_pairs(pairs.type()), pairs.type(), " does not hold complex numbers");
  const Type type(DType::complex64, {pairs.shape().begin(), pairs.shape().end() - 1});
  return Tensor::from_bytes(type, pairs.dense().bytes());
}

/// The real parts for `index` 0, and the imaginary ones for 1. Those of a splat are a splat.
inline Tensor complex_part(const Tensor& numbers, std::size_t index) {
  require(numbers.dtype() == DType::complex64 && index < 2, numbers.type(), " has no part ", index);
  Tensor out = Tensor::uninitialized(Type(DType::f32, numbers.is_splat() ? Shape{} : numbers.shape()));
  const std::byte* next = numbers.bytes().data() + (index * sizeof(float));
  for (float& element : out.mutable_data<float>()) {
    std::memcpy(&element, next, sizeof(float));
    next += byte_width(DType::complex64);
  }
  return numbers.is_splat() ? out.repeated(numbers.shape()) : out;
}

/// Undoes `complex_part`, for parts of one shape.
inline Tensor complex_from_parts(const Tensor& real, const Tensor& imaginary) {
  Tensor out = real.cast(DType::complex64).dense();
  const Tensor parts = imaginary.cast(DType::f32).dense();
  std::byte* next = out.mutable_bytes().data() + sizeof(float);
  for (const float element : parts.data<float>()) {
    std::memcpy(next, &element, sizeof(float));
    next += byte_width(DType::complex64);
  }
  return out;
}

}  // namespace graft::detail
