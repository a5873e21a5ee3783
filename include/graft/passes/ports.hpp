// The passes that fit the entry's inputs and results to TOSA.
#pragma once

#include <string>
#include <vector>

#include "graft/dialect/quant.hpp"
#include "graft/ir/views.hpp"
#include "graft/passes/pass.hpp"

namespace graft::detail {

/// TOSA 1.0 has only static shapes. An input that is not would make every op after it a leftover.
inline void refuse_dynamic_inputs(Graph& graph, const PassContext& context) {
  const Values arguments = graph.main().arguments();
  const std::vector<std::string> names = input_names(graph.main());
  std::string list;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (!arguments[k].type().is_static() && arguments[k].dtype() != DType::opaque) {
      list += str(list.empty() ? "input " : ", and input ", quote(names[k]), " is ", arguments[k].type());
    }
  }
  if (!list.empty() && !context.options.partial) {
    decline("TOSA needs static shapes, but ", list, "; pin each, as in --input NAME=1x224x224x3");
  }
}

inline void store_argument(Value argument) {
  const Quantization quantization = argument.type().quantization();
  argument.set_type(argument.type().with(Quantization()));
  Builder builder = builder_at(argument.op());
  const Value seen = quant::scast(builder, argument, attr<"quantization"> = quantization);
  argument.replace_uses(seen);
  seen.op().use(0).set(argument);
}

/// TOSA has no quantised types, so the entry takes and returns the integers that store them. The casts that
/// this puts between the ports and the body cancel with those that the lowerings make.
inline void store_quantized_ports(Graph& graph) {
  for (const Value argument : graph.main().arguments()) {
    if (argument.type().is_quantized()) {
      store_argument(argument);
    }
  }
  for (const Use use : views::operand_uses(graph.main().yield())) {
    if (use.value().type().is_quantized()) {
      Builder builder = builder_at(use.value().op());
      use.set(quant::scast(builder, use.value()));
    }
  }
}

}  // namespace graft::detail
