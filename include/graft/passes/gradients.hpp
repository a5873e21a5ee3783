// The passes that turn a graph into that of its gradients, in order. Rules and kernels are passed in.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "graft/ir/entry.hpp"
#include "graft/passes/lowering.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_PASSES)
#include "graft/passes/assertions.hpp"
#include "graft/passes/gradients/reverse.hpp"
#include "graft/pattern/decomposed.hpp"
#endif

namespace graft::detail {

/// Those of `rules` that are no gradient rules take apart the ops that have none.
GRAFT_ENTRY Pipeline differentiation(const std::vector<std::string>& wrt, const RuleSet& rules,
                                     Kernels kernels);

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_PASSES)

/// The rules that `custom_op` statements stand for.
inline RuleSet decompositions_among(const RuleSet& rules) {
  RuleSet found;
  for (const Rule& rule : rules) {
    if (DecomposedOp::find(rule.left().op) != nullptr && rule.name() == print_op_name(rule.left().op->name)) {
      found.add(rule);
    }
  }
  return found;
}

GRAFT_ENTRY Pipeline differentiation(const std::vector<std::string>& wrt, const RuleSet& rules,
                                     Kernels kernels) {
  require(!wrt.empty(), "no input or node is named to differentiate by");
  const auto mark = [wrt](Graph& graph) { mark_sources(graph, wrt); };
  const auto variables = [](Graph& graph, const PassContext& context) {
    resolve_variables(graph, context.kernels, context.options.warn);
  };
  const auto lists = [](Graph& graph, const PassContext& context) {
    densify_lists(graph, context.kernels, context.options.warn);
  };
  const auto reverse = [wrt, rules](Graph& graph, const PassContext& context) {
    ReversePass(graph, rules, context).run(wrt);
    remove_unneeded(graph);
  };
  // clang-format off
  return Pipeline({
      // First, since folding would mix a weight with the constants around it.
      pass("mark",      mark,                         "marks the inputs and nodes to differentiate by"),
      pass("variables", variables,                    "turns variables and stacks into data flow"),
      pass("lists",     lists,                        "turns tensor lists and arrays into tensors"),
      pass("fold",      fold_pass,                    "infers shapes, and computes what is constant"),
      pass("reverse",   reverse,                      "applies the gradient rules, from the outputs back"),
      pass("custom",    decompositions_among(rules),  "takes apart the custom ops that are left"),
      pass("merge",     remove_common_subexpressions, "keeps one of each group of equal ops"),
  }, std::move(kernels));
  // clang-format on
}

#endif

}  // namespace graft::detail
