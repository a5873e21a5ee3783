// The target for IREE.
#pragma once

#include "graft/targets/portable.hpp"

namespace graft::targets {

/// What IREE 3.14 compiles. It reads only the generic form of graft's text, and of MLIR 22's faults it keeps
/// one.
inline Target iree() {
  return tosa_1_0().named("iree").in_generic_form().with_rules(
      rules::detail::workarounds(rules::detail::products_with_zero, {}));
}

}  // namespace graft::targets
