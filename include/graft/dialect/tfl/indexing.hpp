// TFLite's ops that sort, scatter or otherwise place elements. Most are TensorFlow's under another name.
#pragma once

#include <cstdint>
#include <utility>

#include "graft/dialect/tf/diagonal.hpp"
#include "graft/dialect/tf/displace.hpp"
#include "graft/dialect/tf/segment.hpp"
#include "graft/dialect/tf/sort.hpp"
#include "graft/dialect/tfl/layout.hpp"

namespace graft::tfl {
namespace detail {

template <Name N>
constexpr auto unsorted_segments() {
  return declare<N>(operands<"input", "segment_ids", "num_segments">,
                    fact::index_within<"segment_ids">(tfd::below_segment_count),
                    plain<tfd::infer_unsorted_segments>,
                    sample_plain<tfd::sample_unsorted_segments, numbers>);
}

inline Type infer_dilate(const Signature& op) {
  op.require_rank(0, 1, limits::rank);
  op.require_same_dtype(2, 0);
  tfd::require_one_element(op, 2);
  const std::optional<Ints> steps = tfd::known_vector(op, 1, tfd::rank_of(op.type(0)));
  if (!steps || !op.type(0).is_static()) {
    return tfd::with_rank(op.type(0), tfd::rank_of(op.type(0)));
  }
  Shape shape = op.shape(0);
  for (std::size_t k = 0; k < shape.size(); ++k) {
    require((*steps)[k] > 0, op.describe_operand(1), " must be positive, but is ", *steps);
    shape[k] = shape[k] == 0 ? 0 : element_count({shape[k] - 1, (*steps)[k]}) + 1;
  }
  return op.type(0).with(std::move(shape));
}

inline void draw_dilate(Sampler& draw) {
  const Type input = tfd::draw_tensor(draw, 0, dtypes::all, 1);
  draw.ints(1, draw.integers(input.rank(), 1, 3));
  draw.operand(2, input.with(Shape{}));
}

inline Types infer_hashtable_lookup(const Signature& op) {
  op.require_dtype(0, DType::i32);
  op.require_dtype(1, DType::i32);
  op.require_rank(2, 1, limits::rank);
  const std::int64_t count = tfd::sizes_at_rank(op, 0, 1)[0];
  const std::int64_t keys = tfd::sizes_at_rank(op, 1, 1)[0];
  Type rows = op.type(2);
  if (rows.is_ranked()) {
    tfd::agreed_size(op, "the number of keys", 1, keys, 2, rows.dim(0));
    rows = tfd::with_size(rows, 0, count);
  }
  return {rows, Type(DType::u8, {count})};
}

inline void draw_hashtable_lookup(Sampler& draw) {
  Ints keys(static_cast<std::size_t>(tfd::draw_tensor(draw, 2, dtypes::all, 1).dim(0)));
  std::int64_t key = -3;
  std::ranges::generate(keys, [&] { return key += draw.integer(1, 2); });
  draw.ints(1, keys);
  draw.operand(0, Type(DType::i32, {draw.integer(1, 4)}));
}

}  // namespace detail

// clang-format off
/// These work as TensorFlow's ops of like names do, on the integers that store a quantised operand.
inline constexpr auto topk_v2 =
    detail::same_as_tf<"tfl.topk_v2", tf::detail::infer_top_k, tf::detail::sample_top_k, "input", "k">(
        last_result_dtype<"index_type">(DType::i32));
inline constexpr auto sparse_to_dense = detail::same_as_tf<
    "tfl.sparse_to_dense", tf::detail::infer_sparse_to_dense, tf::detail::sample_sparse_to_dense,
    "sparse_indices", "output_shape", "sparse_values", "default_value">(
    fact::moves<"sparse_values", "default_value">,
    fact::index_within<"sparse_indices">(tf::detail::within_result));
inline constexpr auto dynamic_update_slice = detail::same_as_tf<
    "tfl.dynamic_update_slice", tf::detail::infer_update_slice, tf::detail::sample_update_slice,
    "operand", "update", "start_indices">(fact::moves<"operand", "update">);
inline constexpr auto reverse_sequence = detail::same_as_tf<
    "tfl.reverse_sequence", tf::detail::infer_reverse_sequence, tf::detail::sample_reverse_sequence,
    "input", "seq_lengths">(
    attribute<"seq_dim", std::int64_t>, attribute<"batch_dim", std::int64_t>(0), fact::moves<"input">,
    fact::index_within<"seq_lengths">(tf::detail::sequence_lengths));
inline constexpr auto matrix_set_diag = detail::same_as_tf<
    "tfl.matrix_set_diag", tf::detail::infer_set_diag, tf::detail::sample_set_diag<false>,
    "input", "diagonal">(fact::moves<"input", "diagonal">);
/// So do these two, which as in TFLite start from stored zeros, and not from the zero point.
inline constexpr auto matrix_diag =
    detail::same_as_tf<"tfl.matrix_diag", tf::detail::infer_diag, tf::detail::sample_diag, "diagonal">();
inline constexpr auto scatter_nd = detail::same_as_tf<
    "tfl.scatter_nd", tf::detail::infer_scatter_nd, tf::detail::sample_scatter_nd,
    "indices", "updates", "shape">(fact::index_within<"indices">(tf::detail::within_result));
// clang-format on

/// Spreads the elements so many places apart along each axis, with `padding_value` between them.
inline constexpr auto dilate = declare<"tfl.dilate">(
    operands<"input", "dilations", "padding_value">, fact::moves<"input", "padding_value">,
    detail::moving<detail::infer_dilate>, detail::sample_moving<detail::draw_dilate>);

/// The row of each key that is looked up, or stored zeros; and whether it was found. `keys` must rise.
inline constexpr auto hashtable_lookup = declare<"tfl.hashtable_lookup">(
    operands<"lookup", "keys", "values">, detail::moving<detail::infer_hashtable_lookup>,
    detail::sample_moving<detail::draw_hashtable_lookup>);

/// As TensorFlow's ops of like names.
inline constexpr auto unsorted_segment_sum = detail::unsorted_segments<"tfl.unsorted_segment_sum">();
inline constexpr auto unsorted_segment_prod = detail::unsorted_segments<"tfl.unsorted_segment_prod">();
inline constexpr auto unsorted_segment_max = detail::unsorted_segments<"tfl.unsorted_segment_max">();
inline constexpr auto unsorted_segment_min = detail::unsorted_segments<"tfl.unsorted_segment_min">();
inline constexpr auto segment_sum = declare<"tfl.segment_sum">(
    operands<"input", "segment_ids">, detail::plain<tf::detail::infer_sorted_segments>,
    detail::sample_plain<tf::detail::sample_sorted_segments, detail::numbers>);
inline constexpr auto bucketize = declare<"tfl.bucketize">(
    operands<"input">, attribute<"boundaries", Tensor>, detail::plain<tf::detail::infer_bucketize>,
    detail::sample_plain<tf::detail::sample_bucketize, detail::numbers>);

namespace detail {

inline Dialect indexing_ops() {
  return Dialect(topk_v2, sparse_to_dense, dynamic_update_slice, reverse_sequence, matrix_set_diag,
                 matrix_diag, scatter_nd, dilate, hashtable_lookup, unsorted_segment_sum,
                 unsorted_segment_prod, unsorted_segment_max, unsorted_segment_min, segment_sum, bucketize);
}

}  // namespace detail
}  // namespace graft::tfl
