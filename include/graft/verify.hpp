// Checks rules, and a rewritten graph against its source. Kernels are passed in, so this includes no Eigen.
//
//   const Verification result = verify(source, lowered, kernels, draw_inputs(source, /*seed=*/0));
#pragma once

#include "graft/verify/blame.hpp"
#include "graft/verify/check.hpp"
#include "graft/verify/compare.hpp"
#include "graft/verify/inputs.hpp"
#include "graft/verify/lint.hpp"
#include "graft/verify/parallel.hpp"
#include "graft/verify/prove.hpp"
#include "graft/verify/verify.hpp"
