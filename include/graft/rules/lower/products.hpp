// Lowers matrix products. TOSA has one, on two equally long stacks of matrices.
#pragma once

#include "graft/rules/lower/layout.hpp"

namespace graft::rules::detail {

/// The sizes before a value's last two.
inline constexpr auto batch_shape = function<"batch_shape">([](Value v) {
  require_rank(v, 2);
  return Ints(v.shape().begin(), v.shape().end() - 2);
});

// clang-format off
inline constexpr auto matrix_count = phrase<"matrix_count">(x)(size_before(x, rank_of(x) - 2));

inline constexpr auto adjoint = phrase<"adjoint">(x)(
    transposed(x, ints(range_of(0, rank_of(x) - 2), rank_of(x) - 1, rank_of(x) - 2)));

/// An operand as a stack with one matrix for each of the result's.
inline constexpr auto stacked = phrase<"stacked">(x)(
    tosa::reshape(tf::BroadcastTo(x, ints(batch_shape(result), dim_of(x, -2), dim_of(x, -1))),
                  ints(matrix_count(result), dim_of(x, -2), dim_of(x, -1))));

inline constexpr auto plain_x = attr<"adj_x"> = false;
inline constexpr auto plain_y = attr<"adj_y"> = false;

inline constexpr auto products = rule_table(
    rule<"matmul">(tf::MatMul(x, y, attr<"transpose_a"> = p, attr<"transpose_b"> = q)
        >> tf::BatchMatMulV2(x, y, attr<"adj_x"> = p, attr<"adj_y"> = q)),
    rule<"batch-matmul-v1">(tf::BatchMatMul(x, y) >> tf::BatchMatMulV2(x, y, attrs_of(result))),
    rule<"batch-matmul-adjoint-x">(one_of(tf::BatchMatMulV2, tf::BatchMatMulV3)(x, y, attr<"adj_x"> = true)
        >> like(result)(adjoint(x), y, plain_x)),
    rule<"batch-matmul-adjoint-y">(one_of(tf::BatchMatMulV2, tf::BatchMatMulV3)(x, y, attr<"adj_y"> = true)
        >> like(result)(x, adjoint(y), plain_y)),
    rule<"batch-matmul-of-bytes">(tf::BatchMatMulV3(x, y, plain_x, plain_y)
        >> as_result(tosa::matmul(stacked(x), stacked(y))))
        .when(dtype_of(x) == DType::i8 && dtype_of(y) == DType::i8 && dtype_of(result) == DType::i32),
    rule<"batch-matmul-v3">(tf::BatchMatMulV3(x, y, plain_x, plain_y)
        >> tf::BatchMatMulV2(cast_back(x), cast_back(y))),

    // Weights that the whole batch shares are not repeated.
    rule<"batch-as-rows">(tf::BatchMatMulV2(x, y, plain_x, plain_y)
        >> as_result(like(result)(tosa::reshape(x, ints(matrix_count(x) * dim_of(x, -2), dim_of(x, -1))), y)))
        .when(matrix_count(x) > 1 && matrix_count(y) == 1)
        .priority(1),
    rule<"batch-matmul">(tf::BatchMatMulV2(x, y, plain_x, plain_y)
        >> as_result(tosa::matmul(stacked(x), stacked(y))))
        .when(is_float(x)),
    // TOSA's product takes no integers wider than 8 bits.
    rule<"integer-batch-matmul">(tf::BatchMatMulV2(x, y, plain_x, plain_y)
        >> tf::Sum(tf::Mul(tf::ExpandDims(x, -1), tf::ExpandDims(y, -3)), -2))
        .when(is_integer(x)));
// clang-format on

}  // namespace graft::rules::detail
