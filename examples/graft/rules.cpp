// `graft rules`, which lists the rules, checks them or lints them.
#include "command.hpp"
#include "graft/rule_files.hpp"
#include "graft/rules/listing.hpp"
#include "graft/verify/lint.hpp"
#include "graft/verify/parallel.hpp"

namespace command {
namespace {

const graft::RuleSet& all_rules(const Options& options) {
  static const graft::RuleSet all = graft::rules::detail::catalogue(own_rules(options));
  return all;
}

/// The rules of `--rules-file` as they stand among graft's, or all if there is no file.
graft::RuleSet default_rules(const Options& options) {
  graft::RuleSet rules;
  for (const graft::Rule& rule : all_rules(options)) {
    if (options.rule_files.empty() || own_rules(options).find(rule.name()) != nullptr) {
      rules.add(rule);
    }
  }
  return rules;
}

template <std::invocable LookUp>
auto as_usage(const LookUp& look_up) {
  try {
    return look_up();
  } catch (const graft::Error& error) {
    throw UsageError(error.what());
  }
}

std::string listing(const Options& options) {
  const graft::RuleSet& all = all_rules(options);
  if (!options.rules.empty()) {
    return as_usage([&] { return graft::detail::list_by_name(all, options.rules); });
  }
  graft::detail::FileWriter write(all);
  return graft::detail::list_groups(default_rules(options), write);
}

/// The chosen rules meet all the others.
void lint_rules(const Options& options) {
  const graft::RuleSet chosen = chosen_rules(options);
  graft::LintOptions lint{.trials = options.trials.value_or(graft::LintOptions().trials),
                          .seed = options.seed};
  for (const graft::Rule& rule : chosen) {
    lint.only.emplace_back(rule.name());
  }
  const Progress progress("linting");
  const graft::LintResult result =
      graft::lint(lint.only.empty() ? chosen : all_rules(options), all_kernels(options), lint);
  print(to_string(result) + '\n');
  graft::require(static_cast<bool>(result), "the rules have findings");
}

}  // namespace

graft::RuleSet chosen_rules(const Options& options) {
  const graft::RuleSet& all = all_rules(options);
  return options.rules.empty() ? default_rules(options)
                               : as_usage([&] { return graft::choose_rules(all, options.rules); });
}

void rules(const Options& options) {
  if (options.lint) {
    lint_rules(options);
    return;
  }
  if (!options.check) {
    print(options.markdown ? graft::list_rules_as_markdown(chosen_rules(options)) : listing(options));
    return;
  }
  const graft::RuleSet chosen = chosen_rules(options);
  const Progress progress("checking");
  const graft::CheckResult result = graft::check_in_parallel(
      chosen, all_kernels(options),
      {.trials = options.trials.value_or(graft::CheckOptions().trials), .seed = options.seed},
      [&](std::size_t done) { progress.show(graft::str(done, " of ", chosen.size(), " rules")); });
  print(to_string(result) + '\n');
  graft::require(static_cast<bool>(result), "a rule failed its check");
}

}  // namespace command
