// Lowers bias, normalisations and softmax.
#pragma once

#include "graft/dialect/tosa/validate.hpp"
#include "graft/rules/lower/layout.hpp"
#include "graft/rules/lower/reduce.hpp"

namespace graft::rules::detail {

inline constexpr auto all_but_last = function<"all_but_last">([](const Values& values) {
  require(!values.empty(), "an empty list has no last item");
  return Values(values.begin(), values.end() - 1);
});

// clang-format off
/// The vector `y`, along the channels of `x`.
inline constexpr auto per_channel = phrase<"per_channel">(y, x, order)(
    lying_along(y, x, channel_axis(order)));

/// Statistics are f32 even where the image is f16.
inline constexpr auto from_mean = phrase<"from_mean">(x, mean, order)(
    tosa::sub(as_f32(x), per_channel(mean, x, order)));

/// `d` is an image less its mean.
inline constexpr auto normalised = phrase<"normalised">(d, variance, gamma, beta, epsilon, order)(
    let(factors = tosa::mul(gamma, tosa::rsqrt(tosa::add(variance, epsilon))),
        cast_back(tosa::add(tosa::mul(d, per_channel(factors, d, order)), per_channel(beta, d, order)))));

inline constexpr auto moved_towards = phrase<"moved_towards">(x, y, momentum)(
    if_else(momentum == 1.0, y, tosa::add(tosa::mul(x, 1.0 - momentum), tosa::mul(y, momentum))));

/// With Bessel's correction for `n` samples.
inline constexpr auto unbiased = phrase<"unbiased">(variance, n)(
    tosa::mul(variance, if_else(n > 1, n / (n - 1.0), 1.0)));

/// The sum of the squares within `n` channels of each, as a convolution along the channels. `local_bound`
/// keeps one pixel's size out of another's error. A window too wide for TOSA is left to Conv2D's rules.
inline constexpr auto neighbouring_squares = phrase<"neighbouring_squares">(x, n)(
    let(reach = min(n, dim_of(x, 3) - 1),
        taps = (2 * reach) + 1,
        rows = tosa::reshape(squared(x), ints(1, size_of(x) / dim_of(x, 3), dim_of(x, 3), 1)),
        as_result(if_else(
            taps <= tosa::level::kernel,
            tosa::conv2d(rows, filled(ints(1, 1, taps, 1), 1, DType::f32), filled(ints(1), 0, DType::f32),
                         attr<"pad"> = ints(0, 0, reach, reach), attr<"stride"> = ints(1, 1),
                         attr<"local_bound"> = true),
            tf::Conv2D(rows, filled(ints(1, taps, 1, 1), 1, DType::f32),
                       attr<"strides"> = ints(1, 1, 1, 1), attr<"padding"> = "SAME")))));

inline constexpr auto normalisations = rule_table(
    rule<"bias-add">(tf::BiasAdd(x, y, attr<"data_format"> = order)
        >> tosa::add(x, per_channel(y, x, order))),
    rule<"batch-norm-as-v3">(one_of(tf::FusedBatchNorm, tf::FusedBatchNormV2)(x, gamma, beta, mu, sigma2)
        >> all_but_last(results_of(tf::FusedBatchNormV3(x, gamma, beta, mu, sigma2, attrs_of(result))))),
    rule<"batch-norm">(
        tf::FusedBatchNormV3(x, gamma, beta, mu, sigma2, attr<"is_training"> = false,
                             attr<"epsilon"> = epsilon, attr<"data_format"> = order)
        >> let(d = from_mean(x, mu, order),
               results(normalised(d, sigma2, gamma, beta, epsilon, order),
                       mu, sigma2, mu, sigma2, scalar_zero(DType::f32)))),
    rule<"batch-norm-in-training">(
        tf::FusedBatchNormV3(x, gamma, beta, mu, sigma2, attr<"is_training"> = true,
                             attr<"epsilon"> = epsilon, attr<"exponential_avg_factor"> = momentum,
                             attr<"data_format"> = order)
        >> let(axes = axes_beside(x, channel_axis(order)),
               mean = tf::Mean(as_f32(x), axes),
               d = from_mean(x, mean, order),
               variance = tf::Mean(squared(d), axes),
               results(normalised(d, variance, gamma, beta, epsilon, order),
                       moved_towards(mu, mean, momentum),
                       moved_towards(sigma2, unbiased(variance, size_of(x) / size_of(gamma)), momentum),
                       mean, variance, scalar_zero(DType::f32)))),
    // TOSA's power is undefined once a square overflows, and its logarithm for a negative base.
    rule<"local-response-norm">(
        tf::LRN(x, attr<"depth_radius"> = n, attr<"bias"> = bias, attr<"alpha"> = alpha, attr<"beta"> = beta)
        >> let(z = as_f32(x),
               base = tosa::add(tosa::mul(neighbouring_squares(z, n), alpha), bias),
               cast_back(tosa::mul(z, tosa::exp(tosa::mul(tosa::log(base), 0.0 - beta))))))
        .when(bias > 0.0 && alpha >= 0.0)
        .exact_if(Assumption::moderate),
    rule<"softmax">(tf::Softmax(x) >> let(z = tosa::exp(below_peak(x)), divided(z, sum_last(z)))));
// clang-format on

}  // namespace graft::rules::detail
