// One named step that changes a whole graph, and what it may use while it runs.
#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graft/rewrite/legalize.hpp"

namespace graft {

class Pass;

/// How a pipeline runs.
struct PipelineOptions {
  /// What the rules marked `assuming` may take for true.
  Assumption granted = Assumption::none;
  /// Leave what cannot be lowered in place, and list it, instead of throwing.
  bool partial = false;
  /// Sees each rewrite just before it takes effect.
  std::function<void(const Firing&)> observer{};
  /// Told when a port changes its type, a result may be inexact, or a host's rule has no effect.
  std::function<void(const std::string&)> warn{};
  /// These see the graph on each side of every pass.
  std::function<void(const Pass&, const Graph&)> before_pass{};
  std::function<void(const Pass&, const Graph&)> after_pass{};
};

/// What a pipeline did.
struct PipelineReport {
  /// How often each rule fired.
  RuleCounts counts;
  /// Empty unless the lowering was partial.
  std::vector<Leftover> leftovers;
};

namespace detail {

template <std::destructible... Arguments>
void call_if_set(const std::function<void(const Arguments&...)>& hook, const Arguments&... arguments) {
  if (hook) {
    hook(arguments...);
  }
}

/// What the passes of one pipeline have in common.
struct Groundwork {
  Kernels kernels{};
  /// The target's say in rewrites, if there is one.
  std::function<std::optional<std::string>(const Firing&)> object_to{};
  std::function<bool(Op)> keeps_unfolded{};
};

/// Why one of a host's rules may not have had its effect.
struct Doubt {
  std::string warning;
  bool stands_if_it_fired = false;
};

/// What one run of a pipeline keeps from pass to pass.
struct Proceedings {
  const Groundwork& groundwork;
  const std::vector<Pass>& passes;
  PipelineReport report{};
  std::map<std::string_view, Doubt> doubts{};  // By the name of the rule.
};

}  // namespace detail

/// What a pass is given besides the graph.
struct PassContext {
  const Kernels& kernels;          ///< The pipeline's, for folding.
  const PipelineOptions& options;  ///< As given to `Pipeline::run`.
  detail::Proceedings& run;        ///< For graft's own passes.

  /// Passes a warning on to whoever asked for them.
  void warn(const std::string& message) const { detail::call_if_set(options.warn, message); }
};

/// A step of a pipeline. Make one with `pass`.
class Pass {
 public:
  /// What does the work.
  using Function = std::function<void(Graph&, const PassContext&)>;

  /// `rules` are those that `function` applies, if it does.
  Pass(std::string name, std::string purpose, Function function, RuleSet rules = {})
      : name_(std::move(name)),
        purpose_(std::move(purpose)),
        function_(std::move(function)),
        rules_(std::move(rules)) {}

  /// As given.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& purpose() const { return purpose_; }
  [[nodiscard]] const RuleSet& rules() const { return rules_; }

  /// Only a pipeline has a context to give.
  void operator()(Graph& graph, const PassContext& context) const { function_(graph, context); }

 private:
  std::string name_;
  std::string purpose_;
  Function function_;
  RuleSet rules_;
};

/// A pass that calls a function of the graph and the context. `purpose` is a phrase for listings.
template <std::invocable<Graph&, const PassContext&> Function>
Pass pass(std::string name, Function function, std::string purpose = {}) {
  return {std::move(name), std::move(purpose), std::move(function)};
}

/// The same for a function of the graph alone.
inline Pass pass(std::string name, std::function<void(Graph&)> function, std::string purpose = {}) {
  return {
      std::move(name), std::move(purpose),
      [function = std::move(function)](Graph& graph, const PassContext& /*context*/) { function(graph); }};
}

}  // namespace graft
