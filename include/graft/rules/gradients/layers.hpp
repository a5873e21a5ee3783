// The gradients of matrix products, bias, normalisations and softmax.
#pragma once

#include <string>

#include "graft/rules/gradients/common.hpp"
#include "graft/rules/lower/einsum.hpp"

namespace graft::rules::detail::backward {

/// The two equations that take `dy` to the gradient of one operand of an Einsum. `product` joins it with the
/// other operand, if there is one. `filling` repeats that along the axes which only this operand names, by a
/// product with ones of its shape; it is empty if there are none.
struct EinsumReversal {
  Text product;
  Text filling;

  EinsumReversal(Op op, std::int64_t index) {
    require(op.is(tf::Einsum) && index >= 0, op.name(), " has no equation for operand ", index);
    const Value operand = operand_of(op, static_cast<std::size_t>(index));
    const Equation terms(op.attr<Text>("equation"));
    const std::string& own = index == 0 ? terms.inputs.front() : terms.inputs.back();
    const std::string given =
        terms.output +
        (op.operand_count() == 1 ? "" : ',' + (index == 0 ? terms.inputs[1] : terms.inputs[0]));
    // The reverse pass adds up what was broadcast, but only finds axes that were added in front.
    if (own.find('.') + 1 > 1 && operand.rank() - tf::detail::letter_count(own) !=
                                     op.result().rank() - tf::detail::letter_count(terms.output)) {
      decline("an ellipsis that is not first stands for fewer axes than in the result");
    }
    const std::string wanted = has_label(given, '.') && !has_label(own, '.') ? '.' + own : own;
    std::string reached = wanted;
    std::erase_if(reached, [&](char label) { return !has_label(given, label); });
    product = unary_equation(given, reached);
    filling = reached == wanted ? "" : unary_equation(str(reached, ',', own), wanted);
  }
};

inline constexpr auto reversed_equation = function<"reversed_equation">(
    [](Op op, std::int64_t index) -> Text { return EinsumReversal(op, index).product; });
inline constexpr auto filling_equation = function<"filling_equation">(
    [](Op op, std::int64_t index) -> Text { return EinsumReversal(op, index).filling; });

// clang-format off
/// The gradient of `x`, operand `i` of an Einsum whose other operands are `ys`.
inline constexpr auto einsum_gradient = phrase<"einsum_gradient">(g, x, i, ys)(
    let(z = tf::Einsum(g, ys, attr<"equation"> = reversed_equation(result, i)),
        equation = filling_equation(result, i),
        if_else(equation == "", z,
                tf::Einsum(z, filled(shape_of(x), 1, dtype_of(x)), attr<"equation"> = equation))));

inline constexpr auto matrix_product = phrase<"matrix_product">(x, p, y, q)(
    tf::BatchMatMulV2(x, y, attr<"adj_x"> = p, attr<"adj_y"> = q));

/// `p` and `q` say whether `x` and `y` are transposed before their product.
inline constexpr auto factor_gradients = phrase<"factor_gradients">(g, x, p, y, q)(
    results(if_else(p, matrix_product(y, q, g, true), matrix_product(g, false, y, !q)),
            if_else(q, matrix_product(g, true, x, p), matrix_product(x, !p, g, false))));

inline constexpr auto products = rule_table(
    gradient<"matmul">(tf::MatMul(x, y, attr<"transpose_a"> = p, attr<"transpose_b"> = q)
        >> factor_gradients(dy, x, p, y, q)),
    gradient<"batch-matmul">(
        one_of(tf::BatchMatMul, tf::BatchMatMulV2, tf::BatchMatMulV3)(
            x, y, attr<"adj_x"> = p, attr<"adj_y"> = q)
        >> factor_gradients(dy, x, p, y, q))
        .when(dtype_of(x) == dtype_of(result) && dtype_of(y) == dtype_of(result)),
    gradient<"unary-einsum">(tf::Einsum(x) >> einsum_gradient(dy, x, 0, results())),
    gradient<"einsum">(tf::Einsum(x, y)
        >> results(einsum_gradient(dy, x, 0, y), einsum_gradient(dy, y, 1, x))));

inline constexpr auto in_f32 = phrase<"in_f32">(x)(tf::Cast(x, attr<"DstT"> = DType::f32));
inline constexpr auto row_sums = phrase<"row_sums">(x)(tf::Sum(x, -1, attr<"keep_dims"> = true));

/// From an image to a vector with an item for each channel, and back.
inline constexpr auto channel_sums = phrase<"channel_sums">(x, order)(
    tf::Sum(x, axes_beside(result, channel_axis(order))));
inline constexpr auto on_channels = phrase<"on_channels">(y, order)(
    tf::Reshape(y, per_axis(result, channel_axis(order), size_of(y), 1)));

/// The gradients of an image, a scale, an offset, a mean and a variance, if each is free of the others.
/// `d` is the image less its mean.
inline constexpr auto norm_gradients = phrase<"norm_gradients">(g, d, gamma, variance, epsilon, order)(
    let(unit = tf::Rsqrt(tf::AddV2(variance, epsilon)),
        factors = tf::Mul(gamma, unit),
        total = channel_sums(g, order),
        slope = tf::Mul(channel_sums(tf::Mul(g, d), order), unit),
        results(tf::Mul(g, on_channels(factors, order)), slope, total, tf::Neg(tf::Mul(total, factors)),
                tf::Mul(tf::Mul(slope, -0.5), tf::Mul(factors, unit)))));

/// What reaches an image through the mean and the variance of its batch. `ys` are from `norm_gradients`, and
/// `xs` are the gradients of the op's results.
inline constexpr auto through_moments = phrase<"through_moments">(ys, xs, d, n, momentum, order)(
    let(mean = tf::AddN(ys[3], xs[3], tf::Mul(xs[1], momentum)),
        variance = tf::AddN(ys[4], xs[4], tf::Mul(xs[2], momentum * n / max(n - 1, 1))),
        tf::AddV2(tf::Mul(d, on_channels(tf::Mul(variance, 2.0 / n), order)),
                  on_channels(tf::Mul(mean, 1.0 / n), order))));

/// With a momentum of 1 the stored moments are ignored, and may be empty.
inline constexpr auto stored_share = phrase<"stored_share">(g, momentum)(
    if_else(momentum == 1.0, 0, tf::Mul(g, 1.0 - momentum)));

/// The sum within `n` channels of each, as a product with a band of ones.
inline constexpr auto nearby_sums = phrase<"nearby_sums">(x, n)(
    let(count = dim_of(result, 3),
        tf::BatchMatMulV2(x, tf::MatrixBandPart(filled(ints(count, count), 1, dtype_of(result)),
                                                min(n, count), min(n, count)))));

inline constexpr auto normalisations = rule_table(
    gradient<"bias-add">(tf::BiasAdd(x, y, attr<"data_format"> = order)
        >> results(dy, channel_sums(dy, order))),
    gradient<"softmax">(tf::Softmax(x) >> tf::Mul(tf::Sub(dy, row_sums(tf::Mul(dy, result))), result)),
    gradient<"log-softmax">(tf::LogSoftmax(x) >> tf::Sub(dy, tf::Mul(row_sums(dy), tf::Exp(result)))),
    gradient<"batch-norm">(
        one_of(tf::FusedBatchNorm, tf::FusedBatchNormV2, tf::FusedBatchNormV3)(
            x, gamma, beta, mu, sigma2, attr<"is_training"> = false, attr<"epsilon"> = epsilon,
            attr<"data_format"> = order)
        >> let(d = tf::Sub(in_f32(x), on_channels(mu, order)),
               ys = norm_gradients(in_f32(dy[0]), d, gamma, sigma2, epsilon, order),
               results(typed_like(ys[0], x), ys[1], ys[2], tf::AddN(ys[3], dy[1], dy[3]),
                       tf::AddN(ys[4], dy[2], dy[4])))),
    gradient<"batch-norm-in-training">(
        one_of(tf::FusedBatchNorm, tf::FusedBatchNormV2, tf::FusedBatchNormV3)(
            x, gamma, beta, mu, sigma2, attr<"is_training"> = true, attr<"epsilon"> = epsilon,
            attr<"exponential_avg_factor"> = momentum, attr<"data_format"> = order)
        >> let(xs = like(result)(x, gamma, beta, mu, sigma2),
               d = tf::Sub(in_f32(x), on_channels(xs[3], order)),
               ys = norm_gradients(in_f32(dy[0]), d, gamma, xs[4], epsilon, order),
               g = through_moments(ys, dy, d, size_of(x) / size_of(gamma), momentum, order),
               results(typed_like(tf::AddV2(ys[0], g), x), ys[1], ys[2], stored_share(dy[1], momentum),
                       stored_share(dy[2], momentum)))),
    gradient<"local-response-norm">(
        tf::LRN(x, attr<"depth_radius"> = n, attr<"bias"> = bias, attr<"alpha"> = alpha, attr<"beta"> = beta)
        >> let(base = tf::AddV2(tf::Mul(nearby_sums(tf::Square(x), n), alpha), bias),
               g = nearby_sums(tf::RealDiv(tf::Mul(dy, result), base), n),
               tf::Sub(tf::Mul(dy, tf::Pow(base, -beta)), tf::Mul(tf::Mul(x, 2 * alpha * beta), g)))));
// clang-format on

}  // namespace graft::rules::detail::backward
