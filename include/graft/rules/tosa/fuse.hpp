// Folds constant shifts and scales into the weights of the convolution before them. Bias, batch
// normalisation and chains of Add, Sub and Mul have all become these by now. The new weights are written as
// ops, which folding then computes, so a constant that other ops share is never changed.
#pragma once

#include <algorithm>
#include <cmath>

#include "graft/rules/steps.hpp"

namespace graft::rules::detail {

/// Whether a shift is so far above every weight that adding it rounds visible digits of the sum away. Graphs
/// do that on purpose: `(y + 12582912) - 12582912` rounds `y` to a whole number.
inline constexpr auto dwarfs = function<"dwarfs">([](const Tensor& shift, const Tensor& weights) {
  const double level = largest_magnitude(shift) * 0x1p-10;
  for (std::int64_t k = 0; k < stored_count(weights); ++k) {
    if (std::fabs(weights.at<double>(k)) >= level) {
      return false;
    }
  }
  return true;
});

inline constexpr auto is_all_zero =
    function<"is_all_zero">([](const Tensor& elements) { return largest_magnitude(elements) == 0; });

// clang-format off
/// Convolutions with constant weights. Those of a dense one start with the output channels.
inline constexpr auto dense_convolution = phrase<"dense_convolution">(x, w, bias)(
    one_of(tosa::conv2d, tosa::conv3d, tosa::transpose_conv2d)(x, constant(w), constant(bias)));
inline constexpr auto depthwise_convolution = phrase<"depthwise_convolution">(x, w, bias)(
    tosa::depthwise_conv2d(x, constant(w), constant(bias)));
inline constexpr auto any_convolution = phrase<"any_convolution">(x, w, bias)(
    either(dense_convolution(x, w, bias), depthwise_convolution(x, w, bias)));

inline constexpr auto maybe_reshaped = phrase<"maybe_reshaped">(x)(maybe(tosa::reshape(x, _)));

/// Nothing else sees the convolution `y` or its reshape `z`, and `c` has one number, or one for each channel.
inline constexpr auto fusible = phrase<"fusible">(y, z, c)(
    is_single(y) && one_use(y) && one_use(z) && same_shape(z, result) &&
    (size_of(c) == 1 || (size_of(c) == dim_of(c, -1) && size_of(c) == dim_of(y, -1))));

/// The first shift becomes the bias as it is. Any other is rounded in another order.
inline constexpr auto shift_is_fusible = phrase<"shift_is_fusible">(c, w, bias)(
    !dwarfs(c, w) && (is_all_zero(bias) || (!dwarfs(bias, w) && !leads_to_rounding(result))));

/// An infinite scale would turn a sum of terms with both signs into NaN.
inline constexpr auto scale_is_fusible = phrase<"scale_is_fusible">(y, z, c)(
    is_finite(c) && fusible(y, z, c) && !leads_to_rounding(result));

inline constexpr auto fusions = rule_table(
    // Only a convolution has a bias to fold into. `local_bound` keeps one row's size out of another's error.
    rule<"matmul-as-convolution">(tosa::reshape(tosa::matmul(x, constant(w)).as(y), _)
        >> as_result(tosa::conv2d(
               tosa::reshape(x, ints(1, dim_of(x, 1), 1, dim_of(x, 2))),
               tosa::reshape(transposed(w, ints(2, 0, 1)), ints(dim_of(w, 2), 1, 1, dim_of(w, 1))),
               filled(ints(dim_of(w, 2)), 0, dtype_of(y)),
               attr<"pad"> = ints(0, 0, 0, 0), attr<"stride"> = ints(1, 1), attr<"local_bound"> = true)))
        .when(is_single(x) && dim_of(x, 0) == 1 && one_use(y)),

    rule<"fold-into-bias">(first_op(maybe_reshaped(any_convolution(x, w, bias).as(y)).as(z), constant(c))
        >> as_result(like(y)(x, w, second_op(bias, flattened(c)))))
        .when(fusible(y, z, c) && shift_is_fusible(c, w, bias))
        .for_pairs(
            paired<"fold-add-into-bias">(tosa::add, tosa::add),
            paired<"fold-sub-into-bias">(tosa::sub, tosa::sub)),

    rule<"fold-mul-into-weights">(
        tosa::mul(maybe_reshaped(dense_convolution(x, w, bias).as(y)).as(z), constant(c))
        >> as_result(like(y)(x, tosa::mul(w, lying_along(c, w, 0)), tosa::mul(bias, flattened(c)))))
        .when(scale_is_fusible(y, z, c))
        .exact_if(Assumption::mid_range),
    rule<"fold-mul-into-depthwise-weights">(
        tosa::mul(maybe_reshaped(depthwise_convolution(x, w, bias).as(y)).as(z), constant(c))
        >> let(rows = tosa::reshape(w, ints(size_of(w) / dim_of(y, -1), dim_of(y, -1))),
               as_result(like(y)(x, tosa::reshape(tosa::mul(rows, flattened(c)), shape_of(w)),
                                 tosa::mul(bias, flattened(c))))))
        .when(scale_is_fusible(y, z, c))
        .exact_if(Assumption::mid_range));
// clang-format on

}  // namespace graft::rules::detail
