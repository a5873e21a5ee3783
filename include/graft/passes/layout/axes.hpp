// Which TOSA ops can work with their axes in another order, and how. To *turn* a value or an op is to give it
// the order that a transpose with some `perms` would.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "graft/dialect/tosa.hpp"
#include "graft/dialect/tosa/validate.hpp"

namespace graft::detail::layout {

inline std::size_t as_index(std::int64_t axis) { return static_cast<std::size_t>(axis); }

/// The list in the order of `perms`. It may have several items for each axis, as a padding does.
inline Ints turned(const Ints& list, const Ints& perms) {
  const std::size_t each = list.size() / std::max<std::size_t>(perms.size(), 1);
  Ints out(list.size());
  for (std::size_t k = 0; k < out.size(); ++k) {
    out[k] = list[(as_index(perms[k / each]) * each) + (k % each)];
  }
  return out;
}

inline Ints undone(const Ints& perms) {
  Ints out(perms.size());
  for (std::size_t k = 0; k < perms.size(); ++k) {
    out[as_index(perms[k])] = static_cast<std::int64_t>(k);
  }
  return out;
}

inline Tensor turned(const Tensor& elements, const Ints& perms) {
  const Shape shape = turned(elements.shape(), perms);
  if (elements.is_splat()) {
    return elements.repeated(shape);
  }
  const std::size_t width = byte_width(elements.dtype());
  Ints strides(shape.size());
  std::exclusive_scan(elements.shape().rbegin(), elements.shape().rend(), strides.rbegin(), std::int64_t{1},
                      std::multiplies<>());
  strides = turned(strides, perms);
  Tensor out = Tensor::uninitialized(elements.type().with(shape));
  const std::span<const std::byte> from = elements.bytes();
  const std::span<std::byte> to = out.mutable_bytes();
  for (std::int64_t at = 0; at < out.size(); ++at) {
    std::int64_t source = 0;
    std::int64_t rest = at;
    for (std::size_t k = shape.size(); k-- > 0; rest /= shape[k]) {
      source += rest % shape[k] * strides[k];
    }
    std::ranges::copy(from.subspan(as_index(source) * width, width),
                      to.subspan(as_index(at) * width).begin());
  }
  return out;
}

/// The axes that are longer than 1, which alone decide where the elements lie.
inline Ints long_axes(Value value, Ints perms) {
  std::erase_if(perms, [&](std::int64_t axis) { return value.dim(axis) == 1; });
  return perms;
}

/// Whether a reshape would do for the transpose.
inline bool is_idle(Value value, const Ints& perms) {
  return std::ranges::is_sorted(long_axes(value, perms));
}

inline bool is_same_order(Value value, const Ints& left, const Ints& right) {
  return long_axes(value, left) == long_axes(value, right);
}

inline bool can_transpose(Value value) {
  const Type& type = value.type();
  return type.is_static() && type.size() > 0 && type.rank() <= tosa::level::rank && !type.is_quantized() &&
         tosa::detail::anything.contains(type.dtype());
}

inline bool is_transpose(Op op) { return op.is(tosa::transpose) && can_transpose(op.operand(0)); }
inline const Ints& perms_of(Op transpose) { return transpose.attr<Ints>("perms"); }

inline bool is_shape(Value operand) { return operand.dtype() == DType::index; }

/// Whether an operand has the op's axes. Zero points, tables and multipliers are vectors, and no op on
/// vectors is turned.
inline bool is_data(Op op, Value operand) {
  return !is_shape(operand) && operand.rank() == op.operand(0).rank();
}

/// Whether all that it says of single axes is in its attribute `axis`, or in its shape operands.
inline bool can_turn(Op op) {
  const OpSpec& spec = op.spec();
  const bool is_of_a_kind = spec.is_pointwise() || spec.find_attribute("axis") != nullptr ||
                            op.is(tosa::pad) || op.is(tosa::slice) || op.is(tosa::tile) ||
                            op.is(tosa::reshape);
  return is_of_a_kind && spec.dialect() == "tosa" && can_transpose(op.result()) &&
         std::ranges::all_of(op.operands(), [](Value each) { return is_shape(each) || can_transpose(each); });
}

/// For each axis of `own`, which run it is in. A run is the fewest axes that hold as many elements as some of
/// `other` do. An axis of size 1 joins the run before it, or else run 0.
inline std::vector<std::size_t> runs_of(const Shape& own, const Shape& other) {
  Ints ends{1};
  std::partial_sum(other.begin(), other.end(), std::back_inserter(ends), std::multiplies<>());
  std::vector<std::size_t> runs;
  std::int64_t before = 1;
  std::size_t run = 0;
  for (const std::int64_t size : own) {
    run += size > 1 && std::ranges::binary_search(ends, before) ? 1U : 0U;
    runs.push_back(run);
    before *= size;
  }
  return runs;
}

/// How one side of a reshape turns with the other. It cannot if that tears a run apart.
inline std::optional<Ints> across_reshape(Value from, const Ints& perms, Value to) {
  const std::vector<std::size_t> own = runs_of(from.shape(), to.shape());
  const std::vector<std::size_t> other = runs_of(to.shape(), from.shape());
  std::vector<std::size_t> order{0};
  std::int64_t last = 0;
  for (const std::int64_t axis : long_axes(from, perms)) {
    const std::size_t run = own[as_index(axis)];
    if (run == order.back() ? axis < last : std::ranges::find(order, run) != order.end()) {
      return std::nullopt;
    }
    if (run != order.back()) {
      order.push_back(run);
    }
    last = axis;
  }
  Ints out;
  for (const std::size_t run : order) {
    for (std::size_t k = 0; k < other.size(); ++k) {
      if (other[k] == run) {
        out.push_back(static_cast<std::int64_t>(k));
      }
    }
  }
  return out;
}

/// How an op's data operands turn, and how its result does.
struct Turn {
  Ints operands;
  Ints result;
};

/// The turn of an op that follows from that of one of its values, if there is one. `can_turn` must hold.
inline std::optional<Turn> turn_with(Op op, Value value, const Ints& perms) {
  const bool is_result = value == op.result();
  if (op.is(tosa::reshape)) {
    const std::optional<Ints> other = across_reshape(value, perms, is_result ? op.operand(0) : op.result());
    return other ? std::optional(is_result ? Turn{*other, perms} : Turn{perms, *other}) : std::nullopt;
  }
  if (op.is(tosa::rescale) && op.attr<bool>("per_channel") && perms.back() != value.rank() - 1) {
    return std::nullopt;
  }
  if (op.result().rank() == op.operand(0).rank()) {
    return Turn{perms, perms};
  }
  if (is_result) {
    return std::nullopt;
  }
  const std::int64_t dropped = op.attr<std::int64_t>("axis");
  Ints rest = perms;
  std::erase(rest, dropped);
  for (std::int64_t& axis : rest) {
    axis -= axis > dropped ? 1 : 0;
  }
  return Turn{perms, rest};
}

}  // namespace graft::detail::layout
