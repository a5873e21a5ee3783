// The parts of a declaration that say what an op does with an operand:
//
//   declare<"tf.Gather">(operands<"params", "indices">, fact::moves<"params">,
//                        fact::index_into<"indices", "params", 0>, ...)
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "graft/ir/handles.hpp"
#include "graft/ir/name.hpp"
#include "graft/ir/sampler.hpp"

namespace graft {

/// The indices that fit every one of these sizes. Only 0 if there are none, or one is unknown.
inline Range indices_below(const Shape& sizes) {
  const std::int64_t least = sizes.empty() ? 1 : *std::min_element(sizes.begin(), sizes.end());
  return {0, static_cast<double>(std::max<std::int64_t>(least, 1) - 1)};
}

namespace detail {

template <Name... Names>
struct FactPart {
  static constexpr std::array<std::string_view, sizeof...(Names)> subjects{Names.view()...};
  OperandRole role = OperandRole::other;
  OperandFact::Domain domain = nullptr;

  constexpr FactPart operator()(OperandFact::Domain function) const { return {role, function}; }
};

/// Positive, and far from the pole at zero.
inline std::optional<Range> above_zero(Op op) {
  return Range{0.25, dtypes::floats.contains(op.operand(0).dtype()) ? 2.0 : 8.0};
}

/// The elements of a constant with at most one for each axis; else none.
inline Ints constant_ints(Value value) {
  const Tensor* elements = value.constant();
  return elements != nullptr && elements->size() <= limits::rank ? elements->ints() : Ints{};
}

/// The indices along one axis of a table.
inline Range indices_along(Value table, std::int64_t axis) {
  const Type& type = table.type();
  return indices_below(type.is_ranked() ? Shape{type.dim(axis)} : Shape{});
}

template <Name Table, std::int64_t Axis>
std::optional<Range> indices_of(Op op) {
  return indices_along(op.operand(op.spec().operands.position(Table.view())), Axis);
}

}  // namespace detail

namespace fact {

/// The results hold only elements of these operands, and zeros.
template <Name... Operands>
inline constexpr detail::FactPart<Operands...> moves{OperandRole::moved};

/// The result holds the operand's numbers in another element type.
template <Name Operand>
inline constexpr detail::FactPart<Operand> converts{OperandRole::converted};

/// The result is the sum of the operands in `adds`, less that in `subtracts`.
template <Name... Operands>
inline constexpr detail::FactPart<Operands...> adds{OperandRole::added};
template <Name Operand>
inline constexpr detail::FactPart<Operand> subtracts{OperandRole::subtracted};

/// The result is the product of these operands.
template <Name... Operands>
inline constexpr detail::FactPart<Operands...> multiplies{OperandRole::multiplied};

/// The op divides by the operand.
template <Name Operand>
inline constexpr detail::FactPart<Operand> divisor{OperandRole::divisor, detail::above_zero};

/// The operand holds indices along one axis of another.
template <Name Operand, Name Table, std::int64_t Axis>
inline constexpr detail::FactPart<Operand> index_into{OperandRole::index, detail::indices_of<Table, Axis>};

/// The operand holds indices. Call it with a function that gives their range:
/// `fact::index_within<"begin">(f)`.
template <Name Operand>
inline constexpr detail::FactPart<Operand> index_within{OperandRole::index};

/// The op is undefined, or has a pole, where the operand is not positive.
template <Name Operand>
inline constexpr detail::FactPart<Operand> positive{OperandRole::restricted, detail::above_zero};

/// The op is only defined for some numbers. Call it with a function that gives a range of them.
template <Name... Operands>
inline constexpr detail::FactPart<Operands...> defined_within{OperandRole::restricted};

}  // namespace fact
}  // namespace graft
