// Constant folding through the kernels, and shape inference over a whole graph.
#pragma once

#include <optional>
#include <utility>

#include "graft/ir/clone.hpp"
#include "graft/ir/entry.hpp"
#include "graft/ir/kernel.hpp"
#include "graft/rewrite/cleanup.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_ENGINE)
#include "graft/rewrite/exact.hpp"
#include "graft/rewrite/fold_meter.hpp"
#endif

namespace graft {
namespace detail {

/// `memory` is made at the first fold. Its type is hidden, so that only a host that folds compiles it.
GRAFT_ENTRY std::optional<Values> fold_remembering(Op op, const Kernels& kernels, Shared& memory);

/// Declines unless the two values agree on every input. `created` are the ops that make the second.
GRAFT_ENTRY void decline_unless_exact(Value old, Value replacement, std::span<const Op> created,
                                      const Kernels& kernels);

/// A pointer to kernels that brings the code for folding with it, so that a host without any compiles none.
class Folder {
 public:
  Folder() = default;
  Folder(const Kernels* kernels)
      : kernels_(kernels), fold_(&fold_remembering), compare_(&decline_unless_exact) {}
  operator const Kernels*() const { return kernels_; }

  /// A quick look that rules out most ops.
  [[nodiscard]] bool may_fold(Op op) const { return kernels_ != nullptr && has_constant_operands(op); }

  /// `may_fold` must hold. `memory` starts empty, and serves one pass.
  [[nodiscard]] std::optional<Values> fold(Op op, Shared& memory) const {
    return fold_(op, *kernels_, memory);
  }

  void require_exact(Value old, Value replacement, std::span<const Op> created) const {
    if (kernels_ == nullptr) {
      decline("it applies only where the kernels that fold constants show it to be exact");
    }
    compare_(old, replacement, created, *kernels_);
  }

 private:
  [[gnu::noinline]] static bool has_constant_operands(Op op) {
    for (std::size_t i = 0; i < op.operand_count() && !op.spec().has(Trait::types_only); ++i) {
      if (!op.operand(i).op().is(builtin::constant)) {
        return false;
      }
    }
    return op.spec().is_declared();
  }

  const Kernels* kernels_ = nullptr;
  std::optional<Values> (*fold_)(Op, const Kernels&, Shared&) = nullptr;
  void (*compare_)(Value, Value, std::span<const Op>, const Kernels&) = nullptr;
};

}  // namespace detail

/// One pass from inputs to outputs that refines types and replaces what can be computed by constants.
/// The two go together: a folded shape operand is what tells the next op its shape. Both reach into
/// regions, and a branch on a constant gives way to the ops that it would run.
GRAFT_ENTRY void fold_constants(Graph& graph, const Kernels& kernels);

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_ENGINE)

namespace detail {

/// Whether all that a kernel needs of the operands is known.
inline bool has_known_operands(Op op) {
  const bool types_suffice = op.spec().has(Trait::types_only);
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    const Value operand = op.operand(i);
    if (!operand.op().is(builtin::constant) &&
        !(types_suffice && operand.type().is_static() && operand.dtype() != DType::opaque)) {
      return false;
    }
  }
  return true;
}

/// Whether the results are small enough to store, next to what is stored already.
inline bool is_worth_folding(Op op, const Tensors& operands) {
  std::int64_t growth = 0;
  ByteSet counted;
  for (const Tensor& operand : operands) {
    if (counted.insert(operand)) {
      growth -= operand.is_splat() ? 1 : operand.size();
    }
    if (operand.is_splat() && operand.size() > limits::fold_growth && !op.spec().has(Trait::types_only)) {
      return false;
    }
  }
  for (const Value result : op.results()) {
    if (!result.type().is_static()) {
      return false;
    }
    growth += result.type().size();
  }
  return growth <= limits::fold_growth;
}

/// What the op's kernel would be given, if it can be folded now.
inline std::optional<Tensors> operands_to_fold(Op op, const Kernels& kernels) {
  if (!has_known_operands(op) || op.region_count() != 0 || kernels.find(op.spec()) == nullptr ||
      !op.is_pure()) {
    return std::nullopt;
  }
  Tensors operands;
  operands.reserve(op.operand_count());
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    const Tensor* elements = op.operand(i).constant();
    operands.push_back(elements != nullptr ? *elements : Tensor::splat(op.operand(i).type(), false));
  }
  return is_worth_folding(op, operands) ? std::optional(std::move(operands)) : std::nullopt;
}

inline std::optional<Tensors> compute_within_budget(Op op, const Tensors& operands, const Kernels& kernels,
                                                    FoldMemory& memory) {
  try {
    FoldMeter meter(*op.storage(), memory);
    return meter.admits(op, operands) ? std::optional(kernels.evaluate(op, operands, meter)) : std::nullopt;
  } catch (const Error&) {
    // It may lie in a branch that never runs. If it does run, it fails then.
    return std::nullopt;
  }
}

/// The bytes that the results add, less those of the operands that go with the op. A result that is a view
/// of an operand changes nothing.
inline std::int64_t bytes_gained(Op op, const Tensors& results) {
  ByteSet stored;
  std::int64_t gained = 0;
  for (const Tensor& result : results) {
    gained += stored.insert(result) ? std::ssize(result.bytes()) : 0;
  }
  ByteSet seen;
  for (const Value operand : op.operands()) {
    const Tensor* elements = operand.constant();
    if (elements != nullptr && seen.insert(*elements) &&
        (stored.contains(*elements) || is_only_user(op, operand))) {
      gained -= std::ssize(elements->bytes());
    }
  }
  return gained;
}

/// Folds that are each small may still double a constant again and again.
inline void count_growth(Op op, const Tensors& new_results) {
  std::int64_t& total = op.storage()->budget.folded_bytes;
  total += bytes_gained(op, new_results);
  if (total > limits::folded_bytes) {
    throw Error(
        Error::Kind::limit,
        str("folding grows the constants past the limit of ", limits::folded_bytes, " bytes (folded_bytes)"),
        op.place());
  }
}

inline Values constants_at(Op op, const Tensors& results) {
  Builder builder = builder_at(op);
  Values constants;
  for (const Tensor& elements : results) {
    constants.push_back(builder.constant(elements));
  }
  return constants;
}

/// Constants for the results of `op`, if they can be computed now. The op is left for the caller to replace.
[[gnu::noinline]] inline std::optional<Values> fold_op(Op op, const Kernels& kernels, FoldMemory& memory) {
  std::optional<Tensors> operands = operands_to_fold(op, kernels);
  if (!operands) {
    return std::nullopt;
  }
  if (FoldMemory::Entry* known = memory.find(op, *operands)) {
    count_growth(op, known->holder.is_erased() ? known->results : Tensors{});
    Values constants = constants_at(op, known->results);
    known->holder = constants.front().op();
    return constants;
  }
  const std::optional<Tensors> results = compute_within_budget(op, *operands, kernels, memory);
  if (!results) {
    return std::nullopt;
  }
  count_growth(op, *results);
  Values constants = constants_at(op, *results);
  if (!constants.empty()) {
    memory.offer(op, *std::move(operands), *results, constants.front().op());
  }
  return constants;
}

GRAFT_ENTRY std::optional<Values> fold_remembering(Op op, const Kernels& kernels, Shared& memory) {
  struct Box {
    mutable FoldMemory memory;
  };
  if (!memory) {
    memory = Shared::of(Box{});
  }
  return fold_op(op, kernels, memory.as<Box>().memory);
}

GRAFT_ENTRY void decline_unless_exact(Value old, Value replacement, std::span<const Op> created,
                                      const Kernels& kernels) {
  try {
    ExactnessTest(kernels).run(old, replacement, created);
  } catch (const Error& error) {
    decline(error.cause());  // An input on which a side fails is no fault of the rule.
  }
}

/// Tells a loop's regions what is known of its operands. Each carried value is taken to keep its first
/// shape, which inference checks once the body is refined.
inline void enter_loop(Op loop) {
  const Values carried = loop.regions().back().arguments();
  const Values next = loop.regions().back().results();
  for (const Region region : loop.regions()) {
    const Values arguments = region.arguments();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Value first = loop.operand(i);
      arguments[i].set_type(merge(arguments[i].type(), first.type()).value_or(arguments[i].type()));
      if (next[i] == carried[i] || next[i] == first) {
        arguments[i].replace_uses(first);
        loop.result(i).replace_uses(first);
      }
    }
  }
}

/// The region that a branch is known to run; false if there is none.
inline Region taken_branch(Op op) {
  const Tensor* condition = op.spec().has(Trait::branch) ? op.operand(0).constant() : nullptr;
  if (condition == nullptr || condition->type().rank() != 0) {
    return {};
  }
  return op.region(condition->cast(DType::boolean).at<bool>(0) ? 0 : 1);
}

struct FoldPass {
  const Kernels& kernels;
  FoldMemory memory{};
  Eraser eraser{};
};

inline void fold_region(Region region, FoldPass& pass);

/// What stands for the results of `op`, if it need not run. Refines it and its regions otherwise.
inline std::optional<Values> refine_or_fold(Op op, FoldPass& pass) {
  // The other branch need not even fit the shapes that are now known.
  if (const Region taken = taken_branch(op)) {
    fold_region(taken, pass);
    const Values operands = op.operands();
    return inline_region(builder_at(op), taken, {operands.begin() + 1, operands.end()});
  }
  if (op.spec().has(Trait::loop)) {
    enter_loop(op);
  }
  for (std::size_t i = 0; i < op.region_count(); ++i) {
    fold_region(op.region(i), pass);
  }
  refine_types(op);
  return fold_op(op, pass.kernels, pass.memory);
}

inline void fold_region(Region region, FoldPass& pass) {
  for (const Op op : region.ops()) {
    if (const std::optional<Values> values = op.is_erased() ? std::nullopt : refine_or_fold(op, pass)) {
      for (std::size_t i = 0; i < values->size(); ++i) {
        op.result(i).replace_uses((*values)[i]);
      }
      pass.eraser.erase(op);
    }
  }
}

}  // namespace detail

GRAFT_ENTRY void fold_constants(Graph& graph, const Kernels& kernels) {
  detail::FoldPass pass{kernels};
  for (const Region function : graph.functions()) {
    detail::fold_region(function, pass);
  }
  remove_dead_code(graph);
}

#endif

}  // namespace graft
