// Gives each rule the strongest evidence that can be had for it, from nothing but the rule.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graft/ir/entry.hpp"
#include "graft/verify/check.hpp"
#include "graft/verify/compare.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_CHECKER)

#include "graft/verify/prove/bounded.hpp"
#include "graft/verify/prove/elementwise.hpp"
#endif

namespace graft {

/// From the worst to the best. The last three have passed `check`.
enum class Evidence : std::uint8_t {
  refuted,    ///< The kernels give different results on some input.
  unchecked,  ///< It fails `check` without a counterexample.
  tested,     ///< On random graphs, with every branch taken.
  bounded,    ///< It only moves data, and every graph up to a bound was tried.
  proved,     ///< Every input was tried, or a solver found no counterexample.
};

/// Its name.
inline std::string to_string(Evidence evidence) {
  constexpr std::array names{"refuted", "unchecked", "tested", "bounded", "proved"};
  return names[static_cast<std::size_t>(evidence)];
}

/// For `prove`. Where time runs out, or there is no solver, a rule gets a weaker label.
struct ProveOptions {
  /// Every rule is checked too.
  CheckOptions check{};
  /// A program on the path that reads SMT-LIB as `z3 -in` does.
  std::string solver = "z3";
  /// For each question to it.
  double solver_seconds = 30;
  /// For trying all inputs of 32 bits, shared by all the rules.
  double sweep_seconds = 300;
  /// The bound for a rule that moves data is the highest that gives about this many graphs.
  std::size_t graphs = 30'000;
};

/// What is known of one rule.
struct Proof {
  std::string rule;     ///< Its name.
  Evidence evidence{};  ///< Its label.
  /// How it was proved, the bound, the counterexample, or why an elementwise rule was only tested.
  std::string grounds;
  /// For a rule that was run on every input and is not exact: the worst error, in units of the last place.
  double worst_ulps = 0;
};

/// True if every rule is at least tested. It prints itself, as `CheckResult` does.
struct ProveResult {
  /// In the order of the rules.
  std::vector<Proof> proofs;

  /// How many rules have the label.
  [[nodiscard]] std::size_t count(Evidence evidence) const {
    return static_cast<std::size_t>(std::ranges::count(proofs, evidence, &Proof::evidence));
  }

  /// Whether none failed.
  explicit operator bool() const { return count(Evidence::refuted) + count(Evidence::unchecked) == 0; }

  /// A line for each rule, the failures, and then such a line as "3 proved, 1 bounded, 2 tested".
  friend std::string to_string(const ProveResult& result) {
    std::string lines;
    std::string failures;
    for (const auto& [rule, evidence, grounds, worst_ulps] : result.proofs) {
      (evidence < Evidence::tested ? failures : lines) +=
          str(rule, ": ", evidence, grounds.empty() ? "" : ": ", grounds, '\n');
    }
    std::string counts;
    for (const Evidence label :
         {Evidence::proved, Evidence::bounded, Evidence::tested, Evidence::unchecked, Evidence::refuted}) {
      counts += label < Evidence::tested && result.count(label) == 0
                    ? ""
                    : str(counts.empty() ? "" : ", ", result.count(label), ' ', label);
    }
    return lines + failures + counts;
  }

  /// Writes `to_string(result)`.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const ProveResult& result) {
    return out << to_string(result).c_str();
  }
};

/// Proves each rule alone, on all cores.
GRAFT_ENTRY ProveResult prove(const RuleSet& rules, const Kernels& kernels, const ProveOptions& options = {});

/// The same for one rule.
inline ProveResult prove(const Rule& rule, const Kernels& kernels, const ProveOptions& options = {}) {
  RuleSet one;
  one.add(rule);
  return prove(one, kernels, options);
}

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_CHECKER)

namespace detail {

class Prover {
 public:
  Prover(const Rule& rule, const Kernels& kernels, const ProveOptions& options)
      : rule_(rule), kernels_(kernels), options_(options) {}

  /// All but the long sweeps.
  void start() {
    if (!rule_.options().if_exact && !rule_.is_gradient()) {
      elementwise_.emplace(rule_, kernels_).start(options_.solver, options_.solver_seconds);
    }
    if (elementwise_ && elementwise_->verdict().kind == Judgement::Kind::refuted) {
      return;
    }
    Checker checker(rule_, kernels_, options_.check);
    if (!checker.run()) {
      const Evidence evidence = checker.is_refuted() ? Evidence::refuted : Evidence::unchecked;
      failure_ = {str(rule_.name()), evidence, "it " + checker.why_it_failed()};
    } else if (elementwise_ && elementwise_->verdict().kind == Judgement::Kind::open) {
      bounded_ = BoundedProver(rule_, kernels_, static_cast<double>(options_.graphs)).run();
    }
  }

  [[nodiscard]] std::int64_t work_left() const { return elementwise_ ? elementwise_->work_left() : 0; }

  Proof finish(ElementwiseProver::Clock::time_point deadline) {
    const std::string name(rule_.name());
    if (rule_.is_gradient()) {
      return failure_.value_or(Proof{name, Evidence::tested, "against finite differences"});
    }
    if (failure_ || !elementwise_) {
      return failure_.value_or(Proof{name, Evidence::proved, "every input, at each match"});
    }
    if (bounded_.kind == Judgement::Kind::refuted) {
      return {name, Evidence::refuted, bounded_.text};
    }
    elementwise_->finish(deadline);
    const auto& [kind, text] = elementwise_->verdict();
    const auto& [ulps, where, is_gross] = elementwise_->worst();
    if (kind == Judgement::Kind::holds) {
      return {name, is_gross ? Evidence::tested : Evidence::proved,
              text + (ulps == 0 ? "" : str("; the worst error is ", three_digits(ulps), " ulps, ", where)),
              ulps};
    }
    if (kind == Judgement::Kind::refuted) {
      return {name, Evidence::refuted, text};
    }
    return bounded_.kind == Judgement::Kind::holds ? Proof{name, Evidence::bounded, bounded_.text}
                                                   : Proof{name, Evidence::tested, text};
  }

 private:
  const Rule& rule_;
  const Kernels& kernels_;
  const ProveOptions& options_;
  std::optional<ElementwiseProver> elementwise_;
  Judgement bounded_;
  std::optional<Proof> failure_;
};

}  // namespace detail

GRAFT_ENTRY ProveResult prove(const RuleSet& rules, const Kernels& kernels, const ProveOptions& options) {
  using Clock = detail::ElementwiseProver::Clock;
  std::vector<detail::Prover> provers;
  for (const Rule& rule : rules) {
    provers.emplace_back(rule, kernels, options);
  }
  detail::Workers(0).run(std::ssize(provers), [&](std::int64_t i) { provers.begin()[i].start(); });
  const std::chrono::duration<double> time(std::min(options.sweep_seconds, 1e8));
  const Clock::time_point deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(time);
  // The lightest first, so that the time goes furthest.
  std::multimap<std::int64_t, std::size_t> order;
  for (const detail::Prover& prover : provers) {
    order.emplace(prover.work_left(), order.size());
  }
  ProveResult result{std::vector<Proof>(provers.size())};
  for (const auto& [work, i] : order) {
    result.proofs[i] = provers[i].finish(deadline);
  }
  return result;
}

#endif

}  // namespace graft
