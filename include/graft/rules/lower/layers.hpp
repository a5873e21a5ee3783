// Lowers bias, normalisations and softmax.
#pragma once

#include "graft/dialect/tosa/validate.hpp"
#include "graft/rules/lower/layout.hpp"
#include "graft/rules/lower/reduce.hpp"

namespace graft::rules::detail {

inline constexpr auto gamma = var<"gamma">;
inline constexpr auto beta = var<"beta">;
inline constexpr auto mu = var<"mu">;
inline constexpr auto sigma2 = var<"sigma2">;
inline constexpr auto epsilon = var<"epsilon">;

inline constexpr auto channel_axis =
    function<"channel_axis">([](const Text& format) { return format.starts_with("NC") ? 1 : -1; });

constexpr auto per_channel(Term auto vector) { return lying_along(vector, x, channel_axis(order)); }

inline constexpr auto with_order = attr<"data_format"> = order;

/// Taking the largest logit away first keeps `exp` from overflowing.
inline constexpr auto shifted_exp = tosa::exp(below_peak);

inline constexpr auto momentum = var<"momentum">;

/// Every axis but one.
inline constexpr auto axes_beside = function<"axes_beside">([](Value v, std::int64_t index) {
  Ints others(v.shape().size());
  std::iota(others.begin(), others.end(), 0);
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(normalize_axis(index, v.rank())));
  return others;
});

inline constexpr auto all_but_last =
    function<"all_but_last">([](const Values& values) { return Values(values.begin(), values.end() - 1); });

/// Statistics are f32 even where the image is f16.
inline constexpr auto wide_image = cast_to(x, DType::f32);
inline constexpr auto batch_axes = axes_beside(x, channel_axis(order));
inline constexpr auto batch_mean = tf::Mean(wide_image, batch_axes);
inline constexpr auto batch_deviation = tosa::sub(wide_image, per_channel(batch_mean));
inline constexpr auto batch_variance = tf::Mean(tosa::mul(batch_deviation, batch_deviation), batch_axes);
inline constexpr auto batch_count = size_of(x) / size_of(gamma);
inline constexpr auto bessel_correction = if_else(batch_count > 1, batch_count / (batch_count - 1.0), 1.0);
inline constexpr auto no_reserve = filled(ints(), 0, DType::f32);

constexpr auto normalised(Term auto mean, Term auto variance) {
  const auto factor = tosa::mul(gamma, tosa::rsqrt(tosa::add(variance, epsilon)));
  return cast_to(
      tosa::add(tosa::mul(tosa::sub(wide_image, per_channel(mean)), per_channel(factor)), per_channel(beta)),
      dtype_of(x));
}

constexpr auto moved_towards(Term auto kept, Term auto fresh) {
  return if_else(
      momentum == 1.0, fresh, tosa::add(tosa::mul(kept, 1.0 - momentum), tosa::mul(fresh, momentum)));
}

inline constexpr auto lrn_bias = var<"bias">;
inline constexpr auto lrn_alpha = var<"alpha">;

inline constexpr auto lrn_reach = if_else(n < dim_of(x, 3), n, dim_of(x, 3) - 1);
inline constexpr auto lrn_taps = (2 * lrn_reach) + 1;
inline constexpr auto rows_of_squares =
    tosa::reshape(tosa::mul(wide_image, wide_image), ints(1, size_of(x) / dim_of(x, 3), dim_of(x, 3), 1));

/// The sum of the squares within `n` channels of each, as a convolution along the channels. `local_bound`
/// keeps one pixel's size out of another's error. A window too wide for TOSA is left to Conv2D's rules.
inline constexpr auto neighbouring_squares = as_result(
    if_else(lrn_taps <= tosa::level::kernel,
            tosa::conv2d(rows_of_squares, filled(ints(1, 1, lrn_taps, 1), 1, DType::f32),
                         filled(ints(1), 0, DType::f32), attr<"pad"> = ints(0, 0, lrn_reach, lrn_reach),
                         attr<"stride"> = ints(1, 1), attr<"local_bound"> = true),
            tf::Conv2D(rows_of_squares, filled(ints(1, lrn_taps, 1, 1), 1, DType::f32),
                       attr<"strides"> = ints(1, 1, 1, 1), attr<"padding"> = "SAME")));

inline constexpr auto lrn_base = tosa::add(tosa::mul(neighbouring_squares, lrn_alpha), lrn_bias);

inline constexpr auto normalisations = rule_table(
    rule<"bias-add">(tf::BiasAdd(x, y, with_order) >> tosa::add(x, per_channel(y))),
    rule<"batch-norm-as-v3">(
        one_of(tf::FusedBatchNorm, tf::FusedBatchNormV2)(x, gamma, beta, mu, sigma2) >>
        all_but_last(results_of(tf::FusedBatchNormV3(x, gamma, beta, mu, sigma2, attrs_of(result))))),
    rule<"batch-norm">(tf::FusedBatchNormV3(x, gamma, beta, mu, sigma2, attr<"is_training"> = false,
                                            attr<"epsilon"> = epsilon, with_order) >>
                       results(normalised(mu, sigma2), mu, sigma2, mu, sigma2, no_reserve)),
    rule<"batch-norm-in-training">(
        tf::FusedBatchNormV3(x, gamma, beta, mu, sigma2, attr<"is_training"> = true,
                             attr<"epsilon"> = epsilon, attr<"exponential_avg_factor"> = momentum,
                             with_order) >>
        results(normalised(batch_mean, batch_variance), moved_towards(mu, batch_mean),
                moved_towards(sigma2, tosa::mul(batch_variance, bessel_correction)), batch_mean,
                batch_variance, no_reserve)),
    // TOSA's power is undefined once a square overflows, and its logarithm for a negative base.
    rule<"local-response-norm">(
        tf::LRN(x, attr<"depth_radius"> = n, attr<"bias"> = lrn_bias, attr<"alpha"> = lrn_alpha,
                attr<"beta"> = beta) >>
        cast_to(tosa::mul(wide_image, tosa::exp(tosa::mul(tosa::log(lrn_base), 0.0 - beta))), dtype_of(x)))
        .when(lrn_bias > 0.0 && lrn_alpha >= 0.0)
        .exact_if(Assumption::finite),
    rule<"softmax">(tf::Softmax(x) >>
                    tosa::mul(shifted_exp, tosa::reciprocal(tosa::reduce_sum(shifted_exp, last_axis)))));

}  // namespace graft::rules::detail
