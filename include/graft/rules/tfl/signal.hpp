// TFLite's ops on complex numbers as TensorFlow's.
#pragma once

#include "graft/dialect/tfl/signal.hpp"
#include "graft/rules/common.hpp"

namespace graft::rules::detail::tflite {

// clang-format off
inline constexpr auto signals = rule_table(
    rule<"tfl-complex-part">(first_op(x) >> second_op(x)).for_pairs(
        paired<"tfl-real">(tfl::real, tf::Real),
        paired<"tfl-imag">(tfl::imag, tf::Imag),
        paired<"tfl-complex-abs">(tfl::complex_abs, tf::ComplexAbs)),
    rule<"tfl-rfft2d">(tfl::rfft2d(x, p) >> tf::RFFT2D(x, p)));
// clang-format on

}  // namespace graft::rules::detail::tflite
