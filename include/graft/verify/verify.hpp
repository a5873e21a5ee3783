// Runs a graph and its lowering on the same inputs, and compares what they give.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/entry.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/verify/compare.hpp"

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

inline Tensors run_side(std::string_view side, const Graph& graph, const Kernels& kernels,
                        const Tensors& inputs) {
  try {
    return run(graph, kernels, inputs);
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

/// `kernels` must cover both graphs. Throws if either cannot run. `tolerance` is as for `compare`.
GRAFT_ENTRY Verification verify(const Graph& source, const Graph& lowered, const Kernels& kernels,
                                const Tensors& inputs, std::optional<double> tolerance = {});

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

GRAFT_ENTRY Verification verify(const Graph& source, const Graph& lowered, const Kernels& kernels,
                                const Tensors& inputs, std::optional<double> tolerance) {
  const Tensors expected = detail::run_side("source", source, kernels, inputs);
  const Tensors actual = detail::run_side("lowered", lowered, kernels, inputs);
  require(actual.size() == expected.size(), "the lowered graph has ", actual.size(), " results, expected ",
          expected.size());
  const std::vector<std::string> names = output_names(source.main());
  Verification out;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Comparison comparison = compare(expected[i], actual[i], tolerance);
    const std::string weakness = comparison.agrees() ? detail::weakness(expected[i], comparison) : "";
    if (!weakness.empty()) {
      out.warnings.push_back(
          str("output ", detail::quote(names[i]), ' ', weakness, ", so these inputs test little of it"));
    }
    out.outputs.push_back({names[i], expected[i].type(), comparison});
  }
  return out;
}

#endif

}  // namespace graft
