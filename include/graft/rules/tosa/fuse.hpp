// Folds constant shifts and scales into the weights of the convolution before them. Bias, batch
// normalisation and chains of Add, Sub and Mul have all become these by now. The new weights are written as
// ops, which folding then computes, so a constant that other ops share is never changed.
#pragma once

#include <algorithm>
#include <cmath>

#include "graft/rules/steps.hpp"

namespace graft::rules::detail {

inline constexpr auto bias = var<"bias">;

/// A convolution `y` with constant weights, seen as `z` through a reshape or none.
constexpr auto convolved(Term auto convolution_op) {
  return maybe(tosa::reshape(convolution_op.as(y), _)).as(z);
}

/// Those whose weights start with the output channels.
inline constexpr auto dense_convolution =
    one_of(tosa::conv2d, tosa::conv3d, tosa::transpose_conv2d)(x, constant(w), constant(bias));
inline constexpr auto depthwise_convolution = tosa::depthwise_conv2d(x, constant(w), constant(bias));
inline constexpr auto any_convolution = convolved(either(dense_convolution, depthwise_convolution));

/// Nothing else sees the convolution, and `c` has one number, or one for each channel.
inline constexpr auto fusible =
    dtype_of(y) == DType::f32 && one_use(y) && one_use(z) && same_shape(z, result) &&
    (size_of(c) == 1 || (size_of(c) == dim_of(c, -1) && size_of(c) == dim_of(y, -1)));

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

/// The first shift becomes the bias as it is. Any other is rounded in another order.
inline constexpr auto shift_is_fusible =
    fusible && !dwarfs(c, w) && (is_all_zero(bias) || (!dwarfs(bias, w) && !leads_to_rounding(result)));
/// An infinite scale would turn a sum of terms with both signs into NaN.
inline constexpr auto scale_is_fusible = is_finite(c) && fusible && !leads_to_rounding(result);

inline constexpr auto flat_c = tosa::reshape(c, ints(size_of(c)));

constexpr auto with_weights(Term auto weights, Term auto new_bias) {
  return as_result(like(y)(x, weights, new_bias));
}

inline constexpr auto fusions = rule_table(
    // Only a convolution has a bias to fold into. `local_bound` keeps one row's size out of another's error.
    rule<"matmul-as-convolution">(
        tosa::reshape(tosa::matmul(x, constant(w)).as(y), _) >>
        as_result(
            tosa::conv2d(tosa::reshape(x, ints(1, dim_of(x, 1), 1, dim_of(x, 2))),
                         tosa::reshape(transposed(w, ints(2, 0, 1)), ints(dim_of(w, 2), 1, 1, dim_of(w, 1))),
                         filled(ints(dim_of(w, 2)), 0, dtype_of(y)), attr<"pad"> = ints(0, 0, 0, 0),
                         attr<"stride"> = ints(1, 1), attr<"local_bound"> = true)))
        .when(dtype_of(x) == DType::f32 && dim_of(x, 0) == 1 && one_use(y)),

    rule<"fold-add-into-bias">(tosa::add(any_convolution, constant(c)) >>
                               with_weights(w, tosa::add(bias, flat_c)))
        .when(shift_is_fusible),
    rule<"fold-sub-into-bias">(tosa::sub(any_convolution, constant(c)) >>
                               with_weights(w, tosa::sub(bias, flat_c)))
        .when(shift_is_fusible),

    rule<"fold-mul-into-weights">(tosa::mul(convolved(dense_convolution), constant(c)) >>
                                  with_weights(tosa::mul(w, lying_along(c, w, 0)), tosa::mul(bias, flat_c)))
        .when(scale_is_fusible),
    rule<"fold-mul-into-depthwise-weights">(
        tosa::mul(convolved(depthwise_convolution), constant(c)) >>
        with_weights(tosa::reshape(
                         tosa::mul(tosa::reshape(w, ints(size_of(w) / dim_of(y, -1), dim_of(y, -1))), flat_c),
                         shape_of(w)),
                     tosa::mul(bias, flat_c)))
        .when(scale_is_fusible));

}  // namespace graft::rules::detail
