// `graft rules`, which lists the rules, checks them or lints them.
#include "graft/rules.hpp"
#include "command.hpp"
#include "graft/rules/listing.hpp"
#include "graft/rules/tfl_optimizations.hpp"
#include "graft/verify/lint.hpp"
#include "graft/verify/parallel.hpp"

namespace command {

graft::RuleSet chosen_rules(const Options& options) {
  static const graft::RuleSet all = graft::rules::tfl_optimizations() + graft::rules::lowering();
  try {
    return graft::choose_rules(all, options.rules);
  } catch (const graft::Error& error) {
    throw UsageError(error.what());
  }
}

namespace {

void lint_rules(const Options& options) {
  Options against = options;
  against.rules.clear();  // The named rules meet all the others.
  const Progress progress("linting");
  const graft::LintResult result =
      graft::lint(chosen_rules(against), all_kernels(),
                  {.only = options.rules,
                   .trials = options.trials.value_or(graft::LintOptions().trials),
                   .seed = options.seed});
  print(to_string(result) + '\n');
  graft::require(static_cast<bool>(result), "the rules have findings");
}

}  // namespace

void rules(const Options& options) {
  const graft::RuleSet chosen = chosen_rules(options);
  if (options.lint) {
    lint_rules(options);
    return;
  }
  if (!options.check) {
    print(options.markdown ? graft::list_rules_as_markdown(chosen) : graft::list_rules(chosen));
    return;
  }
  const Progress progress("checking");
  const graft::CheckResult result = graft::check_in_parallel(
      chosen, all_kernels(),
      {.trials = options.trials.value_or(graft::CheckOptions().trials), .seed = options.seed},
      [&](std::size_t done) { progress.show(graft::str(done, " of ", chosen.size(), " rules")); });
  print(to_string(result) + '\n');
  graft::require(static_cast<bool>(result), "a rule failed its check");
}

}  // namespace command
