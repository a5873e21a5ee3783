// The functions and phrases that the shipped rules share.
//
// A rule file may call any word of these rules, with any arguments. So names are unique, and no function
// relies on a left side to keep it within its lists.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/pattern/combinators.hpp"
#include "graft/pattern/rule_table.hpp"
#include "graft/pattern/vocabulary.hpp"
#include "graft/rules/variables.hpp"

namespace graft::rules::detail {

using graft::detail::ElementKind;

/// A set, or a table that lasts as long as the program, whose rules then cost little until they are read.
struct Shipped {
  Shipped(RuleSet set) : rules(std::move(set)) {}
  template <std::size_t NodeCount, std::size_t RuleCount>
  Shipped(const RuleTable<NodeCount, RuleCount>& table) : Shipped(table.entries, table.nodes) {}
  [[gnu::noinline]] Shipped(std::span<const graft::detail::TableEntry> entries,
                            const graft::detail::PackedNode* nodes) {
    for (const auto& [name, start, size, options, pair] : entries) {
      rules.add({name, graft::detail::PackedRule{{nodes + start, size}, pair}, options});
    }
  }

  RuleSet rules;
};

inline RuleSet join(std::initializer_list<Shipped> parts) {
  RuleSet joined;
  for (const Shipped& part : parts) {
    joined = std::move(joined) + part.rules;
  }
  return joined;
}

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline Value operand_of(Op op, std::size_t index) {
  require(index < op.operand_count(), op.name(), " has no operand ", index);
  return op.operand(index);
}

inline void require_length(const Ints& list, std::int64_t length) {
  require(std::ssize(list) == length, "expected ", length, " integers, but found ", list);
}

inline void require_rank(Value v, std::int64_t least, std::int64_t most = limits::rank) {
  require(least <= v.rank() && v.rank() <= most, v.type(), " must have a rank from ", least, " to ", most);
}

inline void require_permutation(const Ints& perms, std::int64_t rank) {
  require_length(perms, rank);
  for (std::int64_t k = 0; k < rank; ++k) {
    require(std::find(perms.begin(), perms.end(), k) != perms.end(), perms, " is no permutation");
  }
}

/// A constant to be filled for the lowering of `owner`. A few bytes of a model can ask for one of any size.
inline Tensor new_table(Value owner, const Type& type) {
  owner.storage()->budget.spend_on_table(type.size());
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

inline constexpr auto power_of_two = function<"power_of_two">([](std::int64_t exponent) {
  if (exponent < 0 || exponent > 62) {
    decline("2 to the power of ", exponent, " is not a 64-bit integer");
  }
  return std::int64_t{1} << exponent;
});

inline constexpr auto is_i8_or_i16 = function<"is_i8_or_i16">(
    [](ElementKind kind) { return kind.dtype == DType::i8 || kind.dtype == DType::i16; });

/// An integer of fewer than 32 bits.
inline constexpr auto is_short = function<"is_short">(
    [](ElementKind kind) { return (DType::i8 | DType::u8 | DType::i16).contains(kind.dtype); });

/// Whether an op gives the same static type when its operands are `before`, `operand` and `after`.
inline constexpr auto keeps_its_type =
    function<"keeps_its_type">([](Op op, Values before, Value operand, const Values& after) {
      before.push_back(operand);
      before.insert(before.end(), after.begin(), after.end());
      return before.size() == op.operand_count() && op.result().type().is_static() &&
             Signature(op.spec(), before, op.attributes()).infer().front() == op.result().type();
    });

/// One integer for each axis of a value: `item` at `index`, and `others` elsewhere.
inline constexpr auto per_axis =
    function<"per_axis">([](Value v, std::int64_t index, std::int64_t item, std::int64_t others) {
      Ints out(v.shape().size(), others);
      out[normalize_axis(index, v.rank())] = item;
      return out;
    });

/// The number of elements along a value's axes from `first` up to, and without, `last`.
inline constexpr auto size_between =
    function<"size_between">([](Value v, std::int64_t first, std::int64_t last) {
      require(0 <= first && first <= last && last <= v.rank(), v.type(), " has no axes from ", first, " to ",
              last);
      return element_count({v.shape().begin() + first, v.shape().begin() + last});
    });

/// A value's shape as three sizes: all before an axis, the axis, and all after it.
inline constexpr auto around_axis = function<"around_axis">([](Value v, std::int64_t index) {
  const Shape& shape = v.shape();
  const auto at = shape.begin() + static_cast<std::ptrdiff_t>(normalize_axis(index, v.rank()));
  return Ints{element_count({shape.begin(), at}), *at, element_count({at + 1, shape.end()})};
});

/// The permutation that undoes another.
inline constexpr auto inverse = function<"inverse">([](const Ints& perms) {
  require_permutation(perms, std::ssize(perms));
  Ints undone(perms.size());
  for (std::size_t k = 0; k < perms.size(); ++k) {
    undone[static_cast<std::size_t>(perms[k])] = static_cast<std::int64_t>(k);
  }
  return undone;
});

inline constexpr auto channel_axis =
    function<"channel_axis">([](const Text& format) { return format.starts_with("NC") ? 1 : -1; });

/// Every axis but one.
inline constexpr auto axes_beside = function<"axes_beside">([](Value v, std::int64_t index) {
  Ints others(v.shape().size());
  std::iota(others.begin(), others.end(), 0);
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(normalize_axis(index, v.rank())));
  return others;
});

// clang-format off
inline constexpr auto is_half = phrase<"is_half">(x)(dtype_of(x) == DType::f16);
inline constexpr auto is_single = phrase<"is_single">(x)(dtype_of(x) == DType::f32);

inline constexpr auto size_before = phrase<"size_before">(x, axis)(size_between(x, 0, axis));
inline constexpr auto size_from = phrase<"size_from">(x, axis)(size_between(x, axis, rank_of(x)));

inline constexpr auto scalar_zero = phrase<"scalar_zero">(dtype)(filled(ints(), 0, dtype));
/// For where no other operand would give a bare number that type.
inline constexpr auto scalar_of = phrase<"scalar_of">(c, dtype)(filled(ints(), c, dtype));
/// A constant in place of the result, with one number throughout.
inline constexpr auto full_of = phrase<"full_of">(c)(filled(shape_of(result), c, dtype_of(result)));

inline constexpr auto cast_to = phrase<"cast_to">(x, dtype)(tosa::cast(x, attr<"to"> = dtype));
inline constexpr auto as_i32 = phrase<"as_i32">(x)(cast_to(x, DType::i32));
inline constexpr auto as_f32 = phrase<"as_f32">(x)(cast_to(x, DType::f32));
/// To the elements of the value being replaced. Casting an integer down keeps its low bits, which is how
/// TensorFlow's narrow types wrap.
inline constexpr auto cast_back = phrase<"cast_back">(x)(cast_to(x, dtype_of(result)));

inline constexpr auto clamped = phrase<"clamped">(x, low, high)(
    tosa::clamp(x, attr<"min_val"> = low, attr<"max_val"> = high));

/// Gives a value the shape of the one being replaced.
inline constexpr auto as_result = phrase<"as_result">(x)(tosa::reshape(x, shape_of(result)));

/// Gives `x` the shape of `y`, but with one axis as long as in the value being replaced.
inline constexpr auto with_axis_of_result = phrase<"with_axis_of_result">(x, y, axis)(
    tosa::reshape(x, with_item(shape_of(y), axis, dim_of(result, axis))));

inline constexpr auto flattened = phrase<"flattened">(x)(tosa::reshape(x, ints(size_of(x))));

inline constexpr auto viewed_around = phrase<"viewed_around">(x, axis)(
    tosa::reshape(x, around_axis(x, axis)));

/// The vector `x` as a tensor of the rank of `y`, lying along one axis.
inline constexpr auto lying_along = phrase<"lying_along">(x, y, axis)(
    tosa::reshape(x, per_axis(y, axis, size_of(x), 1)));

inline constexpr auto transposed = phrase<"transposed">(x, perms)(tosa::transpose(x, attr<"perms"> = perms));

inline constexpr auto reversed_along = phrase<"reversed_along">(x, axes)(
    fold(y.from(x), axis.in(axes), tosa::reverse(y, attr<"axis"> = axis)));

inline constexpr auto slice_along = phrase<"slice_along">(x, axis, start, length)(
    tosa::slice(x, per_axis(x, axis, start, 0), with_item(shape_of(x), axis, length)));
// clang-format on

}  // namespace graft::rules::detail
