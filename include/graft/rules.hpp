// Every rule of the lowering.
#pragma once

#include "graft/dialect/tfl.hpp"
#include "graft/ir/entry.hpp"
#include "graft/rules_tf.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)
#include "graft/rules/tfl/float.hpp"
#include "graft/rules/tfl/indexing.hpp"
#include "graft/rules/tfl/int8.hpp"
#include "graft/rules/tfl/layout.hpp"
#include "graft/rules/tfl/recurrent.hpp"
#include "graft/rules/tfl/signal.hpp"
#include "graft/rules/tfl/unquantized.hpp"
#endif

namespace graft::rules {

/// The group `tflite`, and then those of `tf_lowering()`.
GRAFT_ENTRY RuleSet lowering();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)

GRAFT_ENTRY RuleSet lowering() {
  using namespace detail;  // NOLINT(google-build-using-namespace)
  const RuleSet from_tflite =
      join({tflite::plain_rules(), tflite::layout_rules(), tflite::placements, tflite::unquantized,
            tflite::signals, int8_rules(), recurrent_rules(), storage_casts});
  return from_tflite.named("tflite").delayed(phase::tflite).written_as(graft::detail::Provenance::shipped) +
         tf_lowering();
}

#endif

}  // namespace graft::rules
