// Finds the source node, and the rule or the pass, behind a wrong result.
//
// The source runs once and keeps every value. A clone, which has the same ids, is then rewritten again, and
// each firing's new ops run on the source's own values, so an error upstream cannot make a rule look wrong.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graft/ir/entry.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/passes/pipeline.hpp"
#include "graft/verify/compare.hpp"

namespace graft {

/// The first source node that diverges.
struct Blame {
  /// As from `Op::place`.
  std::string place;
  /// Empty if no rule rewrote the node.
  std::string rule;
  /// The worst difference, or the error in running.
  std::string reason;
  /// Whether the rule is wrong on the source's own values. If not, errors added up on the way here.
  bool is_rule_at_fault = false;
  /// Of a pipeline: the pass in which the rule fired, or else the first after which the results differ.
  std::string pass{};
};

/// One sentence with the node, the rule and the reason.
inline std::string to_string(const Blame& blame) {
  const std::string start = str("the first node that diverges is ", blame.place);
  const std::string pass = detail::quote(blame.pass);
  if (blame.is_rule_at_fault) {
    return str(start, ", where rule '", blame.rule, "' is at fault: ", blame.reason,
               blame.pass.empty() ? "" : str(" (in pass ", pass, ')'));
  }
  return str(
      start, blame.rule.empty() ? "" : str(", which rule '", blame.rule, "' rewrote"), ": ", blame.reason,
      "; no single rewrite was found at fault, so errors may have added up",
      blame.pass.empty() ? "" : str(", or pass ", pass, " is wrong: the results first differ after it"));
}

/// Rewrites a graph in place, and shows each firing to the observer.
using ObservedPass = std::function<void(Graph&, const std::function<void(const Firing&)>& observer)>;

/// Applies `pass` to a clone of `source`, and finds the first node whose value changes on these inputs.
/// Gives nothing if none does, or if the source itself cannot run. It holds all values in memory.
/// `tolerance` is as for `compare`.
GRAFT_ENTRY std::optional<Blame> blame(const Graph& source, const ObservedPass& pass, const Kernels& kernels,
                                       const Tensors& inputs, std::optional<double> tolerance = {});

/// The same for a pipeline. It also names the pass, whether that is a set of rules or not.
GRAFT_ENTRY std::optional<Blame> blame(const Graph& source, const Pipeline& pipeline, const Kernels& kernels,
                                       const Tensors& inputs, std::optional<double> tolerance = {},
                                       Assumption granted = Assumption::none);

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_CHECKER)

namespace detail {

class Blamer {
 public:
  Blamer(const Graph& source, const Kernels& kernels, const Tensors& inputs, std::optional<double> tolerance)
      : source_(source), kernels_(kernels), inputs_(inputs), tolerance_(tolerance) {}

  std::optional<Blame> run(const ObservedPass& pass) {
    if (!run_source()) {
      return std::nullopt;
    }
    Graph rewritten = source_.clone();
    pass(rewritten, [&](const Firing& firing) { observe(firing); });
    return verdict(rewritten);
  }

  /// Runs the graph after each pass, and looks no further than the first that changes its results. Later
  /// rules would be judged on values that the graph no longer has.
  std::optional<Blame> run(const Pipeline& pipeline, Assumption granted) {
    if (!run_source()) {
      return std::nullopt;
    }
    std::optional<Blame> found;
    const auto judge_pass = [&](const Pass& /*pass*/, const Graph& graph) {
      if (!found && !gives_results(graph)) {
        found = verdict(graph);
      }
    };
    Graph rewritten = source_.clone();
    pipeline.run(rewritten,
                 {.granted = granted,
                  .partial = true,
                  .observer = [&](const Firing& firing) { return found ? void() : observe(firing); },
                  .before_pass = [&](const Pass& pass, const Graph& /*graph*/) { pass_ = pass.name(); },
                  .after_pass = judge_pass});
    pass_.clear();
    return found ? found : verdict(rewritten);
  }

 private:
  bool run_source() {
    walk(source_, [&](Op op) {
      origins_[op.id()] = nodes_.size();
      nodes_.push_back({op});
    });
    Interpreter interpreter(kernels_);
    std::size_t clock = 0;
    interpreter.on_result = [&](Value value, const Tensor& tensor) {
      expected_.insert_or_assign(value.id(), Known{tensor, ++clock});
    };
    try {
      results_ = interpreter.run(source_, inputs_);
    } catch (const Error&) {
      return false;
    }
    known_ = expected_;
    return true;
  }

  [[nodiscard]] bool gives_results(const Graph& graph) const {
    try {
      return std::ranges::equal(
          results_, graft::run(graph, kernels_, inputs_),
          [&](const Tensor& want, const Tensor& got) { return compare(want, got, tolerance_).agrees(); });
    } catch (const Error&) {
      return false;
    }
  }

  [[nodiscard]] std::optional<Blame> verdict(const Graph& rewritten) const {
    // A wrong rewrite can make later ones look wrong, but only at its own node or downstream.
    for (const SourceNode& node : nodes_) {
      if (node.fault) {
        return node.fault;
      }
    }
    return first_divergence(rewritten);
  }

  struct Known {
    Tensor tensor;
    /// When it was last computed. In a loop, a value newer than an op is not what that op saw.
    std::size_t time;
  };

  struct SourceNode {
    Op op;
    std::string rule{};
    std::optional<Blame> fault{};
  };

  void observe(const Firing& firing) {
    const auto origin = origins_.find(firing.roots.front().id());
    if (origin == origins_.end()) {
      return;
    }
    const std::size_t index = origin->second;
    for (const Op op : firing.created) {
      origins_[op.id()] = index;
    }
    SourceNode& node = nodes_[index];
    if (node.rule.empty()) {
      node.rule = firing.rule.name();
    }
    if (std::string reason = judge(firing); !reason.empty() && !node.fault) {
      node.fault = {node.op.place(), str(firing.rule.name()), std::move(reason), true, pass_};
    }
    hand_over(firing);
  }

  /// What is wrong with a firing. Empty if nothing is, or if it lies in a branch that did not run.
  std::string judge(const Firing& firing) {
    std::size_t now = 0;
    for (const Value value : firing.replaced) {
      const auto found = known_.find(value.id());
      now = std::max(now, found == known_.end() ? 0 : found->second.time);
    }
    if (now == 0) {
      return {};
    }
    try {
      for (const Op op : firing.created) {
        evaluate(op, now);
      }
    } catch (const Error& error) {
      return "what it makes cannot run: " + error.cause();
    }
    for (std::size_t i = 0; i < firing.replaced.size(); ++i) {
      const Tensor* before = look_up(firing.replaced[i], now);
      const Tensor* after = look_up(firing.replacements[i], now);
      if (before != nullptr && after != nullptr) {
        if (const Comparison comparison = compare(*before, *after, tolerance_); !comparison.agrees()) {
          return comparison.difference;
        }
      }
    }
    return {};
  }

  /// Leaves the results unknown if an operand is, or if the op cannot run on its own.
  void evaluate(Op op, std::size_t now) {
    if (op.region_count() != 0 || kernels_.find(op.spec()) == nullptr) {
      return;
    }
    Tensors operands;
    for (const Value operand : op.operands()) {
      const Tensor* tensor = look_up(operand, now);
      if (tensor == nullptr) {
        return;
      }
      operands.push_back(*tensor);
    }
    Runtime runtime;
    const Tensors results = kernels_.evaluate(op, std::move(operands), runtime);
    for (std::size_t i = 0; i < results.size(); ++i) {
      known_.insert_or_assign(op.result(i).id(), Known{results[i], now});
    }
  }

  /// Folding makes constants between firings, and they speak for themselves.
  [[nodiscard]] const Tensor* look_up(Value value, std::size_t now) const {
    const auto found = known_.find(value.id());
    return found != known_.end() && found->second.time <= now ? &found->second.tensor : value.constant();
  }

  /// A new value stands for the one it replaces, so its users still get the source's elements.
  void hand_over(const Firing& firing) {
    for (std::size_t i = 0; i < firing.replaced.size(); ++i) {
      const Value replacement = firing.replacements[i];
      successors_[firing.replaced[i].id()] = replacement.id();
      const auto old = known_.extract(firing.replaced[i].id());
      if (old &&
          std::find(firing.created.begin(), firing.created.end(), replacement.op()) != firing.created.end()) {
        known_.insert_or_assign(replacement.id(), old.mapped());
      }
    }
  }

  [[nodiscard]] Id final_form(Id value) const {
    for (auto next = successors_.find(value); next != successors_.end(); next = successors_.find(value)) {
      value = next->second;
    }
    return value;
  }

  /// Runs the rewritten graph as a whole. A value that was fused, folded or merged has no counterpart
  /// there, and its users answer for it.
  [[nodiscard]] std::optional<Blame> first_divergence(const Graph& rewritten) const {
    std::unordered_map<Id, Tensor> actual;
    Interpreter interpreter(kernels_);
    interpreter.on_result = [&](Value value, const Tensor& tensor) {
      actual.insert_or_assign(value.id(), tensor);
    };
    std::optional<Error> failure;
    try {
      const Tensors results = interpreter.run(rewritten, inputs_);
      const Values outputs = source_.main().results();
      for (std::size_t i = 0; i < std::min(results.size(), outputs.size()); ++i) {
        actual.insert_or_assign(final_form(outputs[i].id()), results[i]);
      }
    } catch (const Error& error) {
      failure = error;
    }
    for (const SourceNode& node : nodes_) {
      if (std::string reason = difference(node.op, actual); !reason.empty()) {
        return Blame{node.op.place(), node.rule, std::move(reason), false, pass_};
      }
      if (failure && failure->place() == node.op.place()) {
        return Blame{node.op.place(), node.rule, failure->cause(), false, pass_};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string difference(Op op, const std::unordered_map<Id, Tensor>& actual) const {
    for (const Value result : op.results()) {
      const auto before = expected_.find(result.id());
      const auto after = actual.find(final_form(result.id()));
      if (before != expected_.end() && after != actual.end()) {
        if (const Comparison comparison = compare(before->second.tensor, after->second, tolerance_);
            !comparison.agrees()) {
          return comparison.difference;
        }
      }
    }
    return {};
  }

  const Graph& source_;
  const Kernels& kernels_;
  const Tensors& inputs_;
  std::optional<double> tolerance_;
  Tensors results_;                              // The source's.
  std::string pass_;                             // The one that is running.
  std::vector<SourceNode> nodes_;                // Producers first.
  std::unordered_map<Id, std::size_t> origins_;  // From an op to the node that it comes from.
  std::unordered_map<Id, Known> expected_;       // The source's values.
  std::unordered_map<Id, Known> known_;          // Those of the graph being rewritten.
  std::unordered_map<Id, Id> successors_;
};

}  // namespace detail

GRAFT_ENTRY std::optional<Blame> blame(const Graph& source, const ObservedPass& pass, const Kernels& kernels,
                                       const Tensors& inputs, std::optional<double> tolerance) {
  return detail::Blamer(source, kernels, inputs, tolerance).run(pass);
}

GRAFT_ENTRY std::optional<Blame> blame(const Graph& source, const Pipeline& pipeline, const Kernels& kernels,
                                       const Tensors& inputs, std::optional<double> tolerance,
                                       Assumption granted) {
  return detail::Blamer(source, kernels, inputs, tolerance).run(pipeline, granted);
}

#endif

}  // namespace graft
