// The guards and computed terms that every dialect needs.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graft/pattern/phrase.hpp"

namespace graft {

// ---- Guards

/// Whether exactly one operand or result takes the value.
inline constexpr auto one_use = function<"one_use">([](Value v) { return v.has_one_use(); });
/// Whether a constant op defines it.
inline constexpr auto is_constant = function<"is_constant">([](Value v) { return v.constant() != nullptr; });
/// Whether every size is known.
inline constexpr auto is_static = function<"is_static">([](const Type& type) { return type.is_static(); });
/// Whether its elements are of that kind. A quantised value's are integers too.
inline constexpr auto is_float =
    function<"is_float">([](detail::ElementKind kind) { return dtypes::floats.contains(kind.dtype); });
inline constexpr auto is_integer =
    function<"is_integer">([](detail::ElementKind kind) { return dtypes::integers.contains(kind.dtype); });
inline constexpr auto is_complex =
    function<"is_complex">([](detail::ElementKind kind) { return kind.dtype == DType::complex64; });
inline constexpr auto is_bool =
    function<"is_bool">([](detail::ElementKind kind) { return kind.dtype == DType::boolean; });
inline constexpr auto is_quantized =
    function<"is_quantized">([](detail::ElementKind kind) { return kind.is_quantized; });

/// Both static, and equal.
inline constexpr auto same_shape = function<"same_shape">([](const Type& left, const Type& right) {
  return left.is_static() && right.is_static() && left.shape() == right.shape();
});

/// Both static, and fit for NumPy's broadcasting.
inline constexpr auto broadcastable = function<"broadcastable">([](const Type& left, const Type& right) {
  return left.is_static() && right.is_static() && broadcast(left.shape(), right.shape()).has_value();
});

/// Whether a constant holds neither NaN nor an infinity.
inline constexpr auto is_finite = function<"is_finite">([](const Tensor& elements) {
  const Tensor wide = elements.cast(elements.dtype() == DType::f32 ? DType::f32 : DType::f64);
  const auto finite = [](auto data) {
    return std::all_of(data.begin(), data.end(), [](auto v) { return std::isfinite(v); });
  };
  return wide.dtype() == DType::f32 ? finite(wide.data<float>()) : finite(wide.data<double>());
});

/// Whether the op that defines a value belongs to a dialect, such as "tosa".
inline constexpr auto in_dialect =
    function<"in_dialect">([](Op op, const Text& name) { return op.spec().dialect() == name; });

/// Whether the ops that define two values are of one kind, with equal attributes.
inline constexpr auto same_op = function<"same_op">([](Op left, Op right) {
  const Attributes& own = left.attributes();
  return left.is(right.spec()) && own.size() == right.attributes().size() &&
         std::all_of(own.begin(), own.end(), [&](const NamedAttribute& attribute) {
           const Attribute* other = detail::find_attribute(right.attributes(), attribute.name);
           return other != nullptr && *other == attribute.value;
         });
});

/// Whether the second list of integers ends with the first: `is_suffix(shape_of(y), shape_of(x))`.
inline constexpr auto is_suffix = function<"is_suffix">([](const Ints& end, const Ints& list) {
  return end.size() <= list.size() && std::equal(end.rbegin(), end.rend(), list.rbegin());
});

/// Any predicate on captures: `where(c, [](const Tensor& t) { return t.is_uniform(); })`.
template <detail::TermSource Capture, detail::PlainLambda Predicate>
constexpr auto where(Capture capture, Predicate predicate) {
  return function<"where">(predicate)(capture);
}

// ---- Computed terms. Those that need a static shape or a rank decline without one.

/// Parts of a value's type. Its size is its number of elements.
inline constexpr auto dtype_of = function<"dtype_of">([](detail::ElementKind kind) { return kind.dtype; });
inline constexpr auto rank_of = function<"rank_of">([](const Type& type) { return type.rank(); });
inline constexpr auto shape_of =
    function<"shape_of">([](const Type& type) -> Ints { return detail::static_shape(type); });
inline constexpr auto size_of =
    function<"size_of">([](const Type& type) { return element_count(detail::static_shape(type)); });
/// A negative axis counts from the back.
inline constexpr auto dim_of = function<"dim_of">([](const Type& type, std::int64_t index) {
  const Shape& shape = detail::static_shape(type);
  return shape[normalize_axis(index, type.rank())];
});

/// How many operands and results take the value.
inline constexpr auto use_count = function<"use_count">([](Value v) {
  std::int64_t count = 0;
  for (Use use = v.first_use(); use; use = use.next()) {
    ++count;
  }
  return count;
});

/// Empty if the value is not quantised.
inline constexpr auto quantization_of =
    function<"quantization_of">([](const Type& type) -> Quantization { return type.quantization(); });
/// These two decline unless the value is quantised as a whole.
inline constexpr auto scale_of =
    function<"scale_of">([](const Type& type) { return type.quantization().scale(); });
inline constexpr auto zero_point_of =
    function<"zero_point_of">([](const Type& type) { return type.quantization().zero_point(); });

/// An axis of a value, counted from the front.
inline constexpr auto axis_of = function<"axis_of">([](const Type& type, std::int64_t index) {
  return static_cast<std::int64_t>(normalize_axis(index, type.rank()));
});

/// Axes of a value, counted from the front, sorted, and each once.
inline constexpr auto axes_of = function<"axes_of">([](const Type& type, const Ints& given) {
  Ints out;
  for (std::int64_t i = 0; i < type.rank(); ++i) {
    if (std::any_of(given.begin(), given.end(),
                    [&](std::int64_t k) { return k == i || k == i - type.rank(); })) {
      out.push_back(i);
    }
  }
  return out;
});

/// The shape that two values broadcast to.
inline constexpr auto broadcast_shape =
    function<"broadcast_shape">([](const Type& left, const Type& right) -> Ints {
      std::optional<Shape> shape = broadcast(detail::static_shape(left), detail::static_shape(right));
      if (!shape) {
        decline(left, " and ", right, " do not broadcast");
      }
      return *std::move(shape);
    });

/// Whether the two operands alone already give the result its shape.
inline constexpr auto broadcasts_to_result = phrase<"broadcasts_to_result">(
    vars::x, vars::y)(broadcast_shape(vars::x, vars::y) == shape_of(vars::result));

/// The length of a list of values or of integers.
inline constexpr auto length_of =
    function<"length_of">([](const detail::Datum& list) { return static_cast<std::int64_t>(list.length()); });

/// The sum and the product of a list of integers. They decline on overflow.
inline constexpr auto sum_of = function<"sum_of">([](const Ints& list) {
  return std::accumulate(list.begin(), list.end(), detail::Datum(0), detail::Arithmetic<std::plus<>>{})
      .as<std::int64_t>();
});
inline constexpr auto product_of = function<"product_of">([](const Ints& list) {
  return std::accumulate(list.begin(), list.end(), detail::Datum(1), detail::Arithmetic<std::multiplies<>>{})
      .as<std::int64_t>();
});

/// One item of a list. A negative index counts from the back.
inline constexpr auto item_of = function<"item_of">([](const detail::Datum& list, std::int64_t index) {
  return list.item(normalize_axis(index, static_cast<std::int64_t>(list.length())));
});

/// The list with one item changed.
inline constexpr auto with_item = function<"with_item">([](Ints list, std::int64_t index, std::int64_t item) {
  list[normalize_axis(index, std::ssize(list))] = item;
  return list;
});

/// The items of `list` at `positions`: a shape under a permutation, or two permutations composed.
inline constexpr auto permuted = function<"permuted">([](const Ints& list, Ints positions) {
  for (std::int64_t& position : positions) {
    position = list[normalize_axis(position, std::ssize(list))];
  }
  return positions;
});

/// The integers from `begin` up to, and without, `end`.
inline constexpr auto range_of = function<"range_of">([](std::int64_t begin, std::int64_t end) {
  const std::uint64_t count =
      end > begin ? static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(begin) : 0;
  if (count > std::uint64_t{limits::range_length}) {
    detail::fail_past_limit(str("a range of ", count, " integers is"), limits::range_length, "range_length");
  }
  Ints out(count);
  std::iota(out.begin(), out.end(), begin);
  return out;
});

/// A constant of the given shape and element type, with `number` in every element.
inline constexpr auto filled =
    function<"filled">([](const Ints& shape, const detail::Datum& number, DType dtype) {
      const bool is_tensor = number.value() || number.sort() == Sort::tensor;
      return is_tensor ? number.as<Tensor>().cast(dtype).repeated(shape)
                       : detail::number_as_tensor(number.attribute(), Type(dtype, shape));
    });

}  // namespace graft
