// usage: bench_mutants EQUIVALENT.txt [RULE...]
// Measures `check` by the share of mutated rules that it fails, and lists the others.
#include <fnmatch.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "graft/kernels/tf.hpp"
#include "graft/kernels/tfl.hpp"
#include "graft/kernels/tosa.hpp"
#include "graft/rule_files.hpp"
#include "graft/rules/listing.hpp"
#include "graft/verify/check/checker.hpp"
#include "graft/verify/prove.hpp"
#include "mutate.hpp"

namespace {

using graft::Evidence;
using graft::str;
using mutants::Mutant;

enum class Fate : std::uint8_t { refuted, idle, proved, argued, survived };

/// The lines that are no comment: patterns for "rule: change".
std::vector<std::string> read_patterns(const std::string& path) {
  std::ifstream file(path);
  graft::require(file.is_open(), "cannot read ", path);
  std::vector<std::string> patterns;
  for (std::string line; std::getline(file, line);) {
    if (!line.empty() && !line.starts_with('#')) {
      patterns.push_back(line);
    }
  }
  return patterns;
}

std::string name_of(const Mutant& mutant) { return str(mutant.original->name(), ": ", mutant.change); }

Fate fate_of(const Mutant& mutant, const graft::Kernels& kernels, const std::vector<std::string>& argued) {
  const graft::Rule rule = mutant.rule();
  const graft::CheckOptions options;
  graft::detail::Checker checker(rule, kernels, options);
  if (!checker.run()) {
    return checker.is_refuted() ? Fate::refuted : Fate::idle;
  }
  const Evidence evidence =
      graft::prove(rule, kernels, {.check = {.trials = 1}, .solver_seconds = 5, .sweep_seconds = 0})
          .proofs.front()
          .evidence;
  if (evidence == Evidence::proved) {
    return Fate::proved;
  }
  const auto matches = [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name_of(mutant).c_str(), 0) == 0;
  };
  return evidence != Evidence::refuted && std::ranges::any_of(argued, matches) ? Fate::argued
                                                                               : Fate::survived;
}

bool measure(const std::vector<std::string>& arguments) {
  graft::require(!arguments.empty(), "expected EQUIVALENT.txt [RULE...]");
  const std::vector<std::string> argued = read_patterns(arguments.front());
  const graft::Kernels kernels = graft::tf::kernels() + graft::tfl::kernels() + graft::tosa::kernels();
  const graft::Dialect ops = graft::tf::dialect() + graft::tosa::dialect();
  const graft::RuleSet rules =
      graft::choose_rules(graft::rules::detail::catalogue(), {arguments.begin() + 1, arguments.end()});
  std::vector<Mutant> all;
  for (const graft::Rule& rule : rules) {
    // No change can make the first kind wrong, and the second has another judge.
    if (!rule.options().if_exact && !rule.is_gradient()) {
      std::ranges::move(mutants::Mutator(rule, ops).run(), std::back_inserter(all));
    }
  }
  std::vector<Fate> fates(all.size());
  graft::detail::Workers(0).run(
      std::ssize(all), [&](std::int64_t i) { fates.begin()[i] = fate_of(all.begin()[i], kernels, argued); });

  std::string out;
  std::map<Fate, int> counts;
  for (std::size_t i = 0; i < all.size(); ++i) {
    ++counts[fates[i]];
    out += fates[i] == Fate::survived ? name_of(all[i]) + '\n' : "";
  }
  const int caught = counts[Fate::refuted] + counts[Fate::idle];
  const double share = 100.0 * caught / std::max(caught + counts[Fate::survived], 1);
  std::fputs(str(out, '\n', all.size(), " mutants of ", rules.size(), " rules\n  ", counts[Fate::refuted],
                 " fail with a counterexample\n  ", counts[Fate::idle],
                 " fail because they, or a branch, never fire\n  ", counts[Fate::proved],
                 " are proved right\n  ", counts[Fate::argued], " are right for a reason given in ",
                 arguments.front(), "\n  ", counts[Fate::survived], " survive, and are listed above\n")
                 .c_str(),
             stdout);
  std::printf("caught: %.1f%% of those not shown to be equivalent\n", share);
  return share >= 98;
}

}  // namespace

int main(int count, char** words) {
  try {
    return measure({words + 1, words + count}) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench_mutants: %s\n", error.what());
    return 2;
  }
}
