// Matrix products, cut into tiles that run in parallel.
#pragma once

#include <algorithm>
#include <cstdint>

#include "graft/kernels/common/compute.hpp"
#include "graft/kernels/common/eigen.hpp"
#include "graft/kernels/common/parallel.hpp"

namespace graft::detail {

/// `out = left * right`, on row-major matrices that may be parts of larger ones.
template <Computed T>
struct Product {
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  const T* left;
  std::int64_t left_stride;
  const T* right;
  std::int64_t right_stride;
  bool right_is_transposed;
  T* out;
  std::int64_t out_stride;

  /// The part that computes `count` columns, from `first`.
  [[nodiscard]] Product with_columns(std::int64_t first, std::int64_t count) const {
    Product part = *this;
    part.columns = count;
    part.right += depth == 0 ? 0 : first * (right_is_transposed ? right_stride : 1);
    part.out += first;
    return part;
  }
};

/// Computes a product on the calling thread. Networks run in `float`, and each instance of Eigen's GEMM
/// takes seconds to compile, so the other types get a plain loop. Integers wrap at 64 bits.
template <Computed T>
[[gnu::noinline]] void gemm(const Product<T>& p) {
  if constexpr (std::same_as<T, float>) {
    using ByRows = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    using ByColumns = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor>;
    using Stride = Eigen::OuterStride<>;
    const Eigen::Map<const ByRows, 0, Stride> left(p.left, p.rows, p.depth, Stride(p.left_stride));
    Eigen::Map<ByRows, 0, Stride> out(p.out, p.rows, p.columns, Stride(p.out_stride));
    const Stride stride(p.right_stride);
    if (p.right_is_transposed) {
      out.noalias() = left * Eigen::Map<const ByColumns, 0, Stride>(p.right, p.depth, p.columns, stride);
    } else {
      out.noalias() = left * Eigen::Map<const ByRows, 0, Stride>(p.right, p.depth, p.columns, stride);
    }
  } else {
    const std::int64_t down = p.right_is_transposed ? 1 : p.right_stride;
    const std::int64_t across = p.right_is_transposed ? p.right_stride : 1;
    for (std::int64_t i = 0; i < p.rows; ++i) {
      T* const row = p.out + (i * p.out_stride);
      std::fill_n(row, p.columns, T{});
      for (std::int64_t k = 0; k < p.depth; ++k) {
        const T factor = p.left[(i * p.left_stride) + k];
        for (std::int64_t j = 0; j < p.columns; ++j) {
          row[j] = multiply_add(row[j], factor, p.right[(k * down) + (j * across)]);
        }
      }
    }
  }
}

/// A block of the result of one product among several.
struct Tile {
  std::int64_t product;
  std::int64_t row;
  std::int64_t rows;
  std::int64_t column;
  std::int64_t columns;
};

/// Calls `compute`, in parallel, with tiles that cover `products` results. A tile's rows of the left
/// matrix fit in the cache, yet are enough to pay for packing the right one.
[[gnu::noinline]] inline void for_each_tile(std::int64_t products, std::int64_t rows, std::int64_t depth,
                                            std::int64_t columns, FunctionRef<const Tile&> compute) {
  if (rows == 0 || columns == 0) {
    return;
  }
  constexpr std::int64_t side = 256;
  constexpr std::int64_t panel_elements = std::int64_t{1} << 18;
  const std::int64_t tallest = std::clamp<std::int64_t>(panel_elements / (depth + 1), 1, side);
  const std::int64_t height = divide_up(rows, divide_up(rows, tallest));
  const std::int64_t down = divide_up(rows, height);
  const std::int64_t across = divide_up(columns, side);
  const std::int64_t cost = height * depth * std::min(columns, side);
  parallel_for(products * down * across, cost, [&](std::int64_t i) {
    const std::int64_t row = i / across % down * height;
    const std::int64_t column = i % across * side;
    compute({i / across / down, row, std::min(height, rows - row), column, std::min(side, columns - column)});
  });
}

/// `[..., M, K]` times `[..., K, N]`, or times `[..., N, K]` if that is transposed. The leading sizes
/// must be equal. The result is of `T`.
template <Computed T>
Tensor matmul(const Tensor& left, const Tensor& right, bool right_is_transposed = false) {
  const std::int64_t rows = left.dim(-2);
  const std::int64_t depth = left.dim(-1);
  const std::int64_t columns = right.dim(right_is_transposed ? -2 : -1);
  Shape shape = left.shape();
  shape.back() = columns;
  Tensor out = Tensor::uninitialized(Type(dtype_for<T>, shape));
  const Tensor a = widen<T>(left);
  const Tensor b = widen<T>(right);
  const std::int64_t products = element_count({shape.begin(), shape.end() - 2});
  for_each_tile(products, rows, depth, columns, [&](const Tile& tile) {
    const std::int64_t row = (tile.product * rows) + tile.row;
    const Product<T> band{.rows = tile.rows,
                          .depth = depth,
                          .columns = columns,
                          .left = a.data<T>().data() + (row * depth),
                          .left_stride = depth,
                          .right = b.data<T>().data() + (tile.product * depth * columns),
                          .right_stride = right_is_transposed ? depth : columns,
                          .right_is_transposed = right_is_transposed,
                          .out = out.mutable_data<T>().data() + (row * columns),
                          .out_stride = columns};
    gemm(band.with_columns(tile.column, tile.columns));
  });
  return out;
}

}  // namespace graft::detail
