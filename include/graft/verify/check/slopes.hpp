// Judges a gradient rule by finite differences in f64.
//
// With random weights for `dy`, the op's results add up to one number. Its slope, as one operand moves in a
// random direction, must be the product of that direction and the operand's gradient.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "graft/passes/gradients/apply.hpp"
#include "graft/rewrite/cleanup.hpp"
#include "graft/verify/check/floats.hpp"
#include "graft/verify/check/outcome.hpp"
#include "graft/verify/check/random.hpp"
#include "graft/verify/precise.hpp"

namespace graft::detail {

/// Gives the graph of `root` a further argument `dy` for each of its results. The graph's results become its
/// operands, and then the gradient of each: a boolean where the rule gives none, as it may for a constant.
inline bool lay_out_gradients(const Rule& rule, Op root, MissListener* listener,
                              std::optional<Error>& refusal) {
  const auto is_real_value = [](Value value) { return is_real(value.type()); };
  if (!has_static_types(root) || std::ranges::none_of(root.operands(), is_real_value) ||
      std::ranges::none_of(root.results(), is_real_value)) {
    refusal = Error(Error::Kind::unsupported, "the op does not take and give floats of known sizes");
    return false;
  }
  Builder builder(root.parent());
  Values incoming;
  for (const Value result : root.results()) {
    incoming.push_back(
        builder.argument(result.type(), root.result_count() == 1 ? "dy" : str("dy", result.index())));
  }
  GradientApplier applier(listener);
  const std::optional<Values> given = applier.apply(rule, root, incoming, [&](Value operand) {
    return is_real_value(operand) && operand.constant() == nullptr;
  });
  refusal = applier.refusal();
  Values results = root.operands();
  for (const Value each : given.value_or(Values())) {
    results.push_back(each ? each : builder.constant(Tensor::splat(Type(DType::boolean, {}), false)));
  }
  builder.set_results(results);
  return given.has_value();
}

/// The weighted sum of an op's results, near given operands.
class Landscape {
 public:
  using Reals = std::vector<double>;

  struct Slope {
    double value = 0;
    double doubt = 0;  ///< How far off it may be. Large at a kink, and NaN where the op is undefined.
  };

  Landscape(PreciseRun& runner, Op op, Tensors operands, const Tensors& weights)
      : runner_(runner),
        op_(op),
        operands_(std::move(operands)),
        weights_(weights),
        centre_(height(operands_)) {}

  /// The size of the terms of the sum, and at least that of the weights.
  [[nodiscard]] double scale() const { return centre_.scale; }

  /// Central differences over one step and over two agree where the op is smooth, and so do its curvatures.
  /// Some kernels round to f32 whatever they are given, and need a longer step.
  Slope slope(std::size_t operand, const Reals& direction, double stretch) {
    const bool is_rounded = moved(operand, direction, 0x1p-20).is_rounded;
    const double step = stretch * (is_rounded ? 0x1p-9 : 0x1p-20);
    const auto rise = [&](double steps) {
      return (moved(operand, direction, steps * step).sum - centre_.sum) / step;
    };
    const double ahead = rise(1);
    const double behind = rise(-1);
    const double far_ahead = rise(2) / 2;
    const double far_behind = rise(-2) / 2;
    const double central = (ahead - behind) / 2;
    const double roughness = std::fabs(central - ((far_ahead - far_behind) / 2)) +
                             std::fabs((2 * (ahead + behind)) - (far_ahead + far_behind));
    const double rounding = float_format(is_rounded ? coarsest(op_) : DType::f64).epsilon();
    return {central, (8 * roughness) + (2 * rounding * centre_.scale / step)};
  }

  /// f16 if the op has any, and else f32.
  static DType coarsest(Op op) {
    const auto is_f16 = [](Value value) { return value.dtype() == DType::f16; };
    return std::ranges::any_of(op.operands(), is_f16) || std::ranges::any_of(op.results(), is_f16)
               ? DType::f16
               : DType::f32;
  }

 private:
  struct Height {
    double sum = 0;
    double scale = 0;
    bool is_rounded = true;
  };

  Height height(const Tensors& operands) {
    const Tensors results = runner_.evaluate(op_, operands);
    Height found;
    for (std::size_t k = 0; k < results.size(); ++k) {
      const Reals elements = is_real(op_.result(k).type()) ? results[k].to_vector<double>() : Reals();
      const Reals factors = weights_[k].to_vector<double>();
      for (std::size_t at = 0; at < elements.size(); ++at) {
        found.sum += factors[at] * elements[at];
        found.scale += std::fabs(factors[at]) * (1 + std::fabs(elements[at]));
        found.is_rounded = found.is_rounded && convert<float>(elements[at]) == elements[at];
      }
    }
    return found;
  }

  Height moved(std::size_t operand, const Reals& direction, double distance) {
    Tensors operands = operands_;
    Reals elements = operands[operand].to_vector<double>();
    for (std::size_t at = 0; at < elements.size(); ++at) {
      elements[at] += distance * direction[at];
    }
    operands[operand] = Tensor::of(operands[operand].shape(), elements);
    return height(operands);
  }

  PreciseRun& runner_;
  Op op_;
  Tensors operands_;
  const Tensors& weights_;
  Height centre_;
};

class SlopeJudge {
 public:
  explicit SlopeJudge(const Kernels& kernels) : runner_(kernels, dtypes::floats, 1) {}

  /// `laid_out` is from `lay_out_gradients` on a copy of the graph of `op`, which takes `inputs`.
  Outcome judge(Op op, const Graph& laid_out, Tensors inputs) {
    SplitMix random(op.result().id() + (inputs.empty() ? 0 : hash_bytes(inputs.front().bytes())));
    Tensors weights;
    for (const Value result : op.results()) {
      weights.push_back(Tensor::of(result.shape(), draw(random, result.size())).cast(result.dtype()));
    }
    inputs.insert(inputs.end(), weights.begin(), weights.end());
    try {
      return compare(op, runner_.run(laid_out.main(), inputs), weights, random);
    } catch (const Error& error) {
      inputs.resize(inputs.size() - weights.size(), weights.front());
      return runs(op, inputs)
                 ? Outcome{Outcome::Kind::wrong, str("the result fails to run: ", error.what())}
                 : Outcome{Outcome::Kind::skipped, "the left side fails to run: " + error.cause()};
    }
  }

 private:
  using Reals = Landscape::Reals;
  enum class Verdict : std::uint8_t { undefined, rough, agrees, differs };

  /// Of either sign, and never so small that an element goes unseen.
  static Reals draw(SplitMix& random, std::int64_t count) {
    Reals numbers(static_cast<std::size_t>(count));
    std::ranges::generate(numbers, [&] { return random.uniform(0.5, 1.5) * (random.one_in(2) ? 1 : -1); });
    return numbers;
  }

  /// The sum over the copies that broadcasting makes of each element of an operand.
  static Tensor summed_to(const Shape& shape, const Tensor& given) {
    Reals sums(static_cast<std::size_t>(element_count(shape)));
    const Reals terms = given.to_vector<double>();
    for (std::size_t at = 0; at < terms.size(); ++at) {
      auto rest = static_cast<std::int64_t>(at);
      std::int64_t position = 0;
      std::int64_t stride = 1;
      for (std::int64_t back = 1; back <= std::ssize(shape); ++back) {
        const std::int64_t size = shape.end()[-back];
        position += rest % given.dim(-back) % size * stride;
        rest /= given.dim(-back);
        stride *= size;
      }
      sums.begin()[position] += terms[at];
    }
    return Tensor::of(shape, sums);
  }

  bool runs(Op op, const Tensors& inputs) {
    try {
      runner_.run(op.parent(), inputs);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  /// At a kink in one operand, a convention settles the gradients of all, so nothing is held against any.
  Outcome compare(Op op, const Tensors& computed, const Tensors& weights, SplitMix& random) {
    const auto count = static_cast<std::ptrdiff_t>(op.operand_count());
    Landscape land(runner_, op, {computed.begin(), computed.begin() + count}, weights);
    // The rule's own numbers are rounded to the op's type.
    leeway_ = Landscape::coarsest(op) == DType::f16 ? 0x1p-9 : 0x1p-20;
    Outcome outcome{Outcome::Kind::skipped, "the op is undefined there"};
    for (std::size_t i = 0; i < op.operand_count(); ++i) {
      const Tensor& given = computed[op.operand_count() + i];
      if (given.dtype() == DType::boolean) {
        continue;
      }
      const Tensor claimed = summed_to(computed[i].shape(), given);
      const Verdict verdict = along(land, i, claimed.to_vector<double>(), draw(random, claimed.size()));
      if (verdict == Verdict::rough) {
        return {Outcome::Kind::undecided, "the op has no slope there"};
      }
      if (verdict != Verdict::undefined && outcome.kind != Outcome::Kind::wrong) {
        outcome = verdict == Verdict::agrees
                      ? Outcome{Outcome::Kind::agrees}
                      : Outcome{Outcome::Kind::wrong, describe(land, i, claimed, weights)};
      }
    }
    return outcome;
  }

  /// A difference must show with two lengths of step, lest several kinks pass for a smooth curve.
  Verdict along(Landscape& land, std::size_t operand, const Reals& claimed, const Reals& direction) const {
    double product = 0;
    double size = land.scale();
    for (std::size_t at = 0; at < claimed.size(); ++at) {
      product += claimed[at] * direction[at];
      size += std::isfinite(claimed[at]) ? std::fabs(claimed[at] * direction[at]) : 0;
    }
    for (const double stretch : {1.0, 0.37}) {
      const auto [value, doubt] = land.slope(operand, direction, stretch);
      if (!std::isfinite(doubt)) {
        return Verdict::undefined;
      }
      if (doubt > 0x1p-8 * (std::fabs(value) + land.scale())) {
        return Verdict::rough;
      }
      if (std::fabs(product - value) <= doubt + (leeway_ * size)) {
        return Verdict::agrees;
      }
    }
    return Verdict::differs;
  }

  /// For a small operand, with the slope along each element.
  static std::string describe(Landscape& land, std::size_t operand, const Tensor& claimed,
                              const Tensors& weights) {
    constexpr std::int64_t shown = 24;
    std::string text = str("the gradient of operand ", operand, " differs from finite differences");
    if (claimed.size() <= shown) {
      Reals slopes(static_cast<std::size_t>(claimed.size()));
      for (std::size_t at = 0; at < slopes.size(); ++at) {
        Reals unit(slopes.size());
        unit[at] = 1;
        slopes[at] = land.slope(operand, unit, 1).value;
      }
      text += str("\n  expected ", Tensor::of(claimed.shape(), slopes).cast(DType::f32));
    }
    text += str("\n  but got  ", claimed.cast(DType::f32));
    for (const Tensor& weight : weights) {
      text += str("\n  with dy  ", weight);
    }
    return text;
  }

  PreciseRun runner_;
  double leeway_ = 0;
};

}  // namespace graft::detail
