// How far a rewritten graph's floats may lie from the source's. Each element gets its own allowance, in units
// of its last place, so a huge number loosens only the results that it can round.
#pragma once

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <vector>

#include "graft/ir/complex.hpp"
#include "graft/ir/graph.hpp"
#include "graft/ir/kernel.hpp"
#include "graft/verify/check/floats.hpp"
#include "graft/verify/check/random.hpp"

namespace graft::detail {

inline bool only_moves(const OpSpec& spec) {
  return spec.has(Trait::copies) ||
         std::ranges::count(spec.fact_table, OperandRole::moved, &OperandFact::role) != 0;
}

/// Any op that computes with several positions at once may add them, or multiply them.
inline bool is_sum(Op op) {
  const OpSpec& spec = op.spec();
  return spec.is_declared() &&
         (spec.is_pointwise() ? spec.fact(0, op.operand_count()).role == OperandRole::added
                              : !only_moves(spec));
}

/// Whether the results of an op may be rounded. Inputs, copies and floors are exact.
inline bool rounds(Op op) {
  const OpSpec& spec = op.spec();
  const bool is_whole = spec.has(Trait::steps) && op.operand_count() == 1 && op.attributes().empty();
  return spec.is_declared() && !only_moves(spec) && !is_whole;
}

/// Sums in double leave a trace where the exact result is zero. A place is rounded in proportion to its axis.
inline double noise_of(Op op, const FloatFormat& format) {
  if (op.spec().has(Trait::blends) && op.operand(0).type().is_static()) {
    return 2 * format.epsilon() * static_cast<double>(std::ranges::max(op.operand(0).shape()));
  }
  return op.spec().has(Trait::blends) ? 0x1p-12 : (is_sum(op) && !op.spec().is_pointwise() ? 0x1p-46 : 0);
}

/// What a run of the source graph met on the way.
struct Conditions {
  RuleOptions options;
  Assumption assumed = assumed_by(options);
  double largest = 0;
  /// The largest number, the relative error and the least measured size of the coarsest type in play.
  double ceiling = INFINITY;
  double rounding = 0;
  double floor = 0;
  /// The error of the source's own kernels, as a share of the largest number.
  double noise = 0;
  bool finite = true;
  bool takes_infinity = false;
  bool mid_range = true;

  void note(Value value, const Tensor& tensor) {
    if (!dtypes::floats.contains(tensor.dtype())) {
      return;
    }
    const FloatFormat format = float_format(tensor.dtype());
    ceiling = std::min(ceiling, format.largest());
    if (rounds(value.op()) || options.within > 0) {
      rounding = std::max(rounding, allowed_ulps(tensor.dtype(), options) * format.epsilon());
      floor = std::max(floor, least_measured(tensor.dtype(), assumed));
    }
    noise = options.within == 0 ? 0 : std::max(noise, noise_of(value.op(), format));
    const bool is_computed = value.op().spec().is_declared();
    const bool is_last = value.has_one_use() && value.first_use().user().is(builtin::yield);
    const Range sizes{is_last ? 0 : format.computed.low, format.computed.high};
    for (const double element : tensor.to_vector<double>()) {
      finite = finite && std::isfinite(element);
      takes_infinity = takes_infinity || (!is_computed && std::isinf(element));
      mid_range = mid_range && (!is_computed || has_size_within(element, sizes));
      largest = std::isfinite(element) ? std::max(largest, std::fabs(element)) : largest;
    }
  }

  [[nodiscard]] bool are_as_assumed() const {
    return (finite || !covers(assumed, Assumption::finite)) &&
           (mid_range || !covers(assumed, Assumption::mid_range));
  }
};

template <std::invocable<double> Change>
Tensor with_floats_changed(const Tensor& tensor, const Change& change) {
  if (tensor.dtype() == DType::complex64) {
    return from_pairs(with_floats_changed(as_pairs(tensor), change));
  }
  if (!dtypes::floats.contains(tensor.dtype())) {
    return tensor;
  }
  std::vector<double> elements = tensor.to_vector<double>();
  std::ranges::transform(elements, elements.begin(), change);
  return Tensor::of(tensor.shape(), elements).cast(tensor.dtype());
}

/// Runs a graph while `use(op, i, operand)` changes each operand and `define(value, tensor)` each value.
/// Empty if it no longer runs.
template <std::invocable<Op, std::size_t, const Tensor&> Use, std::invocable<Value, const Tensor&> Define>
Tensors run_changed(const Graph& graph, const Tensors& inputs, const Kernels& kernels, const Use& use,
                    const Define& define) {
  Runtime runtime;
  std::unordered_map<Id, Tensor> known;
  const auto keep = [&](const Values& values, const Tensors& tensors) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      known.emplace(values[i].id(), define(values[i], tensors[i]));
    }
  };
  const auto operands_of = [&](Op op) {
    Tensors tensors;
    for (const Value value : op.operands()) {
      tensors.push_back(use(op, tensors.size(), known.at(value.id())));
    }
    return tensors;
  };
  try {
    keep(graph.main().arguments(), inputs);
    for (const Op op : graph.main().ops()) {
      keep(op.results(), op.is(builtin::constant) ? Tensors{*op.result().constant()}
                                                  : kernels.evaluate(op, operands_of(op), runtime));
    }
    return operands_of(graph.main().yield());
  } catch (const Error&) {
    return {};
  }
}

/// Allows each element its own rounding, and as much again as it moves when every float in the source graph
/// is off by a rounding error. That covers sums that cancel, without knowing anything about ops.
class Tolerance {
 public:
  Tolerance(const Graph& source, const Tensors& inputs, const Kernels& kernels, const Conditions& conditions)
      : source_(source), inputs_(inputs), kernels_(kernels), conditions_(conditions) {}

  /// For the element at `position` of the graph's result number `result`. The error of a part of a complex
  /// number is measured against the `other` part too.
  bool allows(double expected, double actual, std::size_t result, std::int64_t position, double other = 0) {
    if (expected == actual || std::isnan(expected) || std::isnan(actual)) {
      return std::isnan(expected) == std::isnan(actual);
    }
    // Rounding can take the largest number to infinity, but nothing takes infinity back.
    if ((conditions_.takes_infinity || conditions_.rounding == 0) &&
        (std::isinf(expected) || std::isinf(actual))) {
      return false;
    }
    const double wanted = saturated(expected);
    const double own =
        conditions_.rounding * std::max({std::fabs(wanted), std::fabs(saturated(other)), conditions_.floor});
    const double excess =
        std::fabs(wanted - saturated(actual)) - own - (conditions_.noise * conditions_.largest);
    for (std::uint64_t probe = 0; excess > 0 && probe < probes; ++probe) {
      if (excess <= movement(probe, wanted, result, position)) {
        return true;
      }
    }
    return excess <= 0;
  }

  /// Whether the terms of a sum or a product are so large that only their order or their signs decide if it
  /// overflows.
  [[nodiscard]] bool is_at_the_brink() const {
    return conditions_.rounding != 0 && overflows(true) &&
           (has_op(source_, is_long_sum) || !overflows(false));
  }

 private:
  static constexpr std::uint64_t probes = 24;

  [[nodiscard]] double saturated(double x) const {
    return std::isinf(x) ? std::copysign(conditions_.ceiling, x) : x;
  }

  double movement(std::uint64_t probe, double expected, std::size_t result, std::int64_t position) {
    if (disturbed_.size() == 2 * probe) {
      disturbed_.push_back(run_disturbed(probe, conditions_.rounding));
      disturbed_.push_back(run_disturbed(probe, -conditions_.rounding));
    }
    const auto distance = [&](const Tensors& results) {
      const bool ran = !results.empty() && position < results[result].size();
      const double moved = ran ? std::fabs(saturated(results[result].at<double>(position)) - expected) : 0;
      return std::isnan(moved) ? 0 : moved;
    };
    const double up = distance(disturbed_[2 * probe]);
    const double down = distance(disturbed_[(2 * probe) + 1]);
    // Movement to one side only may be a step, as at a tie of Round, and that must not excuse a fault.
    const double one_sided = conditions_.rounding * conditions_.largest;
    return std::max(std::min(up, down), std::min(std::max(up, down), one_sided));
  }

  [[nodiscard]] Tensors run_disturbed(std::uint64_t seed, double amount) const {
    SplitMix random(seed);
    const auto disturbed = [&](Value value, const Tensor& tensor) {
      const double most = float_format(as_pairs(tensor.type()).dtype()).largest();
      // An exponent may have to stay whole.
      const bool is_kept = value.constant() != nullptr && seed % 2 == 1;
      return with_floats_changed(tensor, [&](double x) {
        return std::isfinite(x) && !is_kept
                   ? std::clamp(x * (1 + (amount * random.uniform(-1, 1))), -most, most)
                   : x;
      });
    };
    // A value that is two terms of a long sum would cancel its own disturbance.
    const auto used = [&](Op op, std::size_t i, const Tensor& operand) {
      const bool is_twin = is_long_sum(op) && std::ranges::count(op.operands(), op.operand(i)) > 1;
      return is_twin ? disturbed(op.operand(i), operand) : operand;
    };
    Tensors results = run_changed(source_, inputs_, kernels_, used, disturbed);
    std::ranges::transform(results, results.begin(), [](const Tensor& result) { return as_pairs(result); });
    return results;
  }

  static bool is_long_sum(Op op) {
    return is_sum(op) && (!op.spec().is_pointwise() || op.operand_count() > 2 ||
                          std::ranges::any_of(op.operands(), [](Value term) { return is_sum(term.op()); }));
  }

  /// Whether the source overflows on its finite inputs. If `is_gross`, no term cancels another, nor does any
  /// factor.
  [[nodiscard]] bool overflows(bool is_gross) const {
    const auto use = [&](Op op, std::size_t i, const Tensor& operand) {
      const double sign = op.spec().fact(i, op.operand_count()).role == OperandRole::subtracted ? -1 : 1;
      const double least = op.spec().is_pointwise() ? 0 : 1;
      const bool is_setting = !op.spec().variadic && i >= op.spec().operands.required();
      return is_gross && is_sum(op) && !is_setting
                 ? with_floats_changed(operand,
                                       [&](double x) { return sign * std::max(std::fabs(x), least); })
                 : operand;
    };
    // Where all numbers are small, an infinity is a pole, unless a product grew to it.
    const bool is_large = conditions_.largest >= std::sqrt(std::sqrt(conditions_.ceiling));
    bool found = false;
    run_changed(source_, inputs_, kernels_, use, [&](Value value, const Tensor& tensor) {
      const Op op = value.op();
      const bool is_long = is_sum(op) && !op.spec().is_pointwise();
      const FloatFormat format = float_format(as_pairs(tensor.type()).dtype());
      double most = is_long && covers(conditions_.assumed, Assumption::mid_range) ? format.computed.high
                                                                                  : format.largest();
      // A mean is less than the sum that it comes from. Halves are added up in a wider type.
      for (const Value operand : is_long&& tensor.dtype() != DType::f16 ? op.operands() : Values()) {
        most = std::min(
            most, format.largest() / static_cast<double>(operand.type().is_static()
                                                             ? 2 * std::max(operand.size(), tensor.size())
                                                             : 1024));
      }
      return with_floats_changed(tensor, [&](double x) {
        found = found || (op.spec().is_declared() && (is_large || is_long) && std::fabs(x) > most);
        return std::isfinite(x) ? x : 1;
      });
    });
    return found;
  }

  const Graph& source_;
  const Tensors& inputs_;
  const Kernels& kernels_;
  Conditions conditions_;
  /// In pairs that are disturbed in opposite directions. Filled at need, as most trials have none.
  std::vector<Tensors> disturbed_;
};

}  // namespace graft::detail
