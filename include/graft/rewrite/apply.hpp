// Applies one rule at one op, atomically: build, check against what is replaced, then commit or roll back.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "graft/pattern/matcher.hpp"
#include "graft/rewrite/fold.hpp"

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
      : graph_(graph), kernels_(kernels), matcher_(listener) {
    workbench_.listener = listener;
  }

  /// Tries each match of the rule at `root` until one builds and `commit` returns true. All else is
  /// rolled back, on an exception too, so `commit` may only throw before it changes the graph. `number` is
  /// the rule's from `Storage::rule_number`.
  template <std::predicate<const Firing&> Commit>
  bool apply(const Rule& rule, std::uint16_t number, Op root, Commit&& commit) {
    refusal_.reset();
    return matcher_.match(rule, root, [&] {
      if (rule.is_gradient()) [[unlikely]] {
        refusal_ = Error(Error::Kind::unsupported, "a gradient rule rewrites nothing");
        return false;
      }
      const std::size_t first_new = graph_.op_id_bound();
      try {
        if (build(rule, number, first_new) &&
            commit(Firing{rule, matcher_.roots(), replaced_.view(), replacements_.view(), created_.view()})) {
          return true;
        }
      } catch (...) {
        roll_back(*root.storage(), first_new);
        throw;
      }
      roll_back(*root.storage(), first_new);
      return false;
    });
  }

  /// Whether the rule's left side and guards hold at `root`.
  bool matches(const Rule& rule, Op root) {
    return matcher_.match(rule, root, [] { return true; });
  }

  /// Why the last `apply` could not build a match, if that happened. A rule that declines on purpose
  /// gives an `unsupported` error; an `invalid` one means that it built something ill-typed.
  [[nodiscard]] const std::optional<Error>& refusal() const { return refusal_; }

 private:
  [[gnu::noinline]] static void roll_back(Storage& storage, std::size_t first_new) {
    for (std::size_t id = storage.ops.size(); id-- > first_new;) {
      storage.erase(static_cast<Id>(id));
    }
  }

  [[gnu::noinline]] bool build(const Rule& rule, std::uint16_t number, std::size_t first_new) {
    const Op root = matcher_.roots().front();
    Builder builder(root.parent());
    builder.origin_ = root.storage()->origin_like(root.id(), root.parent().id(), number);
    try {
      const Allowance allowance(root);
      workbench_.builder = &builder;
      given_.clear();
      Evaluator(rule.right(), matcher_.slots(), &workbench_).run_for_results(given_);
      pair_results(given_, builder);
      created_.clear();
      for (std::size_t id = first_new; id < graph_.op_id_bound(); ++id) {
        const Op op(root.storage(), static_cast<Id>(id));
        if (!op.is_erased() && !op.is(builtin::argument) && !op.is(builtin::yield)) {
          created_.push_back(op);
        }
      }
      refuse_cycles();
      for (std::size_t i = 0; rule.options().if_exact && i < replaced_.size(); ++i) {
        kernels_.require_exact(replaced_[i], replacements_[i], created_.view());
      }
      return true;
    } catch (const Error& error) {
      if (!refusal_ || error.kind() == Error::Kind::invalid) {
        refusal_ = error;
      }
      return false;
    }
  }

  void pair_results(const Table<Datum>& given, Builder& builder) {
    replaced_.clear();
    replacements_.clear();
    for (const Op root : matcher_.roots()) {
      for (std::size_t i = 0; i < root.result_count(); ++i) {
        if (replaced_.size() < given.size()) {
          replacements_.push_back(to_replacement(given[replaced_.size()], root.result(i).type(), builder));
          replaced_.push_back(root.result(i));
        } else if (root.result(i).is_used()) {
          decline("result ", i, " of ", root.name(), " is used");
        }
      }
    }
    require(replaced_.size() == given.size(), "the right side gives ", given.size(), " results for ",
            replaced_.size());
  }

  static Value to_replacement(const Datum& given, const Type& type, Builder& builder) {
    const Value value =
        given.value() ? given.value() : builder.constant(to_constant(given.attribute(), type));
    require_operand(value, builder.region().storage());
    if (value.type() != type && !merge(value.type(), type)) {
      fail("the right side is ", value.type(), ", but must replace ", type);
    }
    return value;
  }

  static Tensor to_constant(const Attribute& given, const Type& type) {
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

  /// A replacement must not depend on a root. With one root, captures all lie upstream of it, so only
  /// new ops need a look; with several, one root may feed another's operands from any distance.
  void refuse_cycles() const {
    for (const Value value : replacements_) {
      refuse_root(value);
    }
    for (const Op op : created_) {
      for_each_dependency(op, [&](Value value) { refuse_root(value); });
    }
    if (matcher_.roots().size() > 1) {
      refuse_roots_upstream();
    }
  }

  void refuse_root(Value value) const {
    for (const Op root : matcher_.roots()) {
      if (value.op() == root) {
        decline("the right side depends on what it replaces");
      }
    }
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

  void refuse_roots_upstream() const {
    Table<Value> pending = replacements_;
    HashIndex seen;
    while (!pending.empty()) {
      const Value value = pending.back();
      pending.pop_back();
      refuse_root(value);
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

  Graph& graph_;
  Folder kernels_;
  Matcher matcher_;
  Workbench workbench_;
  Table<Datum> given_;
  Table<Value> replaced_;
  Table<Value> replacements_;
  Table<Op> created_;
  std::optional<Error> refusal_;
};

}  // namespace detail
}  // namespace graft
