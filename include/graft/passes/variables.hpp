// Gives the state of every source one form, in which all but its first read and its last write is data flow.
//
// No rule can do it: what a read gives depends on the order of effects, and a variable becomes a further
// value of every loop and branch that writes it.
#pragma once

#include <functional>
#include <string>
#include <unordered_set>
#include <vector>

#include "graft/dialect/quant.hpp"
#include "graft/dialect/resources.hpp"
#include "graft/dialect/tf/variables.hpp"
#include "graft/dialect/tosa/variables.hpp"
#include "graft/ir/entry.hpp"
#include "graft/ir/selection.hpp"
#include "graft/ir/views.hpp"
#include "graft/passes/complex.hpp"
#include "graft/passes/pass.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_PASSES)
#include "graft/passes/variables/flow.hpp"
#include "graft/passes/variables/names.hpp"
#endif

namespace graft {

/// Replaces the handles of variables and stacks, so that the graph can be run or lowered. A variable that is
/// written becomes one `tosa::variable_read` and one `tosa::variable_write`, any other a constant, and a
/// stack a list for `densify_lists`. `warn` is told why any stays. A graph with variables is also folded.
GRAFT_ENTRY void resolve_variables(Graph& graph, const Kernels& kernels,
                                   const std::function<void(const std::string&)>& warn = {});

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_PASSES)

namespace detail::resources {

inline bool is_replaced(const Resource* resource) { return resource != nullptr && resource->problem.empty(); }

/// Erases the assignments that gave the initial values, and the op itself if it does nothing else.
inline void drop_initializer(Op once, const Survey& survey) {
  for (const Op op : once.region(0).ops()) {
    if (survey.subject(op) != nullptr) {
      Builder builder = builder_at(op);
      replace_op(op, {number(builder, 0)});
    }
  }
  if (once.result_count() == 0 && std::ranges::all_of(once.region(0).ops(), &Op::is_pure)) {
    once.erase();
  }
}

/// A handle is left with no meaning, as a number that branches and loops carry until they are pruned.
inline void retire_handles(const Graph& graph, Survey& survey, const std::vector<Op>& copies) {
  for (const Op copy : copies) {
    replace_op(copy, copy.operands());
  }
  for (const Region function : graph.functions()) {
    const Values arguments = function.arguments();
    std::vector<std::optional<Tensor>> numbers(arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (is_replaced(survey.behind(arguments[i]))) {
        numbers[i] = Tensor::splat(Type(DType::i32, {}), 0);
      }
    }
    fix_arguments(function, numbers);
  }
}

/// Retypes the handles that are to go, and returns the ops that only copy them.
inline std::vector<Op> retype_handles(const Graph& graph, Survey& survey) {
  const auto retype = [&](const Values& values) {
    bool any = false;
    for (const Value value : values) {
      if (is_replaced(survey.behind(value))) {
        value.set_type(Type(DType::i32, {}));
        any = true;
      }
    }
    return any;
  };
  for (const Region function : graph.functions()) {
    retype(function.arguments());
  }
  std::vector<Op> copies;
  for (const Op op : survey.ops()) {
    if (retype(lists::defined_by(op)) && lists::is_identity(op)) {
      copies.push_back(op);
    }
  }
  return copies;
}

/// Names each variable, starts it as zeros if nothing else does, and returns the names of those.
inline std::unordered_set<std::string> complete(const Graph& graph, Survey& survey) {
  FreeNames names(graph);
  std::unordered_set<std::string> guessed;
  for (Resource& resource : survey.resources()) {
    if (resource.problem.empty() && resource.is_written && resource.type) {
      resource.name = names.take(resource.name.empty() ? "state" : resource.name);
      if (!resource.initial) {
        const Tensor zeros = Tensor::splat(as_pairs(*resource.type), 0);
        resource.initial = resource.type->dtype() == DType::complex64 ? from_pairs(zeros) : zeros;
        guessed.insert(resource.name);
      }
    }
  }
  return guessed;
}

inline void replace_resources(Graph& graph, Survey& survey) {
  const std::vector<Op> copies = retype_handles(graph, survey);
  for (const Op op : survey.ops()) {
    if (!op.is_erased() && op.name() == call_once && op.region_count() == 1) {
      drop_initializer(op, survey);
    }
  }
  Flow flow(survey);
  for (const Region function : graph.functions()) {
    flow.run(function);
  }
  retire_handles(graph, survey, copies);
}

}  // namespace detail::resources

GRAFT_ENTRY void resolve_variables(Graph& graph, const Kernels& kernels,
                                   const std::function<void(const std::string&)>& warn) {
  using namespace detail::resources;  // NOLINT(google-build-using-namespace)
  if (!detail::has_op(graph, [](Op op) { return find_access(op) != nullptr || op.name() == call_once; })) {
    return;
  }
  fold_constants(graph, kernels);  // For the initial values, and the shapes of what is written.
  Survey survey(graph);
  const std::unordered_set<std::string> guessed = complete(graph, survey);
  replace_resources(graph, survey);
  detail::prune_control_flow(graph);
  fold_constants(graph, kernels);
  for (const Resource& resource : survey.resources()) {
    if (!resource.problem.empty()) {
      detail::call_if_set(warn, resource.problem);
    }
  }
  walk(graph, [&](Op op) {
    if (op.is(tosa::variable_read) && op.result().is_used() && guessed.contains(op.attr<Text>("name"))) {
      detail::call_if_set(warn, str("the model gives variable ", detail::quote(op.attr<Text>("name")),
                                    " no initial value, so it starts as zeros"));
    }
  });
}

namespace detail {

inline void resolve_variables_pass(Graph& graph, const PassContext& context) {
  resolve_variables(graph, context.kernels, context.options.warn);
}

}  // namespace detail

#endif

}  // namespace graft
