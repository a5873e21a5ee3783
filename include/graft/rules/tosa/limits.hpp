// Brings TOSA ops within the limits of level 8K.
#pragma once

#include "graft/dialect/tosa/validate.hpp"
#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// A value's shape as three sizes: all before an axis, the axis, and all after it.
inline constexpr auto around_axis = function<"around_axis">([](Value v, std::int64_t index) {
  const Shape& shape = v.shape();
  const auto at = shape.begin() + static_cast<std::ptrdiff_t>(normalize_axis(index, v.rank()));
  return Ints{element_count({shape.begin(), at}), *at, element_count({at + 1, shape.end()})};
});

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

/// `y`, padded along `axis` as `p` and `c` say, through a view of rank 3.
inline constexpr auto padded_along_axis =
    tosa::reshape(tosa::pad(tosa::reshape(y, around_axis(y, axis)),
                            ints(0, 0, item_of(p, 2 * axis), item_of(p, (2 * axis) + 1), 0, 0), c),
                  with_item(shape_of(y), axis, dim_of(result, axis)));

inline constexpr auto pads_an_image =
    rank_of(x) == 4 && dim_of(x, 0) == dim_of(result, 0) && dim_of(x, 3) == dim_of(result, 3);

inline constexpr auto level_limits = rule_table(
    // One op, where padding axis by axis takes five.
    rule<"pad-as-convolution">(tosa::pad(x, constant(p)) >>
                               tosa::depthwise_conv2d(x, filled(ints(1, 1, dim_of(x, 3), 1), 1, dtype_of(x)),
                                                      filled(ints(dim_of(x, 3)), 0, dtype_of(x)),
                                                      attr<"pad"> = permuted(p, ints(2, 3, 4, 5)),
                                                      attr<"stride"> = ints(1, 1)))
        .when(is_float(x) && pads_an_image && dim_of(result, 1) - dim_of(x, 1) <= tosa::level::kernel &&
              dim_of(result, 2) - dim_of(x, 2) <= tosa::level::kernel),
    rule<"pad-axis-by-axis">(tosa::pad(x, constant(p), c) >>
                             fold(y.from(x), axis.in(changed_axes(x, result)), padded_along_axis))
        .when(rank_of(x) > tosa::level::padded_rank));

}  // namespace graft::rules::detail
