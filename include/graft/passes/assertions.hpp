// Drops assertions, which TOSA cannot state.
#pragma once

#include "graft/dialect/calls.hpp"
#include "graft/ir/selection.hpp"
#include "graft/ir/views.hpp"
#include "graft/rewrite/cleanup.hpp"

namespace graft::detail {

/// `remove_dead_code`, which takes every opaque op for an effect, and then the opaque constants.
inline void remove_unneeded(Graph& graph) {
  remove_dead_code(graph);
  for (const Op op : views::all_ops(graph) | ranges::views::filter(is_carried_constant)) {
    if (!op.result().is_used()) {
      op.erase();
    }
  }
}

/// What only they needed goes with them.
inline void drop_assertions(Graph& graph, const Selection& selection) {
  if (!has_op(graph, is_assertion)) {
    return;
  }
  std::size_t count = 0;
  bool had_operands = false;
  for (const Op op : views::all_ops(graph) | ranges::views::filter(is_assertion)) {
    had_operands = had_operands || op.operand_count() != 0;
    op.erase();
    ++count;
  }
  selection.tell(str("assertions are not checked; the model has ", count));
  if (had_operands) {
    remove_unneeded(graph);
  }
}

}  // namespace graft::detail
