// TFLite's ops on complex numbers.
#pragma once

#include "graft/dialect/tf/signal.hpp"

namespace graft::tfl {

/// As TensorFlow's `Real`, `Imag`, `ComplexAbs` and `RFFT2D`.
inline constexpr auto real = tf::detail::part<"tfl.real">();
inline constexpr auto imag = tf::detail::part<"tfl.imag">();
inline constexpr auto complex_abs = tf::detail::part<"tfl.complex_abs">();
inline constexpr auto rfft2d = tf::detail::real_fft<"tfl.rfft2d", 2, false>();

namespace detail {

inline Dialect signal_ops() { return Dialect(tfl::real, imag, complex_abs, rfft2d); }

}  // namespace detail
}  // namespace graft::tfl
