// TensorFlow's ops that move elements by amounts which may only be known at run time.
#pragma once

#include <cstdint>
#include <optional>

#include "graft/dialect/tf/window.hpp"

namespace graft::tf {
namespace detail {

inline Type infer_roll(const Signature& op) {
  op.require_rank(0, 1, limits::rank);
  op.require_dtype(1, dtypes::indices);
  op.require_rank(1, 0, 1);
  merge_operand(op, 2, op.type(1).with(op.dtype(2)));
  for (const std::int64_t axis : known_ints(op, 2).value_or(Ints{})) {
    normalize_axis(axis, op.type(0).is_ranked() ? op.type(0).rank() : limits::rank);
  }
  return op.type(0);
}

inline void sample_roll(Sampler& draw) {
  const std::int64_t rank = draw_tensor(draw, 0, dtypes::all, 1).rank();
  const Shape list = draw.integers(draw.integer(0, 1), 1, 3);
  draw.constant(2, Tensor::of(list, draw.integers(element_count(list), -rank, rank - 1)));
  draw.operand(1, Type(draw.dtype(dtypes::indices), list));
}

inline Type infer_reverse_sequence(const Signature& op) {
  op.require_dtype(1, dtypes::indices);
  const std::int64_t count = sizes_at_rank(op, 1, 1)[0];
  const auto along = op.attr<std::int64_t>("seq_dim");
  const auto batch = op.attr<std::int64_t>("batch_dim");
  const std::int64_t rank = op.type(0).is_ranked() ? op.type(0).rank() : limits::rank;
  require(along != batch && std::min(along, batch) >= 0 && std::max(along, batch) < rank,
          "attributes 'seq_dim' and 'batch_dim' must be two axes of ", op.type(0), ", but are ", along,
          " and ", batch);
  if (!op.type(0).is_ranked()) {
    return op.type(0);
  }
  agreed_size(op, "the batch", 0, op.type(0).dim(batch), 1, count);
  if (const std::int64_t most = op.type(0).dim(along); most != dynamic && op.constant(1) != nullptr) {
    const Tensor lengths = op.constant(1)->cast(DType::i64);
    for (const std::int64_t length : lengths.data<std::int64_t>()) {
      require(0 <= length && length <= most, "cannot reverse ", length, " of ", most, " elements");
    }
  }
  return op.type(0);
}

inline void sample_reverse_sequence(Sampler& draw) {
  const Type input = draw_tensor(draw, 0, dtypes::all, 2);
  const Ints axes = draw.permutation(input.rank());
  const std::int64_t most = input.dim(draw.attr<std::int64_t>("seq_dim", axes.at(0)));
  const std::int64_t count = input.dim(draw.attr<std::int64_t>("batch_dim", axes.at(1)));
  draw.operand(1, Type(draw.dtype(dtypes::indices), {count}), Range{0, static_cast<double>(most)});
}

inline std::optional<Range> sequence_lengths(Op op) {
  return Range{1, graft::detail::indices_along(op.operand(0), op.attr<std::int64_t>("seq_dim")).high + 1};
}

inline Type infer_update_slice(const Signature& op) {
  op.require_same_dtype(1, 0);
  known_vector(op, 2, rank_of(op.type(0)));
  if (op.type(0).is_ranked()) {
    const Shape update = sizes_at_rank(op, 1, op.type(0).rank());
    for (std::size_t k = 0; k < update.size(); ++k) {
      require(op.shape(0)[k] == dynamic || update[k] <= op.shape(0)[k], op.describe_operand(1), " is ",
              op.type(1), ", which does not fit into ", op.type(0));
    }
  }
  return op.type(0);
}

inline void sample_update_slice(Sampler& draw) {
  const Type input = draw_tensor(draw, 0, dtypes::all, 1);
  Shape update = input.shape();
  for (std::int64_t& size : update) {
    size = draw.integer(draw.one_in(16) ? 0 : 1, size);
  }
  draw.operand(1, input.with(update));
  draw.operand(2, Type(draw.dtype(dtypes::indices), {input.rank()}));
}

}  // namespace detail

/// Moves elements `shift` places along each `axis`. What leaves at one end enters at the other.
inline constexpr auto Roll = declare<"tf.Roll">(operands<"input", "shift", "axis">, fact::moves<"input">,
                                                detail::infer_roll, detail::sample_roll);

/// Reverses the start of each sequence, and leaves the rest.
inline constexpr auto ReverseSequence = declare<"tf.ReverseSequence">(
    operands<"input", "seq_lengths">, fact::moves<"input">,
    fact::index_within<"seq_lengths">(detail::sequence_lengths), attribute<"seq_dim", std::int64_t>,
    attribute<"batch_dim", std::int64_t>(0), detail::infer_reverse_sequence, detail::sample_reverse_sequence);

/// Overwrites the box that starts at `indices`. One that would stick out is moved back in.
inline constexpr auto XlaDynamicUpdateSlice = declare<"tf.XlaDynamicUpdateSlice">(
    operands<"input", "update", "indices">, fact::moves<"input", "update">, detail::infer_update_slice,
    detail::sample_update_slice);

namespace detail {

inline Dialect displacing_ops() { return Dialect(Roll, ReverseSequence, XlaDynamicUpdateSlice); }

}  // namespace detail
}  // namespace graft::tf
