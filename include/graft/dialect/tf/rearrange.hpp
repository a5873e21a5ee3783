// TensorFlow's ops that repeat or mirror a tensor, cut it unevenly, or trade its space for batch.
#pragma once

#include <algorithm>
#include <optional>

#include "graft/dialect/tf/layout.hpp"

namespace graft::tf {
namespace detail {

inline Type infer_tile(const Signature& op) {
  const std::optional<Ints> multiples = known_vector(op, 1, rank_of(op.type(0)));
  const Type input = op.type(0).is_ranked() ? op.type(0) : with_rank(op.type(0), op.type(1).size());
  if (!multiples) {
    return with_rank(input, rank_of(input));
  }
  Shape shape = input.shape();
  for (std::size_t i = 0; i < shape.size(); ++i) {
    require((*multiples)[i] >= 0, op.describe_operand(1), " has a negative count: ", *multiples);
    shape[i] = element_count({shape[i], (*multiples)[i]});
  }
  return input.with(std::move(shape));
}

inline void sample_tile(Sampler& draw) {
  draw_ints(draw, 1, draw.integers(draw_tensor(draw, 0).rank(), 1, 3));
}

inline Type infer_reverse(const Signature& op) {
  if (const std::optional<Ints> axes = known_vector(op, 1); axes && op.type(0).is_ranked()) {
    named_axes(*axes, op.type(0).rank());
  }
  return op.type(0);
}

inline void sample_reverse(Sampler& draw) {
  const std::int64_t rank = draw_tensor(draw, 0).rank();
  Ints axes;
  for (const std::int64_t axis : draw.permutation(rank)) {
    if (draw.one_in(2)) {
      axes.push_back(either_sign(draw, axis, rank));
    }
  }
  draw_ints(draw, 1, axes);
}

inline Type infer_mirror_pad(const Signature& op) {
  const Text& mode = op.attr<Text>("mode");
  require(mode == "REFLECT" || mode == "SYMMETRIC",
          "attribute 'mode' must be 'REFLECT' or 'SYMMETRIC', but is ", graft::detail::quote(mode));
  Type result = infer_pad(op);
  const Ints amounts = op.type(0).is_ranked() ? known_ints(op, 1).value_or(Ints{}) : Ints{};
  for (std::size_t i = 0; i < amounts.size(); ++i) {
    const std::int64_t size = op.shape(0)[i / 2];
    require(size == dynamic || amounts[i] <= size - (mode == "REFLECT" ? 1 : 0), "cannot mirror ", amounts[i],
            " elements of axis ", i / 2, " of ", op.type(0), " in mode ", mode);
  }
  return result;
}

/// Draws a constant with a row for each two of `amounts`.
inline void draw_pairs(Sampler& draw, std::size_t i, const Ints& amounts) {
  const Tensor pairs = Tensor::of({std::ssize(amounts) / 2, 2}, amounts);
  draw.constant(i, draw.one_in(4) ? pairs : pairs.cast(DType::i32));
}

inline void sample_mirror_pad(Sampler& draw) {
  const Type input = draw_tensor(draw, 0);
  const bool reflects = draw.attr<Text>("mode", draw.pick({"REFLECT", "SYMMETRIC"})) == "REFLECT";
  Ints amounts;
  for (std::int64_t i = 0; i < 2 * input.rank(); ++i) {
    amounts.push_back(draw.integer(0, input.dim(i / 2) - (reflects ? 1 : 0)));
  }
  draw_pairs(draw, 1, amounts);
}

/// `sizes` with its -1, if any, replaced by what the others leave of `whole`, which may be `dynamic`.
inline Ints completed_sizes(Ints sizes, std::int64_t whole) {
  require(std::count(sizes.begin(), sizes.end(), -1) <= 1, "the sizes ", sizes, " have more than one -1");
  std::int64_t total = 0;
  for (const std::int64_t size : sizes) {
    require(size >= -1, "a part cannot have the size ", size);
    total = add_sizes(total, std::max<std::int64_t>(size, 0));
  }
  if (whole != dynamic) {
    const auto open = std::find(sizes.begin(), sizes.end(), -1);
    require(open == sizes.end() ? total == whole : total <= whole, "cannot split ", whole, " into ", sizes);
    std::replace(open, sizes.end(), dynamic, whole - total);
  }
  return sizes;
}

inline Types infer_split_v(const Signature& op) {
  const std::int64_t count = count_attribute(op, "num_split", 1);
  op.require_rank(0, 1, limits::rank);
  op.require_dtype(1, dtypes::signed_integers);
  op.require_dtype(2, DType::i32);
  merge_operand(op, 1, Type(op.dtype(1), {count}));
  const Type& input = op.type(0);
  const std::optional<std::size_t> axis = known_axis(op, 2, rank_of(input));
  Types parts(static_cast<std::size_t>(count),
              axis ? with_size(input, *axis, dynamic) : with_rank(input, rank_of(input)));
  if (axis && op.constant(1) != nullptr) {
    const Ints sizes = completed_sizes(op.constant(1)->ints(), input.shape()[*axis]);
    std::transform(sizes.begin(), sizes.end(), parts.begin(),
                   [&](std::int64_t size) { return with_size(input, *axis, size); });
  }
  return parts;
}

inline void sample_split_v(Sampler& draw) {
  const Type input = draw_tensor(draw, 0, dtypes::all, 1);
  Ints sizes;
  for (std::int64_t left = input.dim(draw.scalar(2, draw_axis(draw, input.rank()))); left > 0;) {
    left -= sizes.emplace_back(draw.integer(1, left));
  }
  if (!sizes.empty() && draw.one_in(2)) {
    sizes[static_cast<std::size_t>(draw.integer(0, std::ssize(sizes) - 1))] = -1;
  }
  draw.attr<std::int64_t>("num_split", std::ssize(draw_ints(draw, 1, sizes)));
}

/// The size of an axis once it is padded and divided into blocks.
inline std::int64_t batched_size(std::int64_t size, std::int64_t block, std::int64_t padding) {
  const std::int64_t padded = add_sizes(size, padding);
  require(size == dynamic || padded % block == 0, "a padded size of ", padded, " is no multiple of ", block);
  return size == dynamic ? dynamic : padded / block;
}

/// The size of an axis once its blocks are joined and cropped.
inline std::int64_t unbatched_size(std::int64_t size, std::int64_t block, std::int64_t crop) {
  const std::int64_t whole = element_count({size, block});
  require(size == dynamic || crop <= whole, "cannot crop ", crop, " elements from ", whole);
  return size == dynamic ? dynamic : whole - crop;
}

/// For SpaceToBatchND, and for BatchToSpaceND, which undoes it.
template <bool ToBatch>
Type infer_batched_blocks(const Signature& op) {
  const std::optional<Ints> block = known_vector(op, 1);
  const std::optional<Ints> margins = known_ints(op, 2);
  merge_operand(op, 2, Type(op.dtype(2), {op.type(1).size(), 2}));
  if (!block || !margins || !op.type(0).is_ranked()) {
    return with_rank(op.type(0), rank_of(op.type(0)));
  }
  op.require_rank(0, std::ssize(*block) + 1, limits::rank);
  Shape shape = op.shape(0);
  for (std::size_t i = 0; i < block->size(); ++i) {
    require((*block)[i] >= 1, op.describe_operand(1), " must be positive, but is ", *block);
    const std::int64_t before = (*margins)[2 * i];
    const std::int64_t after = (*margins)[(2 * i) + 1];
    require(before >= 0 && after >= 0, op.describe_operand(2), " has a negative amount: ", *margins);
    shape[i + 1] =
        (ToBatch ? batched_size : unbatched_size)(shape[i + 1], (*block)[i], add_sizes(before, after));
  }
  const std::int64_t volume = element_count(*block);
  if (shape[0] != dynamic) {
    require(ToBatch || shape[0] % volume == 0, "a batch of ", shape[0], " is no multiple of ", volume);
    shape[0] = ToBatch ? element_count({shape[0], volume}) : shape[0] / volume;
  }
  return op.type(0).with(std::move(shape));
}

inline Ints draw_block(Sampler& draw) {
  const Ints block = draw_ints(draw, 1, draw.integers(draw.pick({1, 1, 2, 2, 3}), 1, 3));
  return all_positive(block, block.size());
}

inline void sample_space_to_batch(Sampler& draw) {
  const Ints block = draw_block(draw);
  const std::int64_t rank =
      draw.wanted() != nullptr ? draw.wanted()->rank() : std::ssize(block) + draw.integer(1, 3);
  Shape shape = draw.integers(rank, 1, 3);
  for (std::size_t i = 1; i <= block.size() && i < shape.size(); ++i) {
    shape[i] += draw.integer(0, 4);
  }
  const Type input = draw.operand(0, Type(draw.dtype(), shape));
  Ints paddings;
  for (const std::int64_t size : block) {
    const std::int64_t before = draw.integer(0, 2);
    const std::int64_t over = (input.dim(1 + (std::ssize(paddings) / 2)) + before) % size;
    paddings.insert(paddings.end(), {before, over == 0 && draw.one_in(2) ? 0 : size - over});
  }
  draw_pairs(draw, 2, paddings);
}

inline void sample_batch_to_space(Sampler& draw) {
  const Ints block = draw_block(draw);
  Shape shape = draw.integers(std::ssize(block) + draw.integer(1, 3), 1, 3);
  shape[0] *= element_count(block);
  const Type input = draw.operand(0, Type(draw.dtype(), shape));
  const std::int64_t most = draw.integer(0, 2);
  Ints crops;
  for (const std::int64_t size : block) {
    const std::int64_t room = (input.dim(1 + (std::ssize(crops) / 2)) * size) - 1;
    const std::int64_t before = draw.integer(0, std::min(most, room));
    crops.insert(crops.end(), {before, draw.integer(0, std::min(most, room - before))});
  }
  draw_pairs(draw, 2, crops);
}

}  // namespace detail

/// Repeats the whole tensor along each axis.
inline constexpr auto Tile = declare<"tf.Tile">(operands<"input", "multiples">, fact::moves<"input">,
                                                detail::infer_tile, detail::sample_tile);

/// Reverses each of the axes listed.
inline constexpr auto ReverseV2 = declare<"tf.ReverseV2">(operands<"tensor", "axis">, fact::moves<"tensor">,
                                                          detail::infer_reverse, detail::sample_reverse);

/// SYMMETRIC repeats the element at the edge, and REFLECT does not.
inline constexpr auto MirrorPad =
    declare<"tf.MirrorPad">(operands<"input", "paddings">, fact::moves<"input">,
                            attribute<"mode", Text>.among(texts<"REFLECT", "SYMMETRIC">),
                            detail::infer_mirror_pad, detail::sample_mirror_pad);

/// One size may be -1, and is then whatever the others leave.
inline constexpr auto SplitV =
    declare<"tf.SplitV">(operands<"value", "size_splits", "split_dim">, fact::moves<"value">,
                         result_count<"num_split">, detail::infer_split_v, detail::sample_split_v);

/// Pads the axes after the batch, and makes one batch of each position within a block.
inline constexpr auto SpaceToBatchND =
    declare<"tf.SpaceToBatchND">(operands<"input", "block_shape", "paddings">, fact::moves<"input">,
                                 detail::infer_batched_blocks<true>, detail::sample_space_to_batch);

/// Undoes `SpaceToBatchND`, and crops where that pads.
inline constexpr auto BatchToSpaceND =
    declare<"tf.BatchToSpaceND">(operands<"input", "block_shape", "crops">, fact::moves<"input">,
                                 detail::infer_batched_blocks<false>, detail::sample_batch_to_space);

namespace detail {

inline Dialect rearranging_ops() {
  return Dialect(Tile, ReverseV2, MirrorPad, SplitV, SpaceToBatchND, BatchToSpaceND);
}

}  // namespace detail
}  // namespace graft::tf
