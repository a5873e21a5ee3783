// graft's kernels, put together once for all cases of a test.
#pragma once

#include "graft/kernels/tf.hpp"
#include "graft/kernels/tfl.hpp"
#include "graft/kernels/tosa.hpp"

namespace shipped {

/// For TensorFlow and TFLite.
inline const graft::Kernels& tf_kernels() {
  static const graft::Kernels all = graft::tf::kernels() + graft::tfl::kernels();
  return all;
}

inline const graft::Kernels& tosa_kernels() {
  static const graft::Kernels all = graft::tosa::kernels();
  return all;
}

inline const graft::Kernels& kernels() {
  static const graft::Kernels all = tf_kernels() + tosa_kernels();
  return all;
}

}  // namespace shipped
