// Lowers a model for an NPU that has no tosa.clamp but a softmax of its own, and verifies the result:
// own_target MODEL [OUT.tosa]
#include <cstdio>

#include "graft/graft.hpp"

using namespace graft;
using namespace graft::vars;

// clang-format off
// The op, and what it computes, so that `verify` can run it.
constexpr auto softmax = declare<"npu.softmax">(operands<"logits">, [](const Signature& op) { return op.type(0); });
const Kernels& kernels() {
  static const Kernels all = tf::kernels() + tfl::kernels() + tosa::kernels() +
                             Kernels{{softmax, tf::kernels().find(tf::Softmax)->one}};
  return all;
}

constexpr auto own_softmax = rule<"own-softmax">(tf::Softmax(x) >> softmax(x));
constexpr auto clamp_as_min_max = rule<"clamp-as-min-max">(
    tosa::clamp(x, attr<"min_val"> = c, attr<"max_val"> = d, attr<"nan_mode"> = "PROPAGATE") >>
    tosa::minimum(tosa::maximum(x, c), d));

int main(int argc, char** argv) try {
  require(argc == 2 || argc == 3, "usage: own_target MODEL [OUT.tosa]");
  const Target npu = targets::tosa_1_0().named("my-npu")
      .without(tosa::clamp).with_rules(clamp_as_min_max)  // What it lacks, and how to do without.
      .with(softmax).with_rules(own_softmax);             // What it adds, and when to use that.
  // clang-format on

  const Graph source = read_model(argv[1], tf::dialect() + tfl::dialect());
  Graph lowered = source.clone();
  const PipelineReport report = lowering(npu, rules::lowering(), kernels()).run(lowered);
  const Verification verification = verify(source, lowered, kernels(), draw_inputs(source, /*seed=*/0));
  std::fputs((tabulate(report.counts) + to_string(verification)).c_str(), stdout);
  if (argc == 3 && verification.agrees()) {
    write_tosa(argv[2], lowered);
  }
  return verification.agrees() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
