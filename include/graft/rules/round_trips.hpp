// Removes layout ops that a later one undoes, before anything is lowered.
#pragma once

#include <algorithm>
#include <functional>

#include "graft/rules/lower/layout.hpp"

namespace graft::rules::detail {

/// What crops leave of paddings. Declines if they would cut deeper.
inline constexpr auto left_by_crops = function<"left_by_crops">([](Ints paddings, const Ints& crops) {
  require_length(crops, std::ssize(paddings));
  if (!std::equal(paddings.begin(), paddings.end(), crops.begin(), std::greater_equal{})) {
    decline("the crops ", crops, " exceed the paddings ", paddings);
  }
  std::transform(paddings.begin(), paddings.end(), crops.begin(), paddings.begin(), std::minus{});
  return paddings;
});

// clang-format off
inline constexpr auto same_axis = phrase<"same_axis">(x, p, q)(axis_of(x, p) == axis_of(x, q));

inline constexpr auto rejoined_parts = rule_table(
    rule<"drop-pack-of-unpack">(tf::Pack(results_of(tf::Unpack(x, attr<"axis"> = p)), attr<"axis"> = q) >> x)
        .when(same_axis(x, p, q)),
    rule<"drop-concat-of-split">(tf::ConcatV2(results_of(tf::Split(constant(p), x)), constant(q)) >> x)
        .when(same_axis(x, p, q)),
    rule<"drop-concat-of-uneven-split">(
        tf::ConcatV2(results_of(tf::SplitV(x, constant(_), constant(p))), constant(q)) >> x)
        .when(same_axis(x, p, q)));

inline constexpr auto space_to_batch = phrase<"space_to_batch">(x, block, p)(
    tf::SpaceToBatchND(x, constant(block), constant(p)));
inline constexpr auto batch_to_space = phrase<"batch_to_space">(x, block, q)(
    tf::BatchToSpaceND(x, constant(block), constant(q)));

inline constexpr auto undilated_convolution = phrase<"undilated_convolution">(x, w)(
    one_of(tf::Conv2D, tf::DepthwiseConv2dNative)(
        x, w, nhwc, attr<"padding"> = "VALID", attr<"strides"> = ints(1, 1, 1, 1),
        attr<"dilations"> = ints(1, 1, 1, 1)));

/// A convolution of the kind of `c`.
inline constexpr auto dilated_convolution = phrase<"dilated_convolution">(c, x, w, rates, p)(
    like(c)(x, w, attr<"dilations"> = ints(1, rates, 1), attr<"padding"> = "EXPLICIT",
            attr<"explicit_paddings"> = ints(0, 0, p, 0, 0)));

/// TensorFlow dilates a convolution by running it on each position within a block as a batch of its own.
inline constexpr auto dilations = rule_table(
    rule<"dilate-convolution">(
        batch_to_space(undilated_convolution(space_to_batch(x, block, p), w).as(c), block, q)
        >> dilated_convolution(c, x, w, block, left_by_crops(p, q)))
        .when(length_of(block) == 2 && one_use(c) && size_of(result) > 0),
    // A 1-D convolution runs on an image of one row.
    rule<"dilate-1d-convolution">(
        batch_to_space(
            tf::Squeeze(
                undilated_convolution(tf::ExpandDims(space_to_batch(x, block, p), either(1, -3)), w).as(c),
                attr<"squeeze_dims"> = either(ints(1), ints(-3))),
            block, q)
        >> tf::Squeeze(
               dilated_convolution(c, tf::ExpandDims(x, 1), w, ints(1, block),
                                   ints(0, 0, left_by_crops(p, q))),
               attr<"squeeze_dims"> = ints(1)))
        .when(length_of(block) == 1 && one_use(c) && size_of(result) > 0));
// clang-format on

}  // namespace graft::rules::detail
