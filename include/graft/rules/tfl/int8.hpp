// The lowerings of TFLite's quantised arithmetic, which give the bits of its reference kernels. A rule named
// after int8 also serves uint8 and int16, unless they have one of their own.
#pragma once

#include "graft/rules/tfl/int8/activations.hpp"
#include "graft/rules/tfl/int8/arithmetic.hpp"
#include "graft/rules/tfl/int8/conversions.hpp"
#include "graft/rules/tfl/int8/curves.hpp"
#include "graft/rules/tfl/int8/reduce.hpp"
#include "graft/rules/tfl/int8/resize.hpp"
#include "graft/rules/tfl/int8/softmax.hpp"
#include "graft/rules/tfl/int8/windows.hpp"

namespace graft::rules::detail {

inline RuleSet int8_rules() {
  return join({int8::layers, int8::pools, int8::resizes, int8::arithmetic, int8::totals, int8::activations,
               int8::curves, int8::softmax, int8::conversions});
}

}  // namespace graft::rules::detail
