// Builds one TOSA op on constants, with its completion, and runs it.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "graft/dialect/tosa.hpp"
#include "graft/kernels/interpreter.hpp"
#include "support/shipped_kernels.hpp"

namespace support::tosa_op {

using namespace graft;  // NOLINT(google-build-using-namespace)

inline Tensor shaped(DType dtype, const Shape& shape, const std::vector<double>& elements) {
  return Tensor::of(shape, elements).cast(dtype);
}
inline Tensor list(DType dtype, const std::vector<double>& elements) {
  return shaped(dtype, {std::ssize(elements)}, elements);
}
inline Tensor all_ones(DType dtype, const Shape& shape) { return Tensor::splat(Type(dtype, shape), 1); }
/// An image of one row and one channel.
inline Tensor row(DType dtype, const std::vector<double>& elements) {
  return shaped(dtype, {1, 1, std::ssize(elements), 1}, elements);
}

/// A graph of one op on constants.
struct Single {
  Graph graph;
  Op op;

  Single(const OpSpec& spec, const Tensors& inputs, Attributes given = {}) {
    Builder builder(graph);
    Draft draft{.attributes = std::move(given)};
    for (const Tensor& input : inputs) {
      draft.operands.push_back(builder.constant(input));
    }
    op = builder.build(spec, draft);
    builder.set_results(op.results());
  }

  [[nodiscard]] Tensor result() const { return run(graph, shipped::tosa_kernels(), {}).front(); }
};

inline void gives(const Tensor& expected, const OpSpec& spec, const Tensors& inputs, Attributes given = {}) {
  INFO(std::string(spec.name));
  CHECK(to_string(Single(spec, inputs, std::move(given)).result()) == to_string(expected));
}

inline void throws(Error::Kind kind, const char* cause, const OpSpec& spec, const Tensors& inputs,
                   Attributes given = {}) {
  INFO(std::string(spec.name), " should fail with ", std::string(cause));
  try {
    FAIL_CHECK(to_string(Single(spec, inputs, std::move(given)).result()));
  } catch (const Error& error) {
    CHECK(error.kind() == kind);
    CHECK(error.cause().c_str() == doctest::Contains(cause));
  }
}

inline void refuses(const char* cause, const OpSpec& spec, const Tensors& inputs, Attributes given = {}) {
  throws(Error::Kind::invalid, cause, spec, inputs, std::move(given));
}

inline Attributes window(std::int64_t left, std::int64_t right, std::int64_t stride, Attributes more = {}) {
  more.push_back({"pad", Ints{0, 0, left, right}});
  more.push_back({"stride", Ints{1, stride}});
  return more;
}

inline Value build(Builder& builder, const OpSpec& spec, Draft draft) {
  return builder.build(spec, draft).result();
}

}  // namespace support::tosa_op
