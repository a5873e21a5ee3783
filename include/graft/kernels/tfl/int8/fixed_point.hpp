// The fixed-point arithmetic of TFLite's reference kernels. Values are held in 64 bits, so that one which
// would overflow TFLite's 32 can be noticed.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>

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
constexpr Wide shift_right(Wide x, Wide count) {
  const Wide halves = (x + (x >> 63)) >> (count - (count > 0 ? 1 : 0));
  return count > 0 ? (halves + 1) >> 1 : x;
}

/// A real factor as `fraction * 2^(exponent - 31)`.
struct Multiplier {
  Wide fraction = 0;
  int exponent = 0;

  /// A factor below 2^-32 becomes zero.
  static Multiplier nearest(double real) {
    int exponent = 0;
    Wide fraction = std::llround(std::ldexp(std::frexp(real, &exponent), 31));
    if (fraction == two_to(31)) {
      fraction /= 2;
      ++exponent;
    }
    if (!std::isfinite(real) || exponent > 31) {
      decline("the scales make a multiplier of ", real, ", which is too large for TFLite");
    }
    return exponent < -31 ? Multiplier{} : Multiplier{fraction, exponent};
  }

  /// Rounds twice: after the fraction, and again after a shift to the right.
  [[nodiscard]] Wide times(Wide x, bool& wrapped) const {
    const Wide raised = wrap(wrap(x, wrapped) * two_to(std::max(exponent, 0)), wrapped);
    return lowered(raised);
  }

  /// Likewise, where nothing can wrap. It has no branch, so loops over it are vectorised.
  [[nodiscard]] Wide times(Wide x) const { return lowered(x << std::max<Wide>(exponent, 0)); }

  [[nodiscard]] Wide lowered(Wide raised) const {
    return shift_right(times_fraction(raised, fraction), std::max<Wide>(-Wide{exponent}, 0));
  }
};

}  // namespace graft::tfl::detail::int8
