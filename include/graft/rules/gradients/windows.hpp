// The gradients of convolutions, pools and resizes. Each takes the same few ops, whatever its sizes.
#pragma once

#include <algorithm>

#include "graft/rules/gradients/common.hpp"
#include "graft/rules/lower/resize.hpp"
#include "graft/rules/lower/sweep.hpp"

namespace graft::rules::detail::backward {

// One entry for each spatial axis. `before` is the padding in front, `covered` the length from the first
// window to the end of the last, and `reach` that from a window's first tap to its last.
GRAFT_RECORD(Sliding, (Ints, stride), (Ints, dilation), (Ints, before), (Ints, covered), (Ints, reach));

inline constexpr auto sliding_of = extractor<"sliding_of">([](Op op) {
  Sliding all;
  for (const Sweep& sweep : sweeps_of(op)) {
    all.stride.push_back(sweep.stride);
    all.dilation.push_back(sweep.dilation);
    all.before.push_back(sweep.before);
    all.covered.push_back(sweep.covered());
    all.reach.push_back((sweep.taps - 1) * sweep.dilation);
  }
  return all;
});

// clang-format off
inline constexpr auto s = record<"s", Sliding>;

inline constexpr auto no_padding = attr<"padding"> = "VALID";

/// From the op's own order of axes to channels last, and back.
inline constexpr auto channels_behind = phrase<"channels_behind">(x, order)(
    if_else(channel_axis(order) == 1, tf::Transpose(x, ints(0, range_of(2, rank_of(x)), 1)), x));
inline constexpr auto channels_as_before = phrase<"channels_as_before">(x, order)(
    if_else(channel_axis(order) == 1,
            tf::Transpose(x, ints(0, rank_of(x) - 1, range_of(1, rank_of(x) - 1))), x));

/// What the windows see of an image, padding included, with channels last.
inline constexpr auto swept_part = phrase<"swept_part">(x, order, start, sizes)(
    let(z = channels_behind(x, order),
        placed_at(z, ints(0, start, 0), ints(dim_of(z, 0), sizes, dim_of(z, -1)))));

/// The first axis goes behind those of space.
inline constexpr auto space_first = phrase<"space_first">(x)(
    tf::Transpose(x, ints(range_of(1, rank_of(x) - 1), 0, rank_of(x) - 1)));

/// `g` slides over the swept image `x` as a filter. The batch is summed as channels would be, and strides and
/// dilations trade places.
inline constexpr auto filter_gradient = phrase<"filter_gradient">(x, g, w, steps, rates)(
    let(last = rank_of(x) - 1,
        n = dim_of(x, last) / dim_of(w, -2),
        groups = tf::Reshape(x, ints(dim_of(x, 0), size_between(x, 1, last), n, dim_of(w, -2))),
        z = tf::Reshape(tf::Transpose(groups, ints(3, 1, 2, 0)),
                        with_item(with_item(shape_of(x), 0, dim_of(w, -2)), last, n * dim_of(x, 0))),
        p = ints(1, rates, 1),
        q = ints(1, steps, 1),
        y = space_first(g),
        space_first(if_else(last == 3,
                            tf::Conv2D(z, y, attr<"strides"> = p, attr<"dilations"> = q, no_padding),
                            tf::Conv3D(z, y, attr<"strides"> = p, attr<"dilations"> = q, no_padding)))));

/// The same for a depthwise filter, where each image of the batch gets channels of its own.
inline constexpr auto depthwise_filter_gradient = phrase<"depthwise_filter_gradient">(x, g, w, steps, rates)(
    let(n = dim_of(x, 0) * dim_of(x, 3),
        z = tf::DepthwiseConv2dNative(
            tf::Reshape(space_first(x), ints(1, dim_of(x, 1), dim_of(x, 2), n)),
            tf::Reshape(space_first(g), ints(dim_of(g, 1), dim_of(g, 2), n, dim_of(w, 3))),
            attr<"strides"> = ints(1, rates, 1), attr<"dilations"> = ints(1, steps, 1), no_padding),
        rows = tf::Reshape(z, ints(size_before(w, 2), dim_of(x, 0), size_from(w, 2))),
        shaped_like(tf::Sum(rows, 1), w)));

/// The mirrored filter slides over the spaced-out `g`. A transposed convolution would need a group for each
/// channel.
inline constexpr auto depthwise_image_gradient = phrase<"depthwise_image_gradient">(
    x, g, w, steps, rates, start, reach)(
    let(z = fold(y.from(g), i.in(ints(0, 1)), spaced_out(y, i + 1, item_of(steps, i))),
        sizes = each(n.in(reach), i.in(ints(1, 2)), dim_of(x, i) + n),
        total = tf::DepthwiseConv2dNative(
            placed_at(z, ints(0, each(n.in(reach), i.in(start), n - i), 0),
                      ints(dim_of(g, 0), sizes, dim_of(g, 3))),
            tf::Reshape(tf::ReverseV2(w, ints(0, 1)), ints(dim_of(w, 0), dim_of(w, 1), dim_of(g, 3), 1)),
            attr<"strides"> = ints(1, 1, 1, 1), attr<"dilations"> = ints(1, rates, 1), no_padding),
        tf::Sum(tf::Reshape(total, ints(shape_of(x), dim_of(w, 3))), 4)));

inline constexpr auto convolutions = rule_table(
    gradient<"convolution">(first_op(x, w, attr<"data_format"> = order).as(sliding_of(s))
        >> let(z = swept_part(x, order, s.before, s.covered),
               g = channels_behind(dy, order),
               results(second_op(shape_of(x), w, dy, attrs_of(result)),
                       filter_gradient(z, g, w, s.stride, s.dilation))))
        .when(rank_of(x) == 4 || dim_of(x, channel_axis(order)) == dim_of(w, -2))
        .for_pairs(
            paired<"conv2d">(tf::Conv2D, tf::Conv2DBackpropInput),
            paired<"conv3d">(tf::Conv3D, tf::Conv3DBackpropInputV2)),
    gradient<"transposed-convolution">(first_op(_, w, x, attr<"data_format"> = order).as(sliding_of(s))
        >> let(z = swept_part(dy, order, s.before, s.covered),
               g = channels_behind(x, order),
               results(filter_gradient(z, g, w, s.stride, s.dilation), second_op(dy, w, attrs_of(result)))))
        .for_pairs(
            paired<"conv2d-transpose">(tf::Conv2DBackpropInput, tf::Conv2D),
            paired<"conv3d-transpose">(tf::Conv3DBackpropInputV2, tf::Conv3D)),
    gradient<"depthwise-conv2d">(
        tf::DepthwiseConv2dNative(x, w, attr<"data_format"> = order).as(sliding_of(s))
        >> let(y = channels_behind(x, order),
               z = swept_part(x, order, s.before, s.covered),
               g = channels_behind(dy, order),
               d = depthwise_image_gradient(y, g, w, s.stride, s.dilation, s.before, s.reach),
               results(channels_as_before(d, order),
                       depthwise_filter_gradient(z, g, w, s.stride, s.dilation)))));
// clang-format on

// A pool or a resize works on one axis after another, so a small table for each tells what it reads.

/// The windows of a pool along any of its four axes.
inline Sweep pool_sweep(Op op, std::int64_t along) {
  const bool is_v2 = op.is(tf::MaxPoolV2);
  require(is_v2 || op.is(tf::MaxPool) || op.is(tf::AvgPool), op.name(), " is no pool");
  const std::size_t k = normalize_axis(along, 4);
  const auto entry = [&](std::string_view name, std::size_t operand) {
    return (is_v2 ? graft::detail::Datum(op.operand(operand)).as<Ints>() : op.attr<Ints>(name)).at(k);
  };
  Sweep sweep{op.operand(0).dim(along), op.result().dim(along), entry("ksize", 1), entry("strides", 2), 1};
  const auto& padding = op.attr<Text>("padding");
  sweep.before = padding == "EXPLICIT" ? op.attr<Ints>("explicit_paddings").at(2 * k)
                                       : (padding == "SAME" ? sweep.centring() : 0);
  return sweep;
}

/// The axes after `done` along which it does anything.
inline constexpr auto pooled_axes = function<"pooled_axes">([](Op op, std::int64_t done) {
  Ints found;
  for (const std::int64_t along : {1, 2, 3}) {
    if (const Sweep sweep = pool_sweep(op, along); along > done && std::max(sweep.taps, sweep.stride) > 1) {
      found.push_back(along);
    }
  }
  return found;
});

/// For each window and tap, what `entry` makes of its position and of the ends of the window's part of the
/// image.
template <class T, std::invocable<std::int64_t, std::int64_t, std::int64_t> Entry>
Tensor pool_table(Op op, std::int64_t along, DType type, const Entry& entry) {
  const Sweep sweep = pool_sweep(op, along);
  const std::int64_t width = std::min(sweep.taps, sweep.size);
  Tensor entries = new_table(op.result(), Type(type, {sweep.count, width}));
  std::int64_t at = 0;
  for (T& element : entries.mutable_data<T>()) {
    const std::int64_t from = (at / width * sweep.stride) - sweep.before;
    const std::int64_t inside = std::max<std::int64_t>(from, 0);
    element = static_cast<T>(entry(inside + (at++ % width), inside, std::min(from + sweep.taps, sweep.size)));
  }
  return entries;
}

/// A window that is cut short by the padding repeats its last pixel, with a share of zero.
inline constexpr auto pool_pixels = function<"pool_pixels">([](Op op, std::int64_t along) {
  return pool_table<std::int32_t>(
      op, along, DType::i32,
      [](std::int64_t pixel, std::int64_t, std::int64_t end) { return std::min(pixel, end - 1); });
});
inline constexpr auto pool_shares = function<"pool_shares">([](Op op, std::int64_t along) {
  const Tensor shares =
      pool_table<double>(op, along, DType::f64, [](std::int64_t pixel, std::int64_t begin, std::int64_t end) {
        return pixel < end ? 1 / static_cast<double>(end - begin) : 0;
      });
  return shares.cast(op.result().dtype()).reshaped({shares.dim(0), shares.dim(1), 1, 1, 1});
});

// clang-format off
/// `g` times the shares `w` of each window's taps goes to the pixels `i`. A share of 0 masks infinity.
inline constexpr auto shared_out = phrase<"shared_out">(g, w, i, x, axis)(
    handed_back(tf::MulNoNan(tf::ExpandDims(axis_first(g, axis), 1), w), i, x, axis));

/// As [windows, taps, the other axes].
inline constexpr auto pool_windows = phrase<"pool_windows">(x, axis)(
    tf::Gather(axis_first(x, axis), pool_pixels(result, axis)));

/// One at the first largest tap of each window, and zero at the others.
inline constexpr auto winning_taps = phrase<"winning_taps">(x)(
    tf::OneHot(tf::ArgMax(x, 1, attr<"output_type"> = DType::i32), dim_of(x, 1), scalar_of(1, dtype_of(x)),
               scalar_zero(dtype_of(x)), attr<"axis"> = 1));

/// For each position of the result along an axis, the pixel before it, or else the one after.
inline constexpr auto resized_pixels = phrase<"resized_pixels">(axis, after)(
    tf::Reshape(resize_indices(result, axis, 1, after), ints(dim_of(result, axis))));

inline constexpr auto resamplings = rule_table(
    gradient<"avg-pool">(tf::AvgPool(x)
        >> fold(g.from(dy), axis.in(pooled_axes(result, 0)),
                shared_out(g, pool_shares(result, axis), pool_pixels(result, axis), x, axis))),
    // The first row that holds the maximum wins, and then the first column in it, as in TensorFlow.
    gradient<"max-pool">(either(tf::MaxPool(x), tf::MaxPoolV2(x, constant(_), constant(_)))
        >> fold(g.from(dy), axis.in(pooled_axes(result, 0)),
                let(z = fold(y.from(x), i.in(pooled_axes(result, axis)),
                             axis_first(tf::Max(pool_windows(y, i), 1), i)),
                    w = pool_windows(z, axis),
                    shared_out(g, winning_taps(w), pool_pixels(result, axis), x, axis)))),
    gradient<"resize-nearest">(tf::ResizeNearestNeighbor(x, _)
        >> fold(g.from(dy), axis.in(ints(1, 2)),
                handed_back(axis_first(g, axis), resized_pixels(axis, false), x, axis))),
    gradient<"resize-bilinear">(tf::ResizeBilinear(x, _)
        >> typed_like(
            fold(g.from(dy), axis.in(ints(1, 2)),
                 let(w = tf::Reshape(resize_weights(result, axis), ints(dim_of(result, axis), 1, 1, 1)),
                     i = tf::Pack(resized_pixels(axis, false), resized_pixels(axis, true), attr<"axis"> = 1),
                     shared_out(g, tf::Pack(tf::Sub(1, w), w, attr<"axis"> = 1), i, x, axis))),
            x)));
// clang-format on

}  // namespace graft::rules::detail::backward
