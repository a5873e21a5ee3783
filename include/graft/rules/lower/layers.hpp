// Lowers matrix products, bias, batch normalisation and softmax.
#pragma once

#include "graft/rules/lower/layout.hpp"

namespace graft::rules::detail {

constexpr auto batch_of_one(Term auto matrix) { return tosa::reshape(matrix, ints(1, shape_of(matrix))); }

inline constexpr auto products = rule_table(
    rule<"matmul-transpose-a">(tf::MatMul(x, y, attr<"transpose_a"> = true) >>
                               like(result)(transposed(x, ints(1, 0)), y, attr<"transpose_a"> = false)),
    rule<"matmul-transpose-b">(tf::MatMul(x, y, attr<"transpose_b"> = true) >>
                               like(result)(x, transposed(y, ints(1, 0)), attr<"transpose_b"> = false)),
    rule<"matmul">(tf::MatMul(x, y, attr<"transpose_a"> = false, attr<"transpose_b"> = false) >>
                   as_result(tosa::matmul(batch_of_one(x), batch_of_one(y)))));

inline constexpr auto gamma = var<"gamma">;
inline constexpr auto beta = var<"beta">;
inline constexpr auto mu = var<"mu">;
inline constexpr auto sigma2 = var<"sigma2">;
inline constexpr auto epsilon = var<"epsilon">;

inline constexpr auto channel_axis =
    function<"channel_axis">([](const Text& format) { return format.starts_with("NC") ? 1 : -1; });

constexpr auto per_channel(Term auto vector) { return lying_along(vector, x, channel_axis(order)); }

inline constexpr auto batch_norm = one_of(tf::FusedBatchNorm, tf::FusedBatchNormV2, tf::FusedBatchNormV3);
inline constexpr auto with_order = attr<"data_format"> = order;
inline constexpr auto last_axis = attr<"axis"> = rank_of(x) - 1;

/// Taking the largest logit away first keeps `exp` from overflowing.
inline constexpr auto shifted_exp = tosa::exp(tosa::sub(x, tosa::reduce_max(x, last_axis)));

inline constexpr auto normalisations = rule_table(
    rule<"bias-add">(tf::BiasAdd(x, y, with_order) >> tosa::add(x, per_channel(y))),
    // The statistics are f32 even where the image is f16.
    rule<"batch-norm">(
        batch_norm(x, gamma, beta, mu, sigma2, attr<"is_training"> = false, attr<"epsilon"> = epsilon,
                   with_order) >>
        cast_to(tosa::add(tosa::mul(tosa::sub(cast_to(x, dtype_of(mu)), per_channel(mu)),
                                    per_channel(tosa::mul(gamma, tosa::rsqrt(tosa::add(sigma2, epsilon))))),
                          per_channel(beta)),
                dtype_of(x))),
    rule<"softmax">(tf::Softmax(x) >>
                    tosa::mul(shifted_exp, tosa::reciprocal(tosa::reduce_sum(shifted_exp, last_axis)))));

}  // namespace graft::rules::detail
