// What `check` and `prove` know of each float type, and what a rule's assumptions mean for it.
#pragma once

#include <algorithm>
#include <cmath>

#include "graft/ir/sampler.hpp"
#include "graft/pattern/rule.hpp"

namespace graft::detail {

struct FloatFormat {
  int fraction_bits;
  int most_exponent;
  /// How far a result may be off, in units of its last place.
  double allowed_ulps;
  /// Below this, a result may well come from a step that underflowed, as `x * sigmoid(x)` does.
  double tiny;
  /// For `Assumption::mid_range`: the sizes of what a rule takes, and of what its left side computes.
  Range taken;
  Range computed;

  [[nodiscard]] double epsilon() const { return std::ldexp(1.0, -fraction_bits); }
  [[nodiscard]] double largest() const { return std::ldexp(2 - epsilon(), most_exponent); }
  [[nodiscard]] double least_normal() const { return std::ldexp(1.0, 1 - most_exponent); }
  [[nodiscard]] double least() const { return least_normal() * epsilon(); }

  /// The distance between the numbers around `x`.
  [[nodiscard]] double ulp(double x) const {
    return std::ldexp(epsilon(), std::ilogb(std::clamp(std::fabs(x), least_normal(), largest())));
  }
};

inline FloatFormat float_format(DType dtype) {
  if (dtype == DType::f16) {
    return {10, 15, 8, 0x1p-11, {0x1p-7, 0x1p7}, {0x1p-14, 65504}};
  }
  const bool is_double = dtype == DType::f64;
  return {is_double ? 52 : 23,       is_double ? 1023 : 127,
          is_double ? 4096.0 : 64.0, is_double ? 0x1p-970 : 0x1p-100,
          {0x1p-24, 0x1p20},         {0x1p-80, 0x1p80}};
}

/// Whether a number is zero, is not finite, or has a size in the range.
inline bool has_size_within(double x, Range sizes) {
  return x == 0 || !std::isfinite(x) || (sizes.low <= std::fabs(x) && std::fabs(x) <= sizes.high);
}

/// All that a rule is checked under, with `moderate` spelt out.
inline Assumption assumed_by(const RuleOptions& options) {
  const Assumption given = options.assumed | options.exact_if;
  return covers(given, Assumption::moderate) ? given | Assumption::finite | Assumption::mid_range : given;
}

inline double allowed_ulps(DType dtype, const RuleOptions& options) {
  return options.within >= 0 ? options.within : float_format(dtype).allowed_ulps;
}

/// A smaller result is allowed the error that one of this size is.
inline double least_measured(DType dtype, Assumption assumed) {
  if (covers(assumed, Assumption::unit_scale)) {
    return 1;
  }
  return covers(assumed, Assumption::mid_range) ? float_format(dtype).taken.low : float_format(dtype).tiny;
}

}  // namespace graft::detail
