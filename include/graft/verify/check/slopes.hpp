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
#include "graft/verify/check/landscape.hpp"
#include "graft/verify/check/outcome.hpp"
#include "graft/verify/check/random.hpp"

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

class SlopeJudge {
 public:
  explicit SlopeJudge(const Kernels& kernels) : runner_(kernels, dtypes::floats, 1) {}

  /// `laid_out` is from `lay_out_gradients` on a copy of the graph of `op`, which takes `inputs`.
  Outcome judge(Op op, const Graph& laid_out, Tensors inputs) {
    SplitMix random(op.result().id() + (inputs.empty() ? 0 : hash_bytes(inputs.front().bytes())));
    Tensors weights;
    const bool is_wide = random.one_in(4);
    for (const Value result : op.results()) {
      const Reals drawn = is_wide ? draw_widely(random, result.size()) : draw(random, result.size());
      weights.push_back(Tensor::of(result.shape(), drawn).cast(result.dtype()));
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

  struct Verdict {
    enum class Kind : std::uint8_t { undefined, rough, agrees, differs } kind;
    double slope = 0;
  };

  /// Of either sign, and never so small that an element goes unseen.
  static Reals draw(SplitMix& random, std::int64_t count) {
    Reals numbers(static_cast<std::size_t>(count));
    std::ranges::generate(numbers, [&] { return random.uniform(0.5, 1.5) * (random.one_in(2) ? 1 : -1); });
    return numbers;
  }

  /// With zeros, and from 2^-11 to 2^10, for a rule that is not linear in `dy`.
  static Reals draw_widely(SplitMix& random, std::int64_t count) {
    Reals numbers = draw(random, count);
    for (double& number : numbers) {
      number = random.one_in(4) ? 0 : number * std::exp2(random.uniform(-10, 9));
    }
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

  /// At a kink in one operand, a convention settles the gradients of all, so nothing is held against any. Of
  /// a long list of operands, a few are tried.
  Outcome compare(Op op, const Tensors& computed, const Tensors& weights, SplitMix& random) {
    constexpr std::size_t most_operands = 6;
    const std::size_t count = op.operand_count();
    Landscape land(runner_, op, {computed.begin(), computed.begin() + static_cast<std::ptrdiff_t>(count)},
                   weights);
    Outcome outcome{Outcome::Kind::skipped, "the op is undefined there"};
    const std::size_t first = count > most_operands ? random.next() % (count - most_operands + 1) : 0;
    for (std::size_t i = first; i < std::min(count, first + most_operands); ++i) {
      if (computed[count + i].dtype() == DType::boolean) {
        continue;
      }
      const Tensor claimed = summed_to(computed[i].shape(), computed[count + i]);
      Reals direction = draw(random, claimed.size());
      const Verdict verdict = narrow_down(land, i, claimed.to_vector<double>(), direction);
      if (verdict.kind == Verdict::Kind::rough) {
        return {Outcome::Kind::undecided, "the op has no slope there"};
      }
      if (verdict.kind != Verdict::Kind::undefined && outcome.kind != Outcome::Kind::wrong) {
        outcome =
            verdict.kind == Verdict::Kind::agrees
                ? Outcome{Outcome::Kind::agrees}
                : Outcome{Outcome::Kind::wrong, describe(i, claimed, direction, verdict.slope, weights)};
      }
    }
    return outcome;
  }

  /// Several kinks can pass for a smooth curve. So a difference counts only if halving the direction traces
  /// it to one element, and it shows there with a shorter step too.
  static Verdict narrow_down(Landscape& land, std::size_t operand, const Reals& claimed, Reals& direction) {
    Verdict verdict = along(land, operand, claimed, direction);
    for (std::ptrdiff_t low = 0, high = std::ssize(direction);
         verdict.kind == Verdict::Kind::differs && high - low > 1;) {
      const std::ptrdiff_t middle = (low + high) / 2;
      Reals half = direction;
      std::fill(half.begin() + middle, half.end(), 0);
      verdict = along(land, operand, claimed, half);
      if (verdict.kind == Verdict::Kind::differs) {
        direction = std::move(half);
        high = middle;
        continue;
      }
      std::fill(direction.begin(), direction.begin() + middle, 0);
      low = middle;
      verdict = along(land, operand, claimed, direction);
      if (verdict.kind != Verdict::Kind::differs) {
        return {Verdict::Kind::rough};
      }
    }
    const bool is_chance = verdict.kind == Verdict::Kind::differs &&
                           along(land, operand, claimed, direction, 0.43).kind != Verdict::Kind::differs;
    return is_chance ? Verdict{Verdict::Kind::rough} : verdict;
  }

  static Verdict along(Landscape& land, std::size_t operand, const Reals& claimed, const Reals& direction,
                       double stretch = 1) {
    double product = 0;
    double size = land.scale();
    for (std::size_t at = 0; at < claimed.size(); ++at) {
      const double term = direction[at] == 0 ? 0 : claimed[at] * direction[at];
      product += term;
      size += std::isfinite(term) ? std::fabs(term) : 0;
    }
    const auto [slope, doubt] = land.slope(operand, direction, stretch);
    if (!std::isfinite(doubt)) {
      return {Verdict::Kind::undefined};
    }
    if (doubt > 0x1p-8 * (std::fabs(slope) + land.scale())) {
      return {Verdict::Kind::rough};
    }
    // The rule's own numbers are rounded to the op's type.
    const double leeway = land.coarsest() == DType::f16 ? 0x1p-9 : 0x1p-20;
    return {std::fabs(product - slope) <= doubt + (leeway * size) ? Verdict::Kind::agrees
                                                                  : Verdict::Kind::differs,
            slope};
  }

  /// `direction` has one element that is not zero.
  static std::string describe(std::size_t operand, const Tensor& claimed, const Reals& direction,
                              double slope, const Tensors& weights) {
    const auto moved = std::ranges::find_if(direction, [](double step) { return step != 0; });
    const std::int64_t at = moved - direction.begin();
    std::string text =
        str("the gradient of operand ", operand, " differs from finite differences at element ", at,
            "\n  expected ", static_cast<float>(slope / *moved), "\n  but got  ", claimed.at<float>(at));
    for (const Tensor& weight : weights) {
      text += str("\n  with dy  ", weight);
    }
    return text;
  }

  PreciseRun runner_;
};

}  // namespace graft::detail
