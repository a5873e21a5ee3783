// All that the host's two libraries export.
#pragma once

#include <graft/dsl.hpp>

namespace host {

[[gnu::visibility("default")]] graft::RuleSet rules();
/// One is wrong, and one declines.
[[gnu::visibility("default")]] graft::RuleSet faulty_rules();

[[gnu::visibility("default")]] const graft::Kernels& kernels();
/// Lowers to TOSA, with `own` before graft's rules.
[[gnu::visibility("default")]] graft::RuleCounts lower(graft::Graph& graph, const graft::RuleSet& own);

}  // namespace host
