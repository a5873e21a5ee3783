// Which branches of a rule its trials took, and how near a draw came to one.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "graft/pattern/matcher.hpp"
#include "graft/pattern/print.hpp"

namespace graft::detail {

/// One way through an `either`, a `maybe` or an `if_else`.
struct Branch {
  const Node* fork;
  const Node* node;  // As for `BranchListener`.
  std::size_t trials = 0;

  /// A phrase serves many rules, and need not compute all that it can for each.
  [[nodiscard]] bool is_required() const { return fork->form != Form::if_else || fork->owner == 0; }

  /// A term that a phrase or `one_of` repeats is still one term.
  [[nodiscard]] bool is(const Node& other_fork, const Node& other) const {
    return node - fork == &other - &other_fork && (fork == &other_fork || same_term(*fork, other_fork));
  }

  friend std::string to_string(const Branch& branch) {
    const Node& whole = *branch.fork;
    if (whole.form == Form::maybe) {
      return str(print_term(whole), branch.node == &whole ? " without" : " with", " its op");
    }
    if (whole.form == Form::either) {
      return "the alternative " + print_term(*branch.node);
    }
    return str("the branch of if_else for when ", print_term(whole.child()),
               branch.node == &whole.child(1) ? " holds" : " does not hold");
  }
};

class Coverage final : public MissListener {
 public:
  explicit Coverage(const Rule& rule) : first_(&rule.left()), count_(std::ssize(rule.nodes())) {
    gather(rule.left());
    gather(rule.right());
  }

  [[nodiscard]] const std::vector<Branch>& branches() const { return branches_; }

  /// Begins a draw that is meant to take this branch, or any.
  void start(const Branch* goal = nullptr) {
    goal_ = goal;
    taken_.clear();
    progress_ = 0;
    blocker_ = nullptr;
  }

  /// Counts the draw as a trial of the branches that it took.
  void commit() {
    for (Branch* branch : taken_) {
      ++branch->trials;
    }
  }

  [[nodiscard]] bool took_goal() const { return goal_ == nullptr || std::ranges::count(taken_, goal_) != 0; }

  /// It grows with each part of a guard or a condition that holds on the way to the goal.
  [[nodiscard]] std::ptrdiff_t progress() const { return progress_; }

  /// The number with which the part that did not hold compares, if it ends in one.
  [[nodiscard]] std::optional<double> aim() const {
    if (blocker_ == nullptr || blocker_->form != Form::call || blocker_->child_count() != 2) {
      return std::nullopt;
    }
    const Node& last = blocker_->child(1);
    const double number = last.literal.number();
    return last.form == Form::literal && std::isnormal(number) && last.literal.sort != Sort::dtype
               ? std::optional(number)
               : std::nullopt;
  }

  /// A required branch with no trial; null if there is none.
  [[nodiscard]] const Branch* untaken() const {
    const auto found = std::ranges::find_if(
        branches_, [](const Branch& branch) { return branch.is_required() && branch.trials == 0; });
    return found == branches_.end() ? nullptr : &*found;
  }

  void missed(const Miss& miss) override {
    if ((miss.kind == Miss::Kind::guard || miss.kind == Miss::Kind::declined) && !is_in_rival(*miss.node)) {
      reach(miss.kind == Miss::Kind::guard ? first_false(*miss.node, miss.slots) : *miss.node, 0);
    }
  }

  void took(const Node& fork, const Node& node, std::span<Datum> slots) override {
    for (Branch& branch : branches_) {
      if (branch.is(fork, node) && std::ranges::count(taken_, &branch) == 0) {
        taken_.push_back(&branch);
      }
    }
    if (goal_ != nullptr && goal_->fork == &fork && fork.form == Form::if_else) {
      reach(first_false(fork.child(), slots), count_);
    }
  }

 private:
  void add(const Node& fork, const Node& node) {
    if (std::ranges::none_of(branches_, [&](const Branch& branch) { return branch.is(fork, node); })) {
      branches_.push_back({&fork, &node});
    }
  }

  void gather(const Node& node) {
    for (const Node& child : node) {
      const bool is_first = &child == &node.child();
      if (node.form == Form::either || node.form == Form::maybe ||
          (node.form == Form::if_else && !is_first)) {
        add(node, child);
      }
      if (node.form != Form::guarded || is_first) {
        gather(child);
      }
    }
    if (node.form == Form::maybe) {
      add(node, node);
    }
  }

  void reach(const Node& node, std::ptrdiff_t bonus) {
    if (const std::ptrdiff_t reached = bonus + (&node - first_); reached > progress_) {
      progress_ = reached;
      blocker_ = &node;
    }
  }

  [[nodiscard]] bool is_in_rival(const Node& node) const {
    return goal_ != nullptr && goal_->fork->form == Form::either && goal_->fork->holds(&node) &&
           !goal_->node->holds(&node);
  }

  /// The first part of a conjunction that does not hold.
  static const Node& first_false(const Node& guard, std::span<Datum> slots) {
    const Node* part = &guard;
    while (part->form == Form::all_of) {
      part = &part->child(failing_guard(part->begin(), part->child().end(), slots) == nullptr ? 1 : 0);
    }
    return *part;
  }

  const Node* first_;
  std::ptrdiff_t count_;
  std::vector<Branch> branches_;
  const Branch* goal_ = nullptr;
  std::vector<Branch*> taken_;
  std::ptrdiff_t progress_ = 0;
  const Node* blocker_ = nullptr;
};

}  // namespace graft::detail
