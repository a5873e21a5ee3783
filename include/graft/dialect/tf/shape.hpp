// TensorFlow's ops that read a shape, or give elements a new one without reordering them.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "graft/dialect/tf/operands.hpp"

namespace graft::tf {
namespace detail {

/// The product of the sizes that are known and not zero.
inline std::int64_t positive_product(Shape shape) {
  std::erase_if(shape, [](std::int64_t size) { return size == 0 || size == dynamic; });
  return element_count(shape);
}

inline Type infer_reshape(const Signature& op) {
  const Type& input = op.type(0);
  std::optional<Ints> sizes = known_vector(op, 1);
  if (!sizes) {
    return with_rank(input, op.type(1).size());
  }
  require(std::count(sizes->begin(), sizes->end(), -1) <= 1, "shape ", *sizes, " has more than one -1");
  const Type asked = input.with(*sizes);
  if (input.is_static()) {
    // Where both shapes have a zero, TensorFlow solves for -1 among the other sizes.
    const bool has_zero = std::count(sizes->begin(), sizes->end(), 0) != 0;
    const std::int64_t total = has_zero ? positive_product(input.shape()) : input.size();
    std::replace(sizes->begin(), sizes->end(), dynamic, total / positive_product(*sizes));
    require(element_count(*sizes) == input.size(), "cannot reshape ", input, " to ", asked.shape());
  } else if (input.is_ranked() && asked.is_static()) {
    require(asked.size() % positive_product(input.shape()) == 0, "cannot reshape ", input, " to ", *sizes);
  }
  return input.with(*sizes);
}

inline void sample_reshape(Sampler& draw) {
  const DType dtype = draw.dtype();
  Shape target = draw.shape();
  const auto regrouped = [&](std::int64_t count) {
    Shape shape(static_cast<std::size_t>(draw.integer(count == 1 ? 0 : 1, 4)), 1);
    for (std::int64_t factor = 2; count > 1; ++factor) {
      for (; count % factor == 0; count /= factor) {
        shape[static_cast<std::size_t>(draw.integer(0, std::ssize(shape) - 1))] *= factor;
      }
    }
    return shape;
  };
  const Type input = draw.operand(0, Type(dtype, regrouped(element_count(target))));
  if (input.size() != element_count(target)) {
    target = regrouped(input.size());
  }
  if (!target.empty() && draw.one_in(2)) {
    target[static_cast<std::size_t>(draw.integer(0, std::ssize(target) - 1))] = -1;
  }
  draw_ints(draw, 1, target);
}

inline Type infer_squeeze(const Signature& op) {
  const Type& input = op.type(0);
  const Ints& axes = op.attr<Ints>("squeeze_dims");
  if (!input.is_ranked() || (axes.empty() && !input.is_static())) {
    return input.without_shape();
  }
  std::vector<bool> named(input.shape().size());
  for (const std::int64_t axis : axes) {
    require(input.dim(axis) == 1 || input.dim(axis) == dynamic, "cannot squeeze axis ", axis, " of ", input);
    named[normalize_axis(axis, input.rank())] = true;
  }
  Shape shape;
  for (std::size_t i = 0; i < named.size(); ++i) {
    if (axes.empty() ? input.shape()[i] != 1 : !named[i]) {
      shape.push_back(input.shape()[i]);
    }
  }
  return input.with(std::move(shape));
}

inline void sample_squeeze(Sampler& draw) {
  Shape shape = draw.shape(0, 3);
  for (std::int64_t ones = draw.integer(1, 2); ones > 0; --ones) {
    shape.insert(shape.begin() + draw.integer(0, std::ssize(shape)), 1);
  }
  const Type input = draw.operand(0, Type(draw.dtype(), shape));
  Ints axes;
  for (const std::int64_t axis : draw.permutation(input.rank())) {
    if (input.dim(axis) == 1 && draw.one_in(2)) {
      axes.push_back(either_sign(draw, axis, input.rank()));
    }
  }
  draw.attr<Ints>("squeeze_dims", axes);
}

inline Type infer_expand_dims(const Signature& op) {
  const Type& input = op.type(0);
  require(!op.type(1).is_static() || op.type(1).size() == 1, op.describe_operand(1),
          " must have 1 element, but is ", op.type(1));
  const std::optional<Ints> axis = known_ints(op, 1);
  if (!input.is_ranked()) {
    return input;
  }
  return axis ? with_new_axis(input, axis->front(), 1) : with_rank(input, input.rank() + 1);
}

inline void sample_expand_dims(Sampler& draw) {
  const Type* wanted = draw.wanted();
  const Type input = wanted != nullptr && wanted->rank() > 0 && draw.one_in(2)
                         ? draw.operand(0, without_axis(*wanted, 0))
                         : draw_tensor(draw, 0);
  draw.scalar(1, draw_axis(draw, input.rank() + 1));
}

inline Type infer_broadcast_to(const Signature& op) {
  const Type& input = op.type(0);
  Type result = shaped_by(op, 1, input);
  if (input.is_ranked() && result.is_ranked()) {
    const auto fits = [](std::int64_t from, std::int64_t to) {
      return from == to || from == 1 || from == dynamic || to == dynamic;
    };
    require(input.rank() <= result.rank() &&
                std::equal(input.shape().rbegin(), input.shape().rend(), result.shape().rbegin(), fits),
            "cannot broadcast ", input, " to ", result);
  }
  return result;
}

inline void sample_broadcast_to(Sampler& draw) {
  const Shape target = draw.shape();
  Shape source(target.begin() + draw.integer(0, std::ssize(target)), target.end());
  for (std::int64_t& size : source) {
    size = draw.one_in(2) ? 1 : size;
  }
  source = draw.operand(0, Type(draw.dtype(), source)).shape();
  draw_ints(draw, 1, broadcast(source, target).value_or(source));
}

inline Type infer_fill(const Signature& op) {
  op.require_rank(1, 0);
  return shaped_by(op, 0, op.type(1));
}

inline void sample_fill(Sampler& draw) {
  draw_ints(draw, 0, draw.shape());
  draw.operand(1, Type(draw.dtype(), {}));
}

inline Type infer_shape(const Signature& op) {
  return {dtype_attribute(op, "out_type", dtypes::indices), {rank_of(op.type(0))}};
}

inline void sample_shape(Sampler& draw) {
  draw_tensor(draw, 0);
  draw.attr<DType>("out_type", draw.dtype(dtypes::indices));
}

}  // namespace detail

/// One size may be -1, and is then whatever fits.
inline constexpr auto Reshape = declare<"tf.Reshape">(operands<"tensor", "shape">, fact::moves<"tensor">,
                                                      detail::infer_reshape, detail::sample_reshape);

/// With no `squeeze_dims`, every axis of size 1 goes.
inline constexpr auto Squeeze = declare<"tf.Squeeze">(operands<"input">, fact::moves<"input">,
                                                      attribute<"squeeze_dims", Ints>(default_ints<>),
                                                      detail::infer_squeeze, detail::sample_squeeze);

/// Inserts an axis of size 1.
inline constexpr auto ExpandDims = declare<"tf.ExpandDims">(
    operands<"input", "dim">, fact::moves<"input">, detail::infer_expand_dims, detail::sample_expand_dims);

/// Repeats the input as broadcasting does.
inline constexpr auto BroadcastTo =
    declare<"tf.BroadcastTo">(operands<"input", "shape">, fact::moves<"input">, detail::infer_broadcast_to,
                              detail::sample_broadcast_to);

/// A tensor of the shape `dims`, with one scalar throughout.
inline constexpr auto Fill = declare<"tf.Fill">(operands<"dims", "value">, fact::moves<"value">,
                                                detail::infer_fill, detail::sample_fill);

/// The sizes of the axes, as a vector.
inline constexpr auto Shape =
    declare<"tf.Shape">(operands<"input">, result_dtype<"out_type">(DType::i32), Trait::types_only,
                        detail::infer_shape, detail::sample_shape);

namespace detail {

inline Dialect shape_ops() { return Dialect(Reshape, Squeeze, ExpandDims, BroadcastTo, Fill, tf::Shape); }

}  // namespace detail
}  // namespace graft::tf
