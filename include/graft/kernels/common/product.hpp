// What one tile of a matrix product is given. The left matrix is read in place through a table of pointers,
// so a convolution copies no windows.
#pragma once

#include <cstdint>

namespace graft::detail {

/// `out = left * right + bias`. A row of the left matrix is `taps` runs of `channels` elements.
struct Product {
  /// The most columns that a tile may have.
  static constexpr std::int64_t widest = 64;

  std::int64_t rows;
  std::int64_t taps;
  std::int64_t channels;
  std::int64_t columns;
  std::int64_t columns_after;  ///< Those of the right matrix that later tiles will read.
  const void* const* left;     ///< Where each run starts, as `[taps, rows]`.
  const void* right;
  std::int64_t right_stride;
  bool right_is_transposed;
  const void* bias;  ///< One for each column.
  void* out;
  std::int64_t out_stride;
};

}  // namespace graft::detail
