// An elementwise rule as a finite list of cases, if they stand for all that the rule can do.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/verify/prove/case.hpp"

namespace graft::detail {

inline bool has_quantized_values(const Graph& graph) {
  const auto is_quantized = [](Value value) { return value.type().is_quantized(); };
  return std::ranges::any_of(graph.main().arguments(), is_quantized) ||
         has_op(graph, [&](Op op) { return std::ranges::any_of(op.results(), is_quantized); });
}

/// Tells a guard that does not hold from a right side that declines.
struct GuardWatch final : MissListener {
  bool has_failed = false;

  void missed(const Miss& miss) override { has_failed = has_failed || miss.kind == Miss::Kind::guard; }
};

/// Whether a right side that declines a case may yet take some graph of it: one with other shapes, with
/// constants in the place of inputs, or with other attributes.
inline bool may_take_more(const CaseRecipe& recipe, const Case& left, std::string_view refusal) {
  const auto needs_shapes = [](const Node& node) {
    return node.form == Form::op && !is_elementwise(*node.op);
  };
  Tensors ones;
  for (const Unknown& unknown : left.unknowns) {
    ones.push_back(Tensor::splat(Type(unknown.dtype, {1}), 1));
  }
  // A refusal that the numbers do not change is one of the element types.
  Outcome with_numbers{};
  return std::ranges::any_of(recipe.rule().right().subtree(), needs_shapes) ||
         recipe.right(recipe.left(1, &ones), with_numbers) || with_numbers.reason != refusal;
}

/// Whether the right side ignores an input, which may then broadcast only the left. The engine sees that by
/// the types, but only if they are static.
inline bool may_lose_a_broadcast(const Case& left, const Graph& right) {
  const auto fixes_the_shape = [&](const Node* guard) {
    const auto is_result = [](const Node& node) { return node.form == Form::variable && node.slot == 0; };
    const bool has_result = std::ranges::any_of(guard->subtree(), is_result);
    return guard->form == Form::call &&
           (guard->name == "broadcasts_to_result" || (guard->name == "is_static" && has_result) ||
            (guard->name == "same_shape" && (has_result || left.unknowns.size() == 2)));
  };
  const Values arguments = right.main().arguments();
  bool ignores = false;
  for (std::size_t i = 0; const Unknown& unknown : left.unknowns) {
    ignores = (unknown.operand && !arguments[i++].is_used() && !unknown.is_constant) || ignores;
  }
  return ignores && right.main().results().front().constant() == nullptr &&
         std::ranges::none_of(left.dropped, fixes_the_shape);
}

/// All the cases in which the rule can fire; none unless it is elementwise in each, and they are few.
inline std::vector<CaseRecipe> cases_of(const Rule& rule, const Kernels& kernels) {
  constexpr std::size_t most_paths = 200'000;
  constexpr std::size_t most_cases = 400;
  std::vector<CaseRecipe> cases;
  Coverage coverage(rule);
  std::size_t paths = 0;
  for (std::optional<Ints> path = Ints(); path; ++paths) {
    Enumeration choices({}, *std::move(path));
    coverage.start();
    std::optional<Case> left;
    try {
      left = CaseBuilder(rule, choices, 1, nullptr, &coverage).run();
    } catch (const Error&) {
      left.reset();
    }
    path = choices.next();
    if (paths > most_paths || cases.size() > most_cases || (left && !left->is_scalar)) {
      return {};
    }
    CaseRecipe recipe(rule, kernels, choices.taken().choices);
    Outcome outcome{};
    if (!left) {
      continue;
    }
    GuardWatch guards;
    const std::optional<Graph> right = recipe.right(*left, outcome, &guards);
    if (right ? has_quantized_values(left->example.graph) || may_lose_a_broadcast(*left, *right) ||
                    has_op(*right, std::not_fn(works_on_single_numbers))
              : outcome.kind == Outcome::Kind::not_fired && !guards.has_failed &&
                    may_take_more(recipe, *left, outcome.reason)) {
      return {};
    }
    if (right || outcome.kind == Outcome::Kind::wrong) {
      coverage.commit();
      cases.push_back(std::move(recipe));
    }
  }
  // An op that takes no vectors would leave its alternative out.
  const auto is_missed = [](const Branch& branch) {
    return branch.fork->form != Form::if_else && branch.trials == 0;
  };
  return std::ranges::any_of(coverage.branches(), is_missed) ? std::vector<CaseRecipe>() : cases;
}

}  // namespace graft::detail
