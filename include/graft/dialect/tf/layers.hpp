// The TensorFlow ops that the layers of a network are made of.
#pragma once

#include <cstdint>
#include <utility>

#include "graft/dialect/tf/batch_norm.hpp"
#include "graft/dialect/tf/convolution.hpp"

namespace graft::tf {
namespace detail {

/// Turns the shape of a matrix into that of its transpose, if asked to.
inline Shape transposed_if(bool transposed, Shape matrix) {
  std::swap(matrix[0], matrix[transposed ? 1 : 0]);
  return matrix;
}

inline Type infer_matmul(const Signature& op) {
  op.require_dtype(0, floats_and_indices);
  op.require_same_dtype(1, 0);
  const Shape a = transposed_if(op.attr<bool>("transpose_a"), sizes_at_rank(op, 0, 2));
  const Shape b = transposed_if(op.attr<bool>("transpose_b"), sizes_at_rank(op, 1, 2));
  agreed_size(op, "the inner size", 0, a[1], 1, b[0]);
  return op.type(0).with({a[0], b[1]});
}

inline void sample_matmul(Sampler& draw) {
  const std::array transposed{draw.attr<bool>("transpose_a", draw.one_in(3)),
                              draw.attr<bool>("transpose_b", draw.one_in(3))};
  const std::size_t first = leading_operand(draw, 2);
  const DType dtype = draw.dtype(floats_and_indices);
  const Type drawn = draw.operand(first, Type(dtype, draw.integers(2, 1, 4)));
  require(drawn.rank() == 2, "a matrix has rank 2");
  Shape other = draw.integers(2, 1, 4);
  other[first] = transposed_if(transposed[first], drawn.shape())[1 - first];
  draw.operand(1 - first, drawn.with(transposed_if(transposed[1 - first], other)));
}

inline Type infer_bias_add(const Signature& op) {
  op.require_dtype(0, dtypes::numbers);
  op.require_same_dtype(1, 0);
  const bool channels_first = ImageFormat(op.attr<Text>("data_format")).channels == 1;
  op.require_rank(0, channels_first ? 3 : 2, limits::rank);
  const std::int64_t size = sizes_at_rank(op, 1, 1)[0];
  if (!op.type(0).is_ranked()) {
    return op.type(0);
  }
  const std::size_t axis = channels_first ? 1 : op.shape(0).size() - 1;
  return with_size(op.type(0), axis,
                   agreed_size(op, "the number of channels", 0, op.shape(0)[axis], 1, size));
}

inline void sample_bias_add(Sampler& draw) {
  const bool channels_first = draw_image_format(draw).channels == 1;
  const Type value = draw_tensor(draw, 0, dtypes::numbers, channels_first ? 3 : 2);
  draw.operand(1, value.with(Shape{value.dim(channels_first ? 1 : -1)}));
}

inline Type infer_softmax(const Signature& op) {
  op.require_dtype(0, dtypes::floats);
  op.require_rank(0, 1, limits::rank);
  return op.type(0);
}

inline void sample_softmax(Sampler& draw) { draw_tensor(draw, 0, dtypes::floats, 1); }

}  // namespace detail

/// `grad_a` and `grad_b` only mark the product as part of a gradient.
inline constexpr auto MatMul =
    declare<"tf.MatMul">(operands<"a", "b">, attribute<"transpose_a", bool>(false),
                         attribute<"transpose_b", bool>(false), attribute<"grad_a", bool>(false),
                         attribute<"grad_b", bool>(false), detail::infer_matmul, detail::sample_matmul);

/// Adds a vector along the last axis, or along axis 1 for "NCHW", whatever the rank.
inline constexpr auto BiasAdd =
    declare<"tf.BiasAdd">(operands<"value", "bias">, attribute<"data_format", Text>("NHWC"),
                          detail::infer_bias_add, detail::sample_bias_add);

/// Along the last axis.
inline constexpr auto Softmax =
    declare<"tf.Softmax">(operands<"logits">, detail::infer_softmax, detail::sample_softmax);

namespace detail {

inline Dialect layer_ops() {
  return Dialect(Conv2D, DepthwiseConv2dNative, AvgPool, MaxPool, MatMul, BiasAdd, FusedBatchNorm,
                 FusedBatchNormV2, FusedBatchNormV3, Softmax);
}

}  // namespace detail
}  // namespace graft::tf
