// One trial of `check`: apply the rule to an example, run both graphs, and compare.
#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "graft/kernels/interpreter.hpp"
#include "graft/rewrite/apply.hpp"
#include "graft/rewrite/cleanup.hpp"
#include "graft/verify/check/generate.hpp"

namespace graft::detail {

struct Outcome {
  enum class Kind : std::uint8_t {
    not_fired,
    skipped,  ///< The source is undefined on these inputs, or they break what the rule assumes.
    agrees,
    wrong,
    no_kernel,
  };
  Kind kind;
  std::string reason{};
};

/// What a run of the source graph met on the way, which sets the tolerance.
struct Conditions {
  double largest = 0;
  double tolerance = 0;
  bool finite = true;

  /// Rounding errors grow with the largest number in play, and with the coarsest type.
  void note(const Tensor& tensor) {
    if (!dtypes::floats.contains(tensor.dtype())) {
      return;
    }
    tolerance = std::max(tolerance,
                         tensor.dtype() == DType::f16 ? 8e-3 : (tensor.dtype() == DType::f32 ? 1e-5 : 1e-12));
    for (const double element : tensor.to_vector<double>()) {
      finite = finite && std::isfinite(element);
      largest = std::isfinite(element) ? std::max(largest, std::fabs(element)) : largest;
    }
  }

  [[nodiscard]] bool agree(const Tensor& expected, const Tensor& actual, std::int64_t position) const {
    if (!dtypes::floats.contains(expected.dtype())) {
      return expected.at<std::int64_t>(position) == actual.at<std::int64_t>(position);
    }
    const auto want = expected.at<double>(position);
    const auto got = actual.at<double>(position);
    return want == got || (std::isnan(want) && std::isnan(got)) ||
           std::fabs(want - got) <= tolerance * std::max(largest, 1.0);
  }
};

class Trial {
 public:
  Trial(const Rule& rule, const Kernels& kernels) : rule_(rule), kernels_(kernels), interpreter_(kernels) {}

  /// The example's graph after one firing at its root, or else why there is none.
  [[nodiscard]] std::optional<Graph> rewritten(const Example& example, Outcome& outcome) const {
    Graph graph = example.graph.clone();
    Applier applier(graph);
    const bool fired =
        applier.apply(rule_, 0, Op(graph.main().storage(), example.root.id()), [](const Firing& firing) {
          for (std::size_t i = 0; i < firing.replaced.size(); ++i) {
            firing.replaced[i].replace_uses(firing.replacements[i]);
          }
          return true;
        });
    if (const std::optional<Error>& refusal = applier.refusal();
        refusal && refusal->kind() == Error::Kind::invalid) {
      outcome = {Outcome::Kind::wrong, "it matches, but " + refusal->cause()};
      return std::nullopt;
    }
    if (!fired) {
      outcome = {Outcome::Kind::not_fired};
      return std::nullopt;
    }
    remove_dead_code(graph);
    return graph;
  }

  Outcome run(const Example& example) {
    Outcome outcome{};
    const std::optional<Graph> after = rewritten(example, outcome);
    if (!after) {
      return outcome;
    }
    for (const Graph* graph : {&example.graph, &*after}) {
      if (const Op op = without_kernel(*graph)) {
        return {Outcome::Kind::no_kernel, str("there is no kernel for ", op.name())};
      }
    }
    Conditions conditions;
    const std::optional<Tensors> expected = run_source(example, conditions);
    if (!expected) {
      return {Outcome::Kind::skipped};
    }
    const bool wrapped = interpreter_.wrapped;
    try {
      return compare(*expected, interpreter_.run(*after, example.inputs), conditions);
    } catch (const Error& error) {
      // TOSA promises nothing where the source wraps. An overflow that the rule brought in is a fault.
      return wrapped && error.kind() == Error::Kind::overflow
                 ? Outcome{Outcome::Kind::skipped}
                 : Outcome{Outcome::Kind::wrong, str("the result fails to run: ", error.what())};
    }
  }

  [[nodiscard]] Assumption assumed() const { return rule_.options().assumed | rule_.options().exact_if; }

 private:
  [[nodiscard]] Op without_kernel(const Graph& graph) const {
    Op found;
    walk(graph, [&](Op op) {
      found = op.is(builtin::constant) || kernels_.find(op.spec()) != nullptr ? found : op;
    });
    return found;
  }

  std::optional<Tensors> run_source(const Example& example, Conditions& conditions) {
    std::optional<Tensors> results;
    interpreter_.wrapped = false;
    interpreter_.on_result = [&](Value /*value*/, const Tensor& tensor) { conditions.note(tensor); };
    try {
      results = interpreter_.run(example.graph, example.inputs);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): such as a division by zero; there is nothing to
                              // compare.
    }
    interpreter_.on_result = nullptr;
    const bool needs_finite =
        covers(assumed(), Assumption::finite) || covers(assumed(), Assumption::moderate);
    const bool broken = (needs_finite && !conditions.finite) ||
                        (covers(assumed(), Assumption::no_overflow) && interpreter_.wrapped);
    return broken ? std::nullopt : results;
  }

  static Outcome compare(const Tensors& expected, const Tensors& actual, const Conditions& conditions) {
    for (std::size_t k = 0; k < expected.size(); ++k) {
      for (std::int64_t position = 0; position < expected[k].size(); ++position) {
        if (!conditions.agree(expected[k], actual[k], position)) {
          return {Outcome::Kind::wrong, str("result ", k, " differs at element ", position, "\n  expected ",
                                            expected[k], "\n  but got  ", actual[k])};
        }
      }
    }
    return {Outcome::Kind::agrees};
  }

  const Rule& rule_;
  const Kernels& kernels_;
  Interpreter interpreter_;
};

}  // namespace graft::detail
