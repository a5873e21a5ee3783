// One tile of a matrix product, on one thread. The left matrix is read in place through a table of
// pointers, so a convolution copies no windows.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "graft/kernels/common/compute.hpp"
#include "graft/kernels/common/copy.hpp"
#include "graft/kernels/common/eigen.hpp"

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

/// For the types that networks do not run in. Integers wrap at 64 bits.
template <Computed T>
void multiply_plainly(const Product& p) {
  const std::int64_t down = p.right_is_transposed ? 1 : p.right_stride;
  const std::int64_t across = p.right_is_transposed ? p.right_stride : 1;
  for (std::int64_t i = 0; i < p.rows; ++i) {
    for (std::int64_t j = 0; j < p.columns; ++j) {
      const T* const column = static_cast<const T*>(p.right) + (j * across);
      T sum = static_cast<const T*>(p.bias)[j];
      for (std::int64_t tap = 0; tap < p.taps; ++tap) {
        const T* const run = static_cast<const T*>(p.left[(tap * p.rows) + i]);
        for (std::int64_t c = 0; c < p.channels; ++c) {
          sum = multiply_add(sum, run[c], column[((tap * p.channels) + c) * down]);
        }
      }
      static_cast<T*>(p.out)[(i * p.out_stride) + j] = sum;
    }
  }
}

/// Multiplies floats, a slice of the depth at a time. The slice of the right matrix is copied into panels
/// that are two packets wide, and each strip of rows times a panel is summed in registers.
class FloatProduct {
 public:
  explicit FloatProduct(const Product& product) : p_(product) {}

  void run() {
    const std::int64_t channels = divide_up(p_.channels, divide_up(p_.channels, deepest));
    const std::int64_t taps = channels < p_.channels ? 1 : deepest / channels;
    for (std::int64_t tap = 0; tap < p_.taps; tap += taps) {
      for (std::int64_t channel = 0; channel < p_.channels; channel += channels) {
        multiply({tap, std::min(taps, p_.taps - tap), channel, std::min(channels, p_.channels - channel)});
      }
    }
  }

 private:
  // Twelve sums, two factors and one broadcast fit in the 16 registers that every vector unit has.
  static constexpr std::int64_t strip = 6;
  static constexpr std::int64_t low_strip = 2;
  static constexpr std::int64_t line = 16;
  static constexpr std::int64_t panel_width = 2 * simd::lanes;
  static constexpr std::int64_t deepest = 256;

  /// Whole taps, or a part of one.
  struct Slice {
    std::int64_t tap;
    std::int64_t taps;
    std::int64_t channel;
    std::int64_t channels;
  };

  void multiply(const Slice& slice) {
    const std::int64_t first = (slice.tap * p_.channels) + slice.channel;
    const std::int64_t depth = slice.taps * slice.channels;
    pack(first, depth);
    if (const std::int64_t rest = (p_.taps * p_.channels) - first - depth; rest > 0) {
      look_ahead(first + depth, std::min(rest, depth), 0, p_.columns);
    } else {
      look_ahead(0, depth, p_.columns, std::min(p_.columns_after, Product::widest));
    }
    for (std::int64_t row = 0, height = strip; row < p_.rows; row += height) {
      height = p_.rows - row <= 2 * low_strip && p_.columns % panel_width == 0 ? low_strip : strip;
      for (std::int64_t column = 0; column < p_.columns; column += panel_width) {
        if (height == low_strip) {
          multiply_strip<low_strip, 2>(slice, row, column);
        } else if (p_.columns - column > simd::lanes) {
          multiply_strip<strip, 2>(slice, row, column);
        } else {
          multiply_strip<strip, 1>(slice, row, column);
        }
        next_line_ = std::min(next_line_ + (depth / 2), last_line_);
      }
    }
  }

  [[nodiscard]] const float* right_at(std::int64_t row, std::int64_t column) const {
    return static_cast<const float*>(p_.right) +
           (p_.right_is_transposed ? (column * p_.right_stride) + row : (row * p_.right_stride) + column);
  }

  /// Lists the cache lines of the block that is packed next. A network's weights come from main memory, and
  /// the strips fetch them while they are busy multiplying.
  void look_ahead(std::int64_t row, std::int64_t rows, std::int64_t column, std::int64_t columns) {
    const std::int64_t runs = p_.right_is_transposed ? columns : rows;
    const std::int64_t length = p_.right_is_transposed ? rows : columns;
    next_line_ = last_line_ = lines_.data();
    for (std::int64_t i = 0; i < runs && length > 0; ++i) {
      const float* const run = right_at(row, column) + (i * p_.right_stride);
      for (std::int64_t j = 0; j < length; j += line) {
        *last_line_++ = run + j;
      }
      *last_line_++ = run + length - 1;
    }
    std::fill_n(last_line_, deepest / 2, panels_.data());
  }

  float* packed(std::int64_t column) {
    return panels_.data() + (column / panel_width * panel_width * deepest) + (column % panel_width);
  }

  /// Copies `depth` rows of the right matrix from `first`, and fills the last packet of each with zeros.
  void pack(std::int64_t first, std::int64_t depth) {
    const std::int64_t down = p_.right_is_transposed ? 1 : p_.right_stride;
    const std::int64_t across = p_.right_is_transposed ? p_.right_stride : 1;
    const std::int64_t whole = across == 1 ? p_.columns / simd::lanes * simd::lanes : 0;
    const float* const row = right_at(first, 0);
    for (std::int64_t k = 0; k < depth; ++k) {
      for (std::int64_t column = 0; column < Product::widest && column < whole; column += simd::lanes) {
        simd::store(packed(column) + (k * panel_width), simd::load(row + (k * down) + column));
      }
    }
    for (std::int64_t column = whole; column < p_.columns; column += simd::lanes) {
      const float* const from = right_at(first, column);
      float* const to = packed(column);
      const std::int64_t columns = std::min(simd::lanes, p_.columns - column);
      std::int64_t k = 0;
      for (; simd::lanes == lanes && columns == lanes && k + lanes <= depth; k += lanes) {
        transpose_square(reinterpret_cast<const std::byte*>(from + k), 4 * across,
                         reinterpret_cast<std::byte*>(to + (k * panel_width)), 4 * panel_width,
                         std::make_integer_sequence<std::int64_t, lanes>());
      }
      for (; k < depth; ++k) {
        simd::store(to + (k * panel_width), simd::repeat(0));
        for (std::int64_t j = 0; j < columns; ++j) {
          to[(k * panel_width) + j] = from[(k * down) + (j * across)];
        }
      }
    }
  }

  template <std::int64_t Rows, std::int64_t Packets>
  [[gnu::noinline]] void multiply_strip(const Slice& slice, std::int64_t row, std::int64_t column) {
    const std::int64_t rows = std::min(Rows, p_.rows - row);
    const float* panel = packed(column);
    const float* const* const lines = next_line_;
    std::size_t step = 0;
    simd::Packet sums[Rows][Packets] = {};
    for (std::int64_t tap = slice.tap; tap < slice.tap + slice.taps; ++tap) {
      const float* runs[Rows];
#pragma GCC unroll 6
      for (std::int64_t i = 0; i < Rows; ++i) {
        runs[i] = static_cast<const float*>(p_.left[(tap * p_.rows) + row + std::min(i, rows - 1)]);
      }
      for (std::int64_t c = slice.channel; c < slice.channel + slice.channels; ++c, panel += panel_width) {
        __builtin_prefetch(lines[step++ / 2], 0, 2);
#pragma GCC unroll 6
        for (std::int64_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 2
          for (std::int64_t j = 0; j < Packets; ++j) {
            sums[i][j] = simd::multiply_add(sums[i][j], simd::repeat(runs[i][c]),
                                            simd::load(panel + (j * simd::lanes)));
          }
        }
      }
    }

    // The first slice adds to the bias, and each later one to what is there.
    const bool is_first = slice.tap == 0 && slice.channel == 0;
    const std::int64_t stride = p_.out_stride;
    const std::int64_t columns = p_.columns - column;
    float* const out = static_cast<float*>(p_.out) + (row * stride) + column;
    const float* const base = is_first ? static_cast<const float*>(p_.bias) + column : out;
    const std::int64_t base_stride = is_first ? 0 : stride;
#pragma GCC unroll 12
    for (std::int64_t n = 0; n < Rows * Packets; ++n) {
      const std::int64_t i = n / Packets;
      const std::int64_t j = n % Packets * simd::lanes;
      if (i < rows) {
        store_sum(out + (i * stride) + j, base + (i * base_stride) + j, sums[i][n % Packets], columns - j);
      }
    }
  }

  /// `out = base + sums`, in at most `count` lanes.
  static void store_sum(float* out, const float* base, simd::Packet sums, std::int64_t count) {
    if (count >= simd::lanes) [[likely]] {
      simd::store(out, simd::add(simd::load(base), sums));
    } else {
      std::array<float, simd::lanes> part;
      simd::store(part.data(), sums);
      store_part(out, base, part.data(), count);
    }
  }

  [[gnu::noinline]] static void store_part(float* out, const float* base, const float* sums,
                                           std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) {
      out[i] = base[i] + sums[i];
    }
  }

  Product p_;
  /// A run may touch a line more than its length needs, and a strip reads on past the last.
  std::array<const float*, (deepest * Product::widest / line) + (2 * deepest)> lines_;
  const float** next_line_ = nullptr;
  const float** last_line_ = nullptr;
  alignas(64) std::array<float, deepest * Product::widest> panels_;
};

/// `dtype` is f32, f64 or i64. No size may be 0.
[[gnu::noinline]] inline void multiply(DType dtype, const Product& product) {
  switch (dtype) {
    case DType::f32: FloatProduct(product).run(); break;
    case DType::f64: multiply_plainly<double>(product); break;
    default: multiply_plainly<std::int64_t>(product); break;
  }
}

}  // namespace graft::detail
