// TensorFlow's ops that reduce the rows which share a number.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "graft/dialect/tf/scatter.hpp"

namespace graft::tf {
namespace detail {

/// The data, with `count` rows in place of the axes that it shares with the ids.
inline Type segmented_type(const Signature& op, std::int64_t count) {
  op.require_dtype(0, dtypes::numbers);
  if (!op.type(0).is_ranked() || !op.type(1).is_ranked()) {
    return op.type(0).without_shape();
  }
  op.require_rank(0, op.type(1).rank(), limits::rank);
  const auto rest = op.shape(0).begin() + op.type(1).rank();
  merge_operand(op, 1, op.type(1).with(Shape(op.shape(0).begin(), rest)));
  return with_new_axis(op.type(0).with(Shape(rest, op.shape(0).end())), 0, count);
}

inline Type infer_unsorted_segments(const Signature& op) {
  op.require_dtype(1, gather_indices);
  const std::int64_t count = known_count(op, 2, dtypes::indices);
  if (count != dynamic && op.constant(1) != nullptr) {
    const Tensor ids = op.constant(1)->cast(DType::i64);
    for (const std::int64_t id : ids.data<std::int64_t>()) {
      require(id < count, "segment ", id, " is out of range for ", count, " segments");
    }
  }
  return segmented_type(op, count);
}

inline void sample_unsorted_segments(Sampler& draw) {
  const DType dtype = draw.dtype(dtypes::numbers);
  const Type data = draw_summands(draw, 0, Type(dtype, draw.one_in(16) ? Shape{0} : draw.shape(1, 3)));
  const auto count = static_cast<double>(draw.scalar(2, draw.integer(1, 4)));
  const Shape ids(data.shape().begin(), data.shape().begin() + draw.integer(0, data.rank()));
  draw.operand(1, Type(draw.dtype(dtypes::indices), ids), Range{-1, count - 1});
}

inline Type infer_sorted_segments(const Signature& op) {
  op.require_dtype(1, dtypes::indices);
  op.require_rank(1, 1);
  if (op.constant(1) == nullptr) {
    return segmented_type(op, dynamic);
  }
  const Tensor wide = op.constant(1)->cast(DType::i64);
  const std::span<const std::int64_t> ids = wide.data<std::int64_t>();
  require(std::ranges::is_sorted(ids) && (ids.empty() || ids.front() >= 0), op.describe_operand(1),
          " must be sorted, and not negative");
  return segmented_type(op, ids.empty() ? 0 : add_sizes(ids.back(), 1));
}

inline void sample_sorted_segments(Sampler& draw) {
  const DType dtype = draw.dtype(dtypes::numbers);
  const Type data = draw_summands(draw, 0, Type(dtype, draw.shape(1, 3)));
  Ints ids = draw.integers(data.dim(0), 0, 3);
  std::ranges::sort(ids);
  draw_ints(draw, 1, ids);
}

inline std::optional<Range> below_segment_count(Op op) { return indices_below(constant_ints(op.operand(2))); }

template <Name N>
constexpr auto unsorted_segments() {
  return declare<N>(operands<"data", "segment_ids", "num_segments">,
                    fact::index_within<"segment_ids">(below_segment_count), infer_unsorted_segments,
                    sample_unsorted_segments);
}

}  // namespace detail

/// A row with a negative id is left out. Each segment starts from 0, 1, or the lowest or highest finite
/// number.
inline constexpr auto UnsortedSegmentSum = detail::unsorted_segments<"tf.UnsortedSegmentSum">();
inline constexpr auto UnsortedSegmentProd = detail::unsorted_segments<"tf.UnsortedSegmentProd">();
inline constexpr auto UnsortedSegmentMax = detail::unsorted_segments<"tf.UnsortedSegmentMax">();
inline constexpr auto UnsortedSegmentMin = detail::unsorted_segments<"tf.UnsortedSegmentMin">();

/// The ids are sorted, and the last one decides how many segments there are.
inline constexpr auto SegmentSum = declare<"tf.SegmentSum">(
    operands<"data", "segment_ids">, detail::infer_sorted_segments, detail::sample_sorted_segments);

namespace detail {

inline Dialect segment_ops() {
  return Dialect(UnsortedSegmentSum, UnsortedSegmentProd, UnsortedSegmentMax, UnsortedSegmentMin, SegmentSum);
}

}  // namespace detail
}  // namespace graft::tf
