// Tests rules without anyone writing a test: random matching graphs, run before and after the rewrite.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graft/ir/dump.hpp"
#include "graft/ir/entry.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/pattern/declare.hpp"
#include "graft/rewrite/cleanup.hpp"
#include "graft/rewrite/why_not.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_CHECKER)
#include "graft/verify/check/trial.hpp"
#endif

namespace graft {

/// For `check` and `check_in_parallel`.
struct CheckOptions {
  /// How many rewritten graphs to compare for each rule.
  std::size_t trials = 200;
  /// Another seed draws other graphs.
  std::uint64_t seed = 0;
  /// A rule that needs more draws than this for each trial fires too rarely, and fails.
  std::size_t draws_per_trial = 200;
};

/// True if every rule passed. It prints itself, so `CHECK(check(rule))` shows the counterexample.
struct CheckResult {
  std::size_t rules = 0;     ///< How many were checked.
  std::size_t compared = 0;  ///< How many trials agreed, over all rules.
  /// A report for each rule that failed.
  std::vector<std::string> failures;

  /// Whether none failed.
  explicit operator bool() const { return failures.empty(); }

  /// The failures, then a line with the numbers of rules and of compared trials.
  friend std::string to_string(const CheckResult& result) {
    std::string out;
    for (const std::string& failure : result.failures) {
      out += failure + "\n";
    }
    return out + str(result.rules, result.rules == 1 ? " rule" : " rules", " checked, ",
                     result.failures.size(), " failed, ", result.compared, " trials compared");
  }

  /// Writes `to_string(result)`.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const CheckResult& result) {
    return out << to_string(result).c_str();
  }
};

/// Fails if the rule changes a result, builds something ill-typed, fires too rarely, or needs a kernel that
/// is missing. The outcome depends only on the rule's name and the seed.
GRAFT_ENTRY CheckResult check(const Rule& rule, const Kernels& kernels, const CheckOptions& options = {});

/// Checks each rule of a set, alone.
GRAFT_ENTRY CheckResult check(const RuleSet& rules, const Kernels& kernels, const CheckOptions& options = {});

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_CHECKER)

namespace detail {

class Checker {
 public:
  Checker(const Rule& rule, const Kernels& kernels, const CheckOptions& options)
      : rule_(rule), options_(options), ops_(kernels.ops()), trial_(rule, kernels) {}

  void run(CheckResult& result) {
    SplitMix seeds(options_.seed ^ hash_name(rule_.name()));
    std::size_t compared = 0;
    std::size_t draws = 0;
    std::optional<std::string> failure;
    while (!failure && compared < options_.trials && draws < (compared + grace) * options_.draws_per_trial) {
      ++draws;
      const std::uint64_t shape_seed = seeds.next();
      std::optional<Finding> finding = attempt(Choices(shape_seed), seeds.next());
      if (!finding) {
        continue;
      }
      compared += finding->outcome.kind == Outcome::Kind::agrees ? 1U : 0U;
      if (finding->is_wrong()) {
        failure = report(shrink(*std::move(finding)));
      } else if (finding->outcome.kind == Outcome::Kind::no_kernel) {
        failure = "cannot be checked: " + finding->outcome.reason;
      }
    }
    if (!failure && (compared < options_.trials || compared == 0)) {
      failure = str("fires too rarely to be checked: ", compared, " of ", draws,
                    " random graphs could be compared. Most often, ", commonest_obstacle(seeds));
    }
    ++result.rules;
    result.compared += compared;
    if (failure) {
      result.failures.push_back(str("rule '", rule_.name(), "' ", *failure));
    }
  }

 private:
  /// How many trials a rule may fall behind the rate that it needs.
  static constexpr std::size_t grace = 10;

  struct Finding {
    Example example;
    Ints choices;
    std::uint64_t data_seed;
    Outcome outcome;

    [[nodiscard]] bool is_wrong() const { return outcome.kind == Outcome::Kind::wrong; }
  };

  Example generate(Choices& choices, std::uint64_t data_seed) const {
    return Generator(rule_, ops_, choices, data_seed, trial_.assumes(Assumption::moderate)).run();
  }

  /// Why a fresh draw is not compared. Empty if it is.
  std::string obstacle(SplitMix& seeds) {
    try {
      Choices choices(seeds.next());
      Example example = generate(choices, seeds.next());
      if (const Outcome outcome = trial_.run(example); outcome.kind != Outcome::Kind::not_fired) {
        return outcome.reason;
      }
      Explainer explainer;
      const Op root(example.graph.main().storage(), example.root.id());
      explainer.try_rule(example.graph, rule_, root, rule_.options().assumed);
      return explainer.closest ? "it declines: " + explainer.closest->reason : "it does not match";
    } catch (const Error& error) {
      return str("no valid graph is drawn (does each op have a sampler?): ", error.what());
    }
  }

  /// Reasons that differ only in their sizes, or in the values after a semicolon, count as one.
  std::string commonest_obstacle(SplitMix& seeds) {
    std::map<std::string, std::size_t> counts;
    std::pair<std::size_t, std::string> commonest;
    for (int draw = 0; draw < 100; ++draw) {
      std::string reason = obstacle(seeds);
      std::string kind = reason.substr(0, reason.find(';'));
      std::erase_if(kind, [](char c) { return c < 'a' || c > 'z' || c == 'x'; });
      if (!reason.empty() && ++counts[kind] > commonest.first) {
        commonest = {counts[kind], std::move(reason)};
      }
    }
    return commonest.second;
  }

  std::optional<Finding> attempt(Choices choices, std::uint64_t data_seed) {
    std::optional<Example> example;
    try {
      example = generate(choices, data_seed);
    } catch (const Error&) {
      return std::nullopt;
    }
    Outcome outcome = trial_.run(*example);
    return Finding{*std::move(example), choices.taken(), data_seed, std::move(outcome)};
  }

  /// Adopts a simpler script if it fails too. A smaller tensor may lose the element that mattered, so
  /// other data gets a chance.
  bool adopt(const Ints& script, Finding& best) {
    constexpr std::uint64_t data_seeds = 48;
    for (std::uint64_t k = 0; k < data_seeds; ++k) {
      std::optional<Finding> found = attempt(Choices(script), best.data_seed + k);
      if (!found ||
          std::pair(found->choices.size(), found->choices) >= std::pair(best.choices.size(), best.choices)) {
        return false;
      }
      if (found->is_wrong()) {
        best = *std::move(found);
        return true;
      }
    }
    return false;
  }

  /// Tries the choice at `k` at its least, and one lower; alone, and with the next choice gone, as a lower
  /// rank needs one size fewer.
  bool simplify_choice(std::size_t k, Finding& best) {
    for (const std::int64_t lower : {std::int64_t{0}, best.choices[k] - 1}) {
      Ints script = best.choices;
      script[k] = lower;
      if (adopt(script, best)) {
        return true;
      }
      if (k + 1 < script.size()) {
        script.erase(script.begin() + static_cast<std::ptrdiff_t>(k) + 1);
      }
      if (adopt(script, best)) {
        return true;
      }
    }
    return false;
  }

  Finding shrink(Finding best) {
    for (bool improved = true; std::exchange(improved, false);) {
      for (std::size_t k = 0; k < best.choices.size(); ++k) {
        improved = (best.choices[k] > 0 && simplify_choice(k, best)) || improved;
      }
    }
    for (Tensor& input : best.example.inputs) {
      zero_what_does_not_matter(input, best);
    }
    return best;
  }

  void zero_what_does_not_matter(Tensor& input, Finding& best) {
    const std::size_t width = byte_width(input.dtype());
    for (std::size_t at = 0; at < input.bytes().size(); at += width) {
      const Tensor before = std::exchange(input, Tensor::from_bytes(input.type(), input.bytes()));
      std::fill_n(input.mutable_bytes().subspan(at).begin(), width, std::byte{});
      if (Outcome outcome = trial_.run(best.example); outcome.kind == Outcome::Kind::wrong) {
        best.outcome = std::move(outcome);
      } else {
        input = before;
      }
    }
  }

  [[nodiscard]] std::string report(const Finding& finding) const {
    const Example& example = finding.example;
    std::string out = str("is wrong (seed ", options_.seed, "): ", finding.outcome.reason, "\nbefore:\n",
                          dump(example.graph.main(), "  "));
    Outcome unused{};
    if (const std::optional<Graph> after = trial_.rewritten(example, unused)) {
      out += str("after:\n", dump(after->main(), "  "), example.inputs.empty() ? "" : "inputs:\n");
      const Values arguments = example.graph.main().arguments();
      for (std::size_t k = 0; k < arguments.size(); ++k) {
        out += str("  %", arguments[k].op().location().node, " = ", example.inputs[k], '\n');
      }
    }
    return out;
  }

  const Rule& rule_;
  const CheckOptions& options_;
  std::vector<const OpSpec*> ops_;
  Trial trial_;
};

}  // namespace detail

GRAFT_ENTRY CheckResult check(const Rule& rule, const Kernels& kernels, const CheckOptions& options) {
  CheckResult result;
  detail::Checker(rule, kernels, options).run(result);
  return result;
}

GRAFT_ENTRY CheckResult check(const RuleSet& rules, const Kernels& kernels, const CheckOptions& options) {
  CheckResult result;
  for (const Rule& rule : rules) {
    detail::Checker(rule, kernels, options).run(result);
  }
  return result;
}

#endif

}  // namespace graft
