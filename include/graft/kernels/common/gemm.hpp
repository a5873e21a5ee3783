// Matrix products, cut into tiles that run in parallel.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/compute.hpp"
#include "graft/kernels/common/map.hpp"
#include "graft/kernels/common/tile_product.hpp"

namespace graft::detail {

/// The type in which to add up `depth` products of elements of `x` and `y`. Small integers take the fast
/// path too, since `float` is exact up to 2^24.
inline DType summing_type(const Tensor& x, const Tensor& y, std::int64_t depth) {
  const DType dtype = compute_type(x.dtype());
  return dtype == DType::i64 && peak_of(x) * peak_of(y) * static_cast<double>(depth) <= 0x1p24 ? DType::f32
                                                                                               : dtype;
}

/// Whether a layer on bytes can do without 64 bits: `float` holds any sum of `depth` products, and i32 the
/// bias too.
inline bool fits_32_bits(const Tensor& x, const Tensor& weights, std::int64_t depth, const Tensor& bias) {
  return byte_width(x.dtype()) == 1 && bias.dtype() == DType::i32 && peak_of(bias) < 0x1p31 - 0x1p25 &&
         UINT8_MAX * peak_of(weights) * static_cast<double>(depth) <= 0x1p24;
}

/// The input of such a layer, less its zero point.
inline Tensor centred_floats(const Tensor& bytes, std::int64_t zero) {
  Tensor floats = widen<float>(bytes);
  line_at(floats.mutable_data<float>().data(), floats.size()) -= static_cast<float>(zero);
  return floats;
}

/// Its sums with the bias, as i32.
inline Tensor biased_sums(Runtime& runtime, const Tensor& sums, const Tensor& bias) {
  return map_in_place<std::int32_t>(runtime, std::plus<>(), cast_directly<float, std::int32_t>(sums), bias);
}

/// Sums of a `summing_type`, as the type that computes for `x`.
inline Tensor finished_sums(const Tensor& sums, const Tensor& x) {
  return sums.dtype() == compute_type(x.dtype()) ? sums : cast_directly<float, std::int64_t>(sums);
}

/// A block of the result of one product among several.
struct Tile {
  std::int64_t product;
  std::int64_t row;
  std::int64_t rows;
  std::int64_t column;
  std::int64_t columns;
};

/// Calls `compute`, in parallel, with tiles that cover `products` results, of which none is empty. A tile's
/// rows are enough to pay for packing the right matrix, unless their table of `taps` would be large.
[[gnu::noinline]] inline void for_each_tile(Runtime& runtime, std::int64_t products, std::int64_t rows,
                                            std::int64_t taps, std::int64_t depth, std::int64_t columns,
                                            FunctionRef<const Tile&> compute) {
  constexpr std::int64_t width = Product::widest;
  const std::int64_t across = divide_up(columns, width);
  const std::int64_t tallest = std::clamp<std::int64_t>((1 << 14) / taps, 1, across == 1 ? 96 : 240);
  const std::int64_t height = divide_up(rows, divide_up(rows, tallest));
  const std::int64_t down = divide_up(rows, height);
  // A thin product takes as long as one that fills the registers.
  constexpr std::int64_t least = 16;
  const std::int64_t cost =
      std::max(height, width / 2) * std::max(depth, least) * std::min(std::max(columns, least), width);
  runtime.parallel_for(products * down * across, cost, [&](std::int64_t i) {
    const std::int64_t row = i / across % down * height;
    const std::int64_t column = i % across * width;
    compute(
        {i / across / down, row, std::min(height, rows - row), column, std::min(width, columns - column)});
  });
}

/// `[..., M, K]` times `[..., K, N]`, or times `[..., N, K]` if that is transposed. The leading sizes
/// must be equal. The result is of the type that computes for `left`.
[[gnu::noinline]] inline Tensor matmul(Runtime& runtime, const Tensor& left, const Tensor& right,
                                       bool right_is_transposed = false) {
  const std::int64_t rows = left.dim(-2);
  const std::int64_t depth = left.dim(-1);
  const std::int64_t columns = right.dim(right_is_transposed ? -2 : -1);
  Shape shape = left.shape();
  shape.back() = columns;
  if (left.size() == 0 || right.size() == 0) {
    return zeros(compute_type(left.dtype()), shape);
  }
  const DType dtype = summing_type(left, right, depth);
  const Elements a(left, dtype);
  const Elements b(right, dtype);
  const Elements out(runtime.allocate(Type(dtype, shape)), dtype);
  const Elements no_bias(zeros(dtype, {Product::widest}), dtype);

  for_each_tile(runtime, left.size() / (rows * depth), rows, 1, depth, columns, [&](const Tile& tile) {
    const std::int64_t row = (tile.product * rows) + tile.row;
    std::vector<const void*> starts(static_cast<std::size_t>(tile.rows));
    std::generate(starts.begin(), starts.end(), [&, next = row]() mutable { return a.at(next++ * depth); });
    const std::int64_t corner =
        (tile.product * depth * columns) + (tile.column * (right_is_transposed ? depth : 1));
    multiply(dtype, {.rows = tile.rows,
                     .taps = 1,
                     .channels = depth,
                     .columns = tile.columns,
                     .columns_after = columns - tile.column - tile.columns,
                     .left = starts.data(),
                     .right = b.at(corner),
                     .right_stride = right_is_transposed ? depth : columns,
                     .right_is_transposed = right_is_transposed,
                     .bias = no_bias.at(0),
                     .out = out.at((row * columns) + tile.column),
                     .out_stride = columns});
  });
  return finished_sums(out.tensor(), left);
}

}  // namespace graft::detail
