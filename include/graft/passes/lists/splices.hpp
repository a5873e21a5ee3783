// TFLite's converter writes to a list by joining the rows before an index, the new row, and those after it.
// The sizes of these parts change from step to step, so TOSA has no such ops; the whole is a scatter.
#pragma once

#include <string_view>
#include <vector>

#include "graft/dialect/quant.hpp"
#include "graft/dialect/tf/scatter.hpp"
#include "graft/dialect/tf/shape.hpp"
#include "graft/ir/clone.hpp"
#include "graft/pattern/splat.hpp"

namespace graft::detail::lists {

/// By its name, so that a host which lowers only TensorFlow need not compile TFLite's dialect.
inline bool is_builtin(Op op, std::string_view name) {
  const Attribute* activation = find_attribute(op.attributes(), "fused_activation_function");
  return op.spec().is_declared() && op.name() == name &&
         (activation == nullptr || *activation == Attribute("NONE"));
}

/// The first of a slice's bounds, if all others are `rest`; else false.
inline Value leading_bound(Value bounds, double rest) {
  if (const Op join = bounds.op();
      is_builtin(join, "tfl.concatenation") && join.operand_count() == 2 &&
      (join.operand(1).type().size() == 0 || is_splat_of(join.operand(1), rest))) {
    bounds = join.operand(0);
  }
  if (bounds.type().size() != 1) {
    return {};
  }
  const bool is_reshaped =
      is_builtin(bounds.op(), "tfl.reshape") || is_builtin(bounds.op(), "tfl.expand_dims");
  return is_reshaped ? bounds.op().operand(0) : bounds;
}

inline bool is_successor(Value next, Value index) {
  const Op sum = next.op();
  return is_builtin(sum, "tfl.add") && !next.type().is_quantized() &&
         ((sum.operand(0) == index && is_splat_of(sum.operand(1), 1)) ||
          (sum.operand(1) == index && is_splat_of(sum.operand(0), 1)));
}

/// The index of the row that the op replaces; false if it is no splice.
inline Value spliced_index(Op op) {
  if (op.operand_count() != 3 || !is_builtin(op, "tfl.concatenation") || op.attr<std::int64_t>("axis") != 0) {
    return {};
  }
  const Op before = op.operand(0).op();
  const Op after = op.operand(2).op();
  const Type& row = op.operand(1).type();
  const auto has_its_scale = [&](Value part) {
    return part.type().quantization() == op.result().type().quantization();
  };
  if (!is_builtin(before, "tfl.slice") || !is_builtin(after, "tfl.slice") ||
      before.operand(0) != after.operand(0) || !is_splat_of(before.operand(1), 0) ||
      !is_splat_of(after.operand(2), -1) || !row.is_ranked() || row.dim(0) != 1 ||
      !has_its_scale(before.operand(0)) || !has_its_scale(op.operand(1))) {
    return {};
  }
  const Value index = leading_bound(before.operand(2), -1);
  const Value next = leading_bound(after.operand(1), 0);
  return index && next && is_successor(next, index) ? index : Value();
}

inline Value scatter_for(Op splice, Value index) {
  Builder builder = builder_at(splice);
  const Quantization levels = splice.result().type().quantization();
  const auto stored = [&](Value value) { return levels.empty() ? value : quant::scast(builder, value); };
  const Value sizes = builder.constant(Tensor::of<std::int32_t>({2}, {1, 1}));
  const Values operands{stored(splice.operand(0).op().operand(0)), tf::Reshape(builder, index, sizes),
                        stored(splice.operand(1))};
  const Value written = builder.create(tf::TensorScatterUpdate, operands).result();
  return levels.empty() ? written : quant::scast(builder, written, attr<"quantization"> = levels);
}

/// The parts that it leaves unused are for a later pass to drop.
inline void scatter_splices(Graph& graph) {
  std::vector<Op> splices;
  for_each_op(graph, [&](Op op) {
    if (spliced_index(op)) {
      splices.push_back(op);
    }
  });
  for (const Op op : splices) {
    try {
      replace_op(op, {scatter_for(op, spliced_index(op))});
    } catch (const Error& error) {
      throw error.at(op.place());
    }
  }
}

}  // namespace graft::detail::lists
