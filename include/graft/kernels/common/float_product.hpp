// The one product that is not Eigen's: with Eigen 3.4's, on copied windows, ResNet50 takes 1.4 times as long.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#ifdef __AVX2__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "graft/kernels/common/compute.hpp"
#include "graft/kernels/common/copy.hpp"
#include "graft/kernels/common/product.hpp"

namespace graft::detail {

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
  using Packet [[gnu::vector_size(lanes * sizeof(float))]] = float;

  static Packet load(const float* from) {
    Packet packet;
    std::memcpy(&packet, from, sizeof packet);
    return packet;
  }
  static void store(float* to, Packet packet) { std::memcpy(to, &packet, sizeof packet); }

  /// `sum + x * y`, rounded once where the processor can.
  [[gnu::always_inline]] static Packet plus_product(Packet sum, float x, Packet y) {
#ifdef __AVX512F__
    return _mm512_fmadd_ps(_mm512_set1_ps(x), y, sum);
#elif defined(__AVX2__) && defined(__FMA__)
    return _mm256_fmadd_ps(_mm256_set1_ps(x), y, sum);
#elif defined(__aarch64__)
    return vfmaq_n_f32(sum, y, x);
#else
    return sum + (x * y);
#endif
  }

  // Twelve sums, two factors and one broadcast fit in the 16 registers that every vector unit has.
  static constexpr std::int64_t strip = 6;
  static constexpr std::int64_t low_strip = 2;
  static constexpr std::int64_t line = 16;
  static constexpr std::int64_t panel_width = 2 * lanes;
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
        } else if (p_.columns - column > lanes) {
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
    const std::int64_t whole = across == 1 ? p_.columns / lanes * lanes : 0;
    const float* const row = right_at(first, 0);
    for (std::int64_t k = 0; k < depth; ++k) {
      for (std::int64_t column = 0; column < Product::widest && column < whole; column += lanes) {
        store(packed(column) + (k * panel_width), load(row + (k * down) + column));
      }
    }
    for (std::int64_t column = whole; column < p_.columns; column += lanes) {
      const float* const from = right_at(first, column);
      float* const to = packed(column);
      const std::int64_t columns = std::min(lanes, p_.columns - column);
      std::int64_t k = 0;
      for (; columns == lanes && k + lanes <= depth; k += lanes) {
        transpose_square(reinterpret_cast<const std::byte*>(from + k), 4 * across,
                         reinterpret_cast<std::byte*>(to + (k * panel_width)), 4 * panel_width,
                         std::make_integer_sequence<std::int64_t, lanes>());
      }
      for (; k < depth; ++k) {
        store(to + (k * panel_width), Packet{});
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
    Packet sums[Rows][Packets] = {};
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
            sums[i][j] = plus_product(sums[i][j], runs[i][c], load(panel + (j * lanes)));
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
      const std::int64_t j = n % Packets * lanes;
      if (i < rows) {
        store_sum(out + (i * stride) + j, base + (i * base_stride) + j, sums[i][n % Packets], columns - j);
      }
    }
  }

  /// `out = base + sums`, in at most `count` lanes.
  static void store_sum(float* out, const float* base, Packet sums, std::int64_t count) {
    if (count >= lanes) [[likely]] {
      store(out, load(base) + sums);
    } else {
      std::array<float, lanes> part;
      store(part.data(), sums);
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

}  // namespace graft::detail
