// Finds the faults that lie between rules, which `check` cannot see: one hides another, two compete by their
// place in the list alone, or some never stop. docs/writing-rules.md has the definitions.
#pragma once

#include <algorithm>
#include <climits>
#include <cstdint>
#include <deque>
#include <iosfwd>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/dump.hpp"
#include "graft/ir/entry.hpp"
#include "graft/rewrite/driver.hpp"
#include "graft/verify/check.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_CHECKER)
#include "graft/verify/lint/blend.hpp"
#include "graft/verify/lint/settle.hpp"
#include "graft/verify/lint/subject.hpp"
#endif

namespace graft {

/// For `lint`.
struct LintOptions {
  /// Rules or groups. If there are any, only the findings that involve one of them are sought.
  std::vector<std::string> only{};
  /// How many matching graphs to draw for each rule.
  std::size_t trials = 100;
  /// Another seed draws other graphs.
  std::uint64_t seed = 0;
};

/// One fault of a set of rules.
struct LintFinding {
  /// What is wrong.
  enum class Kind : std::uint8_t {
    shadowed,  ///< The first rule never fires, as the others take all its graphs.
    overlap,   ///< Only their order in the set says which of two rules fires, and the outcome depends on it.
    loop,      ///< The rules undo each other, or grow a graph without end.
    undrawn,   ///< The rule fired on no graph that was drawn for it, so nothing is known of it.
  };
  Kind kind;                       ///< What is wrong.
  std::vector<std::string> rules;  ///< Those involved, by name.
  std::string report;              ///< The fault, an example graph, and the fix.
};

/// True if there is no finding. It prints itself, so `CHECK(lint(rules, kernels))` shows them.
struct LintResult {
  std::size_t rules = 0;              ///< How many were linted.
  std::vector<LintFinding> findings;  ///< In the order of the set.

  /// Whether there are none.
  explicit operator bool() const { return findings.empty(); }

  /// The reports, then a line with the numbers of rules and of findings.
  friend std::string to_string(const LintResult& result) {
    std::string out;
    for (const LintFinding& finding : result.findings) {
      out += finding.report + "\n";
    }
    return out + str(result.rules, result.rules == 1 ? " rule" : " rules", " linted, ",
                     result.findings.size(), result.findings.size() == 1 ? " finding" : " findings");
  }

  /// Writes `to_string(result)`.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const LintResult& result) {
    return out << to_string(result).c_str();
  }
};

/// Draws graphs for each rule, and tries the others on them. The kernels fold constants, and their ops are
/// those that a family stands for; an op needs none. The outcome depends only on the rules and the options.
GRAFT_ENTRY LintResult lint(const RuleSet& rules, const Kernels& kernels, const LintOptions& options = {});

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_CHECKER)

namespace detail {

class Linter {
 public:
  Linter(const RuleSet& rules, const Kernels& kernels, const LintOptions& options)
      : rules_(rules),
        kernels_(kernels),
        options_(options),
        chosen_(options.only.empty() ? rules : rules.select(options.only)),
        ops_(kernels.ops()) {
    for (const Rule& rule : rules) {
      subjects_.emplace_back(rule, kernels, ops_, options.seed, options.trials);
      starts_.insert(rule.options().phase);
      all_assumed_ = all_assumed_ | rule.options().assumed;
    }
  }

  LintResult run() && {
    for (Subject& subject : subjects_) {
      if (is_chosen(subject.name()) && !subject.rule().is_gradient()) {
        find_loops(subject);
      }
      if (is_chosen(subject.name()) && subject.examples().empty()) {
        add(Kind::undrawn, {str(subject.name())},
            str("rule '", subject.name(), "' fires on none of the graphs drawn for it\n",
                "fix: see what check says of it\n"));
      }
      find_rivalry(subject);
    }
    return {chosen_.size(), std::move(findings_)};
  }

 private:
  using Kind = LintFinding::Kind;

  [[nodiscard]] bool is_chosen(std::string_view name) const { return chosen_.find(name) != nullptr; }

  /// Right gradient rules give the same numbers, so it does not matter which goes first. And a host's is
  /// meant to hide graft's.
  void find_rivalry(Subject& subject) {
    const bool is_gradient = subject.rule().is_gradient();
    const std::vector<Subject*> rivals =
        is_gradient && !is_chosen(subject.name()) ? std::vector<Subject*>() : rivals_of(subject);
    if (!rivals.empty() && !find_shadow(subject) && !is_gradient) {
      for (Subject* earlier : rivals) {
        find_overlap(*earlier, subject);
      }
    }
  }

  /// Keeps a finding if it is new, and about a chosen rule.
  void add(Kind kind, std::vector<std::string> names, std::string report) {
    const auto is_same = [&](const LintFinding& other) {
      return other.kind == kind && std::ranges::is_permutation(other.rules, names);
    };
    if (std::ranges::any_of(names, [&](const std::string& name) { return is_chosen(name); }) &&
        std::ranges::none_of(findings_, is_same)) {
      findings_.push_back({kind, std::move(names), std::move(report)});
    }
  }

  static std::string listed(std::span<const std::string> names) {
    std::string out;
    for (const std::string& name : names) {
      out += str(out.empty() ? "" : &name == &names.back() ? " and " : ", ", '\'', name, '\'');
    }
    return out;
  }

  static std::string shown(std::string_view title, const Graph& graph) {
    return str(title, ":\n", dump(graph.main(), "  "));
  }

  /// The phases that a driver runs, and in which the rule is in force.
  [[nodiscard]] std::vector<int> phases_of(const Subject& subject) const {
    std::vector<int> phases;
    std::ranges::copy_if(starts_, std::back_inserter(phases),
                         [&](int phase) { return subject.runs(phase, all_assumed_); });
    return phases;
  }

  static int first_common_phase(const Subject& one, const Subject& other) {
    return std::max(one.options().phase, other.options().phase);
  }

  /// Rules lie in one array, in the order of the set. A gradient rule and a rewrite never meet.
  static bool is_tried_before(const Subject& one, const Subject& other) {
    if (one.rule().is_gradient() != other.rule().is_gradient()) {
      return false;
    }
    const int priority = one.options().priority;
    return priority != other.options().priority ? priority > other.options().priority
                                                : &one.rule() < &other.rule();
  }

  static bool may_share_a_root(Subject& drawn, const Subject& other) {
    return std::ranges::any_of(drawn.examples(), [&](const Example& example) {
      return other.rule().may_match(example.root.spec());
    });
  }

  /// The rules that are tried before this one on some op, where one of the two is chosen.
  std::vector<Subject*> rivals_of(Subject& subject) {
    const bool chosen = is_chosen(subject.name());
    std::vector<Subject*> rivals;
    for (Subject& other : subjects_) {
      const int phase = first_common_phase(subject, other);
      if (is_tried_before(other, subject) && subject.runs(phase, all_assumed_) &&
          other.runs(phase, all_assumed_) &&
          (chosen ? may_share_a_root(subject, other)
                  : is_chosen(other.name()) && may_share_a_root(other, subject))) {
        rivals.push_back(&other);
      }
    }
    return rivals;
  }

  /// A rule that fires on the example before `subject` gets its turn; null if there is none.
  [[nodiscard]] const Subject* taker(const Example& example, const Subject& subject, int phase,
                                     Assumption granted) const {
    const Subject* first = &subject;
    for (const Subject& other : subjects_) {
      if (other.runs(phase, granted) && is_tried_before(other, *first) && other.fires(example)) {
        first = &other;
      }
    }
    return first == &subject ? nullptr : first;
  }

  /// The rules that take all these examples from `subject`, in all its phases. None if it gets any.
  [[nodiscard]] std::vector<std::string> takers(const std::vector<Example>& examples,
                                                const Subject& subject) const {
    std::vector<std::string> names;
    for (const int phase : phases_of(subject)) {
      for (const Example& example : examples) {
        const Subject* first = taker(example, subject, phase, subject.options().assumed);
        // A rule that must be exact declines for constants that no draw need meet.
        if (first == nullptr || first->options().if_exact) {
          return {};
        }
        if (std::ranges::find(names, first->name()) == names.end()) {
          names.emplace_back(first->name());
        }
      }
    }
    std::ranges::sort(names);
    return names;
  }

  bool find_shadow(Subject& subject) {
    // No example can prove this finding, so it must stand a much longer search for one against it.
    constexpr std::size_t confirming_trials = 2000;
    if (takers(subject.examples(), subject).empty()) {
      return false;
    }
    const std::vector<Example> examples = subject.draw(std::max(confirming_trials, options_.trials));
    std::vector<std::string> names = takers(examples, subject);
    if (names.empty()) {
      return false;
    }
    std::string report = str("rule '", subject.name(), "' is shadowed: each of ", examples.size(),
                             " graphs that it matches goes to ", listed(names), " first\n",
                             shown("example", examples[0].graph),
                             "fix: put it first, give it a higher priority, or delete it\n");
    names.emplace(names.begin(), subject.name());
    add(Kind::shadowed, std::move(names), std::move(report));
    return true;
  }

  /// Whether a driver folds the root before it tries any rule.
  [[nodiscard]] bool is_folded(const Example& example) const {
    Graph graph = example.graph.clone();
    fold_constants(graph, kernels_);
    return Op(graph.main().storage(), example.root.id()).is_erased();
  }

  void find_overlap(Subject& first, Subject& second) {
    const int phase = first_common_phase(first, second);
    const Assumption granted = first.options().assumed | second.options().assumed;
    const auto reaches_first = [&](const Example& example) {
      return taker(example, first, phase, granted) == nullptr && !is_folded(example);
    };
    const auto is_its_own = [&](const Example& example) {
      return !second.fires(example) && reaches_first(example);
    };
    // A rule with no graph of its own is a special case of the other, and not its rival.
    if (first.options().priority != second.options().priority ||
        std::ranges::none_of(first.examples(), is_its_own) ||
        std::ranges::all_of(second.examples(),
                            [&](const Example& example) { return first.fires(example); })) {
      return;
    }
    const std::vector<Example> over = blends(first.examples(), second.examples());
    const std::vector<Example> under = blends(second.examples(), first.examples());
    std::multimap<Bulk, const Example*> contested;
    for (const std::vector<Example>* examples : {&first.examples(), &second.examples(), &over, &under}) {
      for (const Example& example : *examples) {
        if (first.matches(example) && second.matches(example) && reaches_first(example)) {
          contested.emplace(bulk_of(example.graph), &example);
        }
      }
    }
    const Settler settler(rules_, kernels_, granted, {phase, INT_MAX});
    for (const auto& [bulk, example] : contested) {
      if (find_fork(*example, first, second, settler)) {
        return;
      }
    }
  }

  /// Lets each rule go first, and the whole set after it. True if the ends differ, or if there is none.
  bool find_fork(const Example& example, const Subject& first, const Subject& second,
                 const Settler& settler) {
    const std::optional<Graph> one = first.rewritten(example);
    const std::optional<Graph> other = second.rewritten(example);
    if (!one || !other) {
      return false;
    }
    const std::optional<std::uint64_t> one_end = settle(*one, settler);
    const std::optional<std::uint64_t> other_end = settle(*other, settler);
    if (!one_end || !other_end || one_end == other_end) {
      return !one_end || !other_end;
    }
    const std::vector<std::string> names{str(first.name()), str(second.name())};
    add(Kind::overlap, names,
        str("rules ", listed(names), " overlap: only their order decides, and the results stay different\n",
            shown("example", example.graph), shown(str("after '", names[0], '\''), *one),
            shown(str("after '", names[1], '\''), *other), "fix: give '", names[1], "' .priority(",
            std::int64_t{second.options().priority} - 1,
            ") to keep this order, or part them with a guard\n"));
    return true;
  }

  /// An assumption can close a loop, or let a rule break it, so the fewest and the most are tried.
  void find_loops(Subject& subject) {
    for (const int phase : phases_of(subject)) {
      Assumption most = Assumption::none;
      for (const Subject& other : subjects_) {
        most = other.runs(phase, all_assumed_) ? most | other.options().assumed : most;
      }
      for (const Assumption granted : std::set{subject.options().assumed, most}) {
        const Settler settler(rules_, kernels_, granted, {phase, phase});
        for (const Example& example : subject.examples()) {
          if (!settle(example.graph, settler)) {
            return;
          }
        }
      }
    }
  }

  /// The fingerprint of the graph at rest. If it never gets there, that is a finding.
  std::optional<std::uint64_t> settle(const Graph& graph, const Settler& settler) {
    if (const std::optional<Graph> end = settler.settled(graph.clone())) {
      return fingerprint(*end);
    }
    const Cycle loop = settler.loop(graph.clone());
    const bool alone = loop.rules.size() == 1;
    const char* const repeats = alone ? " undoes itself\n" : " undo each other\n";
    const char* const grows = alone ? " never stops\n" : " never stop\n";
    add(Kind::loop, loop.rules,
        str(alone ? "rule " : "rules ", listed(loop.rules), loop.start ? repeats : grows,
            loop.start ? shown("this graph comes back", *loop.start) : shown("example", graph),
            alone ? "fix: add a guard\n" : "fix: add a guard, or move one to another phase\n"));
    return std::nullopt;
  }

  const RuleSet& rules_;
  const Kernels& kernels_;
  const LintOptions& options_;
  RuleSet chosen_;
  std::vector<const OpSpec*> ops_;
  std::deque<Subject> subjects_;  // They cannot move.
  std::set<int> starts_;
  Assumption all_assumed_ = Assumption::none;
  std::vector<LintFinding> findings_;
};

}  // namespace detail

GRAFT_ENTRY LintResult lint(const RuleSet& rules, const Kernels& kernels, const LintOptions& options) {
  require(options.trials > 0, "0 trials would lint nothing");
  return detail::Linter(rules, kernels, options).run();
}

#endif

}  // namespace graft
