// The fixed-point arithmetic of TFLite's reference kernels. Values are held in 64 bits, so that one which
// would overflow TFLite's 32 can be noticed.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <type_traits>

#include "graft/ir/error.hpp"
#include "graft/kernels/common/compute.hpp"

namespace graft::tfl::detail::int8 {

using Wide = std::int64_t;

constexpr Wide two_to(int exponent) { return Wide{1} << exponent; }

/// The nearest value that a signed integer of `bits` holds.
constexpr Wide saturate(Wide x, int bits) {
  return graft::detail::clamped(x, -two_to(bits - 1), two_to(bits - 1) - 1);
}

/// The low 32 bits of `x`. Sets `wrapped` if there were more.
constexpr Wide wrap(Wide x, bool& wrapped) {
  if (x != static_cast<std::int32_t>(x)) [[unlikely]] {
    wrapped = true;
  }
  return static_cast<std::int32_t>(x);
}

/// `x` times the fraction `y`, both of `bits` with the sign. Ties go up.
constexpr Wide times_fraction(Wide x, Wide y, int bits = 32) {
  return saturate(((x * y) + two_to(bits - 2)) >> (bits - 1), bits);
}

/// `x / divisor`, where the divisor is positive. Ties go away from zero.
constexpr Wide rounded_quotient(Wide x, Wide divisor) {
  return (x < 0 ? x - (divisor / 2) : x + (divisor / 2)) / divisor;
}

/// Likewise, for `x / 2^count`.
template <std::signed_integral T = Wide>
constexpr T shift_right(std::type_identity_t<T> x, std::type_identity_t<T> count) {
  const T halves = (x - (x < 0 ? 1 : 0)) >> (count - (count > 0 ? 1 : 0));
  return count > 0 ? (halves + 1) >> 1 : x;
}

/// A real factor as `fraction * 2^(exponent - 31)`.
struct Multiplier {
  Wide fraction = 0;
  int exponent = 0;

  /// A factor below 2^-32 becomes zero.
  static Multiplier nearest(double real) {
    int exponent = 0;
    Wide fraction = std::llround(std::frexp(real, &exponent) * 0x1p31);
    if (fraction == two_to(31)) {
      fraction /= 2;
      ++exponent;
    }
    if (!std::isfinite(real)) {
      decline("the scales make a multiplier of ", real, ", which is too large for TFLite");
    }
    return exponent < -31 ? Multiplier{} : Multiplier{fraction, exponent};
  }

  /// Rounds twice: after the fraction, and again after a shift to the right. A shift to the left keeps the
  /// low bits, of its result and of its count, as on x86-64. Only a dead layer's scale comes to that.
  [[nodiscard]] Wide times(Wide x, bool& wrapped) const {
    return lowered(static_cast<std::int32_t>(wrap(x, wrapped) << (std::max(exponent, 0) % 32)));
  }

  /// For a sum of up to 48 bits, by 16 bits of the fraction. It rounds once, and saturates far outside 32
  /// bits.
  [[nodiscard]] Wide times_wide(Wide x) const {
    const Wide product = x * std::min<Wide>(shift_right(fraction, 16), INT16_MAX);
    if (exponent >= 15) {
      return saturate(product, 40) * two_to(std::min(exponent - 15, 20));
    }
    return ((product >> (14 - exponent)) + 1) >> 1;
  }

  /// Likewise, where nothing can wrap. It has no branch, so loops over it are vectorised.
  [[nodiscard]] Wide times(Wide x) const { return lowered(x << std::max<Wide>(exponent, 0)); }

  [[nodiscard]] Wide lowered(Wide raised) const {
    return shift_right(times_fraction(raised, fraction), std::max<Wide>(-Wide{exponent}, 0));
  }
};

/// `real` in Qn, which is a 32-bit number with n bits between sign and point.
inline Wide fixed(double real, int n) { return std::llround(std::ldexp(real, 31 - n)); }

/// The number of bits up to the highest that is set.
inline int width_of(Wide x) { return 64 - std::countl_zero(static_cast<std::uint64_t>(x)); }

/// A positive number moved to lie from 1/2 to 1 in Q0.
inline Wide normalised(Wide x) {
  return width_of(x) <= 31 ? x << (31 - width_of(x)) : x >> (width_of(x) - 31);
}

/// 1 / (2 * half) for `half` from 1/2 to 1, both in Q0: three steps of Newton's method, in Q2.
inline Wide reciprocal_of_twice(Wide half) {
  Wide guess = fixed(48.0 / 17, 2) + times_fraction(half, fixed(-32.0 / 17, 2));
  for (int step = 0; step < 3; ++step) {
    guess += 4 * times_fraction(guess, fixed(1, 2) - times_fraction(half, guess));
  }
  return saturate(2 * guess, 32);
}

/// 1 / sqrt(x) for an integer, by five steps of Newton's method in Q3. Zero counts as one.
inline Multiplier inverse_root(Wide x) {
  if (x <= 1) {
    return {INT32_MAX, 0};
  }
  int exponent = -11;
  for (; x >= two_to(29); x /= 4) {
    --exponent;
  }
  for (; x < two_to(27); x *= 4) {
    ++exponent;
  }
  const Wide half = shift_right(x / 2, 1);
  Wide guess = fixed(1, 3);
  for (int step = 0; step < 5; ++step) {
    const Wide cube = saturate(64 * times_fraction(times_fraction(guess, guess), guess), 32);
    guess = saturate(8 * (times_fraction(fixed(1.5, 3), guess) - times_fraction(half, cube)), 32);
  }
  return {times_fraction(guess, fixed(std::sqrt(0.5), 0)) << std::max(exponent, 0), std::min(exponent, 0)};
}

/// The power of two that TFLite takes a scale for, if it is within a thousandth of an octave.
inline std::optional<int> octave_of(float scale) {
  const float exponent = std::log(scale) * (1 / std::log(2.0F));
  return std::abs(exponent - std::round(exponent)) < 1e-3F
             ? std::optional(static_cast<int>(std::round(exponent)))
             : std::nullopt;
}

}  // namespace graft::tfl::detail::int8
