// Clipping lessens the error of each value, but a model may live on its outliers. So it is tried as a whole.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "graft/ir/clone.hpp"
#include "graft/quantize/noise.hpp"
#include "graft/quantize/ranges.hpp"

namespace graft::detail::ptq {

/// Other ranges for some `stats` ops.
using Restatements = std::vector<std::pair<Id, Range>>;

inline void restate(Graph& graph, const Restatements& ranges) {
  for (const auto& [id, range] : ranges) {
    const Op old(graph.main().storage(), id);
    Builder builder = builder_at(old);
    replace_op(old, {quantfork::stats(builder, old.operand(0),
                                      attr<"layerStats"> = rules::detail::ptq::ends_of(range))});
  }
}

/// A kernel for `stats` that rounds as int8 will.
inline Tensor round_to_range(const Call& call) {
  const Quantization levels = quantization_for(stated_range(call.op()), DType::i8);
  const auto zero = static_cast<double>(levels.zero_point());
  std::vector<float> elements = call.operand(0).to_vector<float>();
  for (float& element : elements) {
    element = static_cast<float>((nearest_level(element, levels, DType::i8) - zero) * levels.scale());
  }
  return Tensor::of(call.operand(0).shape(), elements).cast(call.operand(0).dtype());
}

/// Gives the graph the `unclipped` ranges, if they leave less noise in its results.
inline void undo_harmful_clipping(Graph& graph, const Restatements& unclipped, const Bench& bench) {
  if (unclipped.empty()) {
    return;
  }
  constexpr std::int64_t enough = 32;
  const std::int64_t calls = std::min(bench.samples.count, enough);
  Graph other = graph.clone();
  restate(other, unclipped);
  const Kernels rounding = bench.kernels + Kernels{{quantfork::stats, round_to_range}};
  Interpreter exact(bench.kernels);
  Interpreter with(rounding);
  Interpreter without(rounding);
  OutputMeters noise_with;
  OutputMeters noise_without;
  bench.for_calls(graph, "trying the ranges", calls, [&](const Tensors& inputs) {
    const Tensors wanted = exact.run(graph, inputs);
    noise_with.add(wanted, with.run(graph, inputs));
    noise_without.add(wanted, without.run(other, inputs));
  });
  if (noise_without.total_share() < noise_with.total_share()) {
    restate(graph, unclipped);
  }
}

}  // namespace graft::detail::ptq
