// Lowers a model with the rules and custom ops of a file, and verifies the result. See docs/rule-files.md.
#include <cstdio>

#include "graft/graft.hpp"

using namespace graft;

int main(int argc, char** argv) try {
  require(argc == 2 || argc == 3, "usage: rule_file MODEL [FILE.rules]");
  const RuleSet own = argc == 3 ? read_rules(argv[2], rules::lexicon()) : RuleSet();
  const Kernels kernels = tf::kernels() + tfl::kernels() + tosa::kernels() + custom_kernels(own);
  const Graph source = read_model(argv[1], tf::dialect() + tfl::dialect() + custom_ops(own));
  Graph lowered = source.clone();
  lowering(targets::portable(), rules::lowering_with(own), kernels).run(lowered);

  const Verification verification = verify(source, lowered, kernels, draw_inputs(source, /*seed=*/0));
  std::fputs(to_string(verification).c_str(), stdout);
  return verification.agrees() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
