// TensorFlow's op that overwrites elements by their indices.
#pragma once

#include "graft/dialect/tf/gather.hpp"

namespace graft::tf {
namespace detail {

inline Type infer_scatter_update(const Signature& op) {
  op.require_dtype(1, dtypes::indices);
  op.require_same_dtype(2, 0);
  if (op.type(1).is_ranked() && (op.type(1).rank() < 2 || op.type(1).dim(-1) == 0)) {
    decline(op.describe_operand(1), " is ", op.type(1), ", which is no list of coordinates");
  }
  // TensorFlow asks only that the sizes of the updates multiply to the right numbers.
  if (const Type picked = infer_gather_nd(op); !merge(picked, op.type(2))) {
    decline(op.describe_operand(2), " is ", op.type(2), ", but the indices pick ", picked);
  }
  return op.type(0);
}

inline void sample_scatter_update(Sampler& draw) {
  const Type table = draw_tensor(draw, 0, dtypes::all, 1);
  const std::int64_t depth = draw.integer(1, table.rank());
  Shape shape(table.shape().begin() + depth, table.shape().end());
  shape.insert(shape.begin(), draw.integer(1, 3));
  const std::int64_t size = *std::min_element(table.shape().begin(), table.shape().begin() + depth);
  draw.operand(1, Type(draw.dtype(dtypes::indices), {shape.front(), depth}),
               Range{0, static_cast<double>(size - 1)});
  draw.operand(2, table.with(std::move(shape)));
}

}  // namespace detail

/// Overwrites what GatherNd would pick. Of updates to one place, the last wins.
inline constexpr auto TensorScatterUpdate = declare<"tf.TensorScatterUpdate">(
    operands<"tensor", "indices", "updates">, fact::moves<"tensor", "updates">,
    fact::index_within<"indices">(detail::leading_axes), detail::infer_scatter_update,
    detail::sample_scatter_update);

namespace detail {

inline Dialect scatter_ops() { return Dialect(TensorScatterUpdate); }

}  // namespace detail
}  // namespace graft::tf
