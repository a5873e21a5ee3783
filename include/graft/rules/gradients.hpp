// The gradient rules of TensorFlow's ops.
#pragma once

#include "graft/dialect/tosa/validate.hpp"
#include "graft/ir/entry.hpp"
#include "graft/rules/common.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)
#include "graft/rules/gradients/elementwise.hpp"
#include "graft/rules/gradients/layers.hpp"
#include "graft/rules/gradients/layout.hpp"
#include "graft/rules/gradients/reduce.hpp"
#include "graft/rules/gradients/windows.hpp"
#endif

namespace graft::rules {

/// The group `gradients`. No lowering uses it.
GRAFT_ENTRY RuleSet gradients();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)

GRAFT_ENTRY RuleSet gradients() {
  namespace of = detail::backward;
  const RuleSet all = RuleSet(of::arithmetic) + of::curves + of::activations + of::choices + of::reductions +
                      of::moves + of::gathers + of::products + of::normalisations + of::convolutions +
                      of::resamplings;
  return all.named("gradients").written_as(graft::detail::Provenance::shipped);
}

#endif

}  // namespace graft::rules
