// A host's ops that a target keeps. They stay what they are in the graph, so the host's kernels run them, and
// writers spell them as `tosa.custom`.
#pragma once

#include "graft/ir/graph.hpp"

namespace graft::detail {

inline bool is_custom(const Storage& graph, const OpSpec& kind) {
  return graph.custom_kinds.find(kind.id) != graph.custom_kinds.size();
}

inline bool is_custom(Op op) { return is_custom(*op.storage(), op.spec()); }

inline void mark_custom(Storage& graph, const OpSpec& kind) {
  if (!is_custom(graph, kind)) {
    graph.custom_kinds.push_back(kind.id);
  }
}

}  // namespace graft::detail
