// The drivers, which decide where and when rules are tried.
//
// The order is fixed. Phases run from the lowest up. Within one, ops are visited users first, so a pattern
// sees its inner ops before a smaller rule takes them apart. On one op, rules are tried by falling
// priority, then in the set's order.
//
// That order alone would take quadratic time where a change runs along a chain, or where each operand of a
// wide op changes in turn. So a sweep puts off what lies many rewrites from where they began, and does not
// come back to a wide op. The next sweep then runs the other way.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "graft/ir/entry.hpp"
#include "graft/rewrite/apply.hpp"
#include "graft/rewrite/fold.hpp"
#include "graft/rewrite/phases.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_ENGINE)
#include "graft/rewrite/schedule.hpp"
#endif

namespace graft {

/// For `rewrite`, `rewrite_once` and `legalize`.
struct RewriteOptions {
  /// A `const Kernels*`. If given, ops that rules make or uncover are folded to constants where they can be.
  detail::Folder kernels{};
  /// Rules that assume anything else do not run.
  Assumption granted = Assumption::none;
  /// The most rewrites in one phase before it counts as a loop. 0 means 10,000, 200 for each op and
  /// operand, and 4 for each op of a very large right side.
  std::size_t budget = 0;
  /// Sees each rewrite just before it takes effect. It must not change the graph.
  std::function<void(const Firing&)> observer{};
  /// Runs before each phase, such as `remove_common_subexpressions`.
  std::function<void(Graph&)> before_phase{};
};

/// How often each rule fired, by name. Rules that never did are left out.
using RuleCounts = std::map<std::string_view, std::size_t>;

namespace detail {

/// Has a say in each rewrite of a pipeline. It sees each built, so no op then changes its kind in place.
class Referee {
 public:
  Referee() = default;
  Referee(const Referee&) = delete;
  Referee& operator=(const Referee&) = delete;
  virtual ~Referee() = default;

  /// Before the rule is matched.
  virtual void tries(const Rule& rule, Op root) = 0;
  virtual bool permits(const Firing& firing) = 0;
  /// Whether an op on constants is to stay as it is.
  [[nodiscard]] virtual bool keeps_unfolded(Op op) const = 0;
  /// The rule matched, but its right side could not be built.
  virtual void declined(const Rule& rule, Op root, const Error& why) = 0;
};

/// `rewrite`, in some phases only.
GRAFT_ENTRY RuleCounts rewrite_phases(Graph& graph, const RuleSet& rules, const RewriteOptions& options,
                                      Phases phases, Referee* referee = nullptr);

}  // namespace detail

/// Applies rules until none applies, and erases what dies. Throws if they never settle.
GRAFT_ENTRY RuleCounts rewrite(Graph& graph, const RuleSet& rules, const RewriteOptions& options = {});

/// Visits each op once in each phase, and leaves alone the ops that this makes.
GRAFT_ENTRY RuleCounts rewrite_once(Graph& graph, const RuleSet& rules, const RewriteOptions& options = {});

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_ENGINE)

namespace detail {

/// One run of `rewrite` or `rewrite_once`: a worklist of ops, and the bookkeeping after each change.
class Driver {
 public:
  enum class Mode : std::uint8_t { one_pass, fixed_point };

  Driver(Graph& graph, const RuleSet& rules, const RewriteOptions& options, Mode mode, Phases phases = {},
         Referee* referee = nullptr)
      : graph_(graph),
        storage_(*graph.main().storage()),
        options_(options),
        mode_(mode),
        referee_(referee),
        schedule_(storage_, rules, options.granted, phases),
        applier_(graph, options.kernels, &judge_) {
    if (referee_ == nullptr && !options.observer) {
      applier_.leave_recasts();
    }
  }

  RuleCounts run() {
    while (schedule_.advance_phase()) {
      run_phase();
    }
    RuleCounts counts;
    for (const ScheduledRule& entry : schedule_.rules()) {
      if (entry.fired != 0) {
        counts.emplace(entry.rule->name(), entry.fired);
      }
    }
    return counts;
  }

 private:
  void run_phase() {
    if (options_.before_phase) {
      options_.before_phase(graph_);
    }
    const auto first_new = static_cast<Id>(storage_.ops.size());
    fired_ = 0;
    budget_ = options_.budget;
    expanded_ops_ = storage_.budget.expanded_ops;
    reach_ = 1;
    deepest_ = 16;
    users_first_ = true;
    // The worklist revisits the neighbours of a change. A deep pattern or a guard can see further than
    // that, so only a whole sweep without a change proves a fixed point.
    while (!is_settled() && sweep() && mode_ == Mode::fixed_point) {
      // Most phases are done by now. One that is not would otherwise need a sweep for each step of a chain.
      reach_ = schedule_.reach();
      users_first_ = !(has_put_off_ && users_first_);
      deepest_ = std::min(2 * deepest_, unlimited);
    }
    if (fired_ != 0) {
      storage_.shed_erased(first_new);
    }
  }

  /// Returns whether the graph changed.
  bool sweep() {
    std::size_t size = 0;  // The tables would count erased ops too.
    if (std::exchange(has_put_off_, false)) {
      depths_.clear();
    }
    depth_ = 0;
    std::size_t distant = 0;
    walk(graph_, [&](Op op) {
      const std::size_t count = op.operand_count();
      size += 1 + count;
      distant += count != 0 && is_distant(op.operand(count - 1), op) ? 1U : 0U;
      if (reach_ > 1 || has_work(op) || op.is_dead()) {
        enqueue(op);
      }
    });
    if (!users_first_) {
      std::reverse(worklist_.begin(), worklist_.end());
    }
    budget_ = budget_ != 0 ? budget_ : 10'000 + (200 * size);
    const std::size_t before = fired_ + tidied_;
    while (!worklist_.empty()) {
      const Op op(&storage_, worklist_.back());
      worklist_.pop_back();
      depth_ = std::exchange(depths_[op.id()], 0);
      if (distant > size / 16) {
        look_ahead();
      }
      if (!op.is_erased()) {
        visit(op);
      }
      if (!users_.empty()) {
        revisit_users();
      }
    }
    return fired_ + tidied_ != before;
  }

  /// Whether it lies too far from its user to be in the cache with that.
  static bool is_distant(Value operand, Op user) {
    constexpr Id near = 1 << 14;
    return user.result().id() - operand.id() + near > 2 * near;
  }

  /// For a graph with many such operands. Each step fetches what the next one reads.
  [[gnu::always_inline]] void look_ahead() const {
    constexpr std::size_t step = 6;
    if (worklist_.size() > 2 * step) {
      storage_.prefetch_links(worklist_[worklist_.size() - (2 * step)]);
      storage_.prefetch_neighbours(worklist_[worklist_.size() - step]);
    }
  }

  /// Whether no rule matches anywhere. It goes by the table, which is much quicker than working out an order.
  /// Unless a hook may change the graph, the same look serves the phases that follow.
  bool is_settled() {
    const std::int64_t phase = schedule_.phase();
    if (phase < next_busy_phase_) {
      return true;
    }
    std::int64_t busy = options_.before_phase ? phase + 1 : INT64_MAX;
    for (Id id = 0; id < storage_.ops.size() && busy > phase; ++id) {
      const Op op(&storage_, id);
      if (op.is_erased()) {
        continue;
      }
      if (op.is_dead() || may_fold(op)) {
        return false;
      }
      schedule_.try_rules(op, busy > phase + 1, [&](const ScheduledRule& entry) {
        const bool counts = entry.is_in_force || (phase < entry.first_phase && entry.first_phase < busy);
        const RuleAnswer answer = counts ? match(*entry.rule, {&storage_, id}) : RuleAnswer::failed;
        busy = answer == RuleAnswer::done ? std::min<std::int64_t>(busy, entry.first_phase) : busy;
        return answer == RuleAnswer::done && busy > phase ? RuleAnswer::failed : answer;
      });
    }
    next_busy_phase_ = busy;
    return busy > phase;
  }

  [[gnu::noinline]] RuleAnswer match(const Rule& rule, Op op) {
    judge_.start(rule, op);
    if (applier_.matches(rule, op)) {
      return RuleAnswer::done;
    }
    return judge_.is_ruled_out() ? RuleAnswer::ruled_out : RuleAnswer::failed;
  }

  [[nodiscard]] bool may_fold(Op op) const {
    return options_.kernels.may_fold(op) && (referee_ == nullptr || !referee_->keeps_unfolded(op));
  }

  bool has_work(Op op) { return schedule_.has_rules_for(op) || may_fold(op); }

  [[nodiscard]] bool is_queued(Op op) const { return op.id() < depths_.size() && depths_[op.id()] != 0; }

  [[nodiscard]] std::uint8_t next_depth() const {
    return static_cast<std::uint8_t>(std::min(depth_ + 1, unlimited));
  }

  void enqueue(Op op) {
    if (op.id() >= depths_.size()) [[unlikely]] {
      depths_.grow_to(2 * storage_.ops.size());
    }
    depths_[op.id()] = next_depth();
    worklist_.push_back(op.id());
  }

  /// Returns whether it queued the op. With a longer reach, one that has no work still leads to its users.
  bool revisit(Op op) {
    if (mode_ == Mode::one_pass || !(reach_ > 1 ? op.spec().is_declared() : has_work(op)) || is_queued(op)) {
      return false;
    }
    enqueue(op);
    return true;
  }

  /// For an op beside a change. Even to look at a wide one takes as long as it is wide.
  bool revisit_neighbour(Op op) {
    constexpr std::size_t widest = 16;
    if (mode_ == Mode::one_pass || is_queued(op)) {
      return false;
    }
    if (op.operand_count() + op.result_count() > widest) [[unlikely]] {
      has_put_off_ = has_put_off_ || op.spec().is_declared();
      return false;
    }
    return revisit(op);
  }

  /// Queues the users of what was replaced, and theirs up to `reach_`. They go in after the new ops, and
  /// so come out before them.
  void revisit_users() {
    std::size_t next = 0;
    for (std::size_t distance = 1; next < users_.size(); ++distance) {
      for (const std::size_t end = users_.size(); next < end; ++next) {
        if (revisit_neighbour(users_[next]) && distance < reach_) {
          note_users(users_[next]);
        }
      }
    }
    users_.clear();
  }

  void note_users(Op op) {
    for (std::size_t i = 0; i < op.result_count(); ++i) {
      note_users(op.result(i));
    }
  }

  void note_users(Value value) {
    for (Use use = value.first_use(); use && mode_ == Mode::fixed_point; use = use.next()) {
      note_user(use.user());
    }
  }

  /// Keeps the user unless its kind plainly has nothing to do.
  void note_user(Op user) {
    if (mode_ == Mode::fixed_point &&
        (reach_ > 1 || options_.kernels != nullptr || schedule_.has_rules_for(user))) {
      users_.push_back(user);
    }
  }

  void visit(Op op) {
    if (op.is_dead()) {
      ++tidied_;
      erase(op);
      return;
    }
    if (depth_ > deepest_ && mode_ == Mode::fixed_point) [[unlikely]] {
      has_put_off_ = true;
      depths_[op.id()] = next_depth();  // As if it were queued, so that no neighbour brings it back.
      return;
    }
    if (fold(op)) {
      return;
    }
    schedule_.try_rules(op, false, [this, id = op.id()](ScheduledRule& entry) {
      return entry.is_in_force ? apply(entry, {&storage_, id}) : RuleAnswer::failed;
    });
  }

  [[gnu::noinline]] RuleAnswer apply(ScheduledRule& entry, Op op) {
    const Rule& rule = *entry.rule;
    if (entry.number == 0) [[unlikely]] {
      entry.number = storage_.rule_number(rule.name());
    }
    if (referee_ != nullptr) {
      referee_->tries(rule, op);
    }
    judge_.start(rule, op);
    bool was_built = false;
    const auto commit = [&](const Firing& firing) {
      was_built = true;
      if (referee_ != nullptr && !referee_->permits(firing)) {
        return false;
      }
      count(entry, op);
      if (options_.observer) {
        options_.observer(firing);
      }
      if (referee_ == nullptr && applier_.only_recasts()) {
        recast(firing, entry.number);
      } else {
        take_effect(firing);
      }
      return true;
    };
    if (applier_.apply(rule, entry.number, op, commit)) {
      return RuleAnswer::done;
    }
    const std::optional<Error>& why = applier_.refusal();
    if (why && referee_ != nullptr) {
      referee_->declined(rule, op, *why);
    }
    return !why && !was_built && judge_.is_ruled_out() ? RuleAnswer::ruled_out : RuleAnswer::failed;
  }

  void take_effect(const Firing& firing) {
    for (std::size_t i = 0; i < firing.replaced.size(); ++i) {
      replace(firing.replaced[i].id(), firing.replacements[i].id());
    }
    for (const Op root : firing.roots) {
      if (!root.is_erased()) {
        erase(root);
      }
    }
    for (const Op op : firing.created) {
      take_in(op);
    }
  }

  /// An observer has seen a new op, which must stay. It takes the root's place, so all comes out the same.
  void recast(const Firing& firing, std::uint16_t rule) {
    Op op = firing.roots.front();
    if (options_.observer) {
      storage_.hand_over(op.id(), firing.created.front().id());
      op = firing.created.front();
    } else {
      applier_.recast(op, rule);
    }
    note_users(op.result());
    take_in(op);
  }

  void take_in(Op created) {
    if (created.is_erased()) {
      return;
    }
    if (created.is_dead()) {
      erase(created);
    } else if (!fold(created)) {
      revisit(created);
    }
  }

  void replace(Id old, Id replacement) {
    if (storage_.values[old].type != storage_.values[replacement].type) [[unlikely]] {
      refine({&storage_, replacement}, {&storage_, old});
    }
    // Uses that are handed from op to op pile up, so this counts as a step too.
    if (const Op heir(&storage_, storage_.values[replacement].op); is_queued(heir)) {
      depths_[heir.id()] = std::max(depths_[heir.id()], next_depth());
    }
    storage_.move_uses(old, replacement, [&](Id user) { note_user(Op(&storage_, user)); });
  }

  /// What is known of a value inside a branch need not hold outside it.
  [[gnu::cold, gnu::noinline]] static void refine(Value replacement, Value old) {
    if (replacement.op().spec().is_declared() && replacement.op().parent() == old.op().parent()) {
      replacement.set_type(merge_result(0, old.type(), replacement.type()));
    }
  }

  [[gnu::noinline]] void erase(Op op) {
    eraser_.erase(op, [&](Op producer) { revisit_neighbour(producer); });
  }

  bool fold(Op op) { return may_fold(op) && replace_by_constants(op); }

  [[gnu::noinline]] bool replace_by_constants(Op op) {
    const std::optional<Values> constants = options_.kernels.fold(op, folds_);
    if (!constants) {
      return false;
    }
    ++tidied_;
    for (std::size_t i = 0; i < constants->size(); ++i) {
      replace(op.result(i).id(), (*constants)[i].id());
    }
    erase(op);
    return true;
  }

  void count(ScheduledRule& entry, Op op) {
    ++entry.fired;
    entry.last_fired = ++fired_;
    if (fired_ > budget_ && !extend_budget()) [[unlikely]] {
      throw loop_error().at(op.place());
    }
  }

  /// One op may become thousands that need rewriting in their turn. Those have a limit of their own.
  [[gnu::cold]] bool extend_budget() {
    const std::int64_t now = storage_.budget.expanded_ops;
    budget_ +=
        options_.budget == 0 ? 4 * static_cast<std::size_t>(now - std::exchange(expanded_ops_, now)) : 0;
    return fired_ <= budget_;
  }

  /// Names the rules that were still firing at the end.
  [[nodiscard, gnu::cold]] Error loop_error() const {
    std::string names;
    for (const ScheduledRule& entry : schedule_.rules()) {
      if (entry.last_fired > budget_ - std::min<std::size_t>(budget_ / 2, 1000)) {
        names += str(names.empty() ? "'" : ", '", entry.rule->name(), '\'');
      }
    }
    return {Error::Kind::limit, str("no fixed point after ", budget_,
                                    " rewrites; these rules undo each other or grow without end: ", names)};
  }

  static constexpr unsigned unlimited = UINT8_MAX;

  Graph& graph_;
  Storage& storage_;
  const RewriteOptions& options_;
  Mode mode_;
  Referee* referee_;
  Schedule schedule_;
  OutlineJudge judge_;
  Applier applier_;
  Eraser eraser_;
  Table<Id> worklist_;
  Table<Op> users_;
  Shared folds_;
  Table<std::uint8_t> depths_;  // By op: 0 if it is not queued, else how long a run of visits led to it.
  unsigned depth_ = 0;          // Of the present visit.
  unsigned deepest_ = 0;        // That this sweep follows.
  bool users_first_ = true;
  bool has_put_off_ = false;
  std::int64_t next_busy_phase_ = INT64_MIN;  // No rule of an earlier one matches.
  std::size_t reach_ = 1;
  std::size_t fired_ = 0;
  std::size_t tidied_ = 0;  // Ops that were folded or found dead, which can let a rule match too.
  std::size_t budget_ = 0;
  std::int64_t expanded_ops_ = 0;  // Those that the budget has counted.
};

GRAFT_ENTRY RuleCounts rewrite_phases(Graph& graph, const RuleSet& rules, const RewriteOptions& options,
                                      Phases phases, Referee* referee) {
  return Driver(graph, rules, options, Driver::Mode::fixed_point, phases, referee).run();
}

}  // namespace detail

GRAFT_ENTRY RuleCounts rewrite(Graph& graph, const RuleSet& rules, const RewriteOptions& options) {
  return detail::rewrite_phases(graph, rules, options, {});
}

GRAFT_ENTRY RuleCounts rewrite_once(Graph& graph, const RuleSet& rules, const RewriteOptions& options) {
  return detail::Driver(graph, rules, options, detail::Driver::Mode::one_pass).run();
}

#endif

}  // namespace graft
