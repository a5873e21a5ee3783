// The passes that finish what a reader gives, in order.
#pragma once

#include "graft/ir/entry.hpp"
#include "graft/ir/selection.hpp"
#include "graft/ir/views.hpp"
#include "graft/passes/pipeline.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_PASSES)
#include "graft/passes/assertions.hpp"
#include "graft/passes/inline.hpp"
#include "graft/passes/select.hpp"
#endif

namespace graft {

/// The pipeline that `read_model` runs on what `parse_mlir` or `parse_tosa` gives. Branches and loops become
/// ops of `dialect`.
GRAFT_ENTRY Pipeline import_passes(const Dialect& dialect, const Selection& selection = {});

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_PASSES)

GRAFT_ENTRY Pipeline import_passes(const Dialect& dialect, const Selection& selection) {
  using namespace detail;
  const auto selecting = [&selection](void (*step)(Graph&, const Selection&)) {
    return [step, selection](Graph& graph) { step(graph, selection); };
  };
  const auto inlining = [dialect](Graph& graph) { inline_calls(graph, dialect); };
  // clang-format off
  return Pipeline({
      pass("select-function", selecting(select_function), "makes the chosen function the entry"),
      pass("inline",          inlining,                   "inlines calls, and gives branches and loops regions"),
      // After inlining, so that a function that nothing calls does not count.
      pass("drop-assertions", selecting(drop_assertions), "drops assertions, and what only they need"),
      pass("select-ports",    selecting(select_ports),    "keeps the chosen outputs, and orders and pins the inputs"),
      pass("fix-inputs",      selecting(fix_inputs),      "turns the inputs that are given a value into constants"),
  });
  // clang-format on
}

#endif

}  // namespace graft
