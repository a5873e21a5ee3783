// Applies one rule at one op, atomically: build, check against what is replaced, then commit or roll back.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "graft/pattern/matcher.hpp"
#include "graft/rewrite/fold.hpp"
#include "graft/rewrite/programs.hpp"

namespace graft {

/// A rewrite that has been built and checked, just before it takes effect.
struct Firing {
  const Rule& rule;                     ///< The one that fires.
  std::span<const Op> roots;            ///< The ops being replaced.
  std::span<const Value> replaced;      ///< Their results, but for trailing ones that nothing uses.
  std::span<const Value> replacements;  ///< One for each of those.
  std::span<const Op> created;          ///< Producers first.
};

namespace detail {

/// While it lives, a right side may make what is free for its root, and what is left of
/// `limits::expanded_ops`. Ops that are rolled back were work too, and count.
class Allowance {
 public:
  explicit Allowance(Op root)
      : graph_(root.storage()), free_until_(graph_->ops.size() + 512 + (8 * root.operand_count())) {
    // A rule may copy regions, of any size.
    if (root.region_count() == 0) {
      const std::int64_t left = std::max<std::int64_t>(limits::expanded_ops - graph_->budget.expanded_ops, 0);
      graph_->budget.op_ceiling = free_until_ + static_cast<std::size_t>(left);
    }
  }
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;

  ~Allowance() {
    if (std::exchange(graph_->budget.op_ceiling, SIZE_MAX) != SIZE_MAX && graph_->ops.size() > free_until_) {
      graph_->budget.expanded_ops += static_cast<std::int64_t>(graph_->ops.size() - free_until_);
    }
  }

 private:
  Storage* graph_;
  std::size_t free_until_;
};

/// Builds right sides for one graph.
class Applier {
 public:
  /// Without kernels, no rule with `if_exact` applies.
  explicit Applier(Graph& graph, Folder kernels = {}, MissListener* listener = nullptr)
      : graph_(*graph.main().storage()), kernels_(kernels), matcher_(listener), programs_(graph_) {
    workbench_.listener = listener;
  }

  /// Tries each match of the rule at `root` until one builds and `commit` returns true. All else is
  /// rolled back, on an exception too, so `commit` may only throw before it changes the graph. `number` is
  /// the rule's from `Storage::rule_number`.
  template <std::predicate<const Firing&> Commit>
  bool apply(const Rule& rule, std::uint16_t number, Op root, Commit&& commit) {
    refusal_.reset();
    return matcher_.match(rule, root, [&] {
      const std::size_t first_new = graph_.ops.size();
      try {
        if (build(rule, root, graph_.origin_like(root.id(), root.parent().id(), number)) &&
            commit(Firing{rule, matcher_.roots(), replaced_.view(), replacements_.view(), created_.view()})) {
          return true;
        }
      } catch (...) {
        roll_back(first_new);
        throw;
      }
      roll_back(first_new);
      return false;
    });
  }

  /// Builds the first match and leaves the graph as it was, but for the zeros that a region shares. So the
  /// next `apply` goes as it does where a rule keeps firing.
  void rehearse(const Rule& rule, Op root) {
    const Table<Id>& zeros = graph_.regions[root.parent().id()].zeros;
    apply(rule, 0, root, [&](const Firing& firing) {
      for (std::size_t i = firing.created.size(); i-- > 0;) {
        const Op op = firing.created[i];
        if (!op.is(builtin::constant) || zeros.find(op.result().id() + 1) == zeros.size()) {
          op.erase();
        }
      }
      return true;
    });
  }

  /// From now on, a rewrite that only changes its root's kind is not built. Its `commit` gets no values, and
  /// calls `recast`.
  void leave_recasts() { leaves_recasts_ = true; }
  /// While `commit` runs: whether this rewrite is one of those.
  [[nodiscard]] bool only_recasts() const { return only_recasts_; }
  void recast(Op root, std::uint16_t number) { programs_.recast(root.id(), number); }

  /// Whether the rule's left side and guards hold at `root`.
  bool matches(const Rule& rule, Op root) {
    return matcher_.match(rule, root, [] { return true; });
  }

  /// Why the last `apply` could not build a match, if that happened. A rule that declines on purpose
  /// gives an `unsupported` error; an `invalid` one means that it built something ill-typed.
  [[nodiscard]] const std::optional<Error>& refusal() const { return refusal_; }

 private:
  [[gnu::noinline]] void roll_back(std::size_t first_new) {
    for (std::size_t id = graph_.ops.size(); id-- > first_new;) {
      graph_.erase(static_cast<Id>(id));
    }
  }

  bool build(const Rule& rule, Op root, const Origin& origin) {
    replaced_.clear();
    replacements_.clear();
    const bool is_known = programs_.find(rule, root, matcher_.slots());
    only_recasts_ = is_known && programs_.only_recasts(root.id());
    if (!is_known) {
      return evaluate(rule, root, origin);
    }
    if (only_recasts_ && leaves_recasts_) {
      return true;
    }
    const auto first_new = static_cast<Id>(graph_.ops.size());
    replaced_.push_back(root.result());
    replacements_.push_back({&graph_, programs_.run(origin)});
    list_created(first_new);
    return true;
  }

  void list_created(Id first_new) {
    created_.clear();
    for (Id id = first_new; id < graph_.ops.size(); ++id) {
      const OpRecord& record = graph_.ops[id];
      if (record.region != no_id && record.kind != Storage::argument_kind &&
          record.kind != Storage::yield_kind) {
        created_.push_back({&graph_, id});
      }
    }
  }

  [[gnu::noinline]] bool evaluate(const Rule& rule, Op root, const Origin& origin) {
    const auto first_new = static_cast<Id>(graph_.ops.size());
    const std::size_t first_new_use = graph_.uses.size();
    Builder builder(root.parent());
    builder.origin_ = origin;
    try {
      if (rule.is_gradient()) {
        decline("a gradient rule rewrites nothing");
      }
      const Allowance allowance(root);
      workbench_.builder = &builder;
      given_.clear();
      Evaluator(rule.right(), matcher_.slots(), &workbench_).run_for_results(given_);
      pair_results(builder, first_new_use);
      list_created(first_new);
      if (matcher_.roots().size() > 1) {
        refuse_roots_upstream();
      }
      for (std::size_t i = 0; rule.options().if_exact && i < replaced_.size(); ++i) {
        kernels_.require_exact(replaced_[i], replacements_[i], created_.view());
      }
      if (replacements_.size() == 1) {
        programs_.record(created_.view(), replacements_.front());
      }
      return true;
    } catch (const Error& error) {
      if (!refusal_ || error.kind() == Error::Kind::invalid) {
        refusal_ = error;
      }
      return false;
    }
  }

  /// A replacement must not depend on a root. With one root, captures all lie upstream of it, so only new
  /// uses need a look, and those head their lists.
  void pair_results(Builder& builder, std::size_t first_new_use) {
    const Datum* given = given_.begin();
    for (const Op root : matcher_.roots()) {
      for (std::size_t i = 0, count = root.result_count(); i < count; ++i) {
        const Value old = root.result(i);
        if (const Use newest = old.first_use(); newest && newest.id() >= first_new_use) {
          refuse_cycle();
        }
        if (given != given_.end()) {
          replacements_.push_back(to_replacement(*given++, old, builder));
          replaced_.push_back(old);
        } else if (old.is_used()) {
          decline("result ", i, " of ", root.name(), " is used");
        }
      }
    }
    require(given == given_.end(), "the right side gives ", given_.size(), " results for ", replaced_.size());
  }

  static Value to_replacement(const Datum& given, Value old, Builder& builder) {
    const Value value =
        given.sort() == Sort::value ? given.value() : builder.constant(to_constant(given, old.type()));
    const Storage& graph = *old.storage();
    require_operand(value, &graph);
    if (graph.values[value.id()].type != graph.values[old.id()].type) [[unlikely]] {
      require_fit(value.type(), old.type());
    }
    if (value.op() == old.op()) {
      refuse_cycle();
    }
    return value;
  }

  [[gnu::noinline]] static void require_fit(const Type& given, const Type& old) {
    require(merge(given, old).has_value(), "the right side is ", given, ", but must replace ", old);
  }

  [[gnu::noinline]] static Tensor to_constant(const Datum& datum, const Type& type) {
    const Attribute given = datum.attribute();
    if (const Tensor* elements = given.get_if<Tensor>()) {
      return *elements;
    }
    if (const Ints* list = given.get_if<Ints>()) {
      Tensor elements = ints_as_tensor(*list).cast(type.dtype());
      if (elements.ints() != *list) {
        decline(*list, " are not all values of ", type.dtype());
      }
      return elements;
    }
    if (!type.is_static()) {
      decline("the shape of ", type, " is not static");
    }
    return number_as_tensor(given, type);
  }

  [[noreturn, gnu::cold, gnu::noinline]] static void refuse_cycle() {
    decline("the right side depends on what it replaces");
  }

  /// Such a value lies upstream of every root, and so does all that it depends on.
  [[nodiscard]] bool feeds_every_root(Value value) const {
    for (const Op root : matcher_.roots()) {
      bool feeds = false;
      for (std::size_t i = 0; i < root.operand_count() && !feeds; ++i) {
        feeds = root.operand(i) == value;
      }
      if (!feeds) {
        return false;
      }
    }
    return true;
  }

  /// One root may feed another's operands from any distance.
  [[gnu::noinline]] void refuse_roots_upstream() const {
    Table<Value> pending = replacements_;
    HashIndex seen;
    while (!pending.empty()) {
      const Value value = pending.back();
      pending.pop_back();
      if (std::ranges::find(matcher_.roots(), value.op()) != matcher_.roots().end()) {
        refuse_cycle();
      }
      const Id id = value.op().id();
      if (!feeds_every_root(value) && seen.find(id, [&](Id other) { return other == id; }) == no_id) {
        seen.add(id, id);
        refuse_overtaking(value.op());
        for_each_dependency(value.op(), [&](Value operand) { pending.push_back(operand); });
      }
    }
  }

  /// The first root's users will now wait for all that the later roots need. An effect among that must not
  /// pass another on its way forward.
  void refuse_overtaking(Op needed) const {
    if (needed.is(builtin::argument) || needed.is_pure()) {
      return;
    }
    bool is_past_root = false;
    bool is_past_effect = false;
    for (const Id id : ordered_ids(needed.parent())) {
      const Op op(needed.storage(), id);
      if (op == needed && is_past_effect) {
        decline("the right side would change the order of effects");
      }
      is_past_effect = is_past_effect || (is_past_root && !op.is_pure());
      is_past_root = is_past_root || std::ranges::find(matcher_.roots(), op) != matcher_.roots().end();
    }
  }

  Storage& graph_;
  Folder kernels_;
  Matcher matcher_;
  Programs programs_;
  Workbench workbench_;
  Table<Datum> given_;
  Table<Value> replaced_;
  Table<Value> replacements_;
  Table<Op> created_;
  std::optional<Error> refusal_;
  bool leaves_recasts_ = false;
  bool only_recasts_ = false;
};

}  // namespace detail
}  // namespace graft
