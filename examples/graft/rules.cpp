// `graft rules`, which lists the rules, checks, proves or lints them.
#include <algorithm>
#include <array>
#include <charconv>

#include "command.hpp"
#include "graft/rule_files.hpp"
#include "graft/rules/listing.hpp"
#include "graft/targets.hpp"
#include "graft/verify/lint.hpp"
#include "graft/verify/parallel.hpp"
#include "graft/verify/prove.hpp"

namespace command {
namespace {

const graft::RuleSet& all_rules(const Options& options) {
  std::optional<graft::RuleSet>& all = options.session->all_rules;
  if (!all) {
    all = graft::rules::detail::catalogue(own_rules(options));
  }
  return *all;
}

template <std::predicate<const graft::Rule&> Test>
graft::RuleSet those_of(const graft::RuleSet& rules, const Test& is_wanted) {
  graft::RuleSet kept;
  for (const graft::Rule& rule : rules) {
    if (is_wanted(rule)) {
      kept.add(rule);
    }
  }
  return kept;
}

/// The rules of `--rules-file` as they stand among graft's, or all if there is no file.
graft::RuleSet default_rules(const Options& options) {
  return those_of(all_rules(options), [&](const graft::Rule& rule) {
    return !has_own_rules(options) || own_rules(options).find(rule.name()) != nullptr;
  });
}

template <std::invocable LookUp>
auto as_usage(const LookUp& look_up) {
  try {
    return look_up();
  } catch (const graft::Error& error) {
    throw UsageError(error.what());
  }
}

graft::RuleSet named_rules(const Options& options) {
  const graft::RuleSet& all = all_rules(options);
  return options.rules.empty() ? default_rules(options)
                               : as_usage([&] { return graft::choose_rules(all, options.rules); });
}

std::string listing(const Options& options) {
  const graft::RuleSet& all = all_rules(options);
  if (!options.rules.empty()) {
    return as_usage([&] { return graft::detail::list_by_name(all, options.rules); });
  }
  graft::detail::FileWriter write(all);
  return graft::detail::list_groups(default_rules(options), write);
}

/// The findings among `rules` about those of `subjects` that were chosen.
std::vector<graft::LintFinding> findings_about(const graft::RuleSet& subjects, const graft::RuleSet& rules,
                                               const Options& options) {
  graft::LintOptions lint{.trials = options.trials.value_or(graft::LintOptions().trials),
                          .seed = options.seed};
  for (const graft::Rule& rule : named_rules(options)) {
    if (subjects.find(rule.name()) != nullptr) {
      lint.only.emplace_back(rule.name());
    }
  }
  return graft::lint(lint.only.empty() ? graft::RuleSet() : rules, all_kernels(options), lint).findings;
}

/// The chosen rules meet all the others, but no rule of one NPU meets those of another. An NPU's rules are
/// meant to take graphs from the general ones, so only a loop with those is a finding.
void lint_rules(const Options& options) {
  const Progress progress(*options.session, "linting");
  const std::array npus{graft::targets::ethos_u55(), graft::targets::ethos_u85()};
  const graft::RuleSet general = those_of(all_rules(options), [&](const graft::Rule& rule) {
    return std::ranges::none_of(
        npus, [&](const graft::Target& npu) { return npu.rules().find(rule.name()) != nullptr; });
  });
  graft::LintResult result{named_rules(options).size(), findings_about(general, general, options)};
  for (const graft::Target& npu : npus) {
    const auto is_its_own = [&](std::string_view name) { return npu.rules().find(name) != nullptr; };
    const graft::RuleSet own =
        those_of(all_rules(options), [&](const graft::Rule& rule) { return is_its_own(rule.name()); });
    for (const graft::LintFinding& finding : findings_about(own, own + general, options)) {
      if ((finding.kind == graft::LintFinding::Kind::loop ||
           std::ranges::all_of(finding.rules, is_its_own)) &&
          std::ranges::count(result.findings, finding.rules, &graft::LintFinding::rules) == 0) {
        result.findings.push_back(finding);
      }
    }
  }
  options.session->print(to_string(result) + '\n');
  graft::require(static_cast<bool>(result), "the rules have findings");
}

/// From such a text as "2x3xf32", with or without MLIR's `tensor<>`.
graft::Type parse_type(const std::string& text) {
  std::string_view rest = text;
  if (rest.starts_with("tensor<") && rest.ends_with('>')) {
    rest = rest.substr(7, rest.size() - 8);
  }
  graft::Shape shape;
  for (std::int64_t size = 0;; shape.push_back(size)) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), size);
    const auto length = static_cast<std::size_t>(end - rest.data());
    if (error != std::errc() || size < 0 || !rest.substr(length).starts_with('x')) {
      break;
    }
    rest.remove_prefix(length + 1);
  }
  for (const graft::DType dtype : graft::dtypes::all.members()) {
    if (rest == to_string(dtype)) {
      return as_usage([&] { return graft::Type(dtype, shape); });
    }
  }
  throw UsageError(graft::str("--type ", graft::detail::quote(text),
                              " is not sizes and an element type, as in 1x7x7x64xf32; the element types are ",
                              graft::dtypes::all));
}

graft::CheckOptions check_options(const Options& options) {
  graft::CheckOptions check{.trials = options.trials.value_or(graft::CheckOptions().trials),
                            .seed = options.seed,
                            .numbers = options.numbers};
  std::ranges::transform(options.types, std::back_inserter(check.types), parse_type);
  return check;
}

void check_rules(const Options& options) {
  const graft::RuleSet chosen = named_rules(options);
  const Progress progress(*options.session, "checking");
  const graft::CheckResult result = graft::check_in_parallel(
      chosen, all_kernels(options), check_options(options),
      [&](std::size_t done) { progress.show(graft::str(done, " of ", chosen.size(), " rules")); });
  for (const std::string& line : result.passes) {
    options.session->report("note", line);
  }
  options.session->print(to_string(result) + '\n');
  graft::require(static_cast<bool>(result), "a rule failed its check");
}

std::string evidence_section(const graft::ProveResult& result) {
  const std::string text = to_string(result);
  std::string out = graft::str(
      "\n## Evidence\n\n", text.substr(text.rfind('\n') + 1),
      ". `graft rules --prove --markdown` adds this section.\n\n| rule | label | grounds |\n|---|---|---|\n");
  for (const graft::Proof& proof : result.proofs) {
    out += graft::str("| ", proof.rule, " | ", proof.evidence, " | ",
                      proof.grounds.substr(0, proof.grounds.find('\n')), " |\n");
  }
  return out;
}

void prove_rules(const Options& options) {
  const graft::RuleSet chosen = named_rules(options);
  graft::ProveOptions prove{.check = check_options(options)};
  prove.solver = options.solver.value_or(prove.solver);
  prove.sweep_seconds = options.timeout.value_or(prove.sweep_seconds);
  const Progress progress(*options.session, "proving");
  const graft::ProveResult result = graft::prove(chosen, all_kernels(options), prove);
  options.session->print(options.markdown ? graft::list_rules_as_markdown(chosen) + evidence_section(result)
                                          : to_string(result) + '\n');
  graft::require(static_cast<bool>(result), result.count(graft::Evidence::refuted) != 0
                                                ? "a rule is refuted"
                                                : "a rule failed its check");
}

}  // namespace

graft::RuleSet chosen_rules(const Options& options) {
  graft::RuleSet rewrites =
      those_of(named_rules(options), [](const graft::Rule& rule) { return !rule.is_gradient(); });
  if (rewrites.size() == 0 && !options.rules.empty()) {
    throw UsageError("gradient rules rewrite nothing; 'graft grad' applies them");
  }
  return rewrites;
}

void rules(const Options& options) {
  if (options.lint) {
    lint_rules(options);
  } else if (options.prove) {
    prove_rules(options);
  } else if (options.check) {
    check_rules(options);
  } else {
    options.session->print(options.markdown ? graft::list_rules_as_markdown(named_rules(options))
                                            : listing(options));
  }
}

}  // namespace command
