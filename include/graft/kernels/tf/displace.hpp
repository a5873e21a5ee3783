// Kernels for the TensorFlow ops that roll, reverse or overwrite a part of a tensor, or write its diagonals.
#pragma once

#include <algorithm>
#include <cstdint>

#include "graft/dialect/tf/diagonal.hpp"
#include "graft/dialect/tf/displace.hpp"
#include "graft/kernels/tf/gather.hpp"

namespace graft::tf::detail {

inline Tensor run_roll(const Call& call) {
  const Shape& shape = call.operand(0).shape();
  const Ints shifts = call.operand(1).ints();
  const Ints axes = call.operand(2).ints();
  return pick_pieces(call, call.operand(0), 0, [&](Ints at) {
    for (std::size_t k = 0; k < axes.size(); ++k) {
      const std::size_t axis = normalize_axis(axes[k], std::ssize(shape));
      at[axis] = (at[axis] + shape[axis] - (shifts[k] % shape[axis])) % shape[axis];
    }
    return position_along(shape, at, 0, at.size());
  });
}

inline Tensor run_reverse_sequence(const Call& call) {
  const Ints lengths = call.operand(1).ints();
  const auto along = static_cast<std::size_t>(call.attr<std::int64_t>("seq_dim"));
  const auto batch = static_cast<std::size_t>(call.attr<std::int64_t>("batch_dim"));
  return pick_pieces(call, call.operand(0), 0, [&](Ints at) {
    if (const std::int64_t length = lengths[static_cast<std::size_t>(at[batch])]; at[along] < length) {
      at[along] = length - 1 - at[along];
    }
    return position_along(call.operand(0).shape(), at, 0, at.size());
  });
}

inline Tensor run_update_slice(const Call& call) {
  Tensor out = Tensor::from_bytes(call.result_type(), call.operand(0).bytes());
  const Tensor& update = call.operand(1);
  Ints start = call.operand(2).ints();
  for (std::size_t k = 0; k < start.size(); ++k) {
    start[k] = std::clamp<std::int64_t>(start[k], 0, out.shape()[k] - update.shape()[k]);
  }
  graft::detail::copy_strided(update.shape(), update, {graft::detail::strides_of(update.shape())}, out,
                              graft::detail::placement_at(out.shape(), start));
  return out;
}

/// Writes `diagonal` into `matrices`, so many places above the main one.
inline Tensor write_diagonal(Tensor matrices, const Tensor& diagonal, std::int64_t above) {
  graft::detail::Placement target{graft::detail::strides_of(matrices.shape())};
  target.offset = above > 0 ? above : -above * matrices.dim(-1);
  target.strides.pop_back();
  ++target.strides.back();
  graft::detail::copy_strided(diagonal.shape(), diagonal, {graft::detail::strides_of(diagonal.shape())},
                              matrices, target);
  return matrices;
}

inline Tensor run_diag(const Call& call) {
  const bool is_v3 = call.op().is(MatrixDiagV3);
  const Tensor fill = is_v3 ? call.operand(4) : Tensor::splat(call.result_type().with(Shape{}), 0);
  return write_diagonal(graft::detail::broadcast_to(fill, call.result_type().shape()), call.operand(0),
                        is_v3 ? call.operand(1).at<std::int64_t>(0) : 0);
}

inline Tensor run_set_diag(const Call& call) {
  return write_diagonal(Tensor::from_bytes(call.result_type(), call.operand(0).bytes()), call.operand(1),
                        call.op().is(MatrixSetDiagV3) ? call.operand(2).at<std::int64_t>(0) : 0);
}

inline Kernels displacing_kernels() {
  return {
      {Roll, run_roll},
      {ReverseSequence, run_reverse_sequence},
      {XlaDynamicUpdateSlice, run_update_slice},
      {MatrixDiag, run_diag},
      {MatrixDiagV3, run_diag},
      {MatrixSetDiag, run_set_diag},
      {MatrixSetDiagV3, run_set_diag},
  };
}

}  // namespace graft::tf::detail
