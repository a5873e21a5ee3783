// Phrases that the rules on plain TFLite ops share.
#pragma once

#include "graft/dialect/tfl.hpp"
#include "graft/rules/common.hpp"

namespace graft::rules::detail::tflite {

inline constexpr auto fused = attr<"fused_activation_function">;
inline constexpr auto unfused = fused = "NONE";

/// The tanh form of GELU is x / 2 * (1 + tanh(slope * (x + cubic * x^3))). The slope is the root of 2 / pi.
inline constexpr double gelu_slope = 0.7978845608028654;
inline constexpr double gelu_cubic = 0.044715;

}  // namespace graft::rules::detail::tflite
