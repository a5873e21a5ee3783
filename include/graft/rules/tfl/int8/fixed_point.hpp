// TFLite's fixed-point arithmetic, for the multipliers and tables that the quantised rules compute.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <numbers>
#include <optional>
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

  /// Whether values up to `largest` in size stay within the range of TOSA's rescale, which is half that in
  /// which TFLite does not overflow.
  [[nodiscard]] bool reaches(Int largest) const {
    return shift >= 2 && (shift >= 32 || largest < Int{1} << (shift - 1));
  }

  /// Declines unless it `reaches`.
  [[nodiscard]] Factor reaching(Int largest) const {
    if (!reaches(largest)) {
      decline("values up to ", largest, " could overflow when scaled by ",
              std::ldexp(static_cast<double>(multiplier), static_cast<int>(-shift)));
    }
    return *this;
  }

  /// TFLite first shifts left by so much, in 32 bits. The count is that which x86-64 makes of a longer one.
  [[nodiscard]] Int raise() const { return std::max<Int>(31 - shift, 0) % 32; }

  /// What sums of 48 bits are scaled by instead.
  [[nodiscard]] Factor in_16_bits() const {
    return {std::min<Int>(halved(multiplier, 16), INT16_MAX), shift - 16};
  }

  [[nodiscard]] Int times(Int value) const {
    return halved(product(static_cast<std::int32_t>(value << raise()), multiplier), shift - 31);
  }
};

/// The exponent of the power of two that TFLite takes a scale to be, if it does.
inline std::optional<Int> near_power_of_two(float scale) {
  const float exponent = std::log(scale) * (1 / std::log(2.0F));
  const Int whole = std::lround(exponent);
  return std::fabs(exponent - static_cast<float>(whole)) < 1e-3F ? std::optional(whole) : std::nullopt;
}

/// `real` with 31 fractional bits.
constexpr Int fraction(double real) { return static_cast<Int>((real * 0x1p32) + 1) / 2; }

/// `2^20 / sqrt(value)` for a positive i32: five of Newton's steps from 1, with 28 fractional bits.
inline Int inverse_root(Int value) {
  if (value == 1) {
    return Int{1} << 20;
  }
  const Int pairs = (std::countl_zero(static_cast<std::uint32_t>(value)) - 3) / 2;
  const Int half = halved((value << (2 * pairs)) >> 1, 1);
  Int root = one >> 3;
  for (int step = 0; step < 5; ++step) {
    root = 8 * (product(3 * (one >> 4), root) - product(half, 64 * product(product(root, root), root)));
  }
  root = product(root, fraction(1 / std::numbers::sqrt2));
  return Factor{root << std::max<Int>(pairs - 11, 0), 11 + std::max<Int>(11 - pairs, 0)}.times(1);
}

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

/// The 513 entries with which TFLite follows a curve over int16, from `first` to `last`, in steps of `unit`.
/// Each is set off by half the error halfway to the next.
template <std::floating_point Real, std::invocable<Real> Curve>
std::vector<std::int16_t> knots_of(Real first, Real last, Real unit, const Curve& curve) {
  const Real gain = Real{65536} / ((unit * INT16_MAX) - (unit * INT16_MIN));
  const Real step = (last - first) / 512;
  std::vector<std::int16_t> knots;
  for (int k = 0; k <= 512; ++k) {
    const Real here = first + (static_cast<Real>(k) * step);
    Real entry = std::round(curve(k < 512 ? here : last) * gain);
    if (k < 512) {
      const Real halfway =
          std::round(((curve(first + (static_cast<Real>(k + 1) * step)) * gain) + entry) / 2);
      entry -= std::round((halfway - std::round(curve(here + (step / 2)) * gain)) / 2);
    }
    knots.push_back(
        static_cast<std::int16_t>(entry < INT16_MAX ? std::max<Real>(entry, INT16_MIN) : INT16_MAX));
  }
  return knots;
}

}  // namespace graft::rules::detail::fixed
