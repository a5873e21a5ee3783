// TOSA has no empty tensors. Each becomes a constant, and the ops that make something of one do without it.
#pragma once

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

inline constexpr auto is_empty = function<"is_empty">([](const Type& type) { return type.size() == 0; });

/// The values that are not empty along an axis.
inline constexpr auto with_extent = function<"with_extent">([](Values values, std::int64_t along) {
  std::erase_if(values, [along](Value value) { return value.dim(along) == 0; });
  return values;
});

// clang-format off
/// An op whose operands are all empty is then folded. The later rules are for the others, and for results
/// too large to fold.
inline constexpr auto empty_tensors = rule_table(
    rule<"empty-result">(any_op(_, many(_)) >> zeros).when(is_empty(result)).priority(2),
    rule<"drop-empty-from-concat">(tosa::concat(many(xs), y, many(ys), attr<"axis"> = axis)
        >> like(result)(xs, with_extent(ys, axis)))
        .when(dim_of(y, axis) == 0 && dim_of(result, axis) > 0),
    rule<"pad-of-nothing">(tosa::pad(x, _, constant(c)) >> filled(shape_of(result), c, dtype_of(c)))
        .when(is_empty(x))
        .priority(1),
    rule<"sum-of-nothing">(either(tosa::reduce_sum(x), tosa::reduce_any(x), tosa::matmul(x, _)) >> zeros)
        .when(is_empty(x)),
    rule<"product-of-nothing">(one_of(tosa::reduce_product, tosa::reduce_all)(x) >> ones).when(is_empty(x)));
// clang-format on

}  // namespace graft::rules::detail
