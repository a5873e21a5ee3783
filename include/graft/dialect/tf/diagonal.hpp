// TensorFlow's ops that write one diagonal of each matrix.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "graft/dialect/tf/operands.hpp"

namespace graft::tf {
namespace detail {

/// How far above the main diagonal operand `i` puts it, if that is known. An op without it means the main
/// one.
inline std::optional<std::int64_t> known_diagonal(const Signature& op, std::size_t i) {
  const std::optional<Ints> band = i < op.operand_count() ? known_ints(op, i) : Ints{0};
  if (!band) {
    return std::nullopt;
  }
  require((band->size() == 1 || band->size() == 2) && -limits::elements < band->front() &&
              band->front() < limits::elements,
          "there are no diagonals ", *band);
  if (band->front() != band->back()) {
    decline("a band of several diagonals is not supported");
  }
  return band->front();
}

/// Fails unless operand `i` has as many elements as that diagonal of each matrix.
inline Type with_diagonal(const Signature& op, const Type& matrices, std::size_t i,
                          std::optional<std::int64_t> above) {
  if (!matrices.is_ranked()) {
    return matrices;
  }
  std::int64_t length = dynamic;
  if (above && matrices.dim(-2) != dynamic && matrices.dim(-1) != dynamic) {
    length = *above > 0 ? std::min(matrices.dim(-2), matrices.dim(-1) - *above)
                        : std::min(matrices.dim(-2) + *above, matrices.dim(-1));
    require(length >= 0, matrices, " has no diagonal ", *above);
  }
  const std::size_t rows = matrices.shape().size() - 2;
  merge_operand(op, i, with_size(without_axis(matrices, rows), rows, length));
  return matrices;
}

inline Type infer_set_diag(const Signature& op) {
  op.require_rank(0, 2, limits::rank);
  op.require_same_dtype(1, 0);
  return with_diagonal(op, op.type(0), 1, known_diagonal(op, 2));
}

inline Type infer_diag(const Signature& op) {
  op.require_rank(0, 1, limits::rank - 1);
  return op.type(0).is_ranked() ? with_new_axis(op.type(0), -1, op.type(0).dim(-1)) : op.type(0);
}

/// A size of -1 is the least that holds the diagonal. If both are, the matrix is square.
inline Type infer_diag_v3(const Signature& op) {
  op.require_rank(0, 1, limits::rank - 1);
  op.require_same_dtype(4, 0);
  for (const std::size_t i : {2U, 3U, 4U}) {
    op.require_rank(i, 0);
  }
  const std::optional<std::int64_t> above = known_diagonal(op, 1);
  const std::optional<Ints> rows = known_ints(op, 2);
  const std::optional<Ints> columns = known_ints(op, 3);
  if (!above || !rows || !columns || !op.type(0).is_static()) {
    return op.type(0).without_shape();
  }
  const bool is_square = rows->front() == -1 && columns->front() == -1;
  const auto size = [&](std::int64_t given, std::int64_t offset) {
    require(given >= -1, "a matrix cannot have the size ", given);
    const std::int64_t margin = is_square ? std::abs(offset) : std::max<std::int64_t>(offset, 0);
    return given == -1 ? op.type(0).dim(-1) + margin : given;
  };
  Shape shape = op.shape(0);
  shape.back() = size(rows->front(), -*above);
  shape.push_back(size(columns->front(), *above));
  return with_diagonal(op, op.type(0).with(std::move(shape)), 0, above);
}

inline void sample_diag(Sampler& draw) { draw_tensor(draw, 0, dtypes::all, 1); }

inline void sample_diag_v3(Sampler& draw) {
  draw.operand(4, draw_tensor(draw, 0, dtypes::all, 1).with(Shape{}));
  draw.scalar(1, draw.integer(-2, 2));
  draw.scalar(2, -1);
  draw.scalar(3, draw.pick({-1, 6}));
}

template <bool HasOffset>
void sample_set_diag(Sampler& draw) {
  const Type input = draw_tensor(draw, 0, dtypes::all, 2);
  const std::int64_t above =
      HasOffset ? draw.scalar(2, draw.integer(1 - input.dim(-2), input.dim(-1) - 1)) : 0;
  Shape shape(input.shape().begin(), input.shape().end() - 2);
  shape.push_back(std::min({input.dim(-2), input.dim(-1), input.dim(-2) + above, input.dim(-1) - above}));
  draw.operand(1, input.with(std::move(shape)));
}

/// It only matters for a band.
inline constexpr auto diagonal_alignment = attribute<"align", Text>("RIGHT_LEFT");

}  // namespace detail

/// Square matrices with these main diagonals, and zeros elsewhere.
inline constexpr auto MatrixDiag = declare<"tf.MatrixDiag">(operands<"diagonal">, fact::moves<"diagonal">,
                                                            detail::infer_diag, detail::sample_diag);
/// Replaces the main diagonals.
inline constexpr auto MatrixSetDiag =
    declare<"tf.MatrixSetDiag">(operands<"input", "diagonal">, fact::moves<"input", "diagonal">,
                                detail::infer_set_diag, detail::sample_set_diag<false>);

/// The same two for the diagonal `k` above the main one.
inline constexpr auto MatrixDiagV3 =
    declare<"tf.MatrixDiagV3">(operands<"diagonal", "k", "num_rows", "num_cols", "padding_value">,
                               fact::moves<"diagonal", "padding_value">, detail::diagonal_alignment,
                               detail::infer_diag_v3, detail::sample_diag_v3);
inline constexpr auto MatrixSetDiagV3 = declare<"tf.MatrixSetDiagV3">(
    operands<"input", "diagonal", "k">, fact::moves<"input", "diagonal">, detail::diagonal_alignment,
    detail::infer_set_diag, detail::sample_set_diag<true>);

namespace detail {

inline Dialect diagonal_ops() { return Dialect(MatrixDiag, MatrixSetDiag, MatrixDiagV3, MatrixSetDiagV3); }

}  // namespace detail
}  // namespace graft::tf
