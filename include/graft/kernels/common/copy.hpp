// Moves elements without looking at them: one strided copy, and the layout ops that it serves.
// Axes are counted from the front, and inference has already checked them and the sizes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "graft/ir/tensor.hpp"
#include "graft/kernels/common/strides.hpp"

namespace graft::detail {

/// Where a box of elements lies in a tensor. Strides are in elements, and may be zero or negative.
struct Placement {
  Ints strides;
  std::int64_t offset = 0;
};

template <std::int64_t Width>
void copy_run(const std::byte* from, std::int64_t from_step, std::byte* to, std::int64_t to_step,
              std::int64_t count) {
  if (from_step == 0 && to_step == 1 && count > 0) {
    // Broadcasting is common, and with known steps this loop is vectorised.
    std::array<std::byte, Width> element;
    std::memcpy(element.data(), from, Width);
    for (std::int64_t i = 0; i < count; ++i) {
      std::memcpy(to + (i * Width), element.data(), Width);
    }
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(to + (i * to_step * Width), from + (i * from_step * Width), Width);
  }
}

/// Reads a tile along `outer` into a buffer, then writes it along `inner`. A transposition thus touches
/// each cache line once, even when its strides are powers of two and the lines evict each other.
template <std::int64_t Width>
void copy_tiles(const std::byte* from, std::byte* to, const Loop& outer, const Loop& inner) {
  if (outer.count == 1) {
    copy_run<Width>(from, inner.steps[0], to, inner.steps[1], inner.count);
    return;
  }
  constexpr std::int64_t side = 64;
  std::array<std::byte, side * side * Width> tile;
  for (std::int64_t top = 0; top < outer.count; top += side) {
    const std::int64_t rows = std::min(side, outer.count - top);
    for (std::int64_t left = 0; left < inner.count; left += side) {
      const std::int64_t columns = std::min(side, inner.count - left);
      for (std::int64_t j = 0; j < columns; ++j) {
        std::memcpy(tile.data() + (j * side * Width), from + ((top + ((left + j) * inner.steps[0])) * Width),
                    static_cast<std::size_t>(rows * Width));
      }
      for (std::int64_t i = 0; i < rows; ++i) {
        std::byte* const row = to + ((((top + i) * outer.steps[1]) + (left * inner.steps[1])) * Width);
        copy_run<Width>(tile.data() + (i * Width), side, row, inner.steps[1], columns);
      }
    }
  }
}

/// How many 32-bit elements a vector register holds.
#if defined(__AVX512F__)
inline constexpr std::int64_t lanes = 16;
#elif defined(__AVX2__)
inline constexpr std::int64_t lanes = 8;
#else
inline constexpr std::int64_t lanes = 4;
#endif

/// Transposes a square of 32-bit elements in registers, by interleaving its upper and lower rows again and
/// again. `I` counts the lanes, and steps are in bytes.
template <std::int64_t... I>
void transpose_square(const std::byte* from, std::int64_t from_step, std::byte* to, std::int64_t to_step,
                      std::integer_sequence<std::int64_t, I...> /*lanes*/) {
  using Row [[gnu::vector_size(4 * lanes)]] = std::uint32_t;
  constexpr std::int64_t half = lanes / 2;
  const auto low = [](Row a, Row b) { return __builtin_shufflevector(a, b, ((I / 2) + (I % 2 * lanes))...); };
  const auto high = [](Row a, Row b) {
    return __builtin_shufflevector(a, b, (half + (I / 2) + (I % 2 * lanes))...);
  };
  Row rows[lanes];
  (std::memcpy(&rows[I], from + (I * from_step), sizeof(Row)), ...);
  for (std::int64_t span = 1; span < lanes; span *= 2) {
    const Row mixed[] = {
        (I % 2 == 0 ? low(rows[I / 2], rows[half + (I / 2)]) : high(rows[I / 2], rows[half + (I / 2)]))...};
    ((rows[I] = mixed[I]), ...);
  }
  (std::memcpy(to + (I * to_step), &rows[I], sizeof(Row)), ...);
}

/// `copy_tiles` for 32-bit elements, if `inner` writes consecutive ones and both loops fill a register.
/// The last square of a row or column overlaps the one before.
inline void copy_squares(const std::byte* from, std::byte* to, const Loop& outer, const Loop& inner) {
  constexpr std::int64_t side = 128;
  const std::int64_t from_step = 4 * inner.steps[0];
  const std::int64_t to_step = 4 * outer.steps[1];
  const auto copy_square = [&](std::int64_t row, std::int64_t column) {
    transpose_square(from + (column * from_step) + (4 * row), from_step, to + (row * to_step) + (4 * column),
                     to_step, std::make_integer_sequence<std::int64_t, lanes>());
  };
  for (std::int64_t top = 0; top < outer.count; top += side) {
    for (std::int64_t j = 0; j < inner.count; j += lanes) {
      for (std::int64_t i = top; i < std::min(top + side, outer.count); i += lanes) {
        copy_square(std::min(i, outer.count - lanes), std::min(j, inner.count - lanes));
      }
    }
  }
}

/// Runs two loops whose steps are the source's, then the target's. `outer` must read consecutive elements.
[[gnu::noinline]] inline void copy_plane(std::size_t width, const std::byte* from, std::byte* to,
                                         const Loop& outer, const Loop& inner) {
  if (outer.count == 1 && inner.steps[0] == 1 && inner.steps[1] == 1) {
    std::memcpy(to, from, static_cast<std::size_t>(inner.count) * width);
    return;
  }
  if (width == 4 && inner.steps[1] == 1 && std::min(outer.count, inner.count) >= lanes) {
    copy_squares(from, to, outer, inner);
    return;
  }
  switch (width) {
    case 1: copy_tiles<1>(from, to, outer, inner); break;
    case 2: copy_tiles<2>(from, to, outer, inner); break;
    case 4: copy_tiles<4>(from, to, outer, inner); break;
    default: copy_tiles<8>(from, to, outer, inner); break;
  }
}

/// Copies a box of `shape` from one tensor into another of the same element type.
[[gnu::noinline]] inline void copy_strided(const Shape& shape, const Tensor& from, const Placement& source,
                                           Tensor& to, const Placement& target) {
  LoopNest nest(shape, {source.strides, target.strides});
  const Loop inner = nest.take_innermost();
  Loop outer;
  for (std::size_t i = 0; inner.steps[0] > 1 && i < nest.loops().size(); ++i) {
    if (nest.loops()[i].steps[0] == 1) {
      outer = nest.take(i);
      break;
    }
  }
  const Tensor dense = from.dense();
  const std::byte* const read = dense.bytes().data();
  std::byte* const write = to.mutable_bytes().data();
  const std::size_t width = byte_width(from.dtype());
  nest.for_each([&](const Offsets& at) {
    copy_plane(width, read + (static_cast<std::size_t>(source.offset + at[0]) * width),
               write + (static_cast<std::size_t>(target.offset + at[1]) * width), outer, inner);
  });
}

/// A box of `x` as a tensor of its own.
inline Tensor read_strided(const Tensor& x, const Shape& shape, const Placement& source) {
  Tensor out = Tensor::uninitialized(x.type().with(shape));
  copy_strided(shape, x, source, out, {strides_of(shape)});
  return out;
}

/// The box of a tensor of `shape` that starts at the index `begin`.
inline Placement placement_at(const Shape& shape, const Ints& begin) {
  Placement box{strides_of(shape)};
  for (std::size_t i = 0; i < begin.size(); ++i) {
    box.offset += begin[i] * box.strides[i];
  }
  return box;
}

/// Axis `i` of the result is axis `permutation[i]` of `x`.
inline Tensor transpose(const Tensor& x, const Ints& permutation) {
  const Ints strides = strides_of(x.shape());
  Shape shape;
  Placement source;
  for (const std::int64_t axis : permutation) {
    shape.push_back(x.dim(axis));
    source.strides.push_back(strides[normalize_axis(axis, x.rank())]);
  }
  return read_strided(x, shape, source);
}

/// `shape[i]` elements along each axis, from `begin[i]`. Steps may be negative, and default to 1.
inline Tensor slice(const Tensor& x, const Ints& begin, const Shape& shape, const Ints& steps = {}) {
  Placement source = placement_at(x.shape(), begin);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    source.strides[i] *= shape[i] > 1 ? steps[i] : 0;  // A step that is never taken may be huge.
  }
  return read_strided(x, shape, source);
}

inline Tensor reverse(const Tensor& x, const Ints& axes) {
  Ints begin(x.shape().size(), 0);
  Ints steps(x.shape().size(), 1);
  for (const std::int64_t axis : axes) {
    begin[normalize_axis(axis, x.rank())] = x.dim(axis) - 1;
    steps[normalize_axis(axis, x.rank())] = -1;
  }
  return slice(x, begin, x.shape(), steps);
}

inline Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  return read_strided(x, shape, {broadcast_strides(x.shape(), shape.size())});
}

inline Tensor tile(const Tensor& x, const Ints& multiples) {
  const Ints strides = strides_of(x.shape());
  Shape shape = x.shape();
  Shape split;
  Placement source;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    split.insert(split.end(), {multiples[i], shape[i]});
    source.strides.insert(source.strides.end(), {0, strides[i]});
    shape[i] *= multiples[i];
  }
  Tensor out = Tensor::uninitialized(x.type().with(shape));
  if (out.size() != 0) {
    copy_strided(split, x, source, out, {strides_of(split)});
  }
  return out;
}

/// A tensor of `shape` that holds `x` at the index `before`, and the one element of `fill` elsewhere.
inline Tensor pad(const Tensor& x, const Ints& before, const Shape& shape, const Tensor& fill) {
  Tensor out = broadcast_to(fill.reshaped({}).cast(x.dtype()), shape);
  copy_strided(x.shape(), x, {strides_of(x.shape())}, out, placement_at(shape, before));
  return out;
}

inline Tensor concat(std::span<const Tensor> parts, std::size_t axis) {
  Shape shape = parts.front().shape();
  for (const Tensor& part : parts.subspan(1)) {
    shape[axis] += part.shape()[axis];
  }
  Tensor out = Tensor::uninitialized(parts.front().type().with(shape));
  Placement target{strides_of(shape)};
  for (const Tensor& part : parts) {
    copy_strided(part.shape(), part, {strides_of(part.shape())}, out, target);
    target.offset += part.shape()[axis] * target.strides[axis];
  }
  return out;
}

}  // namespace graft::detail
