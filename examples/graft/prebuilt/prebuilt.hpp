// graft's kernels and rules, compiled once. Any host with several source files will want the same.
#pragma once

#include "graft/ir/kernel.hpp"
#include "graft/pattern/rule_set.hpp"

namespace prebuilt {

/// Those of the lowering.
const graft::RuleSet& rules();
/// Those, and the ones that only run when asked for.
const graft::RuleSet& every_rule();
/// For TensorFlow and TFLite, whose kernels share most of their code.
const graft::Kernels& tf_kernels();
const graft::Kernels& tosa_kernels();

inline const graft::Kernels& kernels() {
  static const graft::Kernels all = tf_kernels() + tosa_kernels();
  return all;
}

}  // namespace prebuilt
