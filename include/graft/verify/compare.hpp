// Whether two tensors are the same result.
//
// Integers and booleans must be equal. Floats must have NaN and infinity in the same places, and elsewhere
//
//   |actual - expected| <= tolerance * max(|expected|, scale)
//
// where `scale` is the root mean square of the finite expected elements. The rounding error of a sum
// follows the size of its terms and not of its result, so an element near zero is held to the scale of its
// neighbours. There is no absolute tolerance, which would pass any tensor whose elements are all small.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <string>

#include "graft/ir/complex.hpp"

namespace graft {

/// Room for rounding to add up along a deep network: about 10 units in the last place for f16, whose sums
/// are taken in f32, 800 for f32 and 4500 for f64. A wrong pad, axis or operand gives errors near 1.
constexpr double default_tolerance(DType dtype) {
  switch (dtype) {
    case DType::f16: return 1e-2;
    case DType::f32: return 1e-4;
    case DType::f64: return 1e-12;
    default: return 0;
  }
}

/// What `compare` found.
struct Comparison {
  /// The largest error: relative as above for floats, absolute for integers. Infinite if the types differ,
  /// or a NaN or an infinity is out of place.
  double error = 0;
  /// The largest that is allowed.
  double tolerance = 0;
  /// How many expected elements are finite. Agreement on none says little.
  std::int64_t finite = 0;
  /// The worst difference, in words. Empty if the tensors agree.
  std::string difference{};

  /// Whether every element is within the tolerance.
  [[nodiscard]] bool agrees() const { return difference.empty(); }
};

namespace detail {

inline constexpr double infinite_error = std::numeric_limits<double>::infinity();

/// `actual` with the element type that lowering took from it, if it did.
inline Tensor widen_to(DType expected, const Tensor& actual) {
  const bool narrowed = (expected == DType::i64 && actual.dtype() == DType::i32) ||
                        (expected == DType::u8 && actual.dtype() == DType::i8);
  return narrowed ? actual.cast(expected) : actual;
}

/// The root mean square of the finite elements, but at least the type's smallest normal number.
inline double scale_of(std::span<const double> elements, DType dtype) {
  double largest = 0;
  for (const double element : elements) {
    largest = std::isfinite(element) ? std::max(largest, std::fabs(element)) : largest;
  }
  // Squares are taken relative to the largest, so that they cannot overflow.
  double sum = 0;
  double count = 0;
  for (const double element : elements) {
    if (std::isfinite(element) && largest != 0) {
      sum += (element / largest) * (element / largest);
      ++count;
    }
  }
  const double smallest = dtype == DType::f16 ? 0x1p-14 : (dtype == DType::f32 ? 0x1p-126 : 0x1p-1022);
  return std::max(smallest, largest * std::sqrt(sum / std::max(count, 1.0)));
}

inline double element_error(double expected, double actual, double scale) {
  if (expected == actual || (std::isnan(expected) && std::isnan(actual))) {
    return 0;
  }
  if (!std::isfinite(expected) || !std::isfinite(actual)) {
    return infinite_error;
  }
  return std::fabs(actual - expected) / std::max(std::fabs(expected), scale);
}

inline double element_error(std::int64_t expected, std::int64_t actual, double /*scale*/) {
  return static_cast<double>(static_cast<std::uint64_t>(std::max(expected, actual)) -
                             static_cast<std::uint64_t>(std::min(expected, actual)));
}

inline Ints coordinates_of(std::int64_t position, const Shape& shape) {
  Ints coordinates(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return coordinates;
}

/// `Wide` holds every element exactly.
template <Element Wide>
Comparison compare_elements(const Tensor& expected, const Tensor& actual, double tolerance) {
  const Tensor wide_expected = expected.cast(dtype_for<Wide>).dense();
  const Tensor wide_actual = actual.cast(dtype_for<Wide>).dense();
  const std::span<const Wide> wanted = wide_expected.data<Wide>();
  const std::span<const Wide> got = wide_actual.data<Wide>();
  double scale = 1;
  if constexpr (std::floating_point<Wide>) {
    scale = scale_of(wanted, expected.dtype());
  }
  Comparison out{.tolerance = tolerance};
  std::int64_t worst = 0;
  std::int64_t differing = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const double error = element_error(wanted[i], got[i], scale);
    out.finite += std::isfinite(wanted[i]) ? 1 : 0;
    differing += error <= tolerance && error != infinite_error ? 0 : 1;
    if (error > out.error) {
      out.error = error;
      worst = static_cast<std::int64_t>(i);
    }
  }
  if (differing != 0) {
    out.difference =
        str("element ", coordinates_of(worst, expected.shape()), " is ", element_text(actual, worst),
            ", expected ", element_text(expected, worst), " (", differing, " of ", wanted.size(), " differ)");
  }
  return out;
}

inline std::string three_digits(double number) {
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), number, std::chars_format::general, 3).ptr};
}

}  // namespace detail

/// `actual` may be i32 for an expected i64, i8 with the bits of an expected u8, pairs of floats for complex
/// numbers, or the plain integers that store a quantised tensor, as lowering makes them. The sign of zero is
/// ignored. `tolerance` applies to floats only.
inline Comparison compare(const Tensor& expected, const Tensor& actual,
                          std::optional<double> tolerance = {}) {
  if (expected.dtype() == DType::complex64) {
    return compare(detail::as_pairs(expected), detail::as_pairs(actual), tolerance);
  }
  const bool floating = dtypes::floats.contains(expected.dtype());
  const double allowed = floating ? tolerance.value_or(default_tolerance(expected.dtype())) : 0;
  Tensor widened = detail::widen_to(expected.dtype(), actual);
  if (expected.type().is_quantized() && widened.type() == expected.type().with(Quantization())) {
    widened = widened.with(expected.type().quantization());
  }
  if (widened.type() != expected.type()) {
    return {.error = detail::infinite_error,
            .tolerance = allowed,
            .difference = str("the type is ", actual.type(), ", expected ", expected.type())};
  }
  return floating ? detail::compare_elements<double>(expected, widened, allowed)
                  : detail::compare_elements<std::int64_t>(expected, widened, allowed);
}

/// Such as "largest error 2.38e-07, tolerance 0.0001", and the worst difference if they do not agree.
inline std::string to_string(const Comparison& comparison) {
  return str("largest error ", detail::three_digits(comparison.error), ", tolerance ",
             detail::three_digits(comparison.tolerance), comparison.agrees() ? "" : ": ",
             comparison.difference);
}

}  // namespace graft
