// Lowers convolutions and pools.
#pragma once

#include <algorithm>

#include "graft/dialect/tosa/validate.hpp"
#include "graft/rules/lower/layout.hpp"

namespace graft::rules::detail {

/// TOSA wants the windows to end exactly where the padded input does. TensorFlow lets a remainder go
/// unused, so that is taken from the trailing padding, and then from the input.
struct WindowFit {
  Ints pad;     ///< Before and after each spatial axis.
  Shape input;  ///< The part of the input that some window covers.
};

/// The windows of a convolution or a pool along one spatial axis.
struct Sweep {
  std::int64_t size;   ///< Of the image.
  std::int64_t count;  ///< Of the windows.
  std::int64_t taps;
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t before = 0;  ///< The padding in front.

  /// From the start of the first window to the end of the last.
  [[nodiscard]] std::int64_t covered() const { return ((count - 1) * stride) + ((taps - 1) * dilation) + 1; }

  /// The padding in front under "SAME", where an odd element goes behind.
  [[nodiscard]] std::int64_t centring() const { return std::max<std::int64_t>(covered() - size, 0) / 2; }
};

/// For an op whose channels come last. A gradient has the windows of its convolution.
inline std::vector<Sweep> sweeps_of(Op op) {
  const bool is_pool = op.operand_count() == 1;
  const bool is_gradient = op.is(tf::Conv2DBackpropInput);
  const Shape& image = (is_gradient ? op.result() : op.operand(0)).shape();
  const Shape& grid = (is_gradient ? op.operand(2) : op.result()).shape();
  const auto& padding = op.attr<Text>("padding");
  std::vector<Sweep> sweeps;
  for (std::size_t k = 1; k + 1 < image.size(); ++k) {
    Sweep sweep{image[k],
                grid[k],
                is_pool ? op.attr<Ints>("ksize")[k] : op.operand(1).shape()[k - 1],
                op.attr<Ints>("strides")[k],
                is_pool ? 1 : op.attr<Ints>("dilations")[k]};
    if (padding == "SAME") {
      sweep.before = sweep.centring();
    } else if (padding == "EXPLICIT") {
      sweep.before = op.attr<Ints>("explicit_paddings")[2 * k];
    }
    sweeps.push_back(sweep);
  }
  return sweeps;
}

inline WindowFit fit_windows(Value image, const std::vector<Sweep>& sweeps) {
  WindowFit fit{{}, image.shape()};
  std::size_t k = 0;
  for (const Sweep& sweep : sweeps) {
    const std::int64_t covered = sweep.covered();
    const std::int64_t before = sweep.before;
    ++k;
    if (covered <= before) {
      decline("the windows cover only padding");
    }
    fit.input[k] = std::min(fit.input[k], covered - before);
    fit.pad.insert(fit.pad.end(), {before, covered - before - fit.input[k]});
    if (std::max({sweep.taps * sweep.dilation, sweep.stride, before, fit.pad.back()}) > tosa::level::kernel) {
      decline("TOSA's level 8K allows no window, stride or padding above ", tosa::level::kernel);
    }
  }
  return fit;
}

inline WindowFit fit_windows(Op op) { return fit_windows(op.operand(0), sweeps_of(op)); }

inline constexpr auto fitted_pad = function<"fitted_pad">([](Op op) { return fit_windows(op).pad; });
inline constexpr auto fitted_input = function<"fitted_input">([](Op op) { return fit_windows(op).input; });

/// A list without its entries for the batch and the channels.
inline constexpr auto spatial =
    function<"spatial">([](const Ints& list) { return Ints(list.begin() + 1, list.end() - 1); });

/// A list with one or two entries for each axis of an image, with the channels moved from second to last.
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
inline constexpr auto group_count = dim_of(x, -1) / dim_of(w, -2);
inline constexpr auto group_width = dim_of(w, -1) / group_count;
inline constexpr auto group_filter = slice_along(w, -1, group_width* i, group_width);

inline constexpr auto ndhwc = attr<"data_format"> = "NDHWC";
inline constexpr auto ncdhw = attr<"data_format"> = "NCDHW";

inline constexpr auto convolutions = rule_table(
    rule<"convolution-channels-last">(
        convolution(x, w, nchw, with_strides, with_dilations, with_paddings) >>
        to_nchw(like(result)(to_nhwc(x), w, nhwc, attr<"strides"> = channels_last(steps),
                             attr<"dilations"> = channels_last(rates),
                             attr<"explicit_paddings"> = channels_last(p)))),
    rule<"conv3d-channels-last">(tf::Conv3D(x, w, ncdhw, with_strides, with_dilations) >>
                                 transposed(like(result)(transposed(x, ints(0, 2, 3, 4, 1)), w, ndhwc,
                                                         attr<"strides"> = channels_last(steps),
                                                         attr<"dilations"> = channels_last(rates)),
                                            ints(0, 4, 1, 2, 3))),
    rule<"groups-as-depthwise">(
        tf::Conv2D(x, w, nhwc) >>
        tf::DepthwiseConv2dNative(
            x, tosa::reshape(w, ints(dim_of(w, 0), dim_of(w, 1), group_count, group_width)),
            attrs_of(result)))
        .when(group_count > 1 && dim_of(w, 2) == 1 && is_float(x)),
    rule<"split-groups">(
        either(tf::Conv2D(x, w, nhwc), tf::Conv3D(x, w, ndhwc)) >>
        tosa::concat(each(i.in(range_of(0, group_count)),
                          like(result)(slice_along(x, -1, dim_of(w, -2) * i, dim_of(w, -2)), group_filter)),
                     attr<"axis"> = rank_of(x) - 1))
        .when(group_count > 1),
    rule<"conv3d">(tf::Conv3D(x, w, ndhwc, with_strides, with_dilations) >>
                   tosa::conv3d(covered_input, transposed(w, ints(4, 0, 1, 2, 3)), no_bias, tosa_pad,
                                tosa_stride, tosa_dilation))
        .when(group_count == 1),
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
        like(result)(tosa::pad(x, p), w, attr<"padding"> = "VALID", attr<"explicit_paddings"> = ints()))
        .priority(-1));

/// TOSA can crop less than a kernel from each side of a transposed convolution. A slice takes the rest.
struct Cropping {
  Ints pad;    ///< Before and after each spatial axis.
  Ints start;  ///< Of the slice, along each spatial axis.
};

inline Cropping crop_windows(const std::vector<Sweep>& sweeps) {
  Cropping crop;
  for (const Sweep& sweep : sweeps) {
    crop.pad.push_back(std::max(-sweep.before, 1 - sweep.taps));
    crop.pad.push_back(std::max(sweep.before + sweep.size - sweep.covered(), 1 - sweep.taps));
    crop.start.push_back(std::max<std::int64_t>(sweep.before + 1 - sweep.taps, 0));
  }
  return crop;
}

inline constexpr auto cropping_pad =
    function<"cropping_pad">([](Op op) { return crop_windows(sweeps_of(op)).pad; });
inline constexpr auto cropping_start =
    function<"cropping_start">([](Op op) { return crop_windows(sweeps_of(op)).start; });

/// A filter's shape as a matrix with a row for each tap up to and along an axis.
inline constexpr auto tap_rows = function<"tap_rows">([](Value filter, std::int64_t along) {
  const Shape& shape = filter.shape();
  const auto split = shape.begin() + along + 1;
  return Ints{element_count({shape.begin(), split}), element_count({split, shape.end()})};
});

inline constexpr auto tap_rate = item_of(rates, axis + 1);

/// The filter `y`, with zeros between its taps along `axis`.
inline constexpr auto spread_taps =
    slice_along(tosa::reshape(tosa::pad(tosa::reshape(y, tap_rows(y, axis)),
                                        ints(0, 0, 0, item_of(tap_rows(y, axis), 1) * (tap_rate - 1))),
                              with_item(shape_of(y), axis, dim_of(y, axis) * tap_rate)),
                axis, 0, ((dim_of(y, axis) - 1) * tap_rate) + 1);

inline constexpr auto undilated = attr<"dilations"> = ints(1, 1, 1, 1);
inline constexpr auto gradient_groups = dim_of(result, 3) / dim_of(w, 2);
inline constexpr auto gradient_width = dim_of(w, 3) / gradient_groups;

inline constexpr auto transposed_convolutions = rule_table(
    rule<"conv2d-transpose-channels-last">(
        tf::Conv2DBackpropInput(_, w, x, nchw, with_strides, with_dilations, with_paddings) >>
        to_nchw(like(result)(channels_last(shape_of(result)), w, to_nhwc(x), nhwc,
                             attr<"strides"> = channels_last(steps), attr<"dilations"> = channels_last(rates),
                             attr<"explicit_paddings"> = channels_last(p)))),
    rule<"conv2d-transpose-groups">(
        tf::Conv2DBackpropInput(_, w, x, nhwc) >>
        tosa::concat(each(i.in(range_of(0, gradient_groups)),
                          like(result)(with_item(shape_of(result), 3, dim_of(w, 2)),
                                       slice_along(w, 3, gradient_width* i, gradient_width),
                                       slice_along(x, 3, gradient_width* i, gradient_width))),
                     attr<"axis"> = 3))
        .when(gradient_groups > 1),
    // The new zeros would turn an infinity into NaN.
    rule<"conv2d-transpose-dilated">(
        tf::Conv2DBackpropInput(d, w, x, nhwc, with_dilations) >>
        like(result)(d, fold(y.from(w), axis.in(ints(0, 1)), spread_taps), x, undilated))
        .when(rates != ints(1, 1, 1, 1))
        .exact_if(Assumption::finite)
        .priority(-1),
    rule<"conv2d-transpose">(
        tf::Conv2DBackpropInput(_, w, x, nhwc, with_strides, undilated) >>
        tosa::slice(tosa::transpose_conv2d(x, transposed(w, ints(2, 0, 1, 3)), no_bias, tosa_stride,
                                           attr<"out_pad"> = cropping_pad(result)),
                    ints(0, cropping_start(result), 0), shape_of(result)))
        .when(gradient_groups == 1));

inline constexpr auto pools_in_space =
    item_of(taps, 0) == 1 && item_of(taps, 3) == 1 && item_of(steps, 0) == 1 && item_of(steps, 3) == 1;

inline constexpr auto ignoring_nan_in_pool = attr<"nan_mode"> = "IGNORE";

inline constexpr auto pools = rule_table(
    rule<"max-pool-v2">(
        tf::MaxPoolV2(x, constant(taps), constant(steps)) >>
        tf::MaxPool(x, attrs_of(result), attr<"ksize"> = ints(taps), attr<"strides"> = ints(steps))),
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
                                      ignoring_nan_in_pool))
        .when(pools_in_space && (is_float(x) || dtype_of(x) == DType::i8))
        .exact_if(Assumption::finite),
    rule<"max-pool-over-channels">(
        tf::MaxPool(x, nhwc, with_ksize) >>
        as_result(tosa::reduce_max(tosa::reshape(x, ints(size_of(result), item_of(taps, 3))),
                                   attr<"axis"> = 1, ignoring_nan_in_pool)))
        .when(item_of(taps, 3) > 1)
        .exact_if(Assumption::finite));

}  // namespace graft::rules::detail
