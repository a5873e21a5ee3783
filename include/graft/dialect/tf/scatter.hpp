// TensorFlow's ops that write elements by their indices.
#pragma once

#include <algorithm>
#include <optional>

#include "graft/dialect/tf/gather.hpp"

namespace graft::tf {
namespace detail {

/// Checks that the updates are what the coordinates would pick from `table`, and gives that.
inline Type scattered_into(const Signature& op, const Type& table, std::size_t indices, std::size_t updates) {
  op.require_dtype(indices, gather_indices);
  const Type& coordinates = op.type(indices);
  if (coordinates.is_ranked() && (coordinates.rank() < 2 || coordinates.dim(-1) == 0)) {
    decline(op.describe_operand(indices), " is ", coordinates, ", which is no list of coordinates");
  }
  // TensorFlow asks only that the sizes of the updates multiply to the right numbers.
  if (const Type picked = picked_by_coordinates(op, table, indices); !merge(picked, op.type(updates))) {
    decline(op.describe_operand(updates), " is ", op.type(updates), ", but the indices pick ", picked);
  }
  return table;
}

inline Type infer_scatter_update(const Signature& op) {
  op.require_same_dtype(2, 0);
  return scattered_into(op, op.type(0), 1, 2);
}

inline Type infer_combining_scatter(const Signature& op) {
  op.require_dtype(0, dtypes::numbers);
  return infer_scatter_update(op);
}

inline Type infer_scatter_nd(const Signature& op) {
  op.require_dtype(1, dtypes::all);
  return scattered_into(op, shaped_by(op, 2, op.type(1)), 0, 1);
}

/// Draws terms or factors. Wide integers are small, as it depends on their order whether they overflow.
inline Type draw_summands(Sampler& draw, std::size_t i, const Type& type) {
  return draw.operand(i, type,
                      dtypes::indices.contains(type.dtype()) ? std::optional(Range{-2, 2}) : std::nullopt);
}

/// Draws coordinates into `table` as operand `i`, and gives the type of what they pick.
inline Type draw_coordinates(Sampler& draw, std::size_t i, const Type& table) {
  const std::int64_t depth = draw.integer(1, table.rank());
  const std::int64_t size = *std::min_element(table.shape().begin(), table.shape().begin() + depth);
  Shape shape = draw.integers(draw.integer(1, 2), 1, 3);
  shape.front() = draw.one_in(16) ? 0 : shape.front();
  shape.push_back(depth);
  draw.operand(i, Type(draw.dtype(dtypes::indices), shape), Range{0, static_cast<double>(size - 1)});
  shape.pop_back();
  shape.insert(shape.end(), table.shape().begin() + depth, table.shape().end());
  return table.with(std::move(shape));
}

template <const DTypes& Allowed>
void sample_tensor_scatter(Sampler& draw) {
  const DType dtype = draw.dtype(Allowed);
  draw_summands(draw, 2, draw_coordinates(draw, 1, draw_summands(draw, 0, Type(dtype, draw.shape(1)))));
}

inline void sample_scatter_nd(Sampler& draw) {
  const DType dtype = draw.dtype();
  draw_summands(draw, 1, draw_coordinates(draw, 0, Type(dtype, draw_ints(draw, 2, draw.shape(1)))));
}

template <Name N>
constexpr auto combining_scatter() {
  return declare<N>(operands<"tensor", "indices", "updates">, fact::index_within<"indices">(leading_axes),
                    infer_combining_scatter, sample_tensor_scatter<dtypes::numbers>);
}

inline Type infer_sparse_to_dense(const Signature& op) {
  op.require_dtype(0, dtypes::indices);
  op.require_rank(0, 0, 2);
  op.require_rank(2, 0, 1);
  op.require_same_dtype(3, 2);
  require_one_element(op, 3);
  Type dense = shaped_by(op, 1, op.type(2));
  if (op.type(0).is_static() && dense.is_ranked()) {
    Shape list = op.shape(0);
    list.resize(2, 1);
    require(list[1] == dense.rank(), op.describe_operand(0), " is ", op.type(0), ", which does not index ",
            dense);
    check_indices(op, dense.shape(), 0);
    if (rank_of(op.type(2)) == 1) {
      merge_operand(op, 2, dense.with(Shape{list[0]}));
    }
  }
  return dense;
}

inline void sample_sparse_to_dense(Sampler& draw) {
  const DType dtype = draw.dtype();
  const Ints shape = draw_ints(draw, 1, draw.shape(1, 3));
  const std::int64_t count = draw.integer(1, 4);
  const Shape list = shape.size() == 1 && draw.one_in(2) ? Shape{count} : Shape{count, std::ssize(shape)};
  draw.operand(0, Type(draw.dtype(dtypes::indices), list), indices_below(shape));
  draw.operand(3, draw.operand(2, Type(dtype, draw.one_in(3) ? Shape{} : Shape{count})).with(Shape{}));
}

/// The coordinates that fit every axis of the result.
inline std::optional<Range> within_result(Op op) {
  return indices_below(op.result().type().is_ranked() ? op.result().shape() : Shape{});
}

}  // namespace detail

/// Overwrites what GatherNd would pick. Of updates to one place, the last wins.
inline constexpr auto TensorScatterUpdate = declare<"tf.TensorScatterUpdate">(
    operands<"tensor", "indices", "updates">, fact::moves<"tensor", "updates">,
    fact::index_within<"indices">(detail::leading_axes), detail::infer_scatter_update,
    detail::sample_tensor_scatter<dtypes::all>);

/// These combine each update with what is in its place.
inline constexpr auto TensorScatterAdd = detail::combining_scatter<"tf.TensorScatterAdd">();
inline constexpr auto TensorScatterSub = detail::combining_scatter<"tf.TensorScatterSub">();
inline constexpr auto TensorScatterMax = detail::combining_scatter<"tf.TensorScatterMax">();
inline constexpr auto TensorScatterMin = detail::combining_scatter<"tf.TensorScatterMin">();

/// Adds the updates to zeros. A sum of booleans is true if any is.
inline constexpr auto ScatterNd = declare<"tf.ScatterNd">(
    operands<"indices", "updates", "shape">, fact::index_within<"indices">(detail::within_result),
    detail::infer_scatter_nd, detail::sample_scatter_nd);

/// The values at their coordinates, and the default elsewhere. Of two at one place, the last wins.
inline constexpr auto SparseToDense =
    declare<"tf.SparseToDense">(operands<"sparse_indices", "output_shape", "sparse_values", "default_value">,
                                fact::moves<"sparse_values", "default_value">,
                                fact::index_within<"sparse_indices">(detail::within_result),
                                detail::infer_sparse_to_dense, detail::sample_sparse_to_dense);

namespace detail {

inline Dialect scatter_ops() {
  return Dialect(TensorScatterUpdate, TensorScatterAdd, TensorScatterSub, TensorScatterMax, TensorScatterMin,
                 ScatterNd, SparseToDense);
}

}  // namespace detail
}  // namespace graft::tf
