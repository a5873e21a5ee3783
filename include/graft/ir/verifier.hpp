// Checks that a graph is well formed and well typed.
#pragma once

#include <vector>

#include "graft/ir/graph.hpp"
#include "graft/ir/signature.hpp"

namespace graft {
namespace detail {

inline void check_types(Op op) {
  if (const Tensor* elements = op.is(builtin::constant) ? op.result().constant() : nullptr) {
    merge_result(0, op.result().type(), elements->type());
  } else if (op.spec().is_declared()) {
    const Types inferred = infer_results(op);
    for (std::size_t i = 0; i < inferred.size(); ++i) {
      merge_result(i, op.result(i).type(), inferred[i]);
    }
  }
}

/// `visible` marks the ops whose results may be used here.
inline void check_region(Region region, Table<bool>& visible, std::int64_t depth) {
  if (depth > limits::nesting) {
    fail(Error::Kind::limit, "regions are nested past the limit of ", limits::nesting);
  }
  require(static_cast<bool>(region.yield()), "a region's results were never set");
  std::vector<Op> ops = region.ops();
  ops.push_back(region.yield());
  for (const Value argument : region.arguments()) {
    visible[argument.op().id()] = true;
  }
  for (const Op op : ops) {
    try {
      for (std::size_t i = 0; i < op.operand_count(); ++i) {
        require(visible[op.operand(i).op().id()], "operand ", i,
                " is erased, out of scope or part of a cycle");
      }
      for (const Region nested : op.regions()) {
        require(nested.owner() == op, "shares a region with another op");
        check_region(nested, visible, depth + 1);
      }
      check_types(op);
    } catch (const Error& error) {
      throw error.at(op.place());
    }
    visible[op.id()] = true;
  }
  for (const Value argument : region.arguments()) {
    visible[argument.op().id()] = false;
  }
  for (const Op op : ops) {
    visible[op.id()] = false;
  }
}

}  // namespace detail

/// Throws at the first op that uses a value it cannot see, or that its declaration rejects.
inline void check_well_formed(const Graph& graph) {
  detail::Table<bool> visible(graph.op_id_bound());
  for (const Region function : graph.functions()) {
    detail::check_region(function, visible, 0);
  }
}

}  // namespace graft
