// TensorFlow's ops that pick or mark elements by their indices.
#pragma once

#include <algorithm>
#include <optional>

#include "graft/dialect/tf/operands.hpp"

namespace graft::tf {
namespace detail {

inline constexpr DTypes gather_indices = dtypes::indices | DType::i16;

/// Fails if an operand is known to point outside `sizes`, which its elements index in turn.
inline void check_indices(const Signature& op, const Shape& sizes, std::size_t operand = 1) {
  if (op.constant(operand) == nullptr || sizes.empty()) {
    return;
  }
  const Tensor wide = op.constant(operand)->cast(DType::i64);
  const std::span<const std::int64_t> stored = wide.data<std::int64_t>();
  for (std::size_t i = 0; i < (wide.is_splat() ? sizes.size() : stored.size()); ++i) {
    const std::int64_t index = stored[wide.is_splat() ? 0 : i];
    const std::int64_t size = sizes[i % sizes.size()];
    require(size == dynamic || (0 <= index && index < size), "index ", index,
            " is out of range for an axis of size ", size);
  }
}

/// Operand 0 with one axis replaced by those of the indices, but for the first `batch`, which the two share.
inline Type gathered_type(const Signature& op, std::size_t axis, std::size_t batch) {
  require(batch <= axis, "axis ", axis, " is one of the ", batch, " batch axes");
  Shape shape = op.shape(0);
  const Shape& indices = op.shape(1);
  for (std::size_t i = 0; i < batch; ++i) {
    require(shape[i] == indices[i] || shape[i] == dynamic || indices[i] == dynamic, op.type(0), " and ",
            op.type(1), " differ in batch axis ", i);
    shape[i] = std::max(shape[i], indices[i]);
  }
  check_indices(op, {shape[axis]});
  shape.insert(shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis)),
               indices.begin() + static_cast<std::ptrdiff_t>(batch), indices.end());
  return op.type(0).with(std::move(shape));
}

inline Type infer_gather(const Signature& op) {
  op.require_rank(0, 1, limits::rank);
  op.require_dtype(1, dtypes::indices);
  return op.is_ranked() ? gathered_type(op, 0, 0) : op.type(0).without_shape();
}

/// Draws operand 1: indices into an axis of that size, in a shape that starts with `batch`.
inline void draw_indices(Sampler& draw, Shape batch, std::int64_t size, const Shape& last = {}) {
  const Shape own = draw.integers(draw.integer(0, 2), 1, 3);
  batch.insert(batch.end(), own.begin(), own.end());
  batch.insert(batch.end(), last.begin(), last.end());
  draw.operand(1, Type(draw.one_in(3) ? DType::i64 : DType::i32, batch),
               Range{0, static_cast<double>(size - 1)});
}

inline void sample_gather(Sampler& draw) {
  draw_indices(draw, {}, draw_tensor(draw, 0, dtypes::all, 1).dim(0));
}

inline Type infer_gather_v2(const Signature& op) {
  op.require_rank(0, 1, limits::rank);
  op.require_dtype(1, gather_indices);
  const std::optional<std::size_t> axis = known_axis(op, 2, rank_of(op.type(0)));
  if (!op.type(0).is_ranked() || !op.type(1).is_ranked()) {
    return op.type(0).without_shape();
  }
  const std::int64_t rank = op.type(1).rank();
  const std::int64_t given = op.attr<std::int64_t>("batch_dims");
  require(-rank <= given && given <= rank, "attribute 'batch_dims' is ", given, ", but ",
          op.describe_operand(1), " is ", op.type(1));
  const std::int64_t batch = given < 0 ? given + rank : given;
  if (!axis) {
    return with_rank(op.type(0), op.type(0).rank() - 1 + rank - batch);
  }
  return gathered_type(op, *axis, static_cast<std::size_t>(batch));
}

inline void sample_gather_v2(Sampler& draw) {
  const Type table = draw_tensor(draw, 0, dtypes::all, 1);
  const auto axis =
      static_cast<std::int64_t>(normalize_axis(draw.scalar(2, draw_axis(draw, table.rank())), table.rank()));
  const std::int64_t batch = draw.integer(0, axis);
  const Shape shared(table.shape().begin(), table.shape().begin() + batch);
  const bool from_back = draw.one_in(4);
  Shape shape = draw.integers(draw.integer(from_back ? 1 : 0, 2), 1, 3);
  draw.attr<std::int64_t>("batch_dims", from_back ? -std::ssize(shape) : batch);
  shape.insert(shape.begin(), shared.begin(), shared.end());
  draw.operand(1, Type(draw.dtype(gather_indices), shape),
               Range{0, static_cast<double>(table.dim(axis) - 1)});
}

/// What the coordinates in operand `i` pick from a table.
inline Type picked_by_coordinates(const Signature& op, const Type& table, std::size_t i) {
  if (!table.is_ranked() || !op.type(i).is_ranked() || op.type(i).dim(-1) == dynamic) {
    return table.without_shape();
  }
  const Shape& sizes = table.shape();
  Shape shape = op.shape(i);
  const std::int64_t depth = shape.back();
  require(depth <= table.rank(), "cannot index ", depth, " axes of ", table);
  check_indices(op, {sizes.begin(), sizes.begin() + depth}, i);
  shape.pop_back();
  shape.insert(shape.end(), sizes.begin() + depth, sizes.end());
  return table.with(std::move(shape));
}

inline Type infer_gather_nd(const Signature& op) {
  op.require_rank(0, 1, limits::rank);
  op.require_rank(1, 1, limits::rank);
  op.require_dtype(1, gather_indices);
  return picked_by_coordinates(op, op.type(0), 1);
}

inline void sample_gather_nd(Sampler& draw) {
  const Type table = draw_tensor(draw, 0, dtypes::all, 1);
  const std::int64_t depth = draw.integer(0, table.rank());
  // With no axis indexed, this reads the first size, and no index is drawn.
  draw_indices(draw, {}, *std::min_element(table.shape().begin(), table.shape().begin() + depth), {depth});
}

inline Type infer_one_hot(const Signature& op) {
  op.require_dtype(0, dtypes::integers);
  op.require_dtype(1, DType::i32);
  op.require_same_dtype(3, 2);
  for (std::size_t i = 1; i < 4; ++i) {
    op.require_rank(i, 0);
  }
  const std::int64_t axis = op.attr<std::int64_t>("axis");
  require(axis >= -1, "attribute 'axis' must be at least -1, but is ", axis);
  const std::optional<Ints> depth = known_ints(op, 1);
  require(!depth || depth->front() >= 0, op.describe_operand(1), " is negative");
  return op.type(0).is_ranked()
             ? op.type(2).with(with_new_axis(op.type(0), axis, depth ? depth->front() : dynamic).shape())
             : op.type(2).without_shape();
}

inline void sample_one_hot(Sampler& draw) {
  const auto depth = static_cast<double>(draw.scalar(1, draw.integer(1, 4)));
  const Type indices(draw.pick({DType::i32, DType::i64, DType::u8, DType::i8}), draw.shape(0, 3));
  const Type got = draw.one_in(4) ? draw.operand(0, indices) : draw.operand(0, indices, Range{-1, depth});
  draw.attr<std::int64_t>("axis", draw.integer(-1, got.rank()));
  draw.operand(3, draw.operand(2, Type(draw.dtype(), {})));
}

inline Type infer_band_part(const Signature& op) {
  op.require_rank(0, 2, limits::rank);
  op.require_same_dtype(2, 1);
  for (const std::size_t i : {1U, 2U}) {
    op.require_rank(i, 0);
    const std::optional<Ints> count = known_ints(op, i);
    const std::int64_t size = op.type(0).is_ranked() ? op.type(0).dim(i == 1 ? -2 : -1) : dynamic;
    require(!count || size == dynamic || count->front() <= size, op.describe_operand(i), " must be at most ",
            size);
  }
  return op.type(0);
}

inline void sample_band_part(Sampler& draw) {
  const Type input = draw_tensor(draw, 0, dtypes::all, 2);
  const Type count(draw.one_in(2) ? DType::i64 : DType::i32, {});
  draw.operand(1, count, Range{-2, static_cast<double>(input.dim(-2))});
  draw.operand(2, count, Range{-2, static_cast<double>(input.dim(-1))});
}

/// The domains of the indices of GatherV2, GatherNd and OneHot.
inline std::optional<Range> along_named_axis(Op op) {
  const Type& table = op.operand(0).type();
  const Ints axis = constant_ints(op.operand(2));
  if (axis.empty()) {
    return indices_below(table.is_ranked() ? table.shape() : Shape{});
  }
  return graft::detail::indices_along(op.operand(0), axis.front());
}

inline std::optional<Range> leading_axes(Op op) {
  const Type& table = op.operand(0).type();
  const Type& indices = op.operand(1).type();
  Shape sizes = table.is_ranked() ? table.shape() : Shape{};
  if (indices.is_ranked() && indices.dim(-1) > 0 && indices.dim(-1) < std::ssize(sizes)) {
    sizes.resize(static_cast<std::size_t>(indices.dim(-1)));
  }
  return indices_below(sizes);
}

inline std::optional<Range> below_depth(Op op) { return indices_below(constant_ints(op.operand(1))); }

/// Any negative count keeps a whole triangle.
inline std::optional<Range> band_counts(Op op) {
  const Type& input = op.operand(0).type();
  return Range{-1, indices_below(input.is_ranked() ? Shape{input.dim(-2), input.dim(-1)} : Shape{}).high};
}

}  // namespace detail

/// GatherV2 along the first axis. Indices are checked whatever `validate_indices` says.
inline constexpr auto Gather =
    declare<"tf.Gather">(operands<"params", "indices">, Trait::picks, fact::moves<"params">,
                         fact::index_into<"indices", "params", 0>, attribute<"validate_indices", bool>(true),
                         detail::infer_gather, detail::sample_gather);

/// The first `batch_dims` axes of `params` and `indices` go in step. An index out of range is an error.
inline constexpr auto GatherV2 = declare<"tf.GatherV2">(
    operands<"params", "indices", "axis">, Trait::picks, fact::moves<"params">,
    fact::index_within<"indices">(detail::along_named_axis), attribute<"batch_dims", std::int64_t>(0),
    detail::infer_gather_v2, detail::sample_gather_v2);

/// The last axis of `indices` holds coordinates along the leading axes of `params`.
inline constexpr auto GatherNd = declare<"tf.GatherNd">(
    operands<"params", "indices">, Trait::picks, fact::moves<"params">,
    fact::index_within<"indices">(detail::leading_axes), detail::infer_gather_nd, detail::sample_gather_nd);

/// An index out of range gives `off_value` throughout.
inline constexpr auto OneHot = declare<"tf.OneHot">(
    operands<"indices", "depth", "on_value", "off_value">, fact::moves<"on_value", "off_value">,
    fact::index_within<"indices">(detail::below_depth), attribute<"axis", std::int64_t>(-1),
    detail::infer_one_hot, detail::sample_one_hot);

/// Keeps so many diagonals below and above the main one, or all for a negative number. The rest is zero.
inline constexpr auto MatrixBandPart =
    declare<"tf.MatrixBandPart">(operands<"input", "num_lower", "num_upper">, fact::moves<"input">,
                                 fact::defined_within<"num_lower", "num_upper">(detail::band_counts),
                                 detail::infer_band_part, detail::sample_band_part);

namespace detail {

inline Dialect gather_ops() { return Dialect(Gather, GatherV2, GatherNd, OneHot, MatrixBandPart); }

}  // namespace detail
}  // namespace graft::tf
