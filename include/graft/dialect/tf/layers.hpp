// The TensorFlow ops that the layers of a network are made of.
#pragma once

#include <cstdint>
#include <utility>

#include "graft/dialect/tf/batch_norm.hpp"
#include "graft/dialect/tf/convolution.hpp"
#include "graft/dialect/tf/einsum.hpp"
#include "graft/dialect/tf/image.hpp"

namespace graft::tf {
namespace detail {

/// Turns the shape of a matrix, or of a batch of them, into that of its transpose, if asked to.
inline Shape transposed_if(bool transposed, Shape matrix) {
  std::iter_swap(matrix.end() - 1, matrix.end() - (transposed ? 2 : 1));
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

/// The product of two stacks of matrices, with these elements.
inline Type stacked_product(const Signature& op, DType dtype, bool broadcasts) {
  op.require_rank(0, 2, limits::rank);
  op.require_rank(1, 2, limits::rank);
  if (!op.is_ranked()) {
    return op.type(0).without_shape().with(dtype);
  }
  const Shape x = transposed_if(op.attr<bool>("adj_x"), op.shape(0));
  const Shape y = transposed_if(op.attr<bool>("adj_y"), op.shape(1));
  agreed_size(op, "the inner size", 0, x.back(), 1, y[y.size() - 2]);
  const Shape left(x.begin(), x.end() - 2);
  const Shape right(y.begin(), y.end() - 2);
  std::optional<Shape> shape = broadcast(left, right);
  if (!shape || (!broadcasts && !merge(Type(dtype, left), Type(dtype, right)))) {
    fail("the batches of ", op.type(0), " and ", op.type(1), broadcasts ? " do not broadcast" : " differ");
  }
  shape->insert(shape->end(), {x[x.size() - 2], y.back()});
  return {dtype, *std::move(shape)};
}

template <int Version>
Type infer_batch_matmul(const Signature& op) {
  const DType dtype = Version == 3 ? dtype_attribute(op, "Tout", signed_numbers) : op.dtype(0);
  for (std::size_t i = 0; i < 2; ++i) {
    op.require_dtype(i, Version == 3 ? dtype | DType::i8 | DType::u8 : signed_numbers);
  }
  if (Version != 3) {
    op.require_same_dtype(1, 0);
  }
  return stacked_product(op, dtype, Version != 1);
}

template <int Version>
void sample_batch_matmul(Sampler& draw) {
  const bool widens = Version == 3 && !draw.one_in(3);
  const DType dtype = widens ? DType::i32 : draw.dtype(floats_and_indices | DType::i16);
  if (Version == 3) {
    draw.attr<DType>("Tout", dtype);
  }
  const Shape batch = draw.integers(draw.integer(0, 3), 1, 3);
  const Ints sizes = draw.integers(3, 1, 4);
  for (std::size_t i = 0; i < 2; ++i) {
    Shape shape = Version == 1 || draw.one_in(2) ? batch : draw.related(batch);
    shape.insert(shape.end(), {sizes[i], sizes[i + 1]});
    const bool adjoint = draw.attr<bool>(i == 0 ? "adj_x" : "adj_y", draw.one_in(3));
    draw.operand(i, Type(widens ? draw.pick({DType::i8, DType::i8, DType::u8}) : dtype,
                         transposed_if(adjoint, shape)));
  }
}

template <Name N, int Version, graft::detail::DeclarationPart... Parts>
constexpr auto declare_batch_matmul(Parts... parts) {
  return declare<N>(operands<"x", "y">, attribute<"adj_x", bool>(false), attribute<"adj_y", bool>(false),
                    attribute<"grad_x", bool>(false), attribute<"grad_y", bool>(false), parts...,
                    &infer_batch_matmul<Version>, &sample_batch_matmul<Version>);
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

/// Multiplies the matrices in the last two axes. The other axes must be equal.
inline constexpr auto BatchMatMul = detail::declare_batch_matmul<"tf.BatchMatMul", 1>();
/// The other axes broadcast.
inline constexpr auto BatchMatMulV2 = detail::declare_batch_matmul<"tf.BatchMatMulV2", 2>();
/// Also takes 8-bit operands, which it first widens to `Tout`.
inline constexpr auto BatchMatMulV3 =
    detail::declare_batch_matmul<"tf.BatchMatMulV3", 3>(result_dtype<"Tout">);

/// Adds a vector along the last axis, or along axis 1 for "NCHW", whatever the rank.
inline constexpr auto BiasAdd = declare<"tf.BiasAdd">(operands<"value", "bias">, detail::data_format("NHWC"),
                                                      detail::infer_bias_add, detail::sample_bias_add);

/// Along the last axis.
inline constexpr auto Softmax =
    declare<"tf.Softmax">(operands<"logits">, detail::infer_softmax, detail::sample_softmax);

namespace detail {

inline Dialect layer_ops() {
  return convolution_ops() + image_ops() + Dialect(MatMul, BatchMatMul, BatchMatMulV2, BatchMatMulV3) +
         einsum_ops() + Dialect(BiasAdd) + batch_norm_ops() + Dialect(Softmax);
}

}  // namespace detail
}  // namespace graft::tf
