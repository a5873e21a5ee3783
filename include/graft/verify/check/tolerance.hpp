// How far a rewritten graph's floats may lie from the source's. Each element gets its own allowance, so a
// huge number loosens only the results that it can round.
#pragma once

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <vector>

#include "graft/ir/graph.hpp"
#include "graft/ir/kernel.hpp"
#include "graft/verify/check/random.hpp"

namespace graft::detail {

/// What a run of the source graph met on the way.
struct Conditions {
  double largest = 0;
  /// Relative, for the coarsest type in play.
  double rounding = 0;
  bool finite = true;

  void note(const Tensor& tensor) {
    const DType dtype = tensor.dtype();
    if (!dtypes::floats.contains(dtype)) {
      return;
    }
    rounding = std::max(rounding, dtype == DType::f16 ? 8e-3 : (dtype == DType::f32 ? 1e-5 : 1e-12));
    for (const double element : tensor.to_vector<double>()) {
      finite = finite && std::isfinite(element);
      largest = std::isfinite(element) ? std::max(largest, std::fabs(element)) : largest;
    }
  }
};

/// Allows each element its own rounding, and as much again as it moves when every float in the source graph
/// is off by a rounding error. That covers sums that cancel, without knowing anything about ops.
class Tolerance {
 public:
  Tolerance(const Graph& source, const Tensors& inputs, const Kernels& kernels, const Conditions& conditions)
      : source_(source), inputs_(inputs), kernels_(kernels), conditions_(conditions) {}

  /// For the element at `position` of the graph's result number `result`.
  bool allows(double expected, double actual, std::size_t result, std::int64_t position) {
    if (!std::isfinite(expected) || !std::isfinite(actual)) {
      return expected == actual || (std::isnan(expected) && std::isnan(actual));
    }
    const double own = conditions_.rounding * std::max(std::fabs(expected), 1.0);
    const double excess = std::fabs(expected - actual) - own;
    return excess <= 0 || excess <= movement(expected, result, position);
  }

 private:
  static constexpr std::uint64_t probes = 6;

  double movement(double expected, std::size_t result, std::int64_t position) {
    for (std::uint64_t seed = disturbed_.size() / 2; seed < probes; ++seed) {
      disturbed_.push_back(run_disturbed(seed, conditions_.rounding));
      disturbed_.push_back(run_disturbed(seed, -conditions_.rounding));
    }
    const auto distance = [&](const Tensors& results) {
      const bool ran = !results.empty() && position < as_pairs(results[result].type()).size();
      const double moved = ran ? std::fabs(as_pairs(results[result]).at<double>(position) - expected) : 0;
      return std::isfinite(moved) ? moved : 0;
    };
    // Movement to one side only may be a step, as at a tie of Round, and that must not excuse a fault.
    const double one_sided = conditions_.rounding * conditions_.largest;
    double most = 0;
    for (std::size_t k = 0; k < disturbed_.size(); k += 2) {
      const double up = distance(disturbed_[k]);
      const double down = distance(disturbed_[k + 1]);
      most = std::max({most, std::min(up, down), std::min(std::max(up, down), one_sided)});
    }
    return most;
  }

  static Tensor disturb(const Tensor& tensor, SplitMix& random, double amount) {
    if (tensor.dtype() == DType::complex64) {
      return from_pairs(disturb(as_pairs(tensor), random, amount));
    }
    if (!dtypes::floats.contains(tensor.dtype())) {
      return tensor;
    }
    std::vector<double> elements = tensor.to_vector<double>();
    for (double& element : elements) {
      element *= 1 + (amount * random.uniform(-1, 1));
    }
    return Tensor::of(tensor.shape(), elements).cast(tensor.dtype());
  }

  /// Empty if the graph no longer runs.
  [[nodiscard]] Tensors run_disturbed(std::uint64_t seed, double amount) const {
    SplitMix random(seed);
    Runtime runtime;
    std::unordered_map<Id, Tensor> known;
    const auto define = [&](const Values& values, const Tensors& tensors) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        known.emplace(values[i].id(), disturb(tensors[i], random, amount));
      }
    };
    const auto look_up = [&](const Values& values) {
      Tensors tensors;
      for (const Value value : values) {
        tensors.push_back(known.at(value.id()));
      }
      return tensors;
    };
    try {
      define(source_.main().arguments(), inputs_);
      for (const Op op : source_.main().ops()) {
        define(op.results(), op.is(builtin::constant)
                                 ? Tensors{*op.result().constant()}
                                 : kernels_.evaluate(op, look_up(op.operands()), runtime));
      }
      return look_up(source_.main().results());
    } catch (const Error&) {
      return {};
    }
  }

  const Graph& source_;
  const Tensors& inputs_;
  const Kernels& kernels_;
  Conditions conditions_;
  /// In pairs that are disturbed in opposite directions. Filled at first need, as most trials have none.
  std::vector<Tensors> disturbed_;
};

}  // namespace graft::detail
