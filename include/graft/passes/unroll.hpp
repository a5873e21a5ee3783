// Unrolls the loops whose count is constant, for a target that has no loops.
//
// No counter is looked for. The loop is run: each step is copied with what is constant folded, for as long as
// that decides the condition.
#pragma once

#include <optional>
#include <unordered_set>
#include <utility>

#include "graft/dialect/tosa/control.hpp"
#include "graft/ir/clone.hpp"
#include "graft/passes/pass.hpp"
#include "graft/passes/prune.hpp"
#include "graft/rewrite/fold.hpp"
#include "graft/targets/target.hpp"

namespace graft::detail {

inline bool has_loops(const Target& target) {
  return target.has("controlflow") && !target.lacks(tosa::while_loop);
}

inline bool is_known_loop(Op op) { return op.is(tosa::while_loop) || (is_control_flow(op) && is_loop(op)); }
inline bool is_known_branch(Op op) { return op.is(tosa::cond_if) || (is_control_flow(op) && !is_loop(op)); }

/// How a branch or a loop reads its condition, if that is known now.
inline std::optional<bool> decided(Op op, Value condition) {
  const Type& type = condition.type();
  if (is_control_flow(op) && type.is_static() && type.rank() != 0) {
    return type.size() != 0;
  }
  const Tensor* elements = condition.constant();
  return elements != nullptr ? std::optional(elements->cast(DType::boolean).at<bool>(0)) : std::nullopt;
}

class Unroller {
 public:
  Unroller(const Graph& graph, const Kernels& kernels) : graph_(graph), folder_(&kernels) {}

  /// It also folds between loops, since one may give the count of the next.
  void run(Region region) {
    for (const Op op : region.ops()) {
      try {
        refine_types(op);
        Cloner cloner;
        cloner.intercept = [&](Builder& builder, Op copied, const Values& operands) {
          spend(1);
          return resolved(cloner, builder, copied, operands);
        };
        Builder builder = builder_at(op);
        if (const std::optional<Values> results = resolved(cloner, builder, op, op.operands())) {
          replace_op(op, *results);
        }
      } catch (const Error& error) {
        throw Error(error.kind(), error.cause(),
                    error.kind() == Error::Kind::limit || error.place().empty() ? op.place() : error.place());
      }
      for (const Region nested : op.regions()) {
        run(nested);
      }
    }
  }

 private:
  /// What stands for the results of an op on these operands, if the op itself is not needed.
  std::optional<Values> resolved(Cloner& cloner, Builder& builder, Op op, const Values& operands) {
    if (is_known_loop(op)) {
      return unrolled(cloner, builder, op, operands);
    }
    if (!is_known_branch(op)) {
      return folded(builder, op, operands);
    }
    const std::optional<bool> taken = decided(op, operands.front());
    if (!taken) {
      return std::nullopt;
    }
    return cloner.inline_region(builder, op.region(*taken ? 0 : 1), {operands.begin() + 1, operands.end()});
  }

  std::optional<Values> folded(Builder& builder, Op op, const Values& operands) {
    const bool is_known = op.spec().has(Trait::types_only) || std::ranges::all_of(operands, [](Value each) {
                            return each.constant() != nullptr;
                          });
    if (!is_known || !op.spec().is_declared() || op.region_count() != 0 || !op.is_pure()) {
      return std::nullopt;
    }
    const Op copy = builder.create(op.spec(), operands, op.attributes());
    std::optional<Values> constants = folder_.fold(copy, memory_);
    copy.erase();
    return constants;
  }

  /// Leaves nothing behind if the condition of some step is not constant.
  std::optional<Values> unrolled(Cloner& cloner, const Builder& builder, Op loop, Values carried) {
    const std::size_t first = graph_.op_id_bound();
    for (std::size_t previous = first;;) {
      const std::size_t current = graph_.op_id_bound();
      const std::optional<bool> goes_on =
          decided(loop, cloner.inline_region(builder, loop.region(0), carried).front());
      if (!goes_on) {
        erase_since(first, [](Op /*op*/) { return true; });
        return std::nullopt;
      }
      if (!*goes_on) {
        return carried;
      }
      if (++steps_ > limits::loop_steps) {
        fail_past_limit("unrolling would take the steps of loops", limits::loop_steps, "loop_steps");
      }
      spend(std::ssize(carried));
      carried = cloner.inline_region(builder, loop.region(1), carried);
      release_constants(std::exchange(previous, current), carried);
    }
  }

  /// Or else a constant that each step changes would be held once for each.
  void release_constants(std::size_t first, const Values& carried) const {
    std::unordered_set<Id> needed;
    for (const Value value : carried) {
      needed.insert(value.op().id());
    }
    erase_since(first,
                [&](Op op) { return op.is(builtin::constant) && op.is_dead() && !needed.contains(op.id()); });
  }

  /// Users go first.
  template <std::predicate<Op> Wanted>
  void erase_since(std::size_t first, const Wanted& is_wanted) const {
    Storage* storage = graph_.main().storage();
    for (std::size_t id = graph_.op_id_bound(); id-- > first;) {
      if (const Op op(storage, static_cast<Id>(id)); !op.is_erased() && is_wanted(op)) {
        op.erase();
      }
    }
  }

  void spend(std::int64_t ops) {
    copied_ += ops;
    if (copied_ > limits::inlined_ops) {
      fail_past_limit("unrolling would take the copied ops", limits::inlined_ops, "inlined_ops");
    }
  }

  const Graph& graph_;
  Folder folder_;
  Shared memory_;
  std::int64_t steps_ = 0;
  std::int64_t copied_ = 0;
};

inline void unroll_loops(Graph& graph, const PassContext& context, const Target& target) {
  if (has_loops(target) || !has_op(graph, is_known_loop)) {
    return;
  }
  Unroller unroller(graph, context.kernels);
  for (const Region function : graph.functions()) {
    unroller.run(function);
  }
  fold_constants(graph, context.kernels);
}

}  // namespace graft::detail
