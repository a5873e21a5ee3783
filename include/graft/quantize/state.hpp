// Keeps a variable in the levels that its reader quantises it to. All its accesses must change together.
#pragma once

#include <map>
#include <vector>

#include "graft/dialect/tfl.hpp"
#include "graft/dialect/tosa/variables.hpp"
#include "graft/ir/clone.hpp"
#include "graft/ir/views.hpp"
#include "graft/rules/quantize/scheme.hpp"

namespace graft::detail::ptq {

inline void quantize_access(Op access, const Type& levels) {
  Builder builder = builder_at(access);
  const auto in_levels = attr<"quantization"> = levels.quantization();
  const Tensor first = to_levels(*access.operand(0).constant(), levels.quantization(), levels.dtype());
  Values operands{builder.constant(first.with(Quantization()))};
  if (access.is(tosa::variable_write)) {
    operands.push_back(quant::scast(
        builder, tfl::quantize(builder, access.operand(1), attr<"output_type"> = levels.dtype(), in_levels)));
  }
  Values results = builder.create(access.spec(), operands, access.attributes()).results();
  for (Value& read : results) {
    read = tfl::dequantize(builder, quant::scast(builder, read, in_levels));
  }
  replace_op(access, results);
}

inline void quantize_state(Graph& graph) {
  std::map<Text, std::vector<Op>> accesses;
  std::map<Text, Type> levels;
  for (const Op op : views::all_ops(graph)) {
    if (!tosa::detail::is_declarable(op)) {
      continue;
    }
    accesses[op.attr<Text>("name")].push_back(op);
    if (op.is(tosa::variable_read) && op.result().has_one_use() &&
        op.result().first_use().user().is(tfl::quantize)) {
      levels.emplace(op.attr<Text>("name"), op.result().first_use().user().result().type());
    }
  }
  for (const auto& [name, type] : levels) {
    for (const Op access : accesses[name]) {
      quantize_access(access, type);
    }
  }
}

}  // namespace graft::detail::ptq
