// Variables and phrases that the shipped rules share.
#pragma once

#include <cmath>
#include <limits>

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/pattern/combinators.hpp"
#include "graft/pattern/rule_table.hpp"
#include "graft/pattern/vocabulary.hpp"

namespace graft::rules::detail {

using namespace graft::vars;  // NOLINT(google-build-using-namespace)

inline constexpr auto i = var<"i">;
inline constexpr auto n = var<"n">;
inline constexpr auto p = var<"p">;
inline constexpr auto q = var<"q">;
inline constexpr auto order = var<"order">;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

template <class T>
concept Term = graft::detail::TermSource<T>;

/// A constant to be filled for the lowering of `op`. A few bytes of a model can ask for one of any size.
inline Tensor new_table(Op op, const Type& type) {
  op.storage()->budget.spend_on_table(type.size());
  return Tensor::uninitialized(type);
}

/// How many elements tell all that a constant holds.
inline std::int64_t stored_count(const Tensor& elements) {
  return elements.is_splat() && elements.size() > 0 ? 1 : elements.size();
}

/// NaN is passed over.
inline double largest_magnitude(const Tensor& elements) {
  double largest = 0;
  for (std::int64_t k = 0, count = stored_count(elements); k < count; ++k) {
    largest = std::fmax(largest, std::fabs(elements.at<double>(k)));
  }
  return largest;
}

/// Gives a value the shape of the one being replaced.
constexpr auto as_result(Term auto value) { return tosa::reshape(value, shape_of(result)); }

constexpr auto cast_to(Term auto value, Term auto dtype) { return tosa::cast(value, attr<"to"> = dtype); }

constexpr auto as_i32(Term auto value) { return cast_to(value, DType::i32); }

constexpr auto transposed(Term auto value, Term auto perms) {
  return tosa::transpose(value, attr<"perms"> = perms);
}

constexpr auto clamped(Term auto value, Term auto low, Term auto high) {
  return tosa::clamp(value, attr<"min_val"> = low, attr<"max_val"> = high);
}

/// An integer of fewer than 32 bits.
inline constexpr auto is_short = function<"is_short">(
    [](const Type& type) { return (DType::i8 | DType::u8 | DType::i16).contains(type.dtype()); });

/// Whether an op gives the same static type when its operands are `before`, `operand` and `after`.
inline constexpr auto keeps_its_type =
    function<"keeps_its_type">([](Op op, Values before, Value operand, const Values& after) {
      before.push_back(operand);
      before.insert(before.end(), after.begin(), after.end());
      return op.result().type().is_static() &&
             Signature(op.spec(), before, op.attributes()).infer().front() == op.result().type();
    });

/// One integer for each axis of a value: `item` at `index`, and `others` elsewhere.
inline constexpr auto per_axis =
    function<"per_axis">([](Value v, std::int64_t index, std::int64_t item, std::int64_t others) {
      Ints out(v.shape().size(), others);
      out[normalize_axis(index, v.rank())] = item;
      return out;
    });

/// `length` elements from `start` along one axis.
constexpr auto slice_along(Term auto value, Term auto index, Term auto start, Term auto length) {
  return tosa::slice(value, per_axis(value, index, start, 0), with_item(shape_of(value), index, length));
}

/// A value's shape as three sizes: all before an axis, the axis, and all after it.
inline constexpr auto around_axis = function<"around_axis">([](Value v, std::int64_t index) {
  const Shape& shape = v.shape();
  const auto at = shape.begin() + static_cast<std::ptrdiff_t>(normalize_axis(index, v.rank()));
  return Ints{element_count({shape.begin(), at}), *at, element_count({at + 1, shape.end()})};
});

constexpr auto viewed_around(Term auto value, Term auto index) {
  return tosa::reshape(value, around_axis(value, index));
}

/// A vector as a tensor of the rank of `like`, lying along one axis.
constexpr auto lying_along(Term auto vector, Term auto like, Term auto index) {
  return tosa::reshape(vector, per_axis(like, index, size_of(vector), 1));
}

}  // namespace graft::rules::detail
