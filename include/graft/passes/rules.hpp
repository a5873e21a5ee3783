// A set of rules as a pass. It keeps to the target, passes on the rules' warnings, and finds out why a host's
// rule has no effect.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/entry.hpp"
#include "graft/passes/pass.hpp"

namespace graft {
namespace detail {

inline bool is_hosts(const Rule& rule) {
  return rule.provenance() != Provenance::shipped && rule.provenance() != Provenance::workaround;
}

/// The rules of all passes, each once.
inline RuleSet rules_of(const std::vector<Pass>& passes) {
  RuleSet all;
  for (const Pass& each : passes) {
    for (const Rule& rule : each.rules()) {
      if (all.find(rule.name()) == nullptr) {
        all.add(rule);
      }
    }
  }
  return all;
}

class PassReferee final : public Referee {
 public:
  PassReferee(Graph& graph, const PassContext& context, Phases phases)
      : context_(context),
        target_(context.run.groundwork),
        phases_(phases),
        applier_(graph, &context.kernels) {
    for (const Pass& each : context.run.passes) {
      for (const Rule& rule : each.rules()) {
        if (rule.provenance() == Provenance::host &&
            covers(context.options.granted, rule.options().assumed)) {
          hosts_.push_back(&rule);
        }
      }
    }
  }

  /// The rivals are tried now, because the ops that `rule` builds would count as users.
  void tries(const Rule& rule, Op root) override {
    rivals_.clear();
    for (const Rule* rival : hosts_) {
      if (may_shadow(rule, *rival) && rival->may_match(root.spec()) && would_fire(*rival, root)) {
        rivals_.push_back(rival);
      }
    }
  }

  bool permits(const Firing& firing) override {
    if (const std::optional<std::string> objection = object_to(firing)) {
      doubt(firing.rule, str("never fired; at ", firing.roots.front().place(), ", ", *objection));
      return false;
    }
    for (const Rule* rival : rivals_) {
      note_shadowed(*rival, firing);
    }
    note_warning(firing);
    return true;
  }

  [[nodiscard]] bool keeps_unfolded(Op op) const override {
    return target_.keeps_unfolded && target_.keeps_unfolded(op);
  }

  void declined(const Rule& rule, Op root, const Error& why) override {
    if (why.kind() == Error::Kind::invalid) {
      doubt(rule,
            str("never fired, because its right side is ill-typed; at ", root.place(), ": ", why.cause()));
    }
  }

  /// One line for each rule, however often it fired.
  void voice_warnings() const {
    for (const auto& [rule, warning] : warnings_) {
      const std::size_t others = warning.count - 1;
      context_.warn(str(warning.first_place, others == 0 ? "" : str(" and ", others, " more"), ": ",
                        warning.text, " (rule ", quote(rule), ')'));
    }
  }

 private:
  struct Warning {
    std::string_view text;
    std::string first_place;
    std::size_t count = 0;
  };

  /// Users are rewritten first, so the last firing is at the node that comes first.
  void note_warning(const Firing& firing) {
    const Op root = firing.roots.front();
    if (const std::string_view text = firing.rule.options().warning_at(root); !text.empty()) {
      Warning& known = warnings_[firing.rule.name()];
      known = {text, root.place(), known.count + 1};
    }
  }

  /// Of a host's two rules, a special one is meant to go before a general one.
  static bool may_shadow(const Rule& first, const Rule& rival) {
    const auto demands = [](const Rule& rule) { return rule.nodes().size() - rule.right().size; };
    return first.name() != rival.name() && (!is_hosts(first) || demands(first) <= demands(rival));
  }

  [[nodiscard]] std::optional<std::string> object_to(const Firing& firing) const {
    return target_.object_to ? target_.object_to(firing) : std::nullopt;
  }

  bool would_fire(const Rule& rule, Op root) {
    bool fires = false;
    applier_.apply(rule, 0, root, [&](const Firing& firing) {
      fires = fires || !object_to(firing);
      return false;
    });
    return fires;
  }

  /// A rule that missed an op because that was made too late is at fault even if it rewrote others.
  void note_shadowed(const Rule& rival, const Firing& firing) {
    const RuleOptions& options = rival.options();
    const bool is_over = std::int64_t{options.phase} + options.later_phases < phases_.first;
    const std::string winner = quote(firing.rule.name());
    doubt(rival,
          str("is shadowed by ", winner, " at ", firing.roots.front().place(),
              is_over ? str(", whose ", firing.roots.front().name(), " was made after phase ", options.phase)
                      : "",
              "; to take that rule's place, use RuleSet::replace, or its name in a rule file"),
          is_over);
  }

  void doubt(const Rule& rule, const std::string& what, bool stands_if_it_fired = false) {
    if (is_hosts(rule)) {
      Doubt& known = context_.run.doubts[rule.name()];
      if (known.warning.empty() || (stands_if_it_fired && !known.stands_if_it_fired)) {
        known = {str("rule ", quote(rule.name()), ' ', what), stands_if_it_fired};
      }
    }
  }

  const PassContext& context_;
  const Groundwork& target_;
  Phases phases_;
  Applier applier_;
  std::vector<const Rule*> hosts_;
  std::vector<const Rule*> rivals_;               // Those that would fire at the op being tried.
  std::map<std::string_view, Warning> warnings_;  // By the name of the rule.
};

/// Applies the rules of some phases until none applies. `before_phase` is as in `RewriteOptions`.
GRAFT_ENTRY Pass rules_pass(std::string name, std::string purpose, const RuleSet& all, Phases phases,
                            void (*before_phase)(Graph&) = remove_common_subexpressions);

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_PASSES)

GRAFT_ENTRY Pass rules_pass(std::string name, std::string purpose, const RuleSet& all, Phases phases,
                            void (*before_phase)(Graph&)) {
  RuleSet rules;
  for (const Rule& rule : all) {
    if (!rule.is_gradient() && phases.overlaps(rule.options())) {
      rules.add(rule);
    }
  }
  const auto apply = [rules, phases, before_phase](Graph& graph, const PassContext& context) {
    const RewriteOptions options{.kernels = context.kernels.empty() ? nullptr : &context.kernels,
                                 .granted = context.options.granted,
                                 .observer = context.options.observer,
                                 .before_phase = before_phase};
    PassReferee referee(graph, context, phases);
    for (const auto& [rule, count] : rewrite_phases(graph, rules, options, phases, &referee)) {
      context.run.report.counts[rule] += count;
    }
    referee.voice_warnings();
  };
  return {std::move(name), std::move(purpose), apply, rules};
}

#endif

}  // namespace detail

/// A pass that applies rules as `rewrite` does, through all their phases. It merges equal ops before each.
inline Pass pass(std::string name, const RuleSet& rules, std::string purpose = {}) {
  return detail::rules_pass(std::move(name), std::move(purpose), rules, {});
}

}  // namespace graft
