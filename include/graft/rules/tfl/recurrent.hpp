// The lowerings of TFLite's layers with state.
#pragma once

#include "graft/rules/tfl/recurrent/float.hpp"
#include "graft/rules/tfl/recurrent/integer.hpp"
#include "graft/rules/tfl/recurrent/norm.hpp"

namespace graft::rules::detail {

inline RuleSet recurrent_rules() {
  return join({recurrent::float_layers, recurrent::integer_layers, recurrent::curves, recurrent::norms});
}

}  // namespace graft::rules::detail
