// TFLite's ops that move or pick elements, as TensorFlow's on the storage. One rule serves floats and int8.
#pragma once

#include "graft/rules/tfl/phrases.hpp"
#include "graft/rules/tfl/storage.hpp"

namespace graft::rules::detail::tflite {

/// A TensorFlow op on the storage of `x`, with the attributes and the quantisation of the op being replaced.
constexpr auto on_storage(const std::derived_from<OpSpec> auto& op, Term auto... more) {
  return like_result(op(stored(x), more..., attrs_of(result)));
}

constexpr auto like_results(Term auto op) { return each(y.in(results_of(op)), like_result(y)); }

inline constexpr auto all_stored = each(x.in(xs), stored(x));
inline constexpr auto stored_zero = filled(ints(), zero_point_of(x), dtype_of(x));

/// The paddings `p` of the axes after the batch, as a matrix with a row for every axis of `x`.
inline constexpr auto paddings_of_all_axes =
    tf::Pad(p, tf::Reshape(ints(1, rank_of(x) - 1 - dim_of(p, 0), 0, 0), ints(2, 2)));

inline constexpr auto shapes =
    rule_table(rule<"tfl-reshape">(tfl::reshape(x, d) >> on_storage(tf::Reshape, d)),
               rule<"tfl-squeeze">(tfl::squeeze(x) >> on_storage(tf::Squeeze)),
               rule<"tfl-expand-dims">(tfl::expand_dims(x, axis) >> on_storage(tf::ExpandDims, axis)),
               rule<"tfl-broadcast-to">(tfl::broadcast_to(x, d) >> on_storage(tf::BroadcastTo, d)),
               rule<"tfl-fill">(tfl::fill(d, x) >> like_result(tf::Fill(d, stored(x)))),
               rule<"tfl-shape">(tfl::shape(x) >> on_storage(tf::Shape)));

inline constexpr auto rearrangements = rule_table(
    rule<"tfl-transpose">(tfl::transpose(x, p) >> on_storage(tf::Transpose, p)),
    rule<"tfl-slice">(tfl::slice(x, p, d) >> on_storage(tf::Slice, p, d)),
    rule<"tfl-strided-slice">(tfl::strided_slice(x, p, q, d) >> on_storage(tf::StridedSlice, p, q, d)),
    rule<"tfl-tile">(tfl::tile(x, n) >> on_storage(tf::Tile, n)),
    rule<"tfl-reverse">(tfl::reverse_v2(x, axes) >> on_storage(tf::ReverseV2, axes)),
    rule<"tfl-space-to-depth">(tfl::space_to_depth(x) >> on_storage(tf::SpaceToDepth)),
    rule<"tfl-depth-to-space">(tfl::depth_to_space(x) >> on_storage(tf::DepthToSpace)),
    rule<"tfl-batch-to-space">(tfl::batch_to_space_nd(x, d, p) >> on_storage(tf::BatchToSpaceND, d, p)),
    rule<"tfl-resize-nearest">(tfl::resize_nearest_neighbor(x, d) >>
                               on_storage(tf::ResizeNearestNeighbor, d)));

inline constexpr auto paddings = rule_table(
    rule<"tfl-pad">(tfl::pad(x, p) >>
                    if_else(is_quantized(x), on_storage(tf::PadV2, p, stored_zero), tf::Pad(x, p))),
    rule<"tfl-pad-with-value">(tfl::padv2(x, p, c) >> on_storage(tf::PadV2, p, stored(c))),
    rule<"tfl-mirror-pad">(tfl::mirror_pad(x, p) >> on_storage(tf::MirrorPad, p)),
    rule<"tfl-space-to-batch">(tfl::space_to_batch_nd(x, d, p) >> tf::SpaceToBatchND(x, d, p))
        .when(!is_quantized(x)),
    // TensorFlow would pad with a stored zero, and not with the zero point.
    rule<"tfl-quantized-space-to-batch">(
        tfl::space_to_batch_nd(x, d, constant(p)) >>
        like_result(tf::SpaceToBatchND(stored(tfl::pad(x, paddings_of_all_axes)), d,
                                       filled(shape_of(p), 0, dtype_of(p)))))
        .when(is_quantized(x)));

inline constexpr auto parts =
    rule_table(rule<"tfl-concatenation">(tfl::concatenation(many(xs), attr<"axis"> = axis) >>
                                         like_result(tf::ConcatV2(all_stored, axis))),
               rule<"tfl-pack">(tfl::pack(many(xs)) >> like_result(tf::Pack(all_stored, attrs_of(result)))),
               rule<"tfl-unpack">(tfl::unpack(x) >> like_results(tf::Unpack(stored(x), attrs_of(result)))),
               rule<"tfl-split">(tfl::split(axis, x, attr<"num_splits"> = n) >>
                                 like_results(tf::Split(axis, stored(x), attr<"num_split"> = n))),
               rule<"tfl-split-v">(tfl::split_v(x, d, axis, attr<"num_splits"> = n) >>
                                   like_results(tf::SplitV(stored(x), d, axis, attr<"num_split"> = n))));

/// Stored integers are in the order of the numbers that they stand for.
inline constexpr auto picks = rule_table(
    rule<"tfl-gather">(tfl::gather(x, i, attr<"axis"> = axis) >> on_storage(tf::GatherV2, i, axis)),
    rule<"tfl-gather-nd">(tfl::gather_nd(x, i) >> on_storage(tf::GatherNd, i)),
    rule<"tfl-embedding-lookup">(tfl::embedding_lookup(i, x) >> on_storage(tf::GatherV2, i, 0)),
    rule<"tfl-maximum">(tfl::maximum(x, y) >> on_storage(tf::Maximum, stored(y))),
    rule<"tfl-minimum">(tfl::minimum(x, y) >> on_storage(tf::Minimum, stored(y))),
    rule<"tfl-reduce-max">(tfl::reduce_max(x, axes) >> on_storage(tf::Max, axes)),
    rule<"tfl-reduce-min">(tfl::reduce_min(x, axes) >> on_storage(tf::Min, axes)),
    rule<"tfl-arg-max">(tfl::arg_max(x, axis) >> on_storage(tf::ArgMax, axis)),
    rule<"tfl-arg-min">(tfl::arg_min(x, axis) >> on_storage(tf::ArgMin, axis)));

inline RuleSet layout_rules() { return RuleSet(shapes) + rearrangements + paddings + parts + picks; }

}  // namespace graft::rules::detail::tflite
