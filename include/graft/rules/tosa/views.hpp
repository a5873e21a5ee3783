// A tensor of any rank as one of rank 3, for work along one axis.
#pragma once

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// A value's shape as three sizes: all before an axis, the axis, and all after it.
inline constexpr auto around_axis = function<"around_axis">([](Value v, std::int64_t index) {
  const Shape& shape = v.shape();
  const auto at = shape.begin() + static_cast<std::ptrdiff_t>(normalize_axis(index, v.rank()));
  return Ints{element_count({shape.begin(), at}), *at, element_count({at + 1, shape.end()})};
});

constexpr auto viewed_around(Term auto value, Term auto index) {
  return tosa::reshape(value, around_axis(value, index));
}

/// Gives a value the shape of `y`, but with `axis` as long as in the one being replaced.
constexpr auto with_axis_of_result(Term auto value) {
  return tosa::reshape(value, with_item(shape_of(y), axis, dim_of(result, axis)));
}

/// The axes along which two values of one rank differ in size.
inline constexpr auto changed_axes = function<"changed_axes">([](Value before, Value after) {
  Ints changed;
  for (std::int64_t k = 0; k < before.rank(); ++k) {
    if (before.dim(k) != after.dim(k)) {
      changed.push_back(k);
    }
  }
  return changed;
});

}  // namespace graft::rules::detail
