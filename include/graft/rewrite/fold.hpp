// Constant folding through the kernels, and shape inference over a whole graph.
#pragma once

#include <optional>

#include "graft/ir/builder.hpp"
#include "graft/ir/kernel.hpp"
#include "graft/rewrite/cleanup.hpp"

namespace graft {
namespace detail {

/// What a kernel needs of an operand, if that is known.
inline std::optional<Tensor> known_operand(Op op, std::size_t index) {
  const Value operand = op.operand(index);
  if (const Tensor* elements = operand.constant()) {
    return *elements;
  }
  if (op.spec().has(Trait::types_only) && operand.type().is_static() && operand.dtype() != DType::opaque) {
    return Tensor::splat(operand.type(), false);
  }
  return std::nullopt;
}

/// Whether the results are small enough to store, next to what is stored already.
inline bool is_worth_folding(Op op, const Tensors& operands) {
  std::int64_t growth = 0;
  for (const Tensor& operand : operands) {
    growth -= operand.is_splat() ? 1 : operand.size();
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

/// The results of `op`, if they can be computed now.
[[gnu::noinline]] inline std::optional<Tensors> fold_results(Op op, const Kernels& kernels) {
  Tensors operands;
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    std::optional<Tensor> known = known_operand(op, i);
    if (!known) {
      return std::nullopt;
    }
    operands.push_back(*std::move(known));
  }
  if (op.region_count() != 0 || !op.is_pure() || kernels.find(op.spec()) == nullptr ||
      !is_worth_folding(op, operands)) {
    return std::nullopt;
  }
  try {
    Runtime runtime;
    return kernels.evaluate(op, std::move(operands), runtime);
  } catch (const Error&) {
    // It may lie in a branch that never runs. If it does run, it fails then.
    return std::nullopt;
  }
}

/// Constants for the results of `op`, if they can be computed now. The op is left for the caller to replace.
inline std::optional<Values> fold_op(Op op, const Kernels& kernels) {
  std::optional<Tensors> results = fold_results(op, kernels);
  if (!results) {
    return std::nullopt;
  }
  Builder builder(op.parent());
  builder.derive_from(op);
  Values constants;
  for (Tensor& elements : *results) {
    constants.push_back(builder.constant(std::move(elements)));
  }
  return constants;
}

}  // namespace detail

/// One pass from inputs to outputs that refines types and replaces what can be computed by constants.
/// The two go together: a folded shape operand is what tells the next op its shape.
inline void fold_constants(Graph& graph, const Kernels& kernels) {
  detail::Eraser eraser;
  walk(graph, [&](Op op) {
    detail::refine_types(op);
    if (const std::optional<Values> constants = detail::fold_op(op, kernels)) {
      for (std::size_t i = 0; i < constants->size(); ++i) {
        op.result(i).replace_uses((*constants)[i]);
      }
      eraser.erase(op);
    }
  });
  remove_dead_code(graph);
}

}  // namespace graft
