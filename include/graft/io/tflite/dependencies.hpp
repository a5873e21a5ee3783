// Which operators of a TFLite subgraph the chosen outputs need.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "graft/io/tflite/model.hpp"
#include "graft/io/tflite/variables.hpp"

namespace graft::detail::tflite {

/// Says which operators run even if nothing needs their results.
using Effects = std::function<bool(const Operator&)>;

inline Effects effects_of(const Model& model, const Subgraph& graph, bool keeps_state) {
  return [&model, &graph, keeps_state](const Operator& op) {
    return keeps_state && may_change_state(model, graph, op);
  };
}

/// Which tensors `outputs` and the effects depend on, if those of `given` need not be computed.
inline std::vector<bool> needed_tensors(const Subgraph& graph, const TensorIds& given,
                                        const TensorIds& outputs, const Effects& is_effect) {
  std::vector<bool> needed(graph.tensors.size());
  std::vector<bool> is_given(graph.tensors.size());
  for (const TensorId id : given) {
    is_given[id] = true;
  }
  for (const TensorId id : outputs) {
    needed[id] = true;
  }
  // The file lists operators in the order in which they run.
  std::for_each(graph.operators.rbegin(), graph.operators.rend(), [&](const Operator& op) {
    if (is_effect(op) || std::any_of(op.outputs.begin(), op.outputs.end(),
                                     [&](TensorId id) { return needed[id] && !is_given[id]; })) {
      for (const TensorId id : op.inputs) {
        if (id != no_tensor) {
          needed[id] = true;
        }
      }
    }
  });
  return needed;
}

/// Whether `outputs` depend on a variable, and so on the operators that write one.
inline bool has_state(const Model& model, const Subgraph& graph, const TensorIds& given,
                      const TensorIds& outputs) {
  const std::vector<bool> needed = needed_tensors(graph, given, outputs, effects_of(model, graph, false));
  for (TensorId id = 0; id < needed.size(); ++id) {
    if (needed[id] && (graph.tensor(id).is_resource() || graph.tensor(id).is_variable())) {
      return true;
    }
  }
  return model.has_resources() && std::ranges::any_of(graph.operators, [&](const Operator& op) {
           return model.runs_subgraphs(op) &&
                  std::ranges::any_of(op.outputs, [&](TensorId id) { return needed[id]; });
         });
}

}  // namespace graft::detail::tflite
