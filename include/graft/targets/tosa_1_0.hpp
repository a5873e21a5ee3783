// The target that is the specification itself.
#pragma once

#include "graft/targets/target.hpp"

namespace graft::targets {

/// TOSA 1.0 at level 8K, with no workaround, and with the extensions that graft's rules may need.
inline Target tosa_1_0() {
  return Target("tosa-1.0")
      .with("int16")
      .with("doubleround")
      .with("controlflow")
      .with("variable")
      .with("fft");
}

}  // namespace graft::targets
