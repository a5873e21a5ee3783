// Lowers convolutions and pools.
#pragma once

#include <algorithm>

#include "graft/rules/lower/layout.hpp"

namespace graft::rules::detail {

/// TOSA wants the windows to end exactly where the padded input does. TensorFlow lets a remainder go
/// unused, so that is taken from the trailing padding, and then from the input.
struct WindowFit {
  Ints pad;     ///< Before and after each spatial axis.
  Shape input;  ///< The part of the input that some window covers.
};

/// For an op whose channels come last. `window` and `dilation` have an entry for each spatial axis.
inline WindowFit fit_windows(Op op, const Ints& window, const Ints& dilation) {
  WindowFit fit{{}, op.operand(0).shape()};
  const auto& padding = op.attr<Text>("padding");
  for (std::size_t k = 1; k <= window.size(); ++k) {
    const std::int64_t last_start = (op.result().shape()[k] - 1) * op.attr<Ints>("strides")[k];
    const std::int64_t covered = last_start + ((window[k - 1] - 1) * dilation[k - 1]) + 1;
    const std::int64_t same = padding == "SAME" ? std::max<std::int64_t>(covered - fit.input[k], 0) / 2 : 0;
    const std::int64_t before = padding == "EXPLICIT" ? op.attr<Ints>("explicit_paddings")[2 * k] : same;
    if (covered <= before) {
      decline("the windows cover only padding");
    }
    fit.input[k] = std::min(fit.input[k], covered - before);
    fit.pad.insert(fit.pad.end(), {before, covered - before - fit.input[k]});
  }
  return fit;
}

/// A list without its entries for the batch and the channels.
inline Ints spatial_part(const Ints& list) { return {list.begin() + 1, list.end() - 1}; }

inline WindowFit fit_windows(Op op) {
  if (op.operand_count() == 1) {
    const Ints window = spatial_part(op.attr<Ints>("ksize"));
    return fit_windows(op, window, Ints(window.size(), 1));
  }
  const Shape& filter = op.operand(1).shape();
  return fit_windows(op, {filter.begin(), filter.end() - 2}, spatial_part(op.attr<Ints>("dilations")));
}

inline constexpr auto fitted_pad = function<"fitted_pad">([](Op op) { return fit_windows(op).pad; });
inline constexpr auto fitted_input = function<"fitted_input">([](Op op) { return fit_windows(op).input; });
inline constexpr auto spatial = function<"spatial">([](const Ints& list) { return spatial_part(list); });

/// A list with one or two entries for each axis of an NCHW image, in NHWC order.
inline constexpr auto channels_last = function<"channels_last">([](Ints list) {
  const std::ptrdiff_t entries = std::ssize(list) / 4;
  std::rotate(list.begin() + entries, list.begin() + (2 * entries), list.end());
  return list;
});

inline constexpr auto steps = var<"steps">;
inline constexpr auto rates = var<"rates">;
inline constexpr auto taps = var<"taps">;

inline constexpr auto with_strides = attr<"strides"> = steps;
inline constexpr auto with_dilations = attr<"dilations"> = rates;
inline constexpr auto with_ksize = attr<"ksize"> = taps;
inline constexpr auto with_paddings = attr<"explicit_paddings"> = p;

inline constexpr auto covered_input = tosa::slice(x, per_axis(x, 0, 0, 0), fitted_input(result));
inline constexpr auto no_bias = filled(ints(dim_of(result, -1)), 0, dtype_of(result));
inline constexpr auto tosa_pad = attr<"pad"> = fitted_pad(result);
inline constexpr auto tosa_stride = attr<"stride"> = spatial(steps);
inline constexpr auto tosa_dilation = attr<"dilation"> = spatial(rates);

inline constexpr auto convolution = one_of(tf::Conv2D, tf::DepthwiseConv2dNative);
inline constexpr auto group_count = dim_of(x, 3) / dim_of(w, 2);
inline constexpr auto group_width = dim_of(w, 3) / group_count;

inline constexpr auto convolutions = rule_table(
    rule<"convolution-channels-last">(
        convolution(x, w, nchw, with_strides, with_dilations, with_paddings) >>
        to_nchw(like(result)(to_nhwc(x), w, nhwc, attr<"strides"> = channels_last(steps),
                             attr<"dilations"> = channels_last(rates),
                             attr<"explicit_paddings"> = channels_last(p)))),
    rule<"split-groups">(tf::Conv2D(x, w, nhwc) >>
                         tosa::concat(each(i.in(range_of(0, group_count)),
                                           like(result)(slice_along(x, 3, dim_of(w, 2) * i, dim_of(w, 2)),
                                                        slice_along(w, 3, group_width* i, group_width))),
                                      attr<"axis"> = 3))
        .when(group_count > 1),
    rule<"conv2d">(tf::Conv2D(x, w, nhwc, with_strides, with_dilations) >>
                   tosa::conv2d(covered_input, transposed(w, ints(3, 0, 1, 2)), no_bias, tosa_pad,
                                tosa_stride, tosa_dilation))
        .when(group_count == 1 && is_float(x)),
    rule<"depthwise-conv2d">(
        tf::DepthwiseConv2dNative(x, w, nhwc, with_strides, with_dilations) >>
        tosa::depthwise_conv2d(covered_input, w, no_bias, tosa_pad, tosa_stride, tosa_dilation)),
    // Last, for padding so wide that the rules above decline.
    rule<"pad-before-convolution">(
        convolution(x, w, nhwc, attr<"padding"> = "EXPLICIT", with_paddings) >>
        like(result)(tosa::pad(x, p), w, attr<"padding"> = "VALID", attr<"explicit_paddings"> = ints())));

inline constexpr auto pools_in_space =
    item_of(taps, 0) == 1 && item_of(taps, 3) == 1 && item_of(steps, 0) == 1 && item_of(steps, 3) == 1;

inline constexpr auto pools = rule_table(
    rule<"avg-pool-channels-last">(tf::AvgPool(x, nchw, with_ksize, with_strides) >>
                                   to_nchw(like(result)(to_nhwc(x), nhwc, attr<"ksize"> = channels_last(taps),
                                                        attr<"strides"> = channels_last(steps)))),
    rule<"max-pool-channels-last">(tf::MaxPool(x, nchw, with_ksize, with_strides, with_paddings) >>
                                   to_nchw(like(result)(to_nhwc(x), nhwc, attr<"ksize"> = channels_last(taps),
                                                        attr<"strides"> = channels_last(steps),
                                                        attr<"explicit_paddings"> = channels_last(p)))),
    rule<"avg-pool">(tf::AvgPool(x, nhwc, with_ksize, with_strides) >>
                     tosa::avg_pool2d(covered_input, attr<"kernel"> = spatial(taps), tosa_stride, tosa_pad))
        .when(pools_in_space),
    // TensorFlow gives the lowest finite number for a window of nothing but NaN and -infinity.
    rule<"max-pool">(tf::MaxPool(x, nhwc, with_ksize, with_strides) >>
                     tosa::max_pool2d(covered_input, attr<"kernel"> = spatial(taps), tosa_stride, tosa_pad,
                                      attr<"nan_mode"> = "IGNORE"))
        .when(pools_in_space)
        .exact_if(Assumption::finite));

}  // namespace graft::rules::detail
