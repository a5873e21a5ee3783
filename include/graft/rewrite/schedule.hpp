// Which rules a driver tries on an op, and in what order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "graft/rewrite/phases.hpp"
#include "graft/rewrite/sieve.hpp"

namespace graft::detail {

class Replayer;

/// A rule, and what one run of a driver keeps of it.
struct ScheduledRule {
  const Rule* rule;
  Sieve sieve{*rule};
  std::uint16_t number = 0;  // From `Storage::rule_number`.
  std::size_t fired = 0;
  std::size_t last_fired = 0;  // As a count of the phase's rewrites.
  Replayer* replayer = nullptr;
};

/// Steps through the phases, and indexes the rules of each by the kind of their root. A rule that the graph
/// gives no chance sleeps outside the index.
class Schedule {
 public:
  Schedule(Storage& graph, const RuleSet& rules, Assumption granted, Phases phases)
      : graph_(graph), first_phase_(phases.first) {
    for (const Rule& rule : rules) {
      if (!rule.is_gradient() && covers(granted, rule.options().assumed) && phases.overlaps(rule.options())) {
        add_by_priority(rule);
      }
    }
  }

  [[nodiscard]] const Table<ScheduledRule>& rules() const { return rules_; }

  /// Moves to the next phase in which a rule starts, if there is one.
  bool advance_phase() {
    std::optional<int> next;
    for (ScheduledRule& entry : rules_) {
      const int start = std::max(entry.rule->options().phase, first_phase_);
      if ((!phase_ || start > *phase_) && (!next || start < *next)) {
        next = start;
      }
      entry.last_fired = 0;
    }
    phase_ = next;
    by_kind_.clear();
    asleep_.clear();
    for (ScheduledRule& entry : rules_) {
      if (is_in_force(*entry.rule) && !entry.sieve.admits(graph_)) {
        asleep_.push_back(&entry);
      }
    }
    return next.has_value();
  }

  /// The height of this phase's tallest left side.
  [[nodiscard]] std::size_t reach() const {
    std::size_t height = 1;
    for (const ScheduledRule& entry : rules_) {
      height = std::max(height, is_in_force(*entry.rule) ? entry.rule->left().height() : 0);
    }
    return height;
  }

  /// The rules of this phase that can have `op` as their root.
  const Table<ScheduledRule*>& candidates(Op op) {
    const std::size_t kind = graph_.ops[op.id()].kind;
    while (by_kind_.size() <= kind) [[unlikely]] {
      index_next_kind();
    }
    return by_kind_[kind];
  }

  /// Call this after building, and before queueing what was built. It may drop what `candidates` gave.
  [[gnu::noinline]] void wake_rules() {
    const std::size_t variety = graph_.kinds.size() + graph_.types.size();
    if (std::exchange(variety_, variety) == variety) {
      return;
    }
    for (ScheduledRule*& entry : asleep_) {
      if (entry->sieve.admits(graph_)) {
        entry = nullptr;
        by_kind_.clear();
      }
    }
    asleep_.remove(nullptr);
  }

 private:
  void add_by_priority(const Rule& rule) {
    std::size_t place = rules_.size();
    rules_.push_back({&rule});
    for (; place > 0 && rules_[place - 1].rule->options().priority < rule.options().priority; --place) {
      std::swap(rules_[place], rules_[place - 1]);
    }
  }

  [[nodiscard]] bool is_in_force(const Rule& rule) const {
    return phase_ && Phases{*phase_, *phase_}.overlaps(rule.options());
  }

  [[gnu::cold, gnu::noinline]] void index_next_kind() {
    const OpSpec& spec = *graph_.kinds[by_kind_.size()];
    by_kind_.grow_to(by_kind_.size() + 1);
    for (ScheduledRule& entry : rules_) {
      if (is_in_force(*entry.rule) && entry.rule->may_match(spec) && entry.sieve.admits(graph_)) {
        entry.number = graph_.rule_number(entry.rule->name());
        by_kind_.back().push_back(&entry);
      }
    }
  }

  Storage& graph_;
  int first_phase_;
  Table<ScheduledRule> rules_;
  std::optional<int> phase_;
  Table<Table<ScheduledRule*>> by_kind_;
  Table<ScheduledRule*> asleep_;
  std::size_t variety_ = 0;  // How many kinds and types the graph had when the sleepers were last asked.
};

}  // namespace graft::detail
