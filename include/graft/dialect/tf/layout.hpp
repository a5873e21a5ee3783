// TensorFlow's ops that reorder, pad, join and split tensors.
#pragma once

#include <optional>

#include "graft/dialect/tf/operands.hpp"

namespace graft::tf {
namespace detail {

inline Type infer_transpose(const Signature& op) {
  const std::optional<Ints> order = known_vector(op, 1, rank_of(op.type(0)));
  Type input = op.type(0).is_ranked() ? op.type(0) : with_rank(op.type(0), op.type(1).size());
  if (!order) {
    return with_rank(input, rank_of(input));
  }
  named_axes(*order, input.rank());
  Shape shape;
  for (const std::int64_t axis : *order) {
    require(axis >= 0, op.describe_operand(1), " has a negative axis: ", *order);
    shape.push_back(input.dim(axis));
  }
  return input.with(std::move(shape));
}

inline void sample_transpose(Sampler& draw) {
  draw_ints(draw, 1, draw.permutation(draw_tensor(draw, 0).rank()));
}

/// For Pad, and for PadV2 with its third operand.
inline Type infer_pad(const Signature& op) {
  if (op.operand_count() == 3) {
    op.require_same_dtype(2, 0);
    op.require_rank(2, 0);
  }
  const std::optional<Ints> amounts = known_ints(op, 1);
  const std::int64_t rank = merge_operand(op, 1, Type(op.dtype(1), {rank_of(op.type(0)), 2})).dim(0);
  if (!amounts) {
    return with_rank(op.type(0), rank);
  }
  Shape shape = (op.type(0).is_ranked() ? op.type(0) : with_rank(op.type(0), rank)).shape();
  for (std::size_t i = 0; i < amounts->size(); ++i) {
    require((*amounts)[i] >= 0, op.describe_operand(1), " has a negative amount: ", *amounts);
    shape[i / 2] = add_sizes(shape[i / 2], (*amounts)[i]);
  }
  return op.type(0).with(std::move(shape));
}

inline Type draw_padded(Sampler& draw) {
  Type input = draw_tensor(draw, 0);
  const Tensor amounts = Tensor::of<std::int64_t>({input.rank(), 2}, draw.integers(2 * input.rank(), 0, 2));
  draw.constant(1, draw.one_in(4) ? amounts : amounts.cast(DType::i32));
  return input;
}

inline void sample_pad(Sampler& draw) { draw_padded(draw); }
inline void sample_pad_v2(Sampler& draw) { draw.operand(2, draw_padded(draw).with(Shape{})); }

inline Type infer_concat(const Signature& op) {
  const std::size_t count = op.operand_count() - 1;
  require(count > 0, "takes at least 1 value");
  Type result = op.type(0).without_shape();
  for (std::size_t i = 0; i < count; ++i) {
    op.require_rank(i, 1, limits::rank);
    result = merge_operand(op, i, result);
    result = with_rank(result, rank_of(result));
  }
  const std::optional<std::size_t> axis = known_axis(op, count, rank_of(result));
  if (!axis) {
    return result;
  }
  std::int64_t total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Type part = merge_operand(op, i, result);
    total = add_sizes(total, part.shape()[*axis]);
    result = with_size(part, *axis, dynamic);
  }
  return with_size(result, *axis, total);
}

inline void sample_concat(Sampler& draw) {
  const std::size_t count = draw_list_length(draw, 2);
  const std::size_t leader = leading_operand(draw, count);
  const Type type = draw_tensor(draw, leader, dtypes::all, 1);
  const std::size_t axis = normalize_axis(draw.scalar(count, draw_axis(draw, type.rank())), type.rank());
  for (std::size_t i = 0; i < count; ++i) {
    if (i != leader) {
      draw.operand(i, with_size(type, axis, draw.integer(1, 3)));
    }
  }
}

inline Type infer_pack(const Signature& op) {
  const Type type = common_type(op);
  const auto count = static_cast<std::int64_t>(op.operand_count());
  return type.is_ranked() ? with_new_axis(type, op.attr<std::int64_t>("axis"), count) : type;
}

inline void sample_pack(Sampler& draw) {
  draw.attr<std::int64_t>("axis", draw_axis(draw, draw_alike(draw, dtypes::all).rank() + 1));
}

/// The value of an attribute that gives the number of results.
inline std::int64_t count_attribute(const Signature& op, std::string_view name, std::int64_t least) {
  const std::int64_t count = op.attr<std::int64_t>(name);
  require(count >= least, "attribute '", name, "' must be at least ", least, ", but is ", count);
  if (count > limits::results) {
    fail(Error::Kind::limit, count, " results are past the limit of ", limits::results);
  }
  return count;
}

inline Types infer_unpack(const Signature& op) {
  const std::int64_t count = count_attribute(op, "num", 0);
  Type part = op.type(0);
  if (part.is_ranked()) {
    const std::size_t axis = normalize_axis(op.attr<std::int64_t>("axis"), part.rank());
    require(part.shape()[axis] == count || part.shape()[axis] == dynamic, "cannot unpack axis ", axis, " of ",
            part, " into ", count);
    part = without_axis(part, axis);
  }
  Types parts(static_cast<std::size_t>(count), part);
  return parts;
}

inline void sample_unpack(Sampler& draw) {
  const Type input = draw_tensor(draw, 0, dtypes::all, 1);
  draw.attr<std::int64_t>("num", input.dim(draw.attr<std::int64_t>("axis", draw_axis(draw, input.rank()))));
}

inline Types infer_split(const Signature& op) {
  const std::int64_t count = count_attribute(op, "num_split", 1);
  op.require_dtype(0, DType::i32);
  op.require_rank(1, 1, limits::rank);
  const Type& input = op.type(1);
  Type part = with_rank(input, rank_of(input));
  if (const std::optional<std::size_t> axis = known_axis(op, 0, rank_of(input))) {
    const std::int64_t size = input.shape()[*axis];
    require(size == dynamic || size % count == 0, "cannot split axis ", *axis, " of ", input, " into ",
            count);
    part = with_size(input, *axis, size == dynamic ? dynamic : size / count);
  }
  Types parts(static_cast<std::size_t>(count), part);
  return parts;
}

inline void sample_split(Sampler& draw) {
  const Type input = draw_tensor(draw, 1, dtypes::all, 1);
  const std::int64_t size = input.dim(draw.scalar(0, draw_axis(draw, input.rank())));
  const std::int64_t count = draw.integer(1, 4);
  draw.attr<std::int64_t>("num_split", size % count == 0 ? count : size);
}

/// For DepthToSpace, and for SpaceToDepth, which undoes it.
template <bool ToSpace>
Type infer_blocks(const Signature& op) {
  const Text& format = op.attr<Text>("data_format");
  if (format != "NHWC" && format != "NCHW") {
    fail(format == "NCHW_VECT_C" ? Error::Kind::unsupported : Error::Kind::invalid,
         "attribute 'data_format' must be NHWC or NCHW, but is ", graft::detail::quote(format));
  }
  const std::int64_t block = op.attr<std::int64_t>("block_size");
  require(block >= 2, "attribute 'block_size' must be at least 2, but is ", block);
  const std::int64_t area = element_count({block, block});
  op.require_rank(0, 4);
  Shape shape = op.type(0).is_ranked() ? op.shape(0) : Shape(4, dynamic);
  for (std::size_t axis = 1; axis < 4; ++axis) {
    const bool is_depth = axis == (format == "NHWC" ? 3 : 1);
    const std::int64_t factor = is_depth ? area : block;
    if (std::int64_t& size = shape[axis]; size != dynamic && is_depth == ToSpace) {
      require(size % factor == 0, "axis ", axis, " of ", op.type(0), " is not a multiple of ", factor);
      size /= factor;
    } else {
      size = element_count({size, factor});
    }
  }
  return op.type(0).with(std::move(shape));
}

template <bool ToSpace>
void sample_blocks(Sampler& draw) {
  const bool channels_last = draw.attr<Text>("data_format", draw.one_in(3) ? "NCHW" : "NHWC") == "NHWC";
  const std::int64_t block = draw.attr<std::int64_t>("block_size", draw.integer(2, 3));
  Shape shape = draw.integers(4, 1, 3);
  for (std::size_t axis = 1; axis < 4; ++axis) {
    const bool is_depth = axis == (channels_last ? 3 : 1);
    shape[axis] *= is_depth != ToSpace ? 1 : (is_depth ? block * block : block);
  }
  draw.operand(0, Type(draw.dtype(), shape));
}

template <Name N, bool ToSpace>
constexpr auto block_rearrangement() {
  return declare<N>(operands<"input">, fact::moves<"input">, attribute<"block_size", std::int64_t>,
                    detail::data_format("NHWC"), infer_blocks<ToSpace>, sample_blocks<ToSpace>);
}

}  // namespace detail

/// Axis `i` of the result is axis `perm[i]` of `x`.
inline constexpr auto Transpose = declare<"tf.Transpose">(operands<"x", "perm">, fact::moves<"x">,
                                                          detail::infer_transpose, detail::sample_transpose);

/// `paddings` has a row for each axis: the amounts before and after.
inline constexpr auto Pad = declare<"tf.Pad">(operands<"input", "paddings">, fact::moves<"input">,
                                              detail::infer_pad, detail::sample_pad);
/// `Pad`, with a scalar in place of zero.
inline constexpr auto PadV2 =
    declare<"tf.PadV2">(operands<"input", "paddings", "constant_values">,
                        fact::moves<"input", "constant_values">, detail::infer_pad, detail::sample_pad_v2);

/// Joins tensors along an axis that they have.
inline constexpr auto ConcatV2 = declare<"tf.ConcatV2">(operands<"values...", "axis">, fact::moves<"values">,
                                                        detail::infer_concat, detail::sample_concat);

/// Stacks tensors along a new axis.
inline constexpr auto Pack =
    declare<"tf.Pack">(operands<"values...">, fact::moves<"values">, attribute<"axis", std::int64_t>(0),
                       detail::infer_pack, detail::sample_pack);

/// Each slice along an axis, without that axis.
inline constexpr auto Unpack =
    declare<"tf.Unpack">(operands<"value">, fact::moves<"value">, result_count<"num">,
                         attribute<"axis", std::int64_t>(0), detail::infer_unpack, detail::sample_unpack);

/// Cuts an axis into equal parts.
inline constexpr auto Split =
    declare<"tf.Split">(operands<"split_dim", "value">, fact::moves<"value">, result_count<"num_split">,
                        detail::infer_split, detail::sample_split);

/// These trade channels for square blocks of pixels, and back.
inline constexpr auto DepthToSpace = detail::block_rearrangement<"tf.DepthToSpace", true>();
inline constexpr auto SpaceToDepth = detail::block_rearrangement<"tf.SpaceToDepth", false>();

namespace detail {

inline Dialect layout_ops() {
  return Dialect(Transpose, Pad, PadV2, ConcatV2, Pack, Unpack, Split, DepthToSpace, SpaceToDepth);
}

}  // namespace detail
}  // namespace graft::tf
