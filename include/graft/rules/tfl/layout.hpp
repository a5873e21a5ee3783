// TFLite's ops that move or pick elements, as TensorFlow's on the storage. One rule serves floats and
// quantised values.
#pragma once

#include "graft/rules/tfl/int8/common.hpp"
#include "graft/rules/tfl/phrases.hpp"
#include "graft/rules/tfl/storage.hpp"

namespace graft::rules::detail::tflite {

/// TFLite converts the parts of a uint8 concatenation in floats. It has no such kernel for int8, which gets
/// the same.
inline constexpr auto concatenation_table = function<"concatenation_table">([](Value from, Value to) {
  const float ratio = int8::scale(from) * (1 / int8::scale(to));
  require(std::isfinite(256 * ratio), "the scales of ", from.type(), " and ", to.type(),
          " are too far apart");
  const float offset = static_cast<float>(INT8_MIN - int8::zero(from)) * ratio;
  return fixed::table_of([&](fixed::Int level) {
    return int8::level_near(to, (static_cast<float>(level - INT8_MIN) * ratio) + offset);
  });
});

/// The padding of the axes after the first, with rows of zeros for the others.
inline constexpr auto for_every_axis = function<"for_every_axis">([](Ints padding, Value v) {
  padding.insert(padding.begin(), 2, 0);
  padding.resize(2 * v.shape().size());
  return Tensor::of<std::int64_t>({v.rank(), 2}, padding);
});

// clang-format off
inline constexpr auto shapes = rule_table(
    rule<"tfl-reshape">(tfl::reshape(x, d) >> like_result(tf::Reshape(stored(x), d))),
    rule<"tfl-squeeze">(tfl::squeeze(x) >> like_result(tf::Squeeze(stored(x), attrs_of(result)))),
    rule<"tfl-expand-dims">(tfl::expand_dims(x, axis) >> like_result(tf::ExpandDims(stored(x), axis))),
    rule<"tfl-broadcast-to">(tfl::broadcast_to(x, d) >> like_result(tf::BroadcastTo(stored(x), d))),
    rule<"tfl-fill">(tfl::fill(d, x) >> like_result(tf::Fill(d, stored(x)))),
    rule<"tfl-shape">(tfl::shape(x) >> like_result(tf::Shape(stored(x), attrs_of(result)))));

inline constexpr auto rearrangements = rule_table(
    rule<"tfl-transpose">(tfl::transpose(x, p) >> like_result(tf::Transpose(stored(x), p))),
    rule<"tfl-slice">(tfl::slice(x, p, d) >> like_result(tf::Slice(stored(x), p, d))),
    rule<"tfl-strided-slice">(tfl::strided_slice(x, p, q, d)
        >> like_result(tf::StridedSlice(stored(x), p, q, d, attrs_of(result)))),
    rule<"tfl-tile">(tfl::tile(x, n) >> like_result(tf::Tile(stored(x), n))),
    rule<"tfl-reverse">(tfl::reverse_v2(x, axes) >> like_result(tf::ReverseV2(stored(x), axes))),
    rule<"tfl-blocks">(first_op(x) >> like_result(second_op(stored(x), attrs_of(result)))).for_pairs(
        paired<"tfl-space-to-depth">(tfl::space_to_depth, tf::SpaceToDepth),
        paired<"tfl-depth-to-space">(tfl::depth_to_space, tf::DepthToSpace)),
    rule<"tfl-batch-to-space">(tfl::batch_to_space_nd(x, d, p)
        >> like_result(tf::BatchToSpaceND(stored(x), d, p))),
    rule<"tfl-resize-nearest">(tfl::resize_nearest_neighbor(x, d)
        >> like_result(tf::ResizeNearestNeighbor(stored(x), d, attrs_of(result)))));

inline constexpr auto padded_with_zero_point = phrase<"padded_with_zero_point">(x, p)(
    tf::PadV2(stored(x), p, filled(ints(), zero_level(x), level_type(x))));

inline constexpr auto paddings = rule_table(
    rule<"tfl-pad">(tfl::pad(x, p)
        >> if_else(is_quantized(x), like_result(padded_with_zero_point(x, p)), tf::Pad(x, p))),
    rule<"tfl-pad-with-value">(tfl::padv2(x, p, c) >> like_result(tf::PadV2(stored(x), p, stored(c)))),
    rule<"tfl-mirror-pad">(tfl::mirror_pad(x, p)
        >> like_result(tf::MirrorPad(stored(x), p, attrs_of(result)))),
    rule<"tfl-space-to-batch">(tfl::space_to_batch_nd(x, d, p) >> tf::SpaceToBatchND(x, d, p))
        .when(!is_quantized(x)),
    // TensorFlow would pad with a stored zero, and not with the zero point.
    rule<"tfl-quantized-space-to-batch">(tfl::space_to_batch_nd(x, d, constant(p))
        >> like_result(tf::SpaceToBatchND(padded_with_zero_point(x, for_every_axis(p, x)), d,
                                          filled(shape_of(p), 0, dtype_of(p)))))
        .when(is_quantized(x)));

inline constexpr auto all_stored = phrase<"all_stored">(xs)(each(x.in(xs), stored(x)));
inline constexpr auto in_result_levels = phrase<"in_result_levels">(x)(
    if_else(quantization_of(x) == quantization_of(result), stored(x),
            tosa::table(stored(x), concatenation_table(x, result))));
inline constexpr auto like_results = phrase<"like_results">(x)(each(y.in(results_of(x)), like_result(y)));

inline constexpr auto parts = rule_table(
    rule<"tfl-concatenation">(tfl::concatenation(many(xs), attr<"axis"> = axis)
        >> like_result(tf::ConcatV2(each(x.in(xs), in_result_levels(x)), axis))),
    rule<"tfl-pack">(tfl::pack(many(xs)) >> like_result(tf::Pack(all_stored(xs), attrs_of(result)))),
    rule<"tfl-unpack">(tfl::unpack(x) >> like_results(tf::Unpack(stored(x), attrs_of(result)))),
    rule<"tfl-split">(tfl::split(axis, x, attr<"num_splits"> = n)
        >> like_results(tf::Split(axis, stored(x), attr<"num_split"> = n))),
    rule<"tfl-split-v">(tfl::split_v(x, d, axis, attr<"num_splits"> = n)
        >> like_results(tf::SplitV(stored(x), d, axis, attr<"num_split"> = n))));

/// Stored integers are in the order of the numbers that they stand for.
inline constexpr auto picks = rule_table(
    rule<"tfl-gather">(tfl::gather(x, i, attr<"axis"> = axis)
        >> like_result(tf::GatherV2(stored(x), i, axis, attrs_of(result)))),
    rule<"tfl-gather-nd">(tfl::gather_nd(x, i) >> like_result(tf::GatherNd(stored(x), i))),
    rule<"tfl-embedding-lookup">(tfl::embedding_lookup(i, x) >> like_result(tf::GatherV2(stored(x), i, 0))),
    rule<"tfl-choice">(first_op(c, x, y) >> like_result(second_op(c, stored(x), stored(y)))).for_pairs(
        paired<"tfl-select">(tfl::select, tf::Select),
        paired<"tfl-select-v2">(tfl::select_v2, tf::SelectV2)),
    rule<"tfl-extremum">(first_op(x, y) >> like_result(second_op(stored(x), stored(y)))).for_pairs(
        paired<"tfl-maximum">(tfl::maximum, tf::Maximum),
        paired<"tfl-minimum">(tfl::minimum, tf::Minimum)),
    rule<"tfl-search">(first_op(x, axes) >> like_result(second_op(stored(x), axes, attrs_of(result))))
        .for_pairs(
            paired<"tfl-reduce-max">(tfl::reduce_max, tf::Max),
            paired<"tfl-reduce-min">(tfl::reduce_min, tf::Min),
            paired<"tfl-arg-max">(tfl::arg_max, tf::ArgMax),
            paired<"tfl-arg-min">(tfl::arg_min, tf::ArgMin)));
// clang-format on

inline RuleSet layout_rules() { return join({shapes, rearrangements, paddings, parts, picks}); }

}  // namespace graft::rules::detail::tflite
