// The phases of the lowering. Each is the start of the pass of the same name.
#pragma once

/// A host's rules are in phase 0 unless they say otherwise, so they see the source graph first.
namespace graft::rules::phase {

inline constexpr int tflite = 5;     ///< TFLite to TensorFlow, and its int8 arithmetic to TOSA.
inline constexpr int simplify = 10;  ///< TensorFlow to simpler TensorFlow.
inline constexpr int lower = 20;     ///< TensorFlow to TOSA.
inline constexpr int optimize = 30;  ///< TOSA to less TOSA.
inline constexpr int legalize = 40;  ///< TOSA to the TOSA that the target takes.

}  // namespace graft::rules::phase
