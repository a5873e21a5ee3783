// Removes the TOSA ops that do nothing, so that lowerings need no special cases for them.
#pragma once

#include <cmath>

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// Whether a value is a constant of one number throughout, and that is not NaN.
inline constexpr auto is_one_number = function<"is_one_number">([](Value v) {
  const Tensor* elements = v.constant();
  return elements != nullptr && elements->size() > 0 && elements->is_uniform() &&
         !std::isnan(elements->at<double>(0));
});

// clang-format off
inline constexpr auto tidy = rule_table(
    rule<"drop-idle-move">(
        either(tosa::reshape(x, _), tosa::slice(x, _, _), tosa::pad(x, _, _), tosa::tile(x, _),
               tosa::concat(x))
        >> x)
        .when(same_shape(x, result))
        .priority(1),
    rule<"drop-idle-reduction">(
        one_of(tosa::reduce_all, tosa::reduce_any, tosa::reduce_max, tosa::reduce_min, tosa::reduce_product,
               tosa::reduce_sum)(x)
        >> x)
        .when(same_shape(x, result))
        .priority(1),
    // Folding leaves large ones alone.
    rule<"move-uniform-constant">(either(tosa::reshape(c, _), tosa::transpose(c))
        >> filled(shape_of(result), c, dtype_of(c)))
        .when(is_one_number(c)),
    rule<"drop-idle-cast">(tosa::cast(x) >> x).when(dtype_of(x) == dtype_of(result)),
    rule<"drop-idle-clamp">(
        either(clamped(x, -128.0, 127.0).when(dtype_of(x) == DType::i8),
               clamped(x, -32768.0, 32767.0).when(dtype_of(x) == DType::i16))
        >> x),
    rule<"drop-idle-transpose">(transposed(x, p) >> x)
        .when(p == range_of(0, rank_of(x)))
        .priority(1),
    rule<"merge-reshapes">(tosa::reshape(tosa::reshape(x, _), y) >> tosa::reshape(x, y)),
    rule<"merge-transposes">(transposed(transposed(x, p), q) >> transposed(x, permuted(p, q))).priority(1));
// clang-format on

}  // namespace graft::rules::detail
