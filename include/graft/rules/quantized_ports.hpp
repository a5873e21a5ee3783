// TOSA has no quantised types, so a function takes and returns the integers that store them.
#pragma once

#include "graft/dialect/quant.hpp"

namespace graft::detail {

inline void store_argument(Builder& builder, Value argument) {
  const Quantization quantization = argument.type().quantization();
  argument.set_type(argument.type().with(Quantization()));
  builder.derive_from(argument.op());
  const Value seen = quant::scast(builder, argument, attr<"quantization"> = quantization);
  argument.replace_uses(seen);
  seen.op().use(0).set(argument);
}

/// Puts casts between the ports and the body. They cancel with those that the lowerings make.
inline void store_quantized_ports(Region function) {
  Builder builder(function);
  for (const Value argument : function.arguments()) {
    if (argument.type().is_quantized()) {
      store_argument(builder, argument);
    }
  }
  const Op yield = function.yield();
  for (std::size_t i = 0; i < yield.operand_count(); ++i) {
    if (const Value result = yield.operand(i); result.type().is_quantized()) {
      builder.derive_from(result.op());
      yield.use(i).set(quant::scast(builder, result));
    }
  }
}

}  // namespace graft::detail
