// TFLite's ops that sort, scatter or otherwise place elements, as TensorFlow's on the storage.
#pragma once

#include "graft/rules/tfl/phrases.hpp"
#include "graft/rules/tfl/storage.hpp"

namespace graft::rules::detail::tflite {

// clang-format off
/// `x` with copies of `c` between its elements, which come to lie `n` apart along one axis.
inline constexpr auto spaced_along = phrase<"spaced_along">(x, axis, n, c)(
    let(z = tf::PadV2(tf::Reshape(x, ints(size_before(x, axis + 1), 1, size_from(x, axis + 1))),
                      matrix(ints(0, 0), ints(0, n - 1), ints(0, 0)), c),
        slice_along(tf::Reshape(z, with_item(shape_of(x), axis, dim_of(x, axis) * n)), axis, 0,
                    dim_of(result, axis))));

inline constexpr auto placements = rule_table(
    rule<"tfl-top-k">(tfl::topk_v2(x, n)
        >> let(picked = tf::TopKV2(stored(x), n, attrs_of(result)),
               results(like_result(picked[0]), picked[1]))),
    rule<"tfl-sparse-to-dense">(tfl::sparse_to_dense(i, d, x, c)
        >> like_result(tf::SparseToDense(i, d, stored(x), stored(c)))),
    rule<"tfl-dynamic-update-slice">(tfl::dynamic_update_slice(x, y, p)
        >> like_result(tf::XlaDynamicUpdateSlice(stored(x), stored(y), p))),
    rule<"tfl-reverse-sequence">(tfl::reverse_sequence(x, n)
        >> like_result(tf::ReverseSequence(stored(x), n, attrs_of(result)))),
    rule<"tfl-matrix-set-diag">(tfl::matrix_set_diag(x, y)
        >> like_result(tf::MatrixSetDiag(stored(x), stored(y)))),
    rule<"tfl-dilate">(tfl::dilate(x, constant(d), c)
        >> let(w = tf::Reshape(stored(c), ints()),
               like_result(fold(y.from(stored(x)), axis.in(range_of(0, rank_of(x))),
                                if_else(dim_of(x, axis) == dim_of(result, axis), y,
                                        spaced_along(y, axis, item_of(d, axis), w)))))),
    // These three fill with a byte of zero, so uint8 must not be seen as int8.
    rule<"tfl-matrix-diag">(tfl::matrix_diag(x) >> quantized_like(result, tf::MatrixDiag(bits_of(x)))),
    rule<"tfl-scatter-nd">(tfl::scatter_nd(i, x, d)
        >> quantized_like(result, tf::ScatterNd(i, bits_of(x), d))),
    rule<"tfl-hashtable-lookup">(tfl::hashtable_lookup(y, table, x)
        >> let(p = tf::LowerBound(tf::ExpandDims(table, 0), tf::ExpandDims(y, 0)),
               i = tf::Minimum(flattened(p), size_of(table) - 1),
               is_found = tf::Equal(tf::Gather(table, i), y),
               results(quantized_like(result, tf::Select(is_found, tf::Gather(bits_of(x), i), full_of(0))),
                       tf::Cast(is_found, attr<"DstT"> = DType::u8)))),
    rule<"tfl-segments">(first_op(x, i, n) >> second_op(x, i, n)).for_pairs(
        paired<"tfl-unsorted-segment-sum">(tfl::unsorted_segment_sum, tf::UnsortedSegmentSum),
        paired<"tfl-unsorted-segment-prod">(tfl::unsorted_segment_prod, tf::UnsortedSegmentProd),
        paired<"tfl-unsorted-segment-max">(tfl::unsorted_segment_max, tf::UnsortedSegmentMax),
        paired<"tfl-unsorted-segment-min">(tfl::unsorted_segment_min, tf::UnsortedSegmentMin)),
    rule<"tfl-segment-sum">(tfl::segment_sum(x, i) >> tf::SegmentSum(x, i)),
    rule<"tfl-bucketize">(tfl::bucketize(x) >> tf::Bucketize(x, attrs_of(result))));
// clang-format on

}  // namespace graft::rules::detail::tflite
