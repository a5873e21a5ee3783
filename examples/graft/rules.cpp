// `graft rules`, which lists the rules or checks them.
#include "command.hpp"
#include "graft/rules/listing.hpp"
#include "graft/verify/parallel.hpp"
#include "prebuilt/prebuilt.hpp"

namespace command {

graft::RuleSet chosen_rules(const Options& options) {
  const graft::RuleSet& all = prebuilt::every_rule();
  try {
    return graft::choose_rules(all, options.rules);
  } catch (const graft::Error& error) {
    throw UsageError(error.what());
  }
}

void rules(const Options& options) {
  const graft::RuleSet chosen = chosen_rules(options);
  if (!options.check) {
    print(options.markdown ? graft::list_rules_as_markdown(chosen) : graft::list_rules(chosen));
    return;
  }
  const Progress progress("checking");
  const graft::CheckResult result = graft::check_in_parallel(
      chosen, prebuilt::kernels(),
      {.trials = options.trials.value_or(graft::CheckOptions().trials), .seed = options.seed},
      [&](std::size_t done) { progress.show(graft::str(done, " of ", chosen.size(), " rules")); });
  print(to_string(result) + '\n');
  graft::require(static_cast<bool>(result), "a rule failed its check");
}

}  // namespace command
