// Kernels for the TensorFlow ops that are best told by where each piece of the result comes from.
// Inference has checked the indices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>

#include "graft/dialect/tf/gather.hpp"
#include "graft/dialect/tf/rearrange.hpp"
#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/copy.hpp"

namespace graft::tf::detail {

/// In place of a piece's number: it is all zeros.
inline constexpr std::int64_t zero_piece = -1;

/// Fills the result piece by piece, where a piece spans its last `inner` axes. `source` is given the
/// coordinates along the other axes, and answers with the number of a piece of `from`.
inline Tensor pick_pieces(const Call& call, const Tensor& from, std::int64_t inner,
                          const std::function<std::int64_t(const Ints&)>& source) {
  Tensor out = Tensor::uninitialized(call.result_type());
  const Shape& shape = out.shape();
  const std::size_t width =
      static_cast<std::size_t>(element_count({shape.end() - inner, shape.end()})) * byte_width(out.dtype());
  const std::span<std::byte> bytes = out.mutable_bytes();
  Ints at(shape.size() - static_cast<std::size_t>(inner), 0);
  for (std::size_t done = 0; done < bytes.size(); done += width) {
    if (const std::int64_t piece = source(at); piece == zero_piece) {
      std::memset(&bytes[done], 0, width);
    } else {
      std::memcpy(&bytes[done], &from.bytes()[static_cast<std::size_t>(piece) * width], width);
    }
    for (std::size_t k = at.size(); k-- > 0;) {
      if (++at[k] < shape[k]) {
        break;
      }
      at[k] = 0;
    }
  }
  return out;
}

/// Extends a row-major `position` by the coordinates from `first` up to `last`, in a tensor of `shape`.
inline std::int64_t position_along(const Shape& shape, const Ints& at, std::size_t first, std::size_t last,
                                   std::int64_t position = 0) {
  for (std::size_t k = first; k < last; ++k) {
    position = (position * shape[k]) + at[k];
  }
  return position;
}

inline Tensor gather_along(const Call& call, std::size_t axis, std::size_t batch) {
  const Tensor& table = call.operand(0);
  const Ints indices = call.operand(1).ints();
  const Shape& shape = call.result_type().shape();
  return pick_pieces(call, table, table.rank() - 1 - static_cast<std::int64_t>(axis), [&](const Ints& at) {
    const std::int64_t entry =
        position_along(shape, at, axis, at.size(), position_along(shape, at, 0, batch));
    return (position_along(shape, at, 0, axis) * table.shape()[axis]) +
           indices[static_cast<std::size_t>(entry)];
  });
}

inline Tensor run_gather(const Call& call) { return gather_along(call, 0, 0); }

inline Tensor run_gather_v2(const Call& call) {
  return gather_along(call, normalize_axis(call.operand(2).at<std::int64_t>(0), call.operand(0).rank()),
                      static_cast<std::size_t>(call.operand(0).rank() - 1 + call.operand(1).rank() -
                                               call.result_type().rank()));
}

inline Tensor run_gather_nd(const Call& call) {
  const Tensor& table = call.operand(0);
  const Ints indices = call.operand(1).ints();
  const std::int64_t depth = call.operand(1).dim(-1);
  auto next = indices.begin();
  return pick_pieces(call, table, table.rank() - depth, [&](const Ints& /*at*/) {
    std::int64_t piece = 0;
    for (std::int64_t k = 0; k < depth; ++k) {
      piece = (piece * table.dim(k)) + *next++;
    }
    return piece;
  });
}

inline Tensor run_one_hot(const Call& call) {
  const Ints indices = call.operand(0).ints();
  const Shape& shape = call.result_type().shape();
  const std::size_t axis = normalize_axis(call.attr<std::int64_t>("axis"), std::ssize(shape));
  const Tensors off_and_on{call.operand(3).reshaped({1}), call.operand(2).reshaped({1})};
  return pick_pieces(call, graft::detail::concat(off_and_on, 0), 0, [&](const Ints& at) -> std::int64_t {
    const std::int64_t entry =
        position_along(shape, at, axis + 1, at.size(), position_along(shape, at, 0, axis));
    return indices[static_cast<std::size_t>(entry)] == at[axis] ? 1 : 0;
  });
}

inline Tensor run_band_part(const Call& call) {
  const auto lower = call.operand(1).at<std::int64_t>(0);
  const auto upper = call.operand(2).at<std::int64_t>(0);
  return pick_pieces(call, call.operand(0), 0, [&](const Ints& at) {
    const std::int64_t row = at[at.size() - 2];
    const bool outside = (lower >= 0 && at.back() < row - lower) || (upper >= 0 && at.back() > row + upper);
    return outside ? zero_piece : position_along(call.operand(0).shape(), at, 0, at.size());
  });
}

inline Tensor run_mirror_pad(const Call& call) {
  const Shape& shape = call.operand(0).shape();
  const Ints paddings = call.operand(1).ints();
  const std::int64_t repeat = call.attr<Text>("mode") == "SYMMETRIC" ? 1 : 0;
  return pick_pieces(call, call.operand(0), 0, [&](const Ints& at) {
    std::int64_t position = 0;
    for (std::size_t k = 0; k < at.size(); ++k) {
      const std::int64_t last = shape[k] - 1;
      const std::int64_t i = at[k] - paddings[2 * k];
      const std::int64_t inside = i > last ? (2 * last) - i + repeat : i;
      position = (position * shape[k]) + (i < 0 ? -i - repeat : inside);
    }
    return position;
  });
}

inline Tensor run_space_to_batch(const Call& call) {
  const Tensor& x = call.operand(0);
  const Ints block = call.operand(1).ints();
  const Ints paddings = call.operand(2).ints();
  const Ints block_strides = graft::detail::strides_of(block);
  return pick_pieces(call, x, x.rank() - 1 - std::ssize(block), [&](const Ints& at) {
    const std::int64_t within = at[0] / x.dim(0);
    std::int64_t piece = at[0] % x.dim(0);
    for (std::size_t k = 0; k < block.size(); ++k) {
      const std::int64_t i =
          (at[k + 1] * block[k]) + (within / block_strides[k] % block[k]) - paddings[2 * k];
      if (i < 0 || i >= x.shape()[k + 1]) {
        return zero_piece;
      }
      piece = (piece * x.shape()[k + 1]) + i;
    }
    return piece;
  });
}

inline Tensor run_batch_to_space(const Call& call) {
  const Tensor& x = call.operand(0);
  const Ints block = call.operand(1).ints();
  const Ints crops = call.operand(2).ints();
  Ints from(block.size() + 1);
  return pick_pieces(call, x, x.rank() - std::ssize(from), [&](const Ints& at) {
    std::int64_t within = 0;
    for (std::size_t k = 0; k < block.size(); ++k) {
      const std::int64_t i = at[k + 1] + crops[2 * k];
      within = (within * block[k]) + (i % block[k]);
      from[k + 1] = i / block[k];
    }
    from[0] = (within * call.result_type().dim(0)) + at[0];
    return position_along(x.shape(), from, 0, from.size());
  });
}

inline Kernels gather_kernels() {
  return {
      {Gather, run_gather},
      {GatherV2, run_gather_v2},
      {GatherNd, run_gather_nd},
      {OneHot, run_one_hot},
      {MatrixBandPart, run_band_part},
      {MirrorPad, run_mirror_pad},
      {SpaceToBatchND, run_space_to_batch},
      {BatchToSpaceND, run_batch_to_space},
  };
}

}  // namespace graft::tf::detail
