// TensorFlow's ops that make a tensor from types or from a few scalars, and EnsureShape, which checks a type.
#pragma once

#include <charconv>
#include <cmath>
#include <string_view>

#include "graft/dialect/tf/shape.hpp"

namespace graft::tf {
namespace detail {

inline Type infer_rank(const Signature& /*op*/) { return {DType::i32, {}}; }
inline void sample_one_tensor(Sampler& draw) { draw_tensor(draw, 0); }

inline Type infer_size(const Signature& op) { return {dtype_attribute(op, "out_type", dtypes::indices), {}}; }

inline Types infer_shape_n(const Signature& op) {
  require(op.operand_count() > 0, "takes at least 1 operand");
  Types shapes;
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    op.require_same_dtype(i, 0);
    shapes.emplace_back(dtype_attribute(op, "out_type", dtypes::indices), Shape{rank_of(op.type(i))});
  }
  return shapes;
}

inline void sample_shape_n(Sampler& draw) {
  const std::size_t count = draw_list_length(draw, 1);
  const DType dtype = draw_tensor(draw, 0).dtype();
  for (std::size_t i = 1; i < count; ++i) {
    draw_tensor(draw, i, dtype);
  }
  draw.attr<DType>("out_type", draw.dtype(dtypes::indices));
}

inline Type infer_like(const Signature& op) {
  op.require_dtype(0, dtypes::all);
  return op.type(0);
}

inline Type infer_empty(const Signature& op) {
  return shaped_by(op, 0, Type::unranked(dtype_attribute(op, "dtype", dtypes::all)));
}

inline void sample_empty(Sampler& draw) {
  draw.attr<DType>("dtype", draw.dtype());
  draw.ints(0, draw.shape());
}

inline Type infer_broadcast_args(const Signature& op) {
  op.require_same_dtype(1, 0);
  const std::optional<Ints> left = known_vector(op, 0);
  const std::optional<Ints> right = known_vector(op, 1);
  if (left && right && !broadcast(*left, *right)) {
    fail("the shapes ", *left, " and ", *right, " do not broadcast");
  }
  return {op.dtype(0), {op.is_static() ? std::max(op.type(0).size(), op.type(1).size()) : dynamic}};
}

/// Only a size of 1 broadcasts with every other.
inline std::optional<Range> any_fit(Op /*op*/) { return Range{1, 1}; }

inline void sample_broadcast_args(Sampler& draw) {
  const DType dtype = draw.dtype(dtypes::indices);
  draw.ints(1, draw.related(draw.ints(0, draw.shape(1), dtype)), dtype);
}

/// How many steps of `delta` lie between the ends. Floats are rounded to their own type along the way.
inline double range_length(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  const auto step = delta.at<double>(0);
  const double span = limit.at<double>(0) - start.at<double>(0);
  require(step != 0 && (step > 0 ? span >= 0 : span <= 0), "steps of ", step, " do not lead from ",
          start.at<double>(0), " to ", limit.at<double>(0));
  if (dtypes::floats.contains(start.dtype())) {
    const auto rounded = [&](double value) { return Tensor::splat(start.type(), value).at<double>(0); };
    return std::ceil(rounded(rounded(span) / step));
  }
  // Unsigned, as the distance between two i64 need not be one.
  const auto bits = [](const Tensor& number) {
    return static_cast<std::uint64_t>(number.at<std::int64_t>(0));
  };
  const std::uint64_t distance = step > 0 ? bits(limit) - bits(start) : bits(start) - bits(limit);
  const std::uint64_t stride = step > 0 ? bits(delta) : 0 - bits(delta);
  const std::uint64_t count = (distance / stride) + (distance % stride != 0 ? 1 : 0);
  return static_cast<double>(count);
}

inline Type infer_range(const Signature& op) {
  op.require_dtype(0, dtypes::numbers);
  for (std::size_t i = 0; i < 3; ++i) {
    op.require_same_dtype(i, 0);
    op.require_rank(i, 0);
  }
  if (op.constant(0) == nullptr || op.constant(1) == nullptr || op.constant(2) == nullptr) {
    return with_rank(op.type(0), 1);
  }
  const double length = range_length(*op.constant(0), *op.constant(1), *op.constant(2));
  if (!(length <= static_cast<double>(limits::elements))) {
    fail(Error::Kind::limit, "a range of ", length, " numbers is past the limit of ", limits::elements);
  }
  return {op.dtype(0), {static_cast<std::int64_t>(length)}};
}

inline void sample_range(Sampler& draw) {
  const Type scalar(draw.dtype(floats_and_indices), {});
  const double unit = dtypes::floats.contains(scalar.dtype()) ? draw.pick({0.25, 0.1}) : 1;
  const std::int64_t start = draw.integer(-5, 5);
  const std::int64_t sign = draw.pick({1, -1});
  const Ints numbers{start, start + (sign * draw.integer(1, 9)), sign * draw.integer(1, 3)};
  for (std::size_t i = 0; i < 3; ++i) {
    draw.constant(i, Tensor::splat(scalar, unit * static_cast<double>(numbers[i])));
  }
}

inline constexpr std::string_view shape_prefix = "#tf_type.shape<";

/// The elements of `type` in a shape that is spelt as `#tf_type.shape<?x3>`.
inline Type with_spelt_shape(const Type& type, std::string_view text) {
  require(text.starts_with(shape_prefix) && text.ends_with('>'), graft::detail::quote(text), " is no shape");
  std::string_view rest = text.substr(shape_prefix.size(), text.size() - shape_prefix.size() - 1);
  if (rest == "*") {
    return type.without_shape();
  }
  Shape shape;
  while (!rest.empty()) {
    const std::string_view size = rest.substr(0, rest.find('x'));
    const char* const end = std::to_address(size.end());
    const auto read = std::from_chars(std::to_address(size.begin()), end, shape.emplace_back(dynamic));
    require(size == "?" || (read.ec == std::errc{} && read.ptr == end), graft::detail::quote(text),
            " is no shape");
    rest.remove_prefix(std::min(size.size() + 1, rest.size()));
  }
  return type.with(std::move(shape));
}

inline Type infer_ensure_shape(const Signature& op) {
  return merge_operand(op, 0, with_spelt_shape(op.type(0), op.attr<Verbatim>("shape").text));
}

inline void sample_ensure_shape(Sampler& draw) {
  const Type input = draw_tensor(draw, 0);
  std::string sizes;
  for (const std::int64_t size : input.shape()) {
    sizes += str(sizes.empty() ? "" : "x", draw.one_in(3) ? "?" : str(size));
  }
  draw.attr<Verbatim>("shape", {str(shape_prefix, draw.one_in(5) ? "*" : sizes, '>')});
}

}  // namespace detail

/// The number of axes, as a scalar.
inline constexpr auto Rank =
    declare<"tf.Rank">(operands<"input">, Trait::types_only, detail::infer_rank, detail::sample_one_tensor);

/// The number of elements, as a scalar.
inline constexpr auto Size = declare<"tf.Size">(operands<"input">, result_dtype<"out_type">(DType::i32),
                                                Trait::types_only, detail::infer_size, detail::sample_shape);

/// The shape of each operand.
inline constexpr auto ShapeN =
    declare<"tf.ShapeN">(operands<"input...">, result_dtype<"out_type">(DType::i32), Trait::types_only,
                         detail::infer_shape_n, detail::sample_shape_n);

/// Zeros, or ones, of the type of `x`.
inline constexpr auto ZerosLike =
    declare<"tf.ZerosLike">(operands<"x">, Trait::types_only, detail::infer_like, detail::sample_one_tensor);
inline constexpr auto OnesLike =
    declare<"tf.OnesLike">(operands<"x">, Trait::types_only, detail::infer_like, detail::sample_one_tensor);

/// Zeros. Without `init`, TensorFlow may give anything.
inline constexpr auto Empty =
    declare<"tf.Empty">(operands<"shape">, result_dtype<"dtype">, attribute<"init", bool>(false),
                        detail::infer_empty, detail::sample_empty);

/// The shape that two shapes broadcast to.
inline constexpr auto BroadcastArgs =
    declare<"tf.BroadcastArgs">(operands<"s0", "s1">, fact::defined_within<"s0", "s1">(detail::any_fit),
                                detail::infer_broadcast_args, detail::sample_broadcast_args);

/// From `start` in steps of `delta`, up to and without `limit`.
inline constexpr auto Range =
    declare<"tf.Range">(operands<"start", "limit", "delta">, detail::infer_range, detail::sample_range);

/// Its input, which must fit `shape`. That is spelt as in MLIR: `#tf_type.shape<?x3>`.
inline constexpr auto EnsureShape =
    declare<"tf.EnsureShape">(operands<"input">, fact::moves<"input">, attribute<"shape", Verbatim>,
                              detail::infer_ensure_shape, detail::sample_ensure_shape);

namespace detail {

inline Dialect generating_ops() {
  return Dialect(Rank, Size, ShapeN, ZerosLike, OnesLike, Empty, BroadcastArgs, tf::Range, EnsureShape);
}

}  // namespace detail
}  // namespace graft::tf
