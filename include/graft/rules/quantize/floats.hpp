// Brings a float graph into the shape that quantises best. The lowering has folded batch norms by then; these
// rules keep it from taking apart what has one integer op, and so one rounding.
#pragma once

#include <array>
#include <string_view>

#include "graft/dialect/tfl.hpp"
#include "graft/rules/common.hpp"
#include "graft/rules/phase.hpp"
#include "graft/rules/quantize/scheme.hpp"

namespace graft::rules::detail::ptq {

using namespace graft::detail::ptq;  // NOLINT(google-build-using-namespace)

inline Tensor ends_of(Range range) {
  return Tensor::of<double>({2}, {range.low, range.high}).cast(DType::f32);
}

/// What FakeQuant clips to. It moves the range that it is given, so that zero is a level.
inline constexpr auto nudged_ends = function<"nudged_ends">([](double low, double high, std::int64_t steps) {
  const double step = (high - low) / static_cast<double>(steps);
  const double below = step > 0 ? std::clamp(std::round(-low / step), 0.0, static_cast<double>(steps)) : 0;
  return ends_of({-below * step, (static_cast<double>(steps) - below) * step});
});

inline constexpr auto ends_of_levels = function<"ends_of_levels">(
    [](Value v) { return ends_of(range_of_levels(v.type().quantization(), v.dtype())); });

inline constexpr auto end_of =
    function<"end_of">([](const Tensor& ends, std::int64_t index) { return ends.at<double>(index); });

// clang-format off
inline constexpr auto ends = var<"ends">;

/// Clipping is part of what the model computes, so it stays.
inline constexpr auto clipped_to = phrase<"clipped_to">(x, ends)(
    quantfork::stats(clamped(x, end_of(ends, 0), end_of(ends, 1)), attr<"layerStats"> = ends));

inline constexpr auto on_steps = phrase<"on_steps">(x, ends, steps)(
    let(step = (end_of(ends, 1) - end_of(ends, 0)) / steps,
        tosa::mul(tosa::floor(tosa::add(tosa::mul(x, 1.0 / step), 0.5)), step)));

/// So is rounding to fewer than 8 bits.
inline constexpr auto faked = phrase<"faked">(x, low, high, bits, is_narrow)(
    let(steps = power_of_two(bits) - if_else(is_narrow, 2, 1),
        ends = nudged_ends(low, high, steps),
        z = clipped_to(x, ends),
        if_else(bits < 8 && low < high,
                quantfork::stats(on_steps(z, ends, steps), attr<"layerStats"> = ends), z)));

inline constexpr auto given_ranges = rule_table(
    rule<"fake-quant-as-stats">(
        one_of(tf::FakeQuantWithMinMaxArgs, tfl::fake_quant)(
            x, attr<"min"> = low, attr<"max"> = high, attr<"num_bits"> = bits,
            attr<"narrow_range"> = is_narrow)
        >> faked(x, low, high, bits, is_narrow)),
    rule<"fake-quant-vars-as-stats">(
        tf::FakeQuantWithMinMaxVars(x, constant(low), constant(high), attr<"num_bits"> = bits,
                                    attr<"narrow_range"> = is_narrow)
        >> faked(x, low, high, bits, is_narrow)),
    rule<"round-trip-as-stats">(tfl::dequantize(tfl::quantize(x).as(y)) >> clipped_to(x, ends_of_levels(y)))
        .when(is_single(x)));

/// The lowering's rules that would take those ops apart again.
inline constexpr std::array<std::string_view, 5> undoing_rules{
    "drop-stats", "tfl-mean", "tfl-softmax", "tfl-prelu", "tfl-resize-bilinear"};

inline constexpr auto along_last = phrase<"along_last">(x)(rank_of(x) - 1);

inline constexpr auto whole_ops = rule_table(
    rule<"keep-mean">(tf::Mean(x, constant(axes)) >> tfl::mean(x, axes, attrs_of(result)))
        .when(is_single(x) && size_of(x) > size_of(result))
        .priority(1),
    rule<"keep-resize">(tf::ResizeBilinear(x, constant(d)) >> tfl::resize_bilinear(x, d, attrs_of(result)))
        .when(is_single(x))
        .priority(1),
    rule<"recognise-softmax">(
        tosa::mul(tosa::exp(tosa::sub(x, tosa::reduce_max(x, attr<"axis"> = axis))).as(y),
                  tosa::reciprocal(tosa::reduce_sum(y, attr<"axis"> = axis)))
        >> tfl::softmax(x))
        .when(is_single(x) && axis == along_last(x))
        .exact_if(Assumption::moderate),
    // A softmax has too few levels near zero for a logarithm.
    rule<"log-of-softmax">(tosa::log(tfl::softmax(x, attr<"beta"> = 1.0)) >> tf::LogSoftmax(x))
        .when(is_single(x))
        .exact_if(Assumption::moderate | Assumption::unit_scale),
    // A pool's result must have the scale of its input, and a mean has its own.
    rule<"pool-as-mean">(tosa::avg_pool2d(x, attr<"kernel"> = taps, attr<"pad"> = ints(0, 0, 0, 0))
        >> tfl::mean(x, ints(1, 2), attr<"keep_dims"> = true))
        .when(is_single(x) && taps == ints(dim_of(x, 1), dim_of(x, 2))));

inline constexpr auto above_zero = phrase<"above_zero">(x)(clamped(x, 0.0, infinity));

/// One slope for all channels makes a curve, which a table serves.
inline constexpr auto has_slopes = phrase<"has_slopes">(x, c)(
    is_single(x) && size_of(c) > 1 && same_shape(x, result) && is_finite(c));

inline constexpr auto slopes = rule_table(
    rule<"recognise-prelu">(
        either(tosa::select(one_of(tosa::greater, tosa::greater_equal)(x, 0), x, tosa::mul(x, constant(c))),
               tosa::add(above_zero(x), tosa::mul(tosa::minimum(x, 0), constant(c))))
        >> tfl::prelu(x, c))
        .when(has_slopes(x, c))
        .exact_if(Assumption::moderate),
    rule<"recognise-prelu-of-negated">(
        tosa::add(above_zero(x), tosa::mul(above_zero(tosa::negate(x)), constant(c)))
        >> tfl::prelu(x, tosa::negate(c)))
        .when(has_slopes(x, c))
        .exact_if(Assumption::moderate),
    rule<"recognise-prelu-of-abs">(
        tosa::add(above_zero(x), tosa::mul(tosa::mul(tosa::sub(x, tosa::abs(x)), constant(c)), 0.5))
        >> tfl::prelu(x, c))
        .when(has_slopes(x, c))
        .exact_if(Assumption::moderate));

inline constexpr auto is_by_channel = phrase<"is_by_channel">(c, x)(
    is_single(x) && same_shape(x, result) && size_of(x) > 0 && size_of(c) > 1 &&
    size_of(c) == dim_of(c, -1) && is_finite(c));

inline constexpr auto unwindowed = attr<"pad"> = ints(0, 0, 0, 0);

inline constexpr auto scaled_by_channel = phrase<"scaled_by_channel">(x, c, bias)(
    as_result(tosa::depthwise_conv2d(
        if_else(rank_of(x) == 4, x, tosa::reshape(x, ints(1, size_of(x) / size_of(c), 1, size_of(c)))),
        tosa::reshape(c, ints(1, 1, size_of(c), 1)), flattened(bias), unwindowed,
        attr<"stride"> = ints(1, 1))));

/// A layer has a scale for each channel and a wide bias, where the constant of a product has 8 bits for all.
inline constexpr auto as_layers = rule_table(
    rule<"affine-as-depthwise">(tosa::add(tosa::mul(x, constant(c)).as(y), constant(d))
        >> scaled_by_channel(x, c, d))
        .when(one_use(y) && is_by_channel(c, x) && is_by_channel(d, x))
        .exact_if(Assumption::moderate),
    rule<"scale-as-depthwise">(tosa::mul(x, constant(c)) >> scaled_by_channel(x, c, tosa::sub(c, c)))
        .when(is_by_channel(c, x))
        .exact_if(Assumption::moderate));

inline constexpr auto plainer_forms = rule_table(
    // The steps of an unrolled loop read their inputs so, and small NPUs cannot gather.
    rule<"one-row-as-slice">(tosa::gather(x, constant(i)) >> slice_along(x, 1, item_of(i, 0), 1))
        .when(size_of(i) == 1),
    // The lowering's `matmul-as-convolution` finds only a product that is reshaped.
    rule<"weights-as-convolution">(tosa::matmul(x, constant(w))
        >> as_result(tosa::conv2d(
               tosa::reshape(x, ints(1, dim_of(x, 1), 1, dim_of(x, 2))),
               tosa::reshape(transposed(w, ints(2, 0, 1)), ints(dim_of(w, 2), 1, 1, dim_of(w, 1))),
               filled(ints(dim_of(w, 2)), 0, DType::f32), unwindowed, attr<"stride"> = ints(1, 1))))
        .when(is_single(x) && dim_of(x, 0) == 1));
// clang-format on

/// These run among the lowering's rules, in its phases.
inline RuleSet float_rules() {
  return RuleSet(whole_ops).delayed(phase::lower).lasting(phase::optimize - phase::lower) +
         RuleSet(plainer_forms).delayed(phase::optimize) + RuleSet(slopes).delayed(phase::optimize + 1) +
         RuleSet(as_layers).delayed(phase::optimize + 2);
}

}  // namespace graft::rules::detail::ptq
