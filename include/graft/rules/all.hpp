// Every rule of the lowering.
#pragma once

#include "graft/rules/tensorflow.hpp"
#include "graft/rules/tfl/float.hpp"
#include "graft/rules/tfl/int8.hpp"
#include "graft/rules/tfl/layout.hpp"

namespace graft::rules {

/// The group `tflite`, and then those of `tensorflow()`.
inline RuleSet all() {
  using namespace detail;  // NOLINT(google-build-using-namespace)
  const RuleSet from_tflite =
      join({tflite::plain_rules(), tflite::layout_rules(), int8_rules(), storage_casts});
  return from_tflite.named("tflite").delayed(phase::tflite) + tensorflow();
}

}  // namespace graft::rules
