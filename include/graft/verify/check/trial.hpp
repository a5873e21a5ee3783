// One trial of `check`: apply the rule to an example, run both graphs, and compare.
#pragma once

#include <optional>
#include <string>

#include "graft/ir/dump.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/pattern/declare.hpp"
#include "graft/rewrite/apply.hpp"
#include "graft/rewrite/cleanup.hpp"
#include "graft/verify/check/generate.hpp"
#include "graft/verify/check/outcome.hpp"
#include "graft/verify/check/slopes.hpp"
#include "graft/verify/check/tolerance.hpp"

namespace graft::detail {

inline Type infer_step(const Signature& op) { return op.type(0); }

/// A user for guards to find. It is dead code, and never runs.
inline constexpr auto dead_step = declare<"check.step">(operands<"x">, Trait::steps, infer_step);

/// About the time that a run takes, counted in elements.
inline std::int64_t work_of(const Graph& graph) {
  constexpr std::int64_t for_an_op = 300;
  std::int64_t work = 0;
  for_each_op(graph, [&](Op op) {
    for (std::size_t i = 0; i < op.result_count(); ++i) {
      work += for_an_op + op.result(i).type().size();
    }
  });
  return work;
}

class Trial {
 public:
  Trial(const Rule& rule, const Kernels& kernels) : rule_(rule), kernels_(kernels), interpreter_(kernels, 1) {
    if (rule.is_gradient()) {
      slopes_.emplace(kernels);
    }
  }

  /// The example's graph after one firing at its root, or else why there is none. For a gradient rule, that
  /// is the graph of `lay_out_gradients`.
  [[nodiscard]] std::optional<Graph> rewritten(const Example& example, Outcome& outcome,
                                               MissListener* listener = nullptr) const {
    Graph graph = example.graph.clone();
    const Op root(graph.main().storage(), example.root.id());
    std::optional<Error> refusal;
    const bool fired = rule_.is_gradient() ? lay_out_gradients(rule_, root, listener, refusal)
                                           : fire(graph, root, example.feeds_step, listener, refusal);
    // A driver rolls back what is ill-typed, which does no harm where the rule was never meant to fire.
    if (refusal && refusal->kind() == Error::Kind::invalid && !example.is_unusual) {
      outcome = {Outcome::Kind::wrong, "it matches, but " + refusal->cause()};
      return std::nullopt;
    }
    if (!fired) {
      outcome = {Outcome::Kind::not_fired, refusal ? refusal->cause() : ""};
      return std::nullopt;
    }
    remove_dead_code(graph);
    return graph;
  }

  Outcome run(const Example& example) {
    Outcome outcome{};
    const std::optional<Graph> after = rewritten(example, outcome);
    return judge(example, after, outcome);
  }

  /// Compares the example with what `rewritten` gave.
  Outcome judge(const Example& example, const std::optional<Graph>& after, const Outcome& outcome) {
    if (!after && outcome.kind != Outcome::Kind::wrong) {
      return outcome;
    }
    for (const Graph* graph : {&example.graph, after ? &*after : &example.graph}) {
      if (const Op op = without_kernel(*graph)) {
        return {Outcome::Kind::no_kernel, str("there is no kernel for ", op.name())};
      }
    }
    if (slopes_) {
      return after ? slopes_->judge(example.root, *after, example.inputs) : outcome;
    }
    Conditions conditions{rule_.options()};
    Tensors expected;
    try {
      expected = run_source(example, conditions);
    } catch (const Error& error) {
      interpreter_.on_result = nullptr;
      return {Outcome::Kind::skipped, "the left side fails to run: " + error.cause()};
    }
    if (!after) {
      // Only now: a left side that divides by zero may be ill-typed once that is plain to see.
      return outcome;
    }
    const bool wrapped = interpreter_.wrapped;
    if ((covers(conditions.assumed, Assumption::no_overflow) && wrapped) || !conditions.are_as_assumed()) {
      return {Outcome::Kind::skipped, "the data breaks what the rule assumes"};
    }
    try {
      Tolerance tolerance(example.graph, example.inputs, kernels_, conditions);
      interpreter_.reset_variables();
      const Outcome compared = compare(expected, interpreter_.run(*after, example.inputs), tolerance);
      return compared.kind == Outcome::Kind::wrong && tolerance.is_at_the_brink()
                 ? Outcome{Outcome::Kind::undecided, "a sum overflows in one order, and not in another"}
                 : compared;
    } catch (const Error& error) {
      // TOSA promises nothing where the source wraps. An overflow that the rule brought in is a fault.
      return wrapped && error.kind() == Error::Kind::overflow
                 ? Outcome{Outcome::Kind::skipped, "both sides overflow"}
                 : Outcome{Outcome::Kind::wrong, str("the result fails to run: ", error.what())};
    }
  }

  /// Both graphs and the inputs, for a report.
  [[nodiscard]] std::string show(const Example& example) const {
    std::string out = "before:\n" + dump(example.graph.main(), "  ");
    Outcome unused{};
    if (const std::optional<Graph> after = rewritten(example, unused)) {
      out += str("after:\n", dump(after->main(), "  "), example.inputs.empty() ? "" : "inputs:\n");
      const Values arguments = example.graph.main().arguments();
      for (std::size_t k = 0; k < arguments.size(); ++k) {
        const Type& type = arguments[k].type();
        out += str("  %", arguments[k].op().location().node, type.is_static() ? "" : str(" : ", type), " = ",
                   example.inputs[k], '\n');
      }
    }
    return out;
  }

 private:
  bool fire(Graph& graph, Op root, bool feeds_step, MissListener* listener,
            std::optional<Error>& refusal) const {
    if (feeds_step && root.result_count() > 0 && dtypes::floats.contains(root.result().dtype())) {
      Builder builder(graph);
      dead_step(builder, root.result());
    }
    Applier applier(graph, &kernels_, listener);
    // Half of the trials judge a right side as it is evaluated, and half its program.
    if (rule_.right_inputs().is_complete() && graph.op_id_bound() % 2 == 0) {
      applier.rehearse(rule_, root);
    }
    const bool fired = applier.apply(rule_, 0, root, [](const Firing& firing) {
      for (std::size_t i = 0; i < firing.replaced.size(); ++i) {
        firing.replaced[i].replace_uses(firing.replacements[i]);
      }
      return true;
    });
    refusal = applier.refusal();
    return fired;
  }

  [[nodiscard]] Op without_kernel(const Graph& graph) const {
    Op found;
    walk(graph, [&](Op op) {
      found = op.is(builtin::constant) || kernels_.find(op.spec()) != nullptr ? found : op;
    });
    return found;
  }

  Tensors run_source(const Example& example, Conditions& conditions) {
    interpreter_.wrapped = false;
    interpreter_.reset_variables();
    interpreter_.on_result = [&](Value value, const Tensor& tensor) {
      conditions.note(value, as_pairs(tensor));
    };
    Tensors results = interpreter_.run(example.graph, example.inputs);
    interpreter_.on_result = nullptr;
    return results;
  }

  static std::optional<std::string> difference(const Tensor& expected, const Tensor& actual, std::size_t k,
                                               Tolerance& tolerance, bool is_complex = false) {
    if (expected.type() != actual.type()) {
      return "has another type";
    }
    if (expected == actual) {
      return std::nullopt;
    }
    if (expected.dtype() == DType::complex64) {
      return difference(as_pairs(expected), as_pairs(actual), k, tolerance, true);
    }
    const bool is_float = dtypes::floats.contains(expected.dtype());
    for (std::int64_t at = 0; at < expected.size(); ++at) {
      if (is_float ? !tolerance.allows(expected.at<double>(at), actual.at<double>(at), k, at,
                                       is_complex ? expected.at<double>(at ^ 1) : 0)
                   : expected.at<std::int64_t>(at) != actual.at<std::int64_t>(at)) {
        constexpr std::int64_t shown = 24;
        return str("differs at element ", at,
                   at < shown ? ""
                              : str(", which is ", element_text(actual, at), " and not ",
                                    element_text(expected, at)));
      }
    }
    return std::nullopt;
  }

  static Outcome compare(const Tensors& expected, const Tensors& actual, Tolerance& tolerance) {
    for (std::size_t k = 0; k < expected.size(); ++k) {
      if (const std::optional<std::string> found = difference(expected[k], actual[k], k, tolerance)) {
        return {Outcome::Kind::wrong,
                str("result ", k, ' ', *found, "\n  expected ", expected[k], "\n  but got  ", actual[k])};
      }
    }
    return {Outcome::Kind::agrees};
  }

  const Rule& rule_;
  const Kernels& kernels_;
  Interpreter interpreter_;
  std::optional<SlopeJudge> slopes_;
};

}  // namespace graft::detail
