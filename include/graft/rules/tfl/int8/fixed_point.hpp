// TFLite's fixed-point arithmetic, for the multipliers and tables that the int8 rules compute.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <vector>

#include "graft/ir/tensor.hpp"

namespace graft::rules::detail::fixed {

using Int = std::int64_t;

inline constexpr Int one = Int{1} << 31;

/// A product without its last `bits` bits. Halves round up.
constexpr Int product(Int left, Int right, int bits = 31) {
  return ((left * right) + (Int{1} << (bits - 1))) >> bits;
}

/// `value / 2^bits`. Halves round away from zero.
constexpr Int halved(Int value, Int bits) {
  return bits <= 0 ? value : (value + (Int{1} << (bits - 1)) - (value < 0 ? 1 : 0)) >> bits;
}

/// The number `multiplier / 2^shift`.
///
/// TFLite multiplies by it in two steps, `product` and then `halved` by what the shift has above 31. Merged
/// into one shift, these add half a unit of the result, and 2^30 with the sign of the first step's result.
/// TOSA's DOUBLE_ROUND takes the sign of the input instead. The two signs differ only where the first step
/// gives zero, and then both results are zero. Up to a shift of 31, both round once, and upwards.
struct Factor {
  Int multiplier = 0;
  Int shift = 62;

  /// With 31 significant bits, or zero if that would need a shift above 62.
  static Factor of(double real) {
    if (!std::isfinite(real)) {
      decline("the scales call for a factor of ", real);
    }
    int exponent = 0;
    Int mantissa = std::llround(std::ldexp(std::frexp(real, &exponent), 31));
    if (mantissa == one) {
      mantissa /= 2;
      ++exponent;
    }
    return mantissa == 0 || exponent < -31 ? Factor{} : Factor{mantissa, 31 - exponent};
  }

  /// Declines unless values up to `largest` in size stay within the range of TOSA's rescale, which is half
  /// that in which TFLite does not overflow.
  [[nodiscard]] Factor reaching(Int largest) const {
    if (shift < 2 || (shift < 32 && largest >= Int{1} << (shift - 1))) {
      decline("values up to ", largest, " could overflow when scaled by ",
              std::ldexp(static_cast<double>(multiplier), static_cast<int>(-shift)));
    }
    return *this;
  }

  /// For a value that this factor is `reaching`.
  [[nodiscard]] Int times(Int value) const {
    return halved(product(value, multiplier, static_cast<int>(std::min<Int>(shift, 31))), shift - 31);
  }
};

/// The exponential of a number from -32 to 0 with 26 fractional bits, with 31. It is a Taylor polynomial
/// within the last quarter, times a constant for each bit of the number of whole quarters.
inline Int exponential(Int value) {
  if (value == 0) {
    return one - 1;
  }
  const auto decay = [](int bit) -> Int {
    return std::llround(std::ldexp(std::exp(-std::ldexp(1, bit)), 31));
  };
  constexpr Int quarter = Int{1} << 24;
  const Int within = (value & (quarter - 1)) - quarter;
  const Int linear = (within * 32) + (one / 8);
  const Int square = product(linear, linear);
  const Int cubic_and_up =
      product(halved(product(square, square), 2) + product(square, linear), (one + 1) / 3);
  Int total = decay(-3) + product(decay(-3), linear + halved(cubic_and_up + square, 1));
  for (int bit = -2; bit <= 4; ++bit) {
    if ((((within - value) >> (26 + bit)) & 1) != 0) {
      total = product(total, decay(bit));
    }
  }
  return total;
}

/// The operand of `tosa.table` that maps each i8 to `entry` of it, saturated.
template <std::invocable<Int> Entry>
Tensor table_of(const Entry& entry) {
  std::vector<std::int8_t> entries;
  for (Int index = INT8_MIN; index <= INT8_MAX; ++index) {
    entries.push_back(static_cast<std::int8_t>(std::clamp<Int>(entry(index), INT8_MIN, INT8_MAX)));
  }
  return Tensor::of<std::int8_t>({256}, entries);
}

}  // namespace graft::rules::detail::fixed
