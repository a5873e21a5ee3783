// TFLite's ops that move elements, or make them from a few scalars. Most are TensorFlow's under another name.
#pragma once

#include <cstdint>
#include <utility>

#include "graft/dialect/tf/gather.hpp"
#include "graft/dialect/tf/generate.hpp"
#include "graft/dialect/tf/image.hpp"
#include "graft/dialect/tf/rearrange.hpp"
#include "graft/dialect/tf/slice.hpp"
#include "graft/dialect/tfl/elementwise.hpp"

namespace graft::tfl {
namespace detail {

template <auto Infer>
Types infer_parts(const Signature& op) {
  return moving<Infer>(op.with({{"num_split", tfd::count_attribute(op, "num_splits", 1)}}));
}

template <bool ToSpace>
Type infer_blocks(const Signature& op) {
  return moving<tfd::infer_blocks<ToSpace>>(
      op.with({{"block_size", op.attr<std::int64_t>("block_size")}, {"data_format", "NHWC"}}));
}

inline Type infer_strided_slice(const Signature& op) {
  if (op.attr<bool>("offset")) {
    decline("an end that is counted from the start, by attribute 'offset', is not supported");
  }
  // TFLite then takes the first element whatever `begin` says, and TensorFlow ignores the mask.
  auto both = static_cast<std::uint64_t>(op.attr<std::int64_t>("begin_mask")) &
              static_cast<std::uint64_t>(op.attr<std::int64_t>("shrink_axis_mask"));
  const std::optional<Ints> begin = tfd::known_vector(op, 1);
  for (std::size_t i = 0; both != 0 && (!begin || i < begin->size()); ++i, both >>= 1U) {
    if ((both & 1U) != 0 && (!begin || (*begin)[i] != 0)) {
      decline("an axis that is both dropped and in 'begin_mask' must begin at 0");
    }
  }
  return moving<tfd::infer_strided_slice>(op);
}

inline void sample_strided_slice(Sampler& draw) {
  sample_moving<tfd::sample_strided_slice>(draw);
  draw.attr<bool>("offset", false);
}

inline Type infer_padv2(const Signature& op) {
  check_same_quantization(op, 0, 2);
  return moving<tfd::infer_pad>(op);
}

inline Type infer_concatenation(const Signature& op) {
  require(op.operand_count() > 0, "takes at least 1 operand");
  Type result = op.type(0).without_shape();
  std::int64_t total = 0;
  std::size_t axis = 0;
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    check_scheme(op, i);
    const Quantization& own = op.type(i).quantization();
    if (!bytes.contains(op.dtype(0)) || own.empty() || !result.is_quantized()) {
      check_same_quantization(op, 0, i);
    }
    op.require_same_dtype(i, 0);
    const Type part = tfd::merge_operand(op, i, result.with(own)).with(result.quantization());
    if (!part.is_ranked()) {
      total = dynamic;
      continue;
    }
    axis = normalize_axis(op.attr<std::int64_t>("axis"), part.rank());
    total = tfd::add_sizes(total, part.shape()[axis]);
    result = tfd::with_size(part, axis, dynamic);
  }
  if (op.attr<Text>("fused_activation_function") != "NONE") {
    decline("a concatenation with an activation is not supported");
  }
  if (relabelled(op, result) != result && !bytes.contains(result.dtype())) {
    decline("only bytes can be requantised by a concatenation");
  }
  result = relabelled(op, result);
  return result.is_ranked() ? tfd::with_size(result, axis, total) : result;
}

inline void draw_concatenation(Sampler& draw) {
  const std::size_t count = tfd::draw_list_length(draw, 1);
  const std::size_t leader = tfd::leading_operand(draw, count);
  const Type type = tfd::draw_tensor(draw, leader, dtypes::all, 1);
  const std::int64_t axis = draw.attr<std::int64_t>("axis", tfd::draw_axis(draw, type.rank()));
  for (std::size_t i = 0; i < count; ++i) {
    const Type part = tfd::with_size(type, normalize_axis(axis, type.rank()), draw.integer(1, 3));
    const bool differs = type.is_quantized() && bytes.contains(type.dtype()) && draw.one_in(3);
    draw.operand(
        i, differs ? part.with(draw_quantization(draw, type.quantization().scale(), type.dtype())) : part);
  }
  draw.attr<Quantization>("quantization", type.quantization());
}

inline Type infer_gather(const Signature& op) {
  check_scheme(op, 0);
  op.require_rank(0, 1, limits::rank);
  op.require_dtype(1, tfd::gather_indices);
  if (!op.is_ranked()) {
    return op.type(0).without_shape();
  }
  const std::int64_t rank = op.type(1).rank();
  const std::int64_t batch = op.attr<std::int64_t>("batch_dims");
  require(-rank <= batch && batch <= rank, "attribute 'batch_dims' is ", batch, ", but ",
          op.describe_operand(1), " is ", op.type(1));
  return tfd::gathered_type(op, normalize_axis(op.attr<std::int64_t>("axis"), op.type(0).rank()),
                            static_cast<std::size_t>(batch < 0 ? batch + rank : batch));
}

inline void draw_gather(Sampler& draw) {
  const Type table = tfd::draw_tensor(draw, 0, dtypes::all, 1);
  const std::int64_t axis = draw.attr<std::int64_t>("axis", tfd::draw_axis(draw, table.rank()));
  const std::int64_t batch = draw.integer(0, static_cast<std::int64_t>(normalize_axis(axis, table.rank())));
  draw.attr<std::int64_t>("batch_dims", batch);
  tfd::draw_indices(draw, {table.shape().begin(), table.shape().begin() + batch}, table.dim(axis));
}

inline std::optional<Range> along_axis(Op op) {
  return graft::detail::indices_along(op.operand(0), op.attr<std::int64_t>("axis"));
}

inline Type infer_embedding_lookup(const Signature& op) {
  check_scheme(op, 1);
  op.require_dtype(0, DType::i32);
  op.require_rank(1, 2, limits::rank);
  const std::int64_t count = tfd::sizes_at_rank(op, 0, 1)[0];
  return op.type(1).is_ranked() ? tfd::with_size(op.type(1), 0, count) : op.type(1);
}

inline void draw_embedding_lookup(Sampler& draw) {
  const auto rows = static_cast<double>(tfd::draw_tensor(draw, 1, dtypes::all, 2).dim(0));
  draw.operand(0, Type(DType::i32, {draw.integer(1, 4)}), Range{0, rows - 1});
}

inline Type infer_resize_bilinear(const Signature& op) {
  check_computed(op, 0, reals);
  return tfd::infer_resize_nearest(op);
}

/// An op that is TensorFlow's, on operands that may also be quantised.
template <Name N, auto Infer, auto Sample, Name... Operands>
constexpr auto same_as_tf(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<Operands...>, moving<Infer>, sample_moving<Sample>, more...);
}

template <Name N, bool ToSpace>
constexpr auto block_rearrangement() {
  return declare<N>(operands<"input">, fact::moves<"input">, attribute<"block_size", std::int64_t>,
                    infer_blocks<ToSpace>, sample_moving<tfd::sample_blocks<ToSpace>>);
}

template <Name N>
constexpr auto resize(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<"input", "size">, attribute<"align_corners", bool>(false),
                    attribute<"half_pixel_centers", bool>(false), more...);
}

}  // namespace detail

// clang-format off
/// These move elements as TensorFlow's ops of like names do, and keep their quantisation.
inline constexpr auto reshape =
    detail::same_as_tf<"tfl.reshape", tf::detail::infer_reshape, tf::detail::sample_reshape, "input", "shape">(
        fact::moves<"input">);
inline constexpr auto squeeze =
    detail::same_as_tf<"tfl.squeeze", tf::detail::infer_squeeze, tf::detail::sample_squeeze, "input">(
        attribute<"squeeze_dims", Ints>(default_ints<>), fact::moves<"input">);
inline constexpr auto expand_dims = detail::same_as_tf<
    "tfl.expand_dims", tf::detail::infer_expand_dims, tf::detail::sample_expand_dims, "input", "dim">(
        fact::moves<"input">);
inline constexpr auto broadcast_to = detail::same_as_tf<
    "tfl.broadcast_to", tf::detail::infer_broadcast_to, tf::detail::sample_broadcast_to, "input", "shape">(
        fact::moves<"input">);
inline constexpr auto transpose = detail::same_as_tf<
    "tfl.transpose", tf::detail::infer_transpose, tf::detail::sample_transpose, "input", "perm">(
        fact::moves<"input">);
inline constexpr auto slice =
    detail::same_as_tf<"tfl.slice", tf::detail::infer_slice, tf::detail::sample_slice, "input", "begin", "size">(
        fact::moves<"input">,
        fact::index_within<"begin">(tf::detail::slice_starts));
inline constexpr auto tile =
    detail::same_as_tf<"tfl.tile", tf::detail::infer_tile, tf::detail::sample_tile, "input", "multiples">(
        fact::moves<"input">);
inline constexpr auto reverse_v2 =
    detail::same_as_tf<"tfl.reverse_v2", tf::detail::infer_reverse, tf::detail::sample_reverse, "input", "axis">(
        fact::moves<"input">);
/// Pads with zero, which for a quantised input is its zero point.
inline constexpr auto pad =
    detail::same_as_tf<"tfl.pad", tf::detail::infer_pad, tf::detail::sample_pad, "input", "padding">(
        fact::moves<"input">);
/// As TensorFlow's `PadV2` and `MirrorPad`.
inline constexpr auto padv2 = detail::same_as_tf<
    "tfl.padv2", detail::infer_padv2, tf::detail::sample_pad_v2, "input", "padding", "constant_values">(
    fact::moves<"input", "constant_values">);
inline constexpr auto mirror_pad = detail::same_as_tf<
    "tfl.mirror_pad", tf::detail::infer_mirror_pad, tf::detail::sample_mirror_pad, "input", "pad">(
    attribute<"mode", Text>.among(texts<"REFLECT", "SYMMETRIC">), fact::moves<"input">);
/// Pads as `pad` does.
inline constexpr auto space_to_batch_nd = detail::same_as_tf<
    "tfl.space_to_batch_nd", tf::detail::infer_batched_blocks<true>, tf::detail::sample_space_to_batch, "input",
    "block_shape", "paddings">(fact::moves<"input">);
/// Undoes `space_to_batch_nd`.
inline constexpr auto batch_to_space_nd = detail::same_as_tf<
    "tfl.batch_to_space_nd", tf::detail::infer_batched_blocks<false>, tf::detail::sample_batch_to_space, "input",
    "block_shape", "indices">(fact::moves<"input">);
/// `values_count` only repeats the number of operands.
inline constexpr auto pack =
    detail::same_as_tf<"tfl.pack", tf::detail::infer_pack, tf::detail::sample_pack, "values...">(
        attribute<"axis", std::int64_t>(0), attribute<"values_count", std::int64_t>(0), fact::moves<"values">);
/// As TensorFlow's ops of like names.
inline constexpr auto unpack =
    detail::same_as_tf<"tfl.unpack", tf::detail::infer_unpack, tf::detail::sample_unpack, "input">(
        result_count<"num">, attribute<"axis", std::int64_t>(0), fact::moves<"input">);
inline constexpr auto gather_nd = detail::same_as_tf<
    "tfl.gather_nd", tf::detail::infer_gather_nd, tf::detail::sample_gather_nd, "params", "indices">(
    fact::moves<"params">, fact::index_within<"indices">(tf::detail::leading_axes));
inline constexpr auto fill =
    detail::same_as_tf<"tfl.fill", tf::detail::infer_fill, tf::detail::sample_fill, "dims", "input">(
        fact::moves<"input">);
inline constexpr auto shape =
    detail::same_as_tf<"tfl.shape", tf::detail::infer_shape, tf::detail::sample_shape, "input">(
        result_dtype<"out_type">(DType::i32), Trait::types_only);
// clang-format on

/// As TensorFlow's `StridedSlice`, `Split` and `SplitV`.
inline constexpr auto strided_slice = declare<"tfl.strided_slice">(
    operands<"input", "begin", "end", "strides">, fact::moves<"input">,
    fact::index_within<"begin">(tf::detail::strided_starts), attribute<"begin_mask", std::int64_t>(0),
    attribute<"end_mask", std::int64_t>(0), attribute<"ellipsis_mask", std::int64_t>(0),
    attribute<"new_axis_mask", std::int64_t>(0), attribute<"shrink_axis_mask", std::int64_t>(0),
    attribute<"offset", bool>(false), detail::infer_strided_slice, detail::sample_strided_slice);
inline constexpr auto split = declare<"tfl.split">(
    operands<"split_dim", "value">, fact::moves<"value">, result_count<"num_splits">,
    detail::infer_parts<tf::detail::infer_split>, detail::sample_moving<tf::detail::sample_split>);
inline constexpr auto split_v = declare<"tfl.split_v">(
    operands<"value", "size_splits", "split_dim">, fact::moves<"value">, result_count<"num_splits">,
    detail::infer_parts<tf::detail::infer_split_v>, detail::sample_moving<tf::detail::sample_split_v>);
/// As in TFLite, it has no activation. Bytes that are quantised otherwise than the result are converted.
inline constexpr auto concatenation = declare<"tfl.concatenation">(
    operands<"values...">, fact::moves<"values">, attribute<"axis", std::int64_t>, detail::fused_activation,
    detail::new_quantization, detail::infer_concatenation, detail::sample_moving<detail::draw_concatenation>);
/// `tf::GatherV2`, with the axis as an attribute.
inline constexpr auto gather = declare<"tfl.gather">(
    operands<"params", "indices">, fact::moves<"params">, fact::index_within<"indices">(detail::along_axis),
    attribute<"axis", std::int64_t>(0), attribute<"batch_dims", std::int64_t>(0), detail::infer_gather,
    detail::sample_moving<detail::draw_gather>);
/// The rows of `value` that the vector `lookup` names.
inline constexpr auto embedding_lookup = declare<"tfl.embedding_lookup">(
    operands<"lookup", "value">, fact::moves<"value">, fact::index_into<"lookup", "value", 0>,
    detail::infer_embedding_lookup, detail::sample_moving<detail::draw_embedding_lookup>);
/// These trade square blocks of pixels for channels, and back.
inline constexpr auto space_to_depth = detail::block_rearrangement<"tfl.space_to_depth", false>();
inline constexpr auto depth_to_space = detail::block_rearrangement<"tfl.depth_to_space", true>();

/// These resize images whose channels come last.
inline constexpr auto resize_nearest_neighbor = detail::resize<"tfl.resize_nearest_neighbor">(
    detail::moving<tf::detail::infer_resize_nearest>,
    detail::sample_moving<tf::detail::sample_resize, detail::reals>, fact::moves<"input">);
inline constexpr auto resize_bilinear = detail::resize<"tfl.resize_bilinear">(
    detail::infer_resize_bilinear, detail::sample_moving<tf::detail::sample_resize, detail::reals>);

/// As TensorFlow's `OneHot`, `Range` and `ZerosLike`.
inline constexpr auto one_hot = declare<"tfl.one_hot">(
    operands<"indices", "depth", "on_value", "off_value">, fact::moves<"on_value", "off_value">,
    fact::index_within<"indices">(tf::detail::below_depth), attribute<"axis", std::int64_t>(-1),
    detail::plain<tf::detail::infer_one_hot>,
    detail::sample_plain<tf::detail::sample_one_hot, detail::comparables>);
inline constexpr auto range =
    declare<"tfl.range">(operands<"start", "limit", "delta">, detail::plain<tf::detail::infer_range>,
                         detail::sample_plain<tf::detail::sample_range, detail::numbers>);
inline constexpr auto zeros_like =
    declare<"tfl.zeros_like">(operands<"input">, Trait::types_only, detail::plain<tf::detail::infer_like>,
                              tf::detail::sample_unary<detail::numbers>);

namespace detail {

inline Dialect layout_ops() {
  return Dialect(reshape, squeeze, expand_dims, broadcast_to, transpose, slice, tile, reverse_v2, pad, padv2,
                 mirror_pad, space_to_batch_nd, batch_to_space_nd, pack, unpack, gather_nd, fill, shape,
                 strided_slice, split, split_v, concatenation, gather, embedding_lookup, space_to_depth,
                 depth_to_space, resize_nearest_neighbor, resize_bilinear, one_hot, range, zeros_like);
}

}  // namespace detail
}  // namespace graft::tfl
