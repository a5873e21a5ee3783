// Makes complex values floats with a last axis of two where no rule can: at ports, and at the edges of
// branches and loops. Rules then remove the ops that this puts between those and the body.
#pragma once

#include "graft/dialect/tf/layout.hpp"
#include "graft/dialect/tf/signal.hpp"
#include "graft/ir/complex.hpp"
#include "graft/passes/narrow.hpp"
#include "graft/passes/prune.hpp"

namespace graft::detail {

inline Value complex_of(Builder& builder, Value pairs) {
  const Op parts = builder.create(tf::Unpack, Values{pairs}, {{"num", 2}, {"axis", -1}});
  return builder.create(tf::Complex, parts.results()).result();
}

inline Value pairs_of(Builder& builder, Value numbers) {
  const Values parts{tf::Real(builder, numbers), tf::Imag(builder, numbers)};
  return builder.create(tf::Pack, parts, {{"axis", -1}}).result();
}

/// The definitions give pairs, and their users still see complex numbers.
inline void pair_definitions(const Values& values) {
  for (const Value value : values) {
    if (value.dtype() == DType::complex64) {
      value.set_type(as_pairs(value.type()));
      Builder builder = builder_at(value.op());
      const Value numbers = complex_of(builder, value);
      value.replace_uses(numbers);
      numbers.op().operand(0).op().use(0).set(value);
    }
  }
}

inline void pair_operands(Op op) {
  for (const Use use : views::operand_uses(op)) {
    if (const Value value = use.value(); value.dtype() == DType::complex64) {
      Builder builder(op.parent());
      builder.derive_from(value.op());
      use.set(pairs_of(builder, value));
    }
  }
}

inline void pair_edges(Region region) {
  pair_definitions(region.arguments());
  for (const Op op : region.ops()) {
    if (is_control_flow(op)) {
      pair_operands(op);
      std::ranges::for_each(op.regions(), pair_edges);
      pair_definitions(op.results());
    }
  }
  pair_operands(region.yield());
}

inline void pair_complex_numbers(Graph& graph) {
  if (has_had_dtype(graph, DType::complex64)) {
    pair_edges(graph.main());
  }
}

}  // namespace graft::detail
