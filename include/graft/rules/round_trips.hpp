// Removes layout ops that a later one undoes, before anything is lowered.
#pragma once

#include <algorithm>
#include <functional>

#include "graft/rules/lower/layout.hpp"
#include "graft/rules/lower/rearrange.hpp"

namespace graft::rules::detail {

inline constexpr auto same_axis = axis_of(x, p) == axis_of(x, q);

inline constexpr auto rejoined_parts = rule_table(
    rule<"drop-pack-of-unpack">(tf::Pack(results_of(tf::Unpack(x, attr<"axis"> = p)), attr<"axis"> = q) >> x)
        .when(same_axis),
    rule<"drop-concat-of-split">(tf::ConcatV2(results_of(tf::Split(constant(p), x)), constant(q)) >> x)
        .when(same_axis),
    rule<"drop-concat-of-uneven-split">(
        tf::ConcatV2(results_of(tf::SplitV(x, constant(_), constant(p))), constant(q)) >> x)
        .when(same_axis));

/// What crops leave of paddings. Declines if they would cut deeper.
inline constexpr auto left_by_crops = function<"left_by_crops">([](Ints paddings, const Ints& crops) {
  if (!std::equal(paddings.begin(), paddings.end(), crops.begin(), std::greater_equal{})) {
    decline("the crops ", crops, " exceed the paddings ", paddings);
  }
  std::transform(paddings.begin(), paddings.end(), crops.begin(), paddings.begin(), std::minus{});
  return paddings;
});

inline constexpr auto batched_input = tf::SpaceToBatchND(x, constant(block_shape), constant(p));

constexpr auto undilated_convolution(Term auto image) {
  return one_of(tf::Conv2D, tf::DepthwiseConv2dNative)(image,
                                                       w,
                                                       nhwc,
                                                       attr<"padding"> = "VALID",
                                                       attr<"strides"> = ints(1, 1, 1, 1),
                                                       attr<"dilations"> = ints(1, 1, 1, 1))
      .as(c);
}

constexpr auto dilated_convolution(Term auto image, Term auto dilation, Term auto paddings) {
  return like(c)(image,
                 w,
                 attr<"dilations"> = ints(1, dilation, 1),
                 attr<"padding"> = "EXPLICIT",
                 attr<"explicit_paddings"> = ints(0, 0, paddings, 0, 0));
}

/// A 1-D convolution runs on an image of one row.
inline constexpr auto as_one_row = tf::ExpandDims(batched_input, either(1, -3));
inline constexpr auto without_row = attr<"squeeze_dims"> = either(ints(1), ints(-3));

/// TensorFlow dilates a convolution by running it on each position within a block as a batch of its own.
inline constexpr auto dilations = rule_table(
    rule<"dilate-convolution">(
        tf::BatchToSpaceND(undilated_convolution(batched_input), constant(block_shape), constant(q)) >>
        dilated_convolution(x, block_shape, left_by_crops(p, q)))
        .when(length_of(block_shape) == 2 && one_use(c) && size_of(result) > 0),
    rule<"dilate-1d-convolution">(
        tf::BatchToSpaceND(tf::Squeeze(undilated_convolution(as_one_row), without_row), constant(block_shape),
                           constant(q)) >>
        tf::Squeeze(
            dilated_convolution(tf::ExpandDims(x, 1), ints(1, block_shape), ints(0, 0, left_by_crops(p, q))),
            attr<"squeeze_dims"> = ints(1)))
        .when(length_of(block_shape) == 1 && one_use(c) && size_of(result) > 0));

}  // namespace graft::rules::detail
