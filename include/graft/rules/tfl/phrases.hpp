// Phrases that the rules on plain TFLite ops share.
#pragma once

#include "graft/dialect/tfl.hpp"
#include "graft/rules/common.hpp"

namespace graft::rules::detail::tflite {

inline constexpr auto fused = attr<"fused_activation_function">;
inline constexpr auto unfused = fused = "NONE";

// clang-format off
/// A depthwise filter with its input channels apart from their multiples, as TensorFlow and TOSA have it.
inline constexpr auto depthwise_shape = phrase<"depthwise_shape">(w, x)(
    ints(dim_of(w, 1), dim_of(w, 2), dim_of(x, 3), dim_of(w, 3) / dim_of(x, 3)));
// clang-format on

/// The tanh form of GELU is x / 2 * (1 + tanh(slope * (x + cubic * x^3))). The slope is the root of 2 / pi.
inline constexpr double gelu_slope = 0.7978845608028654;
inline constexpr double gelu_cubic = 0.044715;

}  // namespace graft::rules::detail::tflite
