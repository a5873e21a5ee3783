// What a user can tell `check`.
#pragma once

#include <cstdint>
#include <vector>

#include "graft/ir/type.hpp"

namespace graft {

/// For `check` and `check_in_parallel`.
struct CheckOptions {
  /// How many random graphs to compare for each rule. Up to three times as many steered ones follow.
  std::size_t trials = 200;
  /// Another seed draws other graphs.
  std::uint64_t seed = 0;
  /// A rule that needs more draws than this for each trial fires too rarely, and fails.
  std::size_t draws_per_trial = 200;
  /// Tried as the rule's own numbers are. Give those that a lambda or a function hides.
  std::vector<double> numbers{};
  /// Static types that are offered to the operands, such as those of a model that the rule is for.
  Types types{};
};

}  // namespace graft
