// Finds the numbers that an argument may hold, from what the declarations of its users say.
//
// The argument is followed through ops that move or convert its elements, through branches and loops, and
// through sums and products of integers. Each index, divisor or restricted operand that it reaches then
// narrows its range. Nothing is known of a value that other arithmetic has changed on the way.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graft/ir/flow.hpp"
#include "graft/pattern/facts.hpp"

namespace graft::detail {

/// The sizes that undeclared indices select from: the first operand's, or else those in a constant operand.
inline Shape guessed_table(Use indices) {
  const Op op = indices.user();
  if (position_of(indices) != 0) {
    return op.operand(0).type().is_ranked() ? op.operand(0).type().shape() : Shape{};
  }
  for (const Value operand : op.operands()) {
    if (dtypes::indices.contains(operand.dtype()) && operand.constant() != nullptr) {
      return constant_ints(operand);
    }
  }
  return {};
}

/// The range in which the user is defined for this operand, if there is one.
inline std::optional<Range> domain_of(Use use) {
  const Op op = use.user();
  if (const OperandFact& fact = fact_of(use); fact.role != OperandRole::other) {
    return fact.domain != nullptr ? fact.domain(op) : std::nullopt;
  }
  if (op.spec().has(Trait::shifts) && position_of(use) == 1) {
    return Range{0, 7};
  }
  // Where a host's declaration says nothing, the operand's name may.
  const std::string name = op.spec().operands.name(position_of(use), op.operand_count());
  if (name == "indices") {
    return indices_below(guessed_table(use));
  }
  return name == "variance" ? above_zero(op) : std::nullopt;
}

/// From the smaller to the larger.
inline Range spanned(double one, double other) { return {std::min(one, other), std::max(one, other)}; }

/// How the elements of a value follow from an argument's: times `scale`, plus something in `offset`.
struct Derivation {
  double scale = 1;
  Range offset{0, 0};

  [[nodiscard]] Derivation times(double factor) const {
    return {scale * factor, spanned(offset.low * factor, offset.high * factor)};
  }
  [[nodiscard]] Derivation plus(Range term) const {
    return {scale, {offset.low + term.low, offset.high + term.high}};
  }
  /// The argument's numbers that keep the value in that range.
  [[nodiscard]] Range source_of(Range range) const {
    const double low = range.low - offset.low;
    return spanned(low / scale, std::max(low, range.high - offset.high) / scale);
  }
};

/// The least and the greatest element of a constant.
inline std::optional<Range> extent_of(Value value) {
  const Tensor* elements = value.constant();
  if (elements == nullptr || elements->size() == 0) {
    return std::nullopt;
  }
  const Tensor wide = elements->cast(DType::f64);
  const auto [low, high] = std::minmax_element(wide.data<double>().begin(), wide.data<double>().end());
  return Range{*low, *high};
}

inline bool is_term(OperandRole role) {
  return role == OperandRole::added || role == OperandRole::subtracted;
}

/// Terms that are not constant share the range of the sum equally.
inline Derivation through_sum(Use use, const Derivation& term) {
  const Op op = use.user();
  const Derivation sum = fact_of(use).role == OperandRole::added ? term : term.times(-1);
  Range constants{0, 0};
  double unknowns = 0;
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    const OperandRole role = fact_of(op.use(i)).role;
    const double sign = role == OperandRole::added ? 1 : -1;
    if (const std::optional<Range> extent = extent_of(op.operand(i)); extent && is_term(role)) {
      const Range signed_extent = spanned(sign * extent->low, sign * extent->high);
      constants = {constants.low + signed_extent.low, constants.high + signed_extent.high};
    } else if (is_term(role)) {
      ++unknowns;
    }
  }
  return sum.times(unknowns).plus(constants);
}

/// A constant counts as its element that is farthest from zero, and any other factor as 1.
inline Derivation through_product(Use use, Derivation product) {
  const Op op = use.user();
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    const std::optional<Range> extent = extent_of(op.operand(i));
    if (extent && fact_of(op.use(i)).role == OperandRole::multiplied) {
      product = product.times(extent->high >= -extent->low ? extent->high : extent->low);
    }
  }
  return product;
}

/// How the user's results follow from the argument, if that is known. Arithmetic on floats is not followed:
/// it would narrow many inputs for the sake of one logarithm, whose NaN both graphs would share.
inline std::optional<Derivation> derived(Use use, const Derivation& operand) {
  const OperandRole role = fact_of(use).role;
  if (role == OperandRole::moved || role == OperandRole::converted) {
    return operand;
  }
  if (!dtypes::integers.contains(use.value().dtype()) || use.value().type().is_quantized()) {
    return std::nullopt;
  }
  if (is_term(role)) {
    return through_sum(use, operand);
  }
  return role == OperandRole::multiplied ? std::optional(through_product(use, operand)) : std::nullopt;
}

/// What an operand's domain asks of the number that the argument stores.
inline Range demand(Range domain, Value operand, const Derivation& derivation, const Type& argument) {
  Range range = derivation.source_of(domain);
  if (!dtypes::floats.contains(operand.dtype())) {
    // A float that is cast to an integer on the way must not be rounded out of the range.
    range = derivation.source_of({std::ceil(domain.low), std::floor(domain.high)});
    range = {std::ceil(range.low), std::max(std::ceil(range.low), std::floor(range.high))};
  }
  if (argument.is_quantized() && !argument.quantization().is_per_channel()) {
    const Quantization& levels = argument.quantization();
    const auto zero = static_cast<double>(levels.zero_point());
    return {(range.low / levels.scale()) + zero, (range.high / levels.scale()) + zero};
  }
  return range;
}

/// What all the ops that an argument reaches ask of it, if any asks.
inline std::optional<Range> needed_range(Value argument) {
  std::optional<Range> needed;
  std::unordered_set<Id> seen;
  std::vector<std::pair<Value, Derivation>> pending{{argument, {}}};
  const auto follow = [&](const Values& values, const Derivation& derivation) {
    for (const Value value : values) {
      if (std::isnormal(derivation.scale) && seen.insert(value.id()).second) {
        pending.emplace_back(value, derivation);
      }
    }
  };
  while (!pending.empty()) {
    const auto [value, derivation] = pending.back();
    pending.pop_back();
    for (Use use = value.first_use(); use; use = use.next()) {
      if (const std::optional<Range> domain = domain_of(use)) {
        const Range range = demand(*domain, value, derivation, argument.type());
        needed = needed ? Range{std::max(needed->low, range.low), std::min(needed->high, range.high)} : range;
      } else if (const std::optional<Derivation> next = derived(use, derivation)) {
        follow(use.user().results(), *next);
      } else {
        follow(aliases_of(use), derivation);
      }
    }
  }
  return needed;
}

}  // namespace graft::detail
