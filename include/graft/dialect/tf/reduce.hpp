// TensorFlow's reductions over axes.
#pragma once

#include <optional>
#include <vector>

#include "graft/dialect/tf/operands.hpp"

namespace graft::tf {
namespace detail {

inline Type reduced_type(const Signature& op, DTypes allowed) {
  op.require_dtype(0, allowed);
  op.require_rank(1, 0, 1);
  const std::optional<Ints> axes = known_ints(op, 1);
  const Type& input = op.type(0);
  const bool keep = op.attr<bool>("keep_dims");
  if (!input.is_ranked()) {
    return input;
  }
  if (!axes) {
    const std::int64_t count = op.type(1).size();
    require(count <= input.rank(), "cannot reduce ", count, " axes of ", input);
    return with_rank(input, keep ? input.rank() : (count == dynamic ? dynamic : input.rank() - count));
  }
  const std::vector<bool> reduced = named_axes(*axes, input.rank());
  Shape shape;
  for (std::size_t i = 0; i < reduced.size(); ++i) {
    if (keep || !reduced[i]) {
      shape.push_back(reduced[i] ? 1 : input.shape()[i]);
    }
  }
  return input.with(std::move(shape));
}

template <const DTypes& Allowed>
Type infer_reduction(const Signature& op) {
  return reduced_type(op, Allowed);
}

inline void draw_reduction(Sampler& draw, DTypes allowed) {
  const DType dtype = draw.dtype(allowed);
  Shape shape = draw.shape();
  if (!shape.empty() && draw.one_in(5)) {
    shape[static_cast<std::size_t>(draw.integer(0, std::ssize(shape) - 1))] = 0;
  }
  const std::int64_t rank = draw.operand(0, Type(dtype, shape)).rank();
  if (rank > 0 && draw.one_in(4)) {
    draw.scalar(1, draw_axis(draw, rank));
    return;
  }
  Ints axes = draw.permutation(rank);
  axes.resize(static_cast<std::size_t>(rank == 0 || draw.one_in(8) ? 0 : draw.integer(1, rank)));
  for (std::int64_t& axis : axes) {
    axis = either_sign(draw, axis, rank);
  }
  draw_ints(draw, 1, axes);
}

template <const DTypes& Allowed>
void sample_reduction(Sampler& draw) {
  draw_reduction(draw, Allowed);
}

inline constexpr DTypes indices_and_i16 = dtypes::indices | DType::i16;

template <const DTypes& Outputs>
Type infer_arg_reduction(const Signature& op) {
  op.require_dtype(0, dtypes::all);
  op.require_rank(0, 1, limits::rank);
  const Type type = op.type(0).with(dtype_attribute(op, "output_type", Outputs));
  const std::optional<std::size_t> axis = known_axis(op, 1, rank_of(type));
  if (!axis) {
    return type.is_ranked() ? with_rank(type, type.rank() - 1) : type;
  }
  require(type.shape()[*axis] != 0, "axis ", *axis, " of ", op.type(0), " is empty");
  return without_axis(type, *axis);
}

template <const DTypes& Outputs>
void sample_arg_reduction(Sampler& draw) {
  draw.scalar(1, draw_axis(draw, draw_tensor(draw, 0, dtypes::all, 1).rank()));
  draw.attr<DType>("output_type", draw.dtype(Outputs));
}

inline Type infer_scan(const Signature& op) {
  op.require_dtype(0, dtypes::numbers);
  known_axis(op, 1, rank_of(op.type(0)));
  return op.type(0);
}

inline void sample_scan(Sampler& draw) {
  const DType dtype = draw.dtype(dtypes::numbers);
  const Shape shape = draw.one_in(4) ? Shape{draw.integer(1, 5)} : draw.shape(1);
  draw.scalar(1, draw_axis(draw, draw.operand(0, Type(dtype, shape)).rank()));
}

inline Type infer_l2_loss(const Signature& op) {
  op.require_dtype(0, dtypes::floats);
  return op.type(0).with(Shape{});
}

inline Type infer_log_softmax(const Signature& op) {
  op.require_dtype(0, dtypes::floats);
  op.require_rank(0, 1, limits::rank);
  return op.type(0);
}

inline void sample_float_rows(Sampler& draw) { draw_tensor(draw, 0, dtypes::floats, 1); }

/// An op that gives the running total along one axis.
template <Name N>
constexpr auto scan() {
  return declare<N>(operands<"x", "axis">, attribute<"exclusive", bool>(false),
                    attribute<"reverse", bool>(false), infer_scan, sample_scan);
}

template <Name N, const DTypes& Allowed>
constexpr auto reduction() {
  return declare<N>(operands<"input", "reduction_indices">, attribute<"keep_dims", bool>(false),
                    infer_reduction<Allowed>, sample_reduction<Allowed>);
}

/// An op that gives the position of an extreme along one axis.
template <Name N, const DTypes& Outputs>
constexpr auto arg_reduction() {
  return declare<N>(operands<"input", "dimension">, result_dtype<"output_type">(DType::i64),
                    infer_arg_reduction<Outputs>, sample_arg_reduction<Outputs>);
}

}  // namespace detail

/// Reductions along the axes listed, which stay with size 1 if `keep_dims`.
inline constexpr auto Sum = detail::reduction<"tf.Sum", dtypes::numbers>();
/// The mean of integers is truncated towards zero.
inline constexpr auto Mean = detail::reduction<"tf.Mean", dtypes::numbers>();
/// More reductions, as `Sum` is.
inline constexpr auto Max = detail::reduction<"tf.Max", dtypes::numbers>();
inline constexpr auto Min = detail::reduction<"tf.Min", dtypes::numbers>();
inline constexpr auto Prod = detail::reduction<"tf.Prod", dtypes::numbers>();
inline constexpr auto All = detail::reduction<"tf.All", detail::booleans>();
inline constexpr auto Any = detail::reduction<"tf.Any", detail::booleans>();

/// The first of equal extremes wins, and NaN never does.
inline constexpr auto ArgMax = detail::arg_reduction<"tf.ArgMax", detail::indices_and_i16>();
inline constexpr auto ArgMin = detail::arg_reduction<"tf.ArgMin", dtypes::indices>();

/// With `exclusive`, a total leaves out the element at its own position.
inline constexpr auto Cumsum = detail::scan<"tf.Cumsum">();
inline constexpr auto Cumprod = detail::scan<"tf.Cumprod">();

/// Half the sum of all the squares.
inline constexpr auto L2Loss =
    declare<"tf.L2Loss">(operands<"t">, detail::infer_l2_loss, detail::sample_float_rows);
/// Along the last axis.
inline constexpr auto LogSoftmax =
    declare<"tf.LogSoftmax">(operands<"logits">, detail::infer_log_softmax, detail::sample_float_rows);

namespace detail {

inline Dialect reduce_ops() {
  return Dialect(Sum, Mean, Max, Min, Prod, All, Any, ArgMax, ArgMin, Cumsum, Cumprod, L2Loss, LogSoftmax);
}

}  // namespace detail
}  // namespace graft::tf
