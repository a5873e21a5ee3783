// Reading and drawing the operands that hold axes, sizes and indices, which TensorFlow passes as tensors.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graft/pattern/declare.hpp"

namespace graft::tf::detail {

// In `graft::tf`, these are ops. Here they stay the types.
using graft::Range;
using graft::Shape;

using graft::detail::constant_ints;

// All that TensorFlow has. Inference says which of them an op takes.
inline constexpr auto data_format =
    attribute<"data_format", Text>.among(texts<"NHWC", "NCHW", "NDHWC", "NCDHW", "NCHW_VECT_C">);
inline constexpr auto padding_kind = attribute<"padding", Text>.among(texts<"SAME", "VALID", "EXPLICIT">);

// Declarations take these by reference, as template arguments, so each set needs a name.
inline constexpr DTypes booleans = DType::boolean;
inline constexpr DTypes complexes = DType::complex64;
inline constexpr DTypes signed_numbers = dtypes::floats | dtypes::signed_integers;
inline constexpr DTypes floats_and_indices = dtypes::floats | dtypes::indices;

/// The elements of an i32 or i64 operand with an entry or two per axis, if they are known.
inline std::optional<Ints> known_ints(const Signature& op, std::size_t i) {
  op.require_dtype(i, dtypes::indices);
  // Checked before reading, as a splat can be vast.
  if (op.type(i).size() > 2 * limits::rank) {
    fail(Error::Kind::limit, op.describe_operand(i), " is ", op.type(i), ", which is past the limit of ",
         limits::rank, " axes");
  }
  return op.constant(i) != nullptr ? std::optional(op.constant(i)->ints()) : std::nullopt;
}

/// As `known_ints`, for a vector of `length` elements. Any length fits `dynamic`.
inline std::optional<Ints> known_vector(const Signature& op, std::size_t i, std::int64_t length = dynamic) {
  op.require_rank(i, 1);
  require(length == dynamic || !op.type(i).is_static() || op.type(i).size() == length, op.describe_operand(i),
          " must have ", length, " elements, but is ", op.type(i));
  return known_ints(op, i);
}

/// The axis that scalar operand `i` names in a tensor of that rank, if both are known.
inline std::optional<std::size_t> known_axis(const Signature& op, std::size_t i, std::int64_t rank) {
  op.require_rank(i, 0);
  const std::optional<Ints> axis = known_ints(op, i);
  return axis && rank != dynamic ? std::optional(normalize_axis(axis->front(), rank)) : std::nullopt;
}

/// Where TensorFlow has a scalar, TFLite often takes one element in any shape.
inline void require_one_element(const Signature& op, std::size_t i) {
  require(!op.type(i).is_static() || op.type(i).size() == 1, op.describe_operand(i),
          " must be one number, but is ", op.type(i));
}

/// The size that operand `i` holds, or `dynamic`.
inline std::int64_t known_count(const Signature& op, std::size_t i, DTypes allowed) {
  op.require_dtype(i, allowed);
  require_one_element(op, i);
  if (op.constant(i) == nullptr) {
    return dynamic;
  }
  const auto count = op.constant(i)->at<std::int64_t>(0);
  require(count >= 0, op.describe_operand(i), " is negative");
  return count;
}

/// For each axis, whether `axes` names it. None may be named twice.
inline std::vector<bool> named_axes(const Ints& axes, std::int64_t rank) {
  std::vector<bool> named(static_cast<std::size_t>(rank));
  for (const std::int64_t axis : axes) {
    require(!named[normalize_axis(axis, rank)], "axes ", axes, " name one axis twice");
    named[normalize_axis(axis, rank)] = true;
  }
  return named;
}

/// The rank, or `dynamic`.
inline std::int64_t rank_of(const Type& type) { return type.is_ranked() ? type.rank() : dynamic; }

/// The same elements, with nothing known but the rank, which may itself be `dynamic`.
inline Type with_rank(const Type& type, std::int64_t rank) {
  return rank == dynamic ? type.without_shape() : type.with(Shape(static_cast<std::size_t>(rank), dynamic));
}

/// `type`, which is ranked, with a new axis.
inline Type with_new_axis(const Type& type, std::int64_t axis, std::int64_t size) {
  Shape shape = type.shape();
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(normalize_axis(axis, type.rank() + 1)), size);
  return type.with(std::move(shape));
}

/// `type`, which is ranked, without one of its axes.
inline Type without_axis(const Type& type, std::size_t axis) {
  Shape shape = type.shape();
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  return type.with(std::move(shape));
}

/// `type`, which is ranked, with another size along one axis.
inline Type with_size(const Type& type, std::size_t axis, std::int64_t size) {
  Shape shape = type.shape();
  shape[axis] = size;
  return type.with(std::move(shape));
}

/// The sum of two sizes, of which either may be `dynamic`.
inline std::int64_t add_sizes(std::int64_t left, std::int64_t right) {
  if (left > limits::elements || right > limits::elements) {
    fail(Error::Kind::limit, "size ", std::max(left, right), " is past the limit of ", limits::elements,
         " elements");
  }
  return left == dynamic || right == dynamic ? dynamic : left + right;
}

/// The elements of `type` in the shape that operand `i` holds.
inline Type shaped_by(const Signature& op, std::size_t i, const Type& type) {
  const std::optional<Ints> sizes = known_vector(op, i);
  if (!sizes) {
    return with_rank(type, op.type(i).size());
  }
  for (const std::int64_t size : *sizes) {
    require(size >= 0, op.describe_operand(i), " has a negative size: ", *sizes);
  }
  return type.with(*sizes);
}

/// What `so_far` and the type of operand `i` say together. Fails if they differ.
inline Type merge_operand(const Signature& op, std::size_t i, const Type& so_far) {
  std::optional<Type> merged = merge(so_far, op.type(i));
  if (!merged) {
    fail(op.describe_operand(i), " is ", op.type(i), ", which does not fit ", so_far);
  }
  return *std::move(merged);
}

/// The one type of all the operands, of which there must be some.
inline Type common_type(const Signature& op) {
  require(op.operand_count() > 0, "takes at least 1 operand");
  Type type = op.type(0);
  for (std::size_t i = 1; i < op.operand_count(); ++i) {
    type = merge_operand(op, i, type);
  }
  return type;
}

/// Fails unless an attribute that gives an element type is one of those allowed.
inline DType dtype_attribute(const Signature& op, std::string_view name, DTypes allowed) {
  const DType dtype = op.attr<DType>(name);
  if (!allowed.contains(dtype)) {
    fail(graft::detail::is_exotic(dtype) ? Error::Kind::unsupported : Error::Kind::invalid, "attribute '",
         name, "' must be ", allowed, ", but is ", dtype);
  }
  return dtype;
}

/// Draws operand `i` with one of the allowed element types, and a rank of at least `least_rank`.
inline Type draw_tensor(Sampler& draw, std::size_t i, DTypes allowed = dtypes::all,
                        std::int64_t least_rank = 0) {
  const DType dtype = draw.dtype(allowed);
  return draw.operand(i, Type(dtype, draw.shape(least_rank)));
}

/// Draws a constant vector for operand `i`: mostly i32, sometimes i64.
inline Ints draw_ints(Sampler& draw, std::size_t i, const Ints& proposed) {
  return draw.ints(i, proposed, draw.one_in(4) ? DType::i64 : DType::i32);
}

/// For a list that a sampler divides by. A pattern may have put anything there.
inline Ints all_positive(Ints list, std::size_t length) {
  require(list.size() == length && std::ranges::all_of(list, [](std::int64_t item) { return item > 0; }),
          list, " are not ", length, " positive numbers");
  return list;
}

/// The axis as it is, or counted from the back.
inline std::int64_t either_sign(Sampler& draw, std::int64_t axis, std::int64_t rank) {
  return draw.one_in(3) ? axis - rank : axis;
}

inline std::int64_t draw_axis(Sampler& draw, std::int64_t rank) {
  require(rank > 0, "a scalar has no axis");
  return either_sign(draw, draw.integer(0, rank - 1), rank);
}

/// The first of `count` operands that the pattern fixes, which the others must then fit; else 0.
inline std::size_t leading_operand(const Sampler& draw, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    if (!draw.is_free(i)) {
      return i;
    }
  }
  return 0;
}

inline std::size_t draw_list_length(Sampler& draw, std::int64_t least) {
  return draw.list_length(static_cast<std::size_t>(draw.integer(least, 4)));
}

/// Draws a list of operands of one type, and returns that.
inline Type draw_alike(Sampler& draw, DTypes allowed) {
  const std::size_t count = draw_list_length(draw, 1);
  const std::size_t leader = leading_operand(draw, count);
  Type type = draw_tensor(draw, leader, allowed);
  for (std::size_t i = 0; i < count; ++i) {
    if (i != leader) {
      draw.operand(i, type);
    }
  }
  return type;
}

}  // namespace graft::tf::detail
