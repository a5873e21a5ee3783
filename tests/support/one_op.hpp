// Builds one op on constants and types, and says what its inference makes of them.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <variant>
#include <vector>

#include "graft/ir/builder.hpp"

namespace support::one_op {

using namespace graft;  // NOLINT(google-build-using-namespace)

inline Tensor floats(const std::vector<float>& elements) {
  return Tensor::of({std::ssize(elements)}, elements);
}
inline Tensor longs(const Ints& elements) { return Tensor::of({std::ssize(elements)}, elements); }
inline Tensor ints(const Ints& elements) { return longs(elements).cast(DType::i32); }
inline Tensor bools(const Ints& elements) { return longs(elements).cast(DType::boolean); }
inline Tensor one_int(std::int64_t value) { return ints({value}).reshaped({}); }
inline Tensor shaped(const Shape& shape, const Ints& elements) { return ints(elements).reshaped(shape); }
inline Type f32(const Shape& shape) { return {DType::f32, shape}; }
inline Type i32(const Shape& shape) { return {DType::i32, shape}; }

/// A constant, or an argument of which only the type is known.
using Operand = std::variant<Tensor, Type>;
using Operands = std::vector<Operand>;

inline Op build(Graph& graph, const OpSpec& spec, const Operands& given, const Attributes& attributes) {
  Builder builder(graph);
  Values values;
  for (const Operand& operand : given) {
    const Tensor* constant = std::get_if<Tensor>(&operand);
    values.push_back(constant != nullptr ? builder.constant(*constant)
                                         : builder.argument(std::get<Type>(operand)));
  }
  return builder.create(spec, values, attributes);
}

/// The first result's type, or the reason that there is none.
inline std::string inferred(const OpSpec& spec, const Operands& given, const Attributes& attributes = {}) {
  try {
    Graph graph;
    return str(build(graph, spec, given, attributes).result().type());
  } catch (const Error& error) {
    return error.cause();
  }
}

inline void refuses(const std::string& reason, const OpSpec& spec, const Operands& given,
                    const Attributes& attributes = {}) {
  const std::string message = inferred(spec, given, attributes);
  INFO(str(spec.name, ": ", message));
  CHECK(message.find(reason) != std::string::npos);
}

/// The attributes of a TensorFlow op that slides a window.
inline Attributes window(const char* padding, const Ints& strides, Attributes more = {}) {
  more.insert(more.end(), {{"padding", padding}, {"strides", strides}});
  return more;
}

inline Ints all_ones() { return {1, 1, 1, 1}; }

}  // namespace support::one_op
