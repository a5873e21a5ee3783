// Runs a graph and its lowering on the same inputs, and compares what they give.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graft/dialect/tosa/variables.hpp"
#include "graft/ir/entry.hpp"
#include "graft/kernels/steps.hpp"
#include "graft/verify/compare.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_CHECKER)
#include "graft/verify/precise.hpp"
#endif

namespace graft {

/// What `verify` found.
struct Verification {
  /// One result of the entry.
  struct Output {
    std::string name;       ///< As from `output_names`.
    Type type;              ///< In the source graph.
    Comparison comparison;  ///< Of the lowered graph's result with the source's.
  };

  /// In the order of the results.
  std::vector<Output> outputs;
  /// Why agreement on some output is weak evidence, if it is.
  std::vector<std::string> warnings;

  /// Whether any output is outside its tolerance.
  [[nodiscard]] bool differs() const {
    return std::any_of(outputs.begin(), outputs.end(),
                       [](const Output& output) { return !output.comparison.agrees(); });
  }

  /// Whether no output differs, and some finite number was compared. NaN for NaN alone proves nothing.
  [[nodiscard]] bool agrees() const {
    return !differs() && std::any_of(outputs.begin(), outputs.end(),
                                     [](const Output& output) { return output.comparison.finite != 0; });
  }
};

namespace detail {

/// `ports` are as for `run_steps`. Without steps, it makes one call.
inline Tensors run_side(std::string_view side, const Graph& graph, const Kernels& kernels, Tensors inputs,
                        std::optional<std::int64_t> steps, const Tensors& ports = {}) {
  try {
    Interpreter interpreter(kernels);
    if (steps) {
      return run_steps(interpreter, graph, inputs, *steps, ports);
    }
    inputs.insert(inputs.end(), ports.begin(), ports.end());
    Tensors results = interpreter.run(graph, std::move(inputs));
    results.erase(results.end() - std::min(std::ssize(ports), std::ssize(results)), results.end());
    return results;
  } catch (const Error& error) {
    throw Error(error.kind(), str(error.cause(), " (while running the ", side, " graph)"), error.place());
  }
}

/// Whether some elements are 1 and all others 0, within the tolerance, as after a softmax of large logits.
inline bool is_saturated(const Tensor& expected, double tolerance) {
  const std::vector<double> elements = expected.to_vector<double>();
  const auto count_near = [&](double value) {
    return std::count_if(elements.begin(), elements.end(),
                         [&](double element) { return std::fabs(element - value) < tolerance; });
  };
  const auto ones = count_near(1);
  return ones != 0 && ones + count_near(0) == expected.size();
}

/// What would let a wrong graph give this result too; empty if nothing stands out.
inline std::string weakness(const Tensor& expected, const Comparison& comparison) {
  if (2 * comparison.finite < expected.size()) {
    return str("is NaN or infinite in ", expected.size() - comparison.finite, " of ", expected.size(),
               " elements");
  }
  if (expected.size() > 1 && expected.is_uniform()) {
    return str("is ", element_text(expected, 0), " everywhere");
  }
  return is_saturated(expected, default_tolerance(expected.dtype())) ? "is saturated at 0 and 1" : "";
}

}  // namespace detail

/// `kernels` must cover both graphs. Throws if either cannot run. `tolerance` is as for `compare`. Without
/// one, an f32 result also agrees if it is about as near to a run in f64 as the source's is. It is then
/// compared with that run.
GRAFT_ENTRY Verification verify(const Graph& source, const Graph& lowered, const Kernels& kernels,
                                const Tensors& inputs, std::optional<double> tolerance = {});

/// The same over `steps` calls, with inputs and results as for `run_steps`. Where `lowered` has state ports,
/// they start as the source's variables do, and each call is given what the last one gave.
GRAFT_ENTRY Verification verify_steps(const Graph& source, const Graph& lowered, const Kernels& kernels,
                                      const Tensors& inputs, std::int64_t steps,
                                      std::optional<double> tolerance = {});

/// One line for each output, with its largest error beside its tolerance.
inline std::string to_string(const Verification& verification) {
  std::string out;
  for (const auto& [name, type, comparison] : verification.outputs) {
    out += str("output ", detail::quote(name), " (", type, ") ", comparison.agrees() ? "agrees" : "differs",
               ": ", comparison, '\n');
  }
  return out;
}

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_CHECKER)

namespace detail {

/// The initial values of the source's variables that are inputs of the lowered graph, in the order of those.
inline Tensors state_ports(const Graph& source, const Graph& lowered) {
  std::unordered_map<std::string, Tensor> initial;
  for (const Variable& variable : variables_of(source)) {
    initial.emplace(variable.name, variable.initial);
  }
  const std::vector<std::string> names = input_names(lowered.main());
  Tensors ports;
  for (std::size_t i = source.main().arguments().size(); i < names.size() && initial.contains(names[i]);
       ++i) {
    ports.push_back(initial.at(names[i]));
  }
  return ports;
}

/// The comparison of `actual` with the precise result, if the source's own rounding explains the difference.
inline std::optional<Comparison> within_rounding(const Tensor& precise, const Tensor& expected,
                                                 const Tensor& actual) {
  // Two runs have errors of one order, and the largest of them varies. A source that is mostly noise shows
  // nothing.
  constexpr double times_the_noise = 4;
  constexpr double most_noise = 100 * default_tolerance(DType::f32);
  const double noise = compare(precise, expected.cast(DType::f64)).error;
  const Comparison comparison = compare(precise, actual.cast(DType::f64), times_the_noise * noise);
  return noise <= most_noise && comparison.agrees() ? std::optional(comparison) : std::nullopt;
}

inline Verification verify_calls(const Graph& source, const Graph& lowered, const Kernels& kernels,
                                 const Tensors& inputs, std::optional<std::int64_t> steps,
                                 std::optional<double> tolerance) {
  const Tensors expected = run_side("source", source, kernels, inputs, steps);
  const Tensors actual = run_side("lowered", lowered, kernels, inputs, steps, state_ports(source, lowered));
  require(actual.size() == expected.size(), "the lowered graph has ", actual.size(), " results, expected ",
          expected.size());
  const std::vector<std::string> names = output_names(source.main());
  Verification out;
  std::optional<Tensors> precise;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    Comparison comparison = compare(expected[i], actual[i], tolerance);
    if (!comparison.agrees() && std::isfinite(comparison.error) && expected[i].dtype() == DType::f32 &&
        !tolerance && !steps) {
      precise = precise ? precise : run_precisely(source, kernels, inputs);
      if (const auto forgiven =
              precise ? within_rounding((*precise)[i], expected[i], actual[i]) : std::nullopt) {
        out.warnings.push_back(str(
            "output ", quote(names[i]), " is ", three_digits(comparison.error),
            " from the source's, whose own rounding is of that order, so it was compared with a run in f64"));
        comparison = *forgiven;
      }
    }
    const std::string weakness =
        comparison.agrees() ? detail::weakness(detail::as_pairs(expected[i]), comparison) : "";
    if (!weakness.empty()) {
      out.warnings.push_back(
          str("output ", detail::quote(names[i]), ' ', weakness, ", so these inputs test little of it"));
    }
    out.outputs.push_back({names[i], expected[i].type(), comparison});
  }
  return out;
}

}  // namespace detail

GRAFT_ENTRY Verification verify(const Graph& source, const Graph& lowered, const Kernels& kernels,
                                const Tensors& inputs, std::optional<double> tolerance) {
  return detail::verify_calls(source, lowered, kernels, inputs, std::nullopt, tolerance);
}

GRAFT_ENTRY Verification verify_steps(const Graph& source, const Graph& lowered, const Kernels& kernels,
                                      const Tensors& inputs, std::int64_t steps,
                                      std::optional<double> tolerance) {
  return detail::verify_calls(source, lowered, kernels, inputs, steps, tolerance);
}

#endif

}  // namespace graft
