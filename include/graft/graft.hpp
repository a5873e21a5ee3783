// All of graft. Slow to compile: where one of the headers below is enough, include that.
#pragma once

#include "graft/dialect/tosa/profiles.hpp"
#include "graft/dsl.hpp"
#include "graft/gradients.hpp"
#include "graft/io/dot.hpp"
#include "graft/io/mlir.hpp"
#include "graft/io/npy.hpp"
#include "graft/io/plan.hpp"
#include "graft/io/tosa.hpp"
#include "graft/ir/views.hpp"
#include "graft/lower.hpp"
#include "graft/lower_tf.hpp"
#include "graft/passes/partition.hpp"
#include "graft/passes/quantized_io.hpp"
#include "graft/passes/trace.hpp"
#include "graft/quantize.hpp"
#include "graft/read.hpp"
#include "graft/report.hpp"
#include "graft/rule_files.hpp"
#include "graft/rules/listing.hpp"
#include "graft/verify.hpp"

namespace graft {

/// `check` on graft's own kernels: `CHECK(check(my_rules))`.
inline CheckResult check(const RuleSet& set, const CheckOptions& options = {}) {
  return check(set, tf::kernels() + tfl::kernels() + tosa::kernels(), options);
}

/// The same for one rule.
inline CheckResult check(const Rule& single, const CheckOptions& options = {}) {
  return check(single, tf::kernels() + tfl::kernels() + tosa::kernels(), options);
}

}  // namespace graft
