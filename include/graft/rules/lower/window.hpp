// Lowers convolutions and pools.
#pragma once

#include <algorithm>

#include "graft/rules/lower/layout.hpp"
#include "graft/rules/lower/sweep.hpp"

namespace graft::rules::detail {

/// A list with one or two entries for each axis of an image, with the channels moved from second to last.
inline constexpr auto channels_last = function<"channels_last">([](Ints list) {
  const std::ptrdiff_t entries = std::ssize(list) / 4;
  std::rotate(list.begin() + entries, list.begin() + (2 * entries), list.end());
  return list;
});

// clang-format off
inline constexpr auto ndhwc = attr<"data_format"> = "NDHWC";
inline constexpr auto ncdhw = attr<"data_format"> = "NCDHW";

/// The corner of `x` that has these sizes.
inline constexpr auto covered = phrase<"covered">(x, sizes)(tosa::slice(x, per_axis(x, 0, 0, 0), sizes));

inline constexpr auto no_bias = phrase<"no_bias">()(filled(ints(dim_of(result, -1)), 0, dtype_of(result)));

/// `x` has the channels that the filter `w` reads.
inline constexpr auto group_count = phrase<"group_count">(x, w)(dim_of(x, -1) / dim_of(w, -2));

/// Part `i` of `n` equal ones.
inline constexpr auto in_group = phrase<"in_group">(x, axis, i, n)(
    slice_along(x, axis, dim_of(x, axis) / n * i, dim_of(x, axis) / n));

inline constexpr auto convolutions = rule_table(
    rule<"convolution-channels-last">(
        one_of(tf::Conv2D, tf::DepthwiseConv2dNative)(
            x, w, nchw, attr<"strides"> = steps, attr<"dilations"> = rates, attr<"explicit_paddings"> = p)
        >> to_nchw(like(result)(to_nhwc(x), w, nhwc, attr<"strides"> = channels_last(steps),
                                attr<"dilations"> = channels_last(rates),
                                attr<"explicit_paddings"> = channels_last(p)))),
    rule<"conv3d-channels-last">(tf::Conv3D(x, w, ncdhw, attr<"strides"> = steps, attr<"dilations"> = rates)
        >> transposed(like(result)(transposed(x, ints(0, 2, 3, 4, 1)), w, ndhwc,
                                   attr<"strides"> = channels_last(steps),
                                   attr<"dilations"> = channels_last(rates)),
                      ints(0, 4, 1, 2, 3))),
    rule<"groups-as-depthwise">(tf::Conv2D(x, w, nhwc)
        >> let(n = group_count(x, w),
               tf::DepthwiseConv2dNative(
                   x, tosa::reshape(w, ints(dim_of(w, 0), dim_of(w, 1), n, dim_of(w, 3) / n)),
                   attrs_of(result))))
        .when(group_count(x, w) > 1 && dim_of(w, 2) == 1 && is_float(x)),
    rule<"split-groups">(either(tf::Conv2D(x, w, nhwc), tf::Conv3D(x, w, ndhwc))
        >> let(n = group_count(x, w),
               tosa::concat(each(i.in(range_of(0, n)),
                                 like(result)(in_group(x, -1, i, n), in_group(w, -1, i, n))),
                            attr<"axis"> = rank_of(x) - 1)))
        .when(group_count(x, w) > 1),
    rule<"conv3d">(tf::Conv3D(x, w, ndhwc).as(window_of(g))
        >> tosa::conv3d(covered(x, g.input), transposed(w, ints(4, 0, 1, 2, 3)), no_bias(),
                        attr<"pad"> = g.pad, attr<"stride"> = g.stride, attr<"dilation"> = g.dilation))
        .when(group_count(x, w) == 1),
    rule<"conv2d">(tf::Conv2D(x, w, nhwc).as(window_of(g))
        >> tosa::conv2d(covered(x, g.input), transposed(w, ints(3, 0, 1, 2)), no_bias(),
                        attr<"pad"> = g.pad, attr<"stride"> = g.stride, attr<"dilation"> = g.dilation))
        .when(group_count(x, w) == 1 && is_float(x)),
    rule<"depthwise-conv2d">(tf::DepthwiseConv2dNative(x, w, nhwc).as(window_of(g))
        >> tosa::depthwise_conv2d(covered(x, g.input), w, no_bias(), attr<"pad"> = g.pad,
                                  attr<"stride"> = g.stride, attr<"dilation"> = g.dilation)),
    // Last, for padding so wide that the rules above decline.
    rule<"pad-before-convolution">(
        one_of(tf::Conv2D, tf::DepthwiseConv2dNative)(
            x, w, nhwc, attr<"padding"> = "EXPLICIT", attr<"explicit_paddings"> = p)
        >> like(result)(tosa::pad(x, p), w, attr<"padding"> = "VALID", attr<"explicit_paddings"> = ints()))
        .priority(-1));

inline constexpr auto undilated = attr<"dilations"> = ints(1, 1, 1, 1);

/// The filter `w`, with `n` - 1 zeros between its taps along an axis.
inline constexpr auto spread_taps = phrase<"spread_taps">(w, axis, n)(
    let(rows = size_before(w, axis + 1),
        inner = size_from(w, axis + 1),
        z = tosa::reshape(tosa::pad(tosa::reshape(w, ints(rows, inner)), ints(0, 0, 0, inner * (n - 1))),
                          with_item(shape_of(w), axis, dim_of(w, axis) * n)),
        slice_along(z, axis, 0, ((dim_of(w, axis) - 1) * n) + 1)));

/// The part of an image that is the result.
inline constexpr auto cropped = phrase<"cropped">(x, start)(
    tosa::slice(x, ints(0, start, 0), shape_of(result)));

inline constexpr auto transposed_convolutions = rule_table(
    rule<"conv2d-transpose-channels-last">(
        tf::Conv2DBackpropInput(
            _, w, x, nchw, attr<"strides"> = steps, attr<"dilations"> = rates, attr<"explicit_paddings"> = p)
        >> to_nchw(like(result)(channels_last(shape_of(result)), w, to_nhwc(x), nhwc,
                                attr<"strides"> = channels_last(steps),
                                attr<"dilations"> = channels_last(rates),
                                attr<"explicit_paddings"> = channels_last(p)))),
    rule<"conv2d-transpose-groups">(tf::Conv2DBackpropInput(_, w, x, nhwc)
        >> let(n = group_count(result, w),
               tosa::concat(each(i.in(range_of(0, n)),
                                 like(result)(with_item(shape_of(result), 3, dim_of(w, 2)),
                                              in_group(w, 3, i, n), in_group(x, 3, i, n))),
                            attr<"axis"> = 3)))
        .when(group_count(result, w) > 1),
    // The new zeros would turn an infinity into NaN.
    rule<"conv2d-transpose-dilated">(tf::Conv2DBackpropInput(d, w, x, nhwc, attr<"dilations"> = rates)
        >> let(z = fold(y.from(w), axis.in(ints(0, 1)), spread_taps(y, axis, item_of(rates, axis + 1))),
               like(result)(d, z, x, undilated)))
        .when(rates != ints(1, 1, 1, 1))
        .exact_if(Assumption::finite)
        .priority(-1),
    rule<"conv2d-transpose">(tf::Conv2DBackpropInput(_, w, x, nhwc, undilated).as(cropping_of(t))
        >> cropped(tosa::transpose_conv2d(x, transposed(w, ints(2, 0, 1, 3)), no_bias(),
                                          attr<"stride"> = t.stride, attr<"out_pad"> = t.pad),
                   t.start))
        .when(group_count(result, w) == 1),
    rule<"conv3d-transpose-channels-last">(
        tf::Conv3DBackpropInputV2(_, w, x, ncdhw, attr<"strides"> = steps, attr<"dilations"> = rates)
        >> transposed(like(result)(channels_last(shape_of(result)), w, transposed(x, ints(0, 2, 3, 4, 1)),
                                   ndhwc, attr<"strides"> = channels_last(steps),
                                   attr<"dilations"> = channels_last(rates)),
                      ints(0, 4, 1, 2, 3))),
    // TOSA has none, so the mirrored filter slides over the spread input. An infinite weight meets its zeros.
    rule<"conv3d-transpose">(
        tf::Conv3DBackpropInputV2(_, w, x, ndhwc, attr<"strides"> = steps, attr<"dilations"> = rates)
        >> tosa::conv3d(fold(y.from(x), axis.in(ints(1, 2, 3)), spread_taps(y, axis, item_of(steps, axis))),
                        transposed(reversed_along(w, ints(0, 1, 2)), ints(3, 0, 1, 2, 4)), no_bias(),
                        attr<"pad"> = overhang_of(result), attr<"stride"> = ints(1, 1, 1),
                        attr<"dilation"> = permuted(rates, ints(1, 2, 3))))
        .when(size_of(x) > 0 && size_of(w) > 0)
        .exact_if(Assumption::finite));

inline constexpr auto ignoring_nan = attr<"nan_mode"> = "IGNORE";

inline constexpr auto pools_in_space = phrase<"pools_in_space">(taps, steps)(
    item_of(taps, 0) == 1 && item_of(taps, 3) == 1 && item_of(steps, 0) == 1 && item_of(steps, 3) == 1);

inline constexpr auto pools = rule_table(
    rule<"max-pool-v2">(tf::MaxPoolV2(x, constant(taps), constant(steps))
        >> tf::MaxPool(x, attrs_of(result), attr<"ksize"> = ints(taps), attr<"strides"> = ints(steps))),
    rule<"avg-pool-channels-last">(tf::AvgPool(x, nchw, attr<"ksize"> = taps, attr<"strides"> = steps)
        >> to_nchw(like(result)(to_nhwc(x), nhwc, attr<"ksize"> = channels_last(taps),
                                attr<"strides"> = channels_last(steps)))),
    rule<"max-pool-channels-last">(
        tf::MaxPool(x, nchw, attr<"ksize"> = taps, attr<"strides"> = steps, attr<"explicit_paddings"> = p)
        >> to_nchw(like(result)(to_nhwc(x), nhwc, attr<"ksize"> = channels_last(taps),
                                attr<"strides"> = channels_last(steps),
                                attr<"explicit_paddings"> = channels_last(p)))),
    rule<"avg-pool">(tf::AvgPool(x, nhwc, attr<"ksize"> = taps, attr<"strides"> = steps).as(window_of(g))
        >> tosa::avg_pool2d(covered(x, g.input), attr<"kernel"> = g.kernel, attr<"stride"> = g.stride,
                            attr<"pad"> = g.pad))
        .when(pools_in_space(taps, steps)),
    // TensorFlow gives the lowest finite number for a window of nothing but NaN and -infinity.
    rule<"max-pool">(tf::MaxPool(x, nhwc, attr<"ksize"> = taps, attr<"strides"> = steps).as(window_of(g))
        >> tosa::max_pool2d(covered(x, g.input), attr<"kernel"> = g.kernel, attr<"stride"> = g.stride,
                            attr<"pad"> = g.pad, ignoring_nan))
        .when(pools_in_space(taps, steps) && (is_float(x) || dtype_of(x) == DType::i8))
        .exact_if(Assumption::finite),
    rule<"max-pool-over-channels">(tf::MaxPool(x, nhwc, attr<"ksize"> = taps)
        >> as_result(tosa::reduce_max(tosa::reshape(x, ints(size_of(result), item_of(taps, 3))),
                                      attr<"axis"> = 1, ignoring_nan)))
        .when(item_of(taps, 3) > 1)
        .exact_if(Assumption::finite));
// clang-format on

}  // namespace graft::rules::detail
