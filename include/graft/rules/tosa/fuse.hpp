// Folds constant shifts and scales into the weights of the convolution before them. Bias, batch
// normalisation and chains of Add, Sub and Mul have all become these by now. The new weights are written as
// ops, which folding then computes, so a constant that other ops share is never changed.
#pragma once

#include "graft/rules/common.hpp"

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

inline constexpr auto flat_c = tosa::reshape(c, ints(size_of(c)));

constexpr auto with_weights(Term auto weights, Term auto new_bias) {
  return as_result(like(y)(x, weights, new_bias));
}

inline constexpr auto fusions = rule_table(
    // Only a convolution has a bias to fold into.
    rule<"matmul-as-convolution">(
        tosa::reshape(tosa::matmul(x, constant(w)).as(y), _) >>
        as_result(
            tosa::conv2d(tosa::reshape(x, ints(1, dim_of(x, 1), 1, dim_of(x, 2))),
                         tosa::reshape(transposed(w, ints(2, 0, 1)), ints(dim_of(w, 2), 1, 1, dim_of(w, 1))),
                         filled(ints(dim_of(w, 2)), 0, dtype_of(y)), attr<"pad"> = ints(0, 0, 0, 0),
                         attr<"stride"> = ints(1, 1))))
        .when(dtype_of(x) == DType::f32 && dim_of(x, 0) == 1 && one_use(y)),

    rule<"fold-add-into-bias">(tosa::add(any_convolution, constant(c)) >>
                               with_weights(w, tosa::add(bias, flat_c)))
        .when(fusible),
    rule<"fold-sub-into-bias">(tosa::sub(any_convolution, constant(c)) >>
                               with_weights(w, tosa::sub(bias, flat_c)))
        .when(fusible),

    // An infinite scale would turn a sum of terms with both signs into NaN.
    rule<"fold-mul-into-weights">(tosa::mul(convolved(dense_convolution), constant(c)) >>
                                  with_weights(tosa::mul(w, lying_along(c, w, 0)), tosa::mul(bias, flat_c)))
        .when(is_finite(c) && fusible),
    rule<"fold-mul-into-depthwise-weights">(
        tosa::mul(convolved(depthwise_convolution), constant(c)) >>
        with_weights(tosa::reshape(
                         tosa::mul(tosa::reshape(w, ints(size_of(w) / dim_of(y, -1), dim_of(y, -1))), flat_c),
                         shape_of(w)),
                     tosa::mul(bias, flat_c)))
        .when(is_finite(c) && fusible));

}  // namespace graft::rules::detail
