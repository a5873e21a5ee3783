// Drops the conversions from and to floats at the edges of a quantised model, which an NPU cannot run.
#pragma once

#include <string>
#include <vector>

#include "graft/dialect/tfl/elementwise.hpp"
#include "graft/ir/clone.hpp"
#include "graft/ir/views.hpp"
#include "graft/passes/pass.hpp"

namespace graft {
namespace detail {

/// False if the input is quantised for some of its users, but cannot be for all.
inline bool take_quantized(Value input) {
  const auto users = views::users(input) | ranges::to<std::vector<Op>>();
  const auto first = std::ranges::find_if(users, [](Op user) { return user.is(tfl::quantize); });
  if (input.type().is_quantized() || first == users.end()) {
    return true;
  }
  const Type stored = first->result().type();
  if (!std::ranges::all_of(
          users, [&](Op user) { return user.is(tfl::quantize) && user.result().type() == stored; })) {
    return false;
  }
  input.set_type(stored);
  for (const Op user : users) {
    replace_op(user, {input});
  }
  return true;
}

inline void give_quantized(Use result) {
  const Op op = result.value().op();
  if (op.is(tfl::dequantize) && op.operand(0).type().is_quantized() && op.operand(0).constant() == nullptr) {
    result.set(op.operand(0));
    if (op.is_dead()) {
      op.erase();
    }
  }
}

inline void drop_float_edges(Graph& graph, const PassContext& context) {
  const Region entry = graph.main();
  const Values inputs = entry.arguments();
  const std::vector<std::string> names = input_names(entry);
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (!take_quantized(inputs[k])) {
      context.warn(str("input ", quote(names[k]), " stays ", inputs[k].dtype(),
                       ", since not all of its users quantise it alike"));
    }
  }
  for (const Use result : views::operand_uses(entry.yield())) {
    give_quantized(result);
  }
}

}  // namespace detail

/// The pass that makes the entry take what its float inputs are quantised to, and give what its float results
/// are dequantised from. Ports keep their names. Run it before a lowering.
inline Pass quantized_io() {
  return pass("quantized-io", detail::drop_float_edges, "drops QUANTIZE and DEQUANTIZE at float ports");
}

}  // namespace graft
