// TensorFlow's ops that order elements, or search among ordered ones.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "graft/dialect/tf/window.hpp"

namespace graft::tf {
namespace detail {

inline constexpr DTypes ranking_indices = dtypes::indices | DType::i16;

inline Types infer_top_k(const Signature& op) {
  op.require_dtype(0, dtypes::numbers);
  op.require_rank(0, 1, limits::rank);
  const std::int64_t count = known_count(op, 1, ranking_indices);
  const DType index = dtype_attribute(op, "index_type", ranking_indices);
  Type values = op.type(0);
  if (values.is_ranked()) {
    const std::int64_t length = values.dim(-1);
    require(length == dynamic || count <= length, "cannot take the ", count, " largest of ", length);
    require(index == DType::i64 || length - 1 <= (index == DType::i16 ? INT16_MAX : INT32_MAX), index,
            " cannot index ", length, " elements");
    values = with_size(values, values.shape().size() - 1, count);
  }
  return {values, values.with(Quantization()).with(index)};
}

inline void sample_top_k(Sampler& draw) {
  const DType dtype = draw.dtype(dtypes::numbers);
  Shape shape = draw.integers(draw.integer(0, 2), 1, 2);
  shape.push_back(draw.one_in(3) ? draw.integer(60, 70) : draw.integer(1, 8));
  draw.scalar(1, draw.integer(1, draw.operand(0, Type(dtype, shape)).dim(-1)));
  draw.attr<DType>("index_type", draw.pick({DType::i32, DType::i32, DType::i16, DType::i64}));
}

inline Type infer_bound(const Signature& op) {
  op.require_dtype(0, dtypes::numbers);
  op.require_same_dtype(1, 0);
  const Shape values = sizes_at_rank(op, 1, 2);
  return {dtype_attribute(op, "out_type", dtypes::indices),
          {agreed_size(op, "the batch", 0, sizes_at_rank(op, 0, 2)[0], 1, values[0]), values[1]}};
}

/// Rising numbers from -2 on, with ties.
inline Tensor draw_rising(Sampler& draw, const Type& type) {
  std::vector<double> elements;
  for (std::int64_t k = 0; k < type.size(); ++k) {
    const double first = type.dtype() == DType::u8 ? 0 : -2;
    elements.push_back(k % type.dim(-1) == 0 ? first : elements.back() + draw.pick({0.5, 0.0, 0.25}));
  }
  return Tensor::of(type.shape(), elements).cast(type.dtype());
}

inline void sample_bound(Sampler& draw) {
  const DType dtype = draw.dtype(dtypes::numbers);
  const Type values = draw.operand(1, Type(dtype, draw.shape(2, 2)));
  draw.constant(0, draw_rising(draw, values.with(Shape{values.dim(0), draw.integer(0, 32)})));
  draw.attr<DType>("out_type", draw.dtype(dtypes::indices));
}

template <Name N>
constexpr auto bound() {
  return declare<N>(operands<"sorted_inputs", "values">, result_dtype<"out_type">(DType::i32), infer_bound,
                    sample_bound);
}

inline constexpr DTypes bucketed = dtypes::indices | DType::f32 | DType::f64;

inline Type infer_bucketize(const Signature& op) {
  op.require_dtype(0, bucketed);
  const auto& boundaries = op.attr<Tensor>("boundaries");
  require(boundaries.dtype() == DType::f32 && boundaries.rank() == 1 &&
              std::ranges::is_sorted(boundaries.data<float>()),
          "attribute 'boundaries' must be a sorted list of f32, but is ", boundaries);
  return op.type(0).with(DType::i32);
}

inline void sample_bucketize(Sampler& draw) {
  draw_tensor(draw, 0, bucketed);
  draw.attr<Tensor>("boundaries", draw_rising(draw, Type(DType::f32, {draw.integer(0, 9)})));
}

}  // namespace detail

/// The `k` largest along the last axis and their indices, largest first whatever `sorted` says. Of equal
/// elements the earlier wins. NaN, whose place TensorFlow leaves open, ties with -infinity.
inline constexpr auto TopKV2 = declare<"tf.TopKV2">(operands<"input", "k">, attribute<"sorted", bool>(true),
                                                    last_result_dtype<"index_type">(DType::i32),
                                                    detail::infer_top_k, detail::sample_top_k);

/// For each value, how many elements of the same row are less than it; or are not greater.
inline constexpr auto LowerBound = detail::bound<"tf.LowerBound">();
inline constexpr auto UpperBound = detail::bound<"tf.UpperBound">();

/// For each element, how many of the boundaries are not greater.
inline constexpr auto Bucketize = declare<"tf.Bucketize">(operands<"input">, attribute<"boundaries", Tensor>,
                                                          detail::infer_bucketize, detail::sample_bucketize);

namespace detail {

inline Dialect sorting_ops() { return Dialect(TopKV2, LowerBound, UpperBound, Bucketize); }

}  // namespace detail
}  // namespace graft::tf
