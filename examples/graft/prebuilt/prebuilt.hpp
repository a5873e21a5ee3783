// graft's kernels and rules, compiled once. Any host with several source files will want the same.
#pragma once

#include "graft/ir/kernel.hpp"

namespace prebuilt {

const graft::Kernels& tf_kernels();
const graft::Kernels& tosa_kernels();

inline const graft::Kernels& kernels() {
  static const graft::Kernels all = tf_kernels() + tosa_kernels();
  return all;
}

}  // namespace prebuilt
