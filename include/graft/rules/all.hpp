// Every rule that graft ships, in groups and phases.
#pragma once

#include "graft/rules/lower/elementwise.hpp"
#include "graft/rules/lower/layers.hpp"
#include "graft/rules/lower/layout.hpp"
#include "graft/rules/lower/reduce.hpp"
#include "graft/rules/lower/strided_slice.hpp"
#include "graft/rules/lower/window.hpp"
#include "graft/rules/simplify.hpp"
#include "graft/rules/tosa/limits.hpp"
#include "graft/rules/tosa/tidy.hpp"

namespace graft::rules {

/// A host's rules are in phase 0 unless they say otherwise, so they see the source graph first.
namespace phase {
inline constexpr int simplify = 10;  ///< TensorFlow to simpler TensorFlow.
inline constexpr int lower = 20;     ///< TensorFlow to TOSA.
inline constexpr int optimise = 30;  ///< TOSA to less TOSA.
inline constexpr int legalise = 40;  ///< TOSA to the TOSA that the profiles and the level allow.
}  // namespace phase

/// The groups are called `simplify`, `lower`, `tidy` and `legalise`.
inline RuleSet all() {
  using namespace detail;  // NOLINT(google-build-using-namespace)
  const RuleSet lower = RuleSet(arithmetic) + activations + logic + casts + reductions + shapes + layout +
                        blocks + strided_slices + convolutions + pools + products + normalisations;
  return RuleSet(simplify).named("simplify").delayed(phase::simplify) +
         lower.named("lower").delayed(phase::lower) +
         RuleSet(tidy).named("tidy").delayed(phase::optimise).lasting(phase::legalise - phase::optimise) +
         RuleSet(level_limits).named("legalise").delayed(phase::legalise);
}

}  // namespace graft::rules
