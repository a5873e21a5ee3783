// Turns TensorFlow's element types and tensors into graft's.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graft/io/graphdef/messages.hpp"
#include "graft/ir/budget.hpp"
#include "graft/ir/complex.hpp"

namespace graft::detail::graphdef {

static_assert(std::endian::native == std::endian::little, "tensors hold little-endian elements");

/// How MLIR spells an element type that graft only carries.
inline std::string opaque_element(std::int32_t number) {
  switch (number) {
    case 7: return "!tf_type.string";
    case 11: return "!tf_type.qint8";
    case 12: return "!tf_type.quint8";
    case 13: return "!tf_type.qint32";
    case 14: return "bf16";
    case 15: return "!tf_type.qint16";
    case 16: return "!tf_type.quint16";
    case 17: return "ui16";
    case 18: return "complex<f64>";
    case 20: return "!tf_type.resource";
    case 21: return "!tf_type.variant";
    case 22: return "ui32";
    case 23: return "ui64";
    case 24: return "f8E5M2";
    case 25: return "f8E4M3FN";
    case 29: return "i4";
    case 30: return "ui4";
    default: return str("!tf_type.dtype", number);
  }
}

/// The unranked type with those elements.
inline Type to_type(DataType dtype) {
  constexpr std::int32_t reference_offset = 100;  // A reference to a variable has its elements.
  const std::int32_t number = static_cast<std::int32_t>(dtype) % reference_offset;
  require(number > 0, "an element type is missing or invalid");
  switch (number) {
    case 1: return Type::unranked(DType::f32);
    case 2: return Type::unranked(DType::f64);
    case 3: return Type::unranked(DType::i32);
    case 4: return Type::unranked(DType::u8);
    case 5: return Type::unranked(DType::i16);
    case 6: return Type::unranked(DType::i8);
    case 8: return Type::unranked(DType::complex64);
    case 9: return Type::unranked(DType::i64);
    case 10: return Type::unranked(DType::boolean);
    case 19: return Type::unranked(DType::f16);
    default: return Type::of_opaque(opaque_element(number));
  }
}

inline Type with_shape(const Type& type, const PartialShape& shape) {
  return shape ? type.with(*shape) : type.without_shape();
}

inline Type type_of(const TensorProto& proto) {
  Type type = with_shape(to_type(proto.dtype), proto.shape);
  require(type.is_static(), "a tensor cannot have the type ", type);
  return type;
}

/// The listed values, still in the type of their field.
inline Tensor listed_values(const TensorProto& proto, DType dtype) {
  const auto vector = []<Element T>(const std::vector<T>& values) {
    return Tensor::of<T>({std::ssize(values)}, values);
  };
  switch (dtype) {
    case DType::f32: return vector(proto.float_val);
    case DType::f64: return vector(proto.double_val);
    case DType::i64: return vector(proto.int64_val);
    case DType::boolean: return vector(proto.bool_val);
    case DType::complex64:
      require(proto.scomplex_val.size() % 2 == 0, "a complex number lacks its imaginary part");
      return from_pairs(Tensor::of({std::ssize(proto.scomplex_val) / 2, 2}, proto.scomplex_val));
    case DType::f16: {
      const Tensor bits = vector(proto.half_val).cast(DType::i16);
      return Tensor::from_bytes(bits.type().with(DType::f16), bits.bytes());
    }
    default: return vector(proto.int_val);
  }
}

/// A tensor is either raw bytes or a list whose last value repeats to the end; an empty list means zeros.
inline Tensor to_tensor(const TensorProto& proto, Budget& budget) {
  const Type type = type_of(proto);
  if (!proto.content.empty()) {
    return Tensor::from_bytes(type, std::as_bytes(std::span(proto.content)));
  }
  const Tensor listed = listed_values(proto, type.dtype()).cast(type.dtype());
  require(listed.size() <= type.size(), type, " cannot hold ", listed.size(), " values");
  if (listed.size() == type.size()) {
    return listed.reshaped(type.shape());
  }
  if (listed.size() == 0) {
    return Tensor::splat(type, 0);
  }
  if (listed.is_uniform()) {
    return listed.repeated(type.shape());
  }
  budget.spend_on_table(type.size() - listed.size());
  const Tensor last = Tensor::from_bytes(type.with(Shape{}), listed.bytes().last(byte_width(type.dtype())));
  Tensor out = last.repeated(type.shape()).dense();
  std::copy(listed.bytes().begin(), listed.bytes().end(), out.mutable_bytes().begin());
  return out;
}

}  // namespace graft::detail::graphdef
