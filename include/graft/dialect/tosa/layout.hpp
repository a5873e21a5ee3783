// TOSA's ops that move elements without computing. `reshape` is in common.hpp.
#pragma once

#include "graft/dialect/tosa/common.hpp"

namespace graft::tosa {
namespace detail {

/// The length of a shape operand that has `per_axis` elements for each axis of the input.
inline std::int64_t length_for_input(const Signature& op, std::int64_t per_axis = 1) {
  return op.type(0).is_ranked() ? op.type(0).rank() * per_axis : dynamic;
}

inline Type infer_concat(const Signature& op) {
  require(op.operand_count() > 0, "there is nothing to concatenate");
  check_dtype(op, 0, anything);
  Type others = op.type(0).without_shape();  // The operands so far, with any size along the axis.
  std::int64_t total = 0;
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    check_same_dtype(op, i, 0);
    const std::size_t axis = checked_axis(op, op.type(i));
    std::int64_t size = dynamic;
    if (op.type(i).is_ranked()) {
      Shape shape = op.shape(i);
      size = std::exchange(shape[axis], dynamic);
      std::optional<Type> merged = merge(others, others.with(std::move(shape)));
      if (!merged) {
        fail(op.describe_operand(i), " must be ", others, ", but is ", op.type(i));
      }
      others = *std::move(merged);
    }
    total = total == dynamic || size == dynamic ? dynamic : element_count({total + size});
  }
  if (!others.is_ranked()) {
    return others;
  }
  Shape shape = others.shape();
  shape[checked_axis(op, others)] = total;
  return others.with(std::move(shape));
}

inline void sample_concat(Sampler& sampler) {
  const std::int64_t length = sampler.one_in(16) ? sampler.integer(64, 130) : sampler.integer(1, 4);
  const std::size_t count = sampler.list_length(static_cast<std::size_t>(length));
  const Type first = sampler.operand(0, Type(sampler.dtype(anything), sample_shape(sampler, 1)));
  Shape shape = first.shape();
  const std::int64_t axis =
      sampler.attr<std::int64_t>("axis", sampler.integer(0, std::max<std::int64_t>(first.rank() - 1, 0)));
  const bool has_gaps = sampler.one_in(2);  // Or else a long list would always hold an empty operand.
  for (std::size_t i = 1; i < count; ++i) {
    shape[normalize_axis(axis, first.rank())] = has_gaps && sampler.one_in(4) ? 0 : sampler.integer(1, 3);
    sampler.operand(i, first.with(shape));
  }
}

inline Type infer_pad(const Signature& op) {
  check_dtype(op, 0, anything);
  const Ints padding = shape_operand(op, 1, length_for_input(op, 2));
  require(padding.size() % 2 == 0, "the padding must come in pairs, but is ", padding);
  check_single(op, 2, op.dtype(0));
  Shape shape = sizes_of(op, 0, std::ssize(padding) / 2);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    shape[i] += shape[i] == dynamic ? 0 : padding[2 * i] + padding[(2 * i) + 1];
  }
  return {op.dtype(0), std::move(shape)};
}

inline void complete_pad(Builder& builder, Draft& draft) {
  complete_shapes<1>(builder, draft);
  complete_single(builder, draft, 2, draft.operands[0].dtype());
}

inline Type sample_input(Sampler& sampler) {
  return sampler.operand(0, Type(sampler.dtype(anything), sample_shape(sampler, 1)));
}

inline void sample_pad(Sampler& sampler) {
  const Type input = sample_input(sampler);
  sampler.ints(1, sampler.integers(2 * input.rank(), 0, sampler.integer(0, input.rank() > 4 ? 1 : 2)),
               DType::index);
  sampler.operand(2, input.with(Shape{1}));
}

inline Type infer_reverse(const Signature& op) {
  check_dtype(op, 0, anything);
  checked_axis(op, op.type(0));
  return op.type(0);
}

inline void sample_reverse(Sampler& sampler) { sample_axis(sampler, anything); }

inline Type infer_slice(const Signature& op) {
  check_dtype(op, 0, anything);
  const Ints start = shape_operand(op, 1, length_for_input(op));
  Ints size = shape_operand(op, 2, std::ssize(start));
  const Shape input = sizes_of(op, 0, std::ssize(start));
  for (std::size_t i = 0; i < input.size(); ++i) {
    require(input[i] == dynamic || start[i] + size[i] <= input[i], "a slice of ", size, " from ", start,
            " is not within ", op.type(0));
  }
  return {op.dtype(0), std::move(size)};
}

inline void sample_slice(Sampler& sampler) {
  Ints size = sample_input(sampler).shape();
  Ints start(size.size());
  const bool whole = sampler.one_in(5);
  for (std::size_t i = 0; i < size.size() && !whole; ++i) {
    if (size[i] > 0) {
      start[i] = sampler.integer(0, size[i] - 1);
      size[i] = sampler.integer(1, size[i] - start[i]);
    }
  }
  sampler.ints(1, start, DType::index);
  sampler.ints(2, size, DType::index);
}

inline Type infer_tile(const Signature& op) {
  check_dtype(op, 0, anything);
  const Ints multiples = shape_operand(op, 1, length_for_input(op));
  Shape shape = sizes_of(op, 0, std::ssize(multiples));
  for (std::size_t i = 0; i < shape.size(); ++i) {
    shape[i] = times(shape[i], multiples[i]);
  }
  return {op.dtype(0), std::move(shape)};
}

inline void sample_tile(Sampler& sampler) {
  const Type input = sample_input(sampler);
  sampler.ints(1, sampler.integers(input.rank(), 1, sampler.integer(1, input.rank() > 4 ? 2 : 3)),
               DType::index);
}

inline Type infer_transpose(const Signature& op) {
  check_dtype(op, 0, anything);
  const Ints& perms = op.attr<Ints>("perms");
  const Shape input = sizes_of(op, 0, std::ssize(perms));
  Shape shape;
  std::vector<bool> seen(perms.size());
  for (const std::int64_t from : perms) {
    const auto axis = static_cast<std::size_t>(from);
    require(axis < seen.size() && !seen[axis], "attribute 'perms' is no permutation: ", perms);
    seen[axis] = true;
    shape.push_back(input[axis]);
  }
  return {op.dtype(0), std::move(shape)};
}

inline void sample_transpose(Sampler& sampler) {
  sampler.attr<Ints>("perms", sampler.permutation(sample_input(sampler).rank()));
}

/// The shape [N, W, C] of the rows that the indices [N, W] pick from values [N, K, C].
inline Shape picked_shape(const Signature& op) {
  check_dtype(op, 0, anything);
  check_dtype(op, 1, integers);
  const Shape values = sizes_of(op, 0, 3);
  const Shape indices = sizes_of(op, 1, 2);
  if (op.constant(1) != nullptr && values[1] != dynamic) {
    const Tensor wide = op.constant(1)->cast(DType::i64);
    for (const std::int64_t index : wide.data<std::int64_t>()) {
      require(0 <= index && index < values[1], "index ", index, " is out of range for ", values[1], " rows");
    }
  }
  return {same_size(values[0], indices[0], "the batch"), indices[1], values[2]};
}

inline Type infer_gather(const Signature& op) { return {op.dtype(0), picked_shape(op)}; }

inline void sample_gather(Sampler& sampler) {
  const Type values = sampler.operand(0, Type(sampler.dtype(anything), sampler.shape(3, 3)));
  sampler.operand(1,
                  Type(sampler.pick({DType::i32, DType::i32, DType::i64, DType::i16}),
                       {values.dim(0), sampler.integer(1, 4)}),
                  Range{0, static_cast<double>(values.dim(1) - 1)});
}

inline Type infer_scatter(const Signature& op) {
  const Shape picked = picked_shape(op);
  check_type(op, 2, Type(op.dtype(0), picked));
  Shape shape = sizes_of(op, 0, 3);
  require(shape[1] == dynamic || picked[1] <= shape[1], "cannot scatter ", picked[1],
          " rows to distinct ones of ", shape[1]);
  return {op.dtype(0), std::move(shape)};
}

inline void sample_scatter(Sampler& sampler) {
  const Type values = sampler.operand(0, Type(sampler.dtype(anything), sampler.shape(3, 3)));
  const std::int64_t count = sampler.integer(std::min<std::int64_t>(values.dim(1), 1), values.dim(1));
  Ints indices;
  for (std::int64_t n = 0; n < values.dim(0); ++n) {
    const Ints order = sampler.permutation(values.dim(1));
    indices.insert(indices.end(), order.begin(), order.begin() + count);
  }
  sampler.constant(1, Tensor::of<std::int64_t>({values.dim(0), count}, indices)
                          .cast(sampler.pick({DType::i32, DType::i32, DType::i16})));
  sampler.operand(2, values.with({values.dim(0), count, values.dim(2)}));
}

}  // namespace detail

/// Joins tensors along an axis that they have.
inline constexpr auto concat =
    declare<"tosa.concat">(operands<"input1...">, fact::moves<"input1">, detail::axis_attribute,
                           Trait::signless, detail::infer_concat, detail::sample_concat);

/// `padding` holds the amounts before and after each axis in turn.
inline constexpr auto pad =
    declare<"tosa.pad">(operands<"input1", "padding", "pad_const?">, fact::moves<"input1", "pad_const">,
                        Trait::signless, detail::infer_pad, detail::complete_pad, detail::sample_pad);

/// Reverses one axis.
inline constexpr auto reverse =
    declare<"tosa.reverse">(operands<"input1">, fact::moves<"input1">, detail::axis_attribute,
                            Trait::signless, detail::infer_reverse, detail::sample_reverse);

/// `size` elements from `start`, along each axis.
inline constexpr auto slice = declare<"tosa.slice">(
    operands<"input1", "start", "size">, fact::moves<"input1">, Trait::signless | Trait::picks,
    detail::infer_slice, &detail::complete_shapes<1, 2>, detail::sample_slice);

/// Repeats the whole tensor along each axis.
inline constexpr auto tile =
    declare<"tosa.tile">(operands<"input1", "multiples">, fact::moves<"input1">, Trait::signless,
                         detail::infer_tile, &detail::complete_shapes<1>, detail::sample_tile);

/// Axis `i` of the result is axis `perms[i]` of the input.
inline constexpr auto transpose =
    declare<"tosa.transpose">(operands<"input1">, fact::moves<"input1">, attribute<"perms", Ints>,
                              Trait::signless, detail::infer_transpose, detail::sample_transpose);

/// Picks rows of [N, K, C] by indices [N, W].
inline constexpr auto gather = declare<"tosa.gather">(
    operands<"values", "indices">, fact::moves<"values">, fact::index_into<"indices", "values", 1>,
    Trait::signless | Trait::picks, detail::infer_gather, detail::sample_gather);

/// Replaces rows of [N, K, C], each at most once.
inline constexpr auto scatter =
    declare<"tosa.scatter">(operands<"values_in", "indices", "input">, fact::moves<"values_in", "input">,
                            fact::index_into<"indices", "values_in", 1>, Trait::signless,
                            detail::infer_scatter, detail::sample_scatter);

namespace detail {

inline Dialect layout_ops() {
  return Dialect(reshape, concat, pad, reverse, slice, tile, transpose, gather, scatter);
}

}  // namespace detail
}  // namespace graft::tosa
