// Which rules a driver tries on an op, and in what order.
//
// They are found in a decision tree that forks on the op's kind and then on its outline. It grows from the
// matcher's own failures, so a rule that an outline rules out is tried once, however large the graph.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "graft/rewrite/outline.hpp"
#include "graft/rewrite/phases.hpp"

namespace graft::detail {

/// A rule, and what one run of a driver keeps of it.
struct ScheduledRule {
  const Rule* rule;
  int first_phase;
  bool is_in_force = false;
  std::uint16_t number = 0;  // From `Storage::rule_number`, once it is tried.
  std::size_t fired = 0;
  std::size_t last_fired = 0;  // As a count of the phase's rewrites.
};

/// What came of trying a rule at an op.
enum class RuleAnswer : std::uint8_t { done, failed, ruled_out };

class Schedule {
 public:
  Schedule(Storage& graph, const RuleSet& rules, Assumption granted, Phases phases) : graph_(graph) {
    for (const Rule& rule : rules) {
      if (!rule.is_gradient() && covers(granted, rule.options().assumed) && phases.overlaps(rule.options())) {
        add_by_priority({&rule, std::max(rule.options().phase, phases.first)});
      }
    }
  }

  [[nodiscard]] const Table<ScheduledRule>& rules() const { return rules_; }
  [[nodiscard]] int phase() const { return phase_; }

  /// Moves to the next phase in which a rule starts, if there is one.
  bool advance_phase() {
    std::int64_t next = INT64_MAX;
    for (const ScheduledRule& entry : rules_) {
      next =
          epoch_ != 0 && entry.first_phase <= phase_ ? next : std::min<std::int64_t>(next, entry.first_phase);
    }
    if (next == INT64_MAX) {
      return false;
    }
    phase_ = static_cast<int>(next);
    ++epoch_;
    for (ScheduledRule& entry : rules_) {
      entry.last_fired = 0;
      entry.is_in_force = Phases{phase_, phase_}.overlaps(entry.rule->options());
    }
    return true;
  }

  /// The height of this phase's tallest left side, among those for the kinds of op that have been met.
  [[nodiscard]] std::size_t reach() const {
    std::size_t height = 1;
    for (const Branch* branch : by_kind_) {
      for (const ScheduledRule* entry :
           branch != nullptr ? branch->rules.view() : std::span<ScheduledRule* const>()) {
        height = std::max(height, entry->is_in_force ? entry->rule->left().height() : 0);
      }
    }
    return height;
  }

  /// Whether a rule of this phase can have an op of this kind as its root.
  bool has_rules_for(Op op) { return is_busy(branch_of(op)); }

  /// Shows `attempt` the rules that are not ruled out at `op`, in order, until it is done. If `any_phase` is
  /// false, they may be left out unless one is in force.
  template <std::invocable<ScheduledRule&> Attempt>
  void try_rules(Op op, bool any_phase, const Attempt& attempt) {
    Branch* branch = &branch_of(op);
    branch = branch->forks ? leaf_of(op, branch) : branch;
    for (std::size_t i = 0; i < branch->rules.size() && (any_phase || is_busy(*branch));) {
      const RuleAnswer answer = attempt(*branch->rules[i]);
      if (answer == RuleAnswer::done) {
        return;
      }
      i += answer == RuleAnswer::ruled_out && rule_out(op, branch, i) ? 0U : 1U;
    }
  }

 private:
  /// Of a kind, or of an outline.
  struct Branch {
    Table<ScheduledRule*> rules;
    bool forks = false;     // Whether any outline has ruled one out.
    bool is_busy = false;   // Whether one is in force,
    std::size_t epoch = 0;  // as of this phase.
  };

  void add_by_priority(const ScheduledRule& entry) {
    std::size_t place = rules_.size();
    rules_.push_back(entry);
    for (; place > 0 && rules_[place - 1].rule->options().priority < entry.rule->options().priority;
         --place) {
      std::swap(rules_[place], rules_[place - 1]);
    }
  }

  bool is_busy(Branch& branch) const {
    if (branch.epoch != epoch_) [[unlikely]] {
      update(branch);
    }
    return branch.is_busy;
  }

  [[gnu::cold, gnu::noinline]] void update(Branch& branch) const {
    branch.epoch = epoch_;
    branch.is_busy = false;
    for (const ScheduledRule* entry : branch.rules) {
      branch.is_busy = branch.is_busy || entry->is_in_force;
    }
  }

  Branch& branch_of(Op op) {
    const std::size_t kind = graph_.ops[op.id()].kind;
    if (kind >= by_kind_.size() || by_kind_[kind] == nullptr) [[unlikely]] {
      add_branch(kind);
    }
    return *by_kind_[kind];
  }

  [[gnu::cold, gnu::noinline]] void add_branch(std::size_t kind) {
    by_kind_.grow_to(kind + 1);
    by_kind_[kind] = &branches_.emplace_back();
    for (ScheduledRule& entry : rules_) {
      if (entry.rule->may_match(*graph_.kinds[kind])) {
        by_kind_[kind]->rules.push_back(&entry);
      }
    }
  }

  [[gnu::noinline]] Branch* leaf_of(Op op, Branch* otherwise) {
    const Key outline = outline_of(op);
    const Id leaf = outline.is_whole() ? leaves_.find(outline, graph_.ops[op.id()].kind) : no_id;
    return leaf == no_id ? otherwise : &branches_[leaf];
  }

  /// Moves `branch` on to the op's leaf, and takes a rule out of that. Fails if the op has no outline.
  [[gnu::noinline]] bool rule_out(Op op, Branch*& branch, std::size_t index) {
    if (branch == &branch_of(op)) {
      const Key outline = outline_of(op);
      if (!outline.is_whole()) {
        return false;
      }
      branch->forks = true;
      leaves_.set(outline, static_cast<Id>(branches_.size()));
      branch = &branches_.emplace_back(*branch);
    }
    branch->rules.remove(branch->rules[index]);
    update(*branch);
    return true;
  }

  Storage& graph_;
  Table<ScheduledRule> rules_;
  int phase_ = 0;
  std::size_t epoch_ = 0;  // Counts the phases.
  PinnedTable<Branch> branches_;
  Table<Branch*> by_kind_;
  KeyMap leaves_;  // By outline.
};

}  // namespace graft::detail
