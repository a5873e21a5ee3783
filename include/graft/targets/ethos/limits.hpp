// What Vela 5.2 does not compile, of all that TOSA's integer profile allows.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "graft/dialect/tosa.hpp"
#include "graft/dialect/tosa/profiles.hpp"

namespace graft::rules::detail::ethos {

using Objection = std::optional<std::string>;

/// The longest axis that the NPU sums over, and the most padding that its registers hold.
inline constexpr std::int64_t deepest_sum = 65536;
inline constexpr std::int64_t widest_padding = 127;

/// Vela cuts such padding short, and says nothing. Only that of a widely dilated window is split up with it.
inline bool has_wide_padding(Op op) {
  const bool is_dilated = op.spec().find_attribute("dilation") != nullptr;
  const Ints& padding = op.attr<Ints>("pad");
  for (std::size_t k = 0; k < padding.size(); ++k) {
    const std::int64_t step = is_dilated ? op.attr<Ints>("dilation")[k / 2] : 1;
    const std::size_t along = (k / 2) + (op.is(tosa::depthwise_conv2d) ? 0 : 1);
    if (padding[k] > widest_padding &&
        (step <= 2 || padding[k] > step * (op.operand(1).shape()[along] - 1))) {
      return true;
    }
  }
  return false;
}

inline Objection why_vela_refuses(Op op) {
  if ((op.is(tosa::transpose_conv2d) || op.is(tosa::conv3d)) && op.operand(1).constant() == nullptr) {
    return str("Vela takes ", op.name(), " only with constant weights");
  }
  if (op.spec().dialect() == "tosa" && op.spec().find_attribute("pad") != nullptr && has_wide_padding(op)) {
    return str("Vela takes ", op.name(), " only with padding of at most ", widest_padding);
  }
  if (op.is(tosa::conv2d) && op.operand(0).dim(3) > deepest_sum) {
    return str("Vela takes ", op.name(), " only on at most ", deepest_sum, " channels");
  }
  return std::nullopt;
}

inline constexpr std::array<const OpSpec*, 8> missing_from_u55{
    &tosa::bitwise_and, &tosa::bitwise_or,          &tosa::bitwise_xor, &tosa::bitwise_not,
    &tosa::intdiv,      &tosa::logical_right_shift, &tosa::gather,      &tosa::scatter};

/// The resizing that Ethos-U55 has: each pixel 2, 4 or 8 times along both axes, written with half pixels.
inline bool is_native_resize(Op op) {
  const Ints scale = op.operand(1).constant()->ints();
  const std::int64_t times = scale[0] / 2;
  return op.attr<Text>("mode") == "NEAREST_NEIGHBOR" && (times == 2 || times == 4 || times == 8) &&
         op.operand(0).dim(0) == 1 && op.operand(0).dim(1) * op.operand(0).dim(2) > 1 &&
         scale == Ints{2 * times, 2, 2 * times, 2} &&
         op.operand(2).constant()->ints() == Ints(2, 1 - times) &&
         op.operand(3).constant()->ints() == Ints(2, times - 1);
}

inline bool has_native_strides(Op op) {
  const Ints& stride = op.attr<Ints>("stride");
  const auto is_flat = [&](std::int64_t along) {
    return op.operand(0).dim(along) == 1 && op.operand(1).dim(along) == 1;
  };
  return stride == Ints{1, 1} || stride == Ints{2, 2} || (stride == Ints{2, 1} && is_flat(2)) ||
         (stride == Ints{1, 2} && is_flat(1));
}

/// A stride does not count if there is only one window.
inline bool has_short_strides(Op op) {
  const Ints& stride = op.attr<Ints>("stride");
  return (stride[0] <= 3 || op.result().dim(1) == 1) && (stride[1] <= 3 || op.result().dim(2) == 1);
}

inline bool is_native_argmax(Op op) {
  const Value input = op.operand(0);
  const std::int64_t batch =
      input.rank() > 3 ? input.size() / (input.dim(-1) * input.dim(-2) * input.dim(-3)) : 1;
  return input.dtype() == DType::i8 && op.attr<std::int64_t>("axis") == input.rank() - 1 &&
         input.dim(-1) <= INT8_MAX && batch == 1;
}

inline bool is_native_reverse(Op op) {
  const std::int64_t from_back = op.result().rank() - op.attr<std::int64_t>("axis");
  return op.result().dtype() != DType::i32 && (from_back == 2 || from_back == 3);
}

inline bool is_native_pool(Op op) { return op.attr<Ints>("pad") == Ints(4, 0) || has_short_strides(op); }

/// A rewrite is judged before the few steps that it takes on constants are folded.
inline bool will_fold(Value v, int steps = 4) {
  const auto from_fixed = [&](Value operand) { return will_fold(operand, steps - 1); };
  return v.constant() != nullptr || (steps > 0 && v.op().spec().is_declared() && v.op().is_pure() &&
                                     std::ranges::all_of(v.op().operands(), from_fixed));
}

inline bool has_constant_weights(Op op) { return will_fold(op.operand(1)) && will_fold(op.operand(2)); }

/// One that a rule has just made has no user yet.
inline bool is_rescaled_at_once(Value v) {
  return !v.is_used() || (v.has_one_use() && v.first_use().user().is(tosa::rescale));
}

inline bool is_native_average(Op op) {
  return op.attr<Ints>("pad") == Ints(4, 0) || std::ranges::max(op.attr<Ints>("kernel")) <= 8;
}

inline bool drops_bits(Op op) { return byte_width(op.result().dtype()) < byte_width(op.operand(0).dtype()); }

/// A form of an op, and what Ethos-U55 takes in its place.
struct Restriction {
  const OpSpec* op;
  bool (*holds)(Op);
  const char* taken;
};

inline constexpr std::array<Restriction, 18> u55_restrictions{{
    {&tosa::resize, is_native_resize, "by whole factors, and as a blend only on i8"},
    {&tosa::transpose_conv2d, has_native_strides,
     "with strides of 1 or of 2, unless it is a quantised layer"},
    {&tosa::depthwise_conv2d, has_short_strides, "with strides of at most 3"},
    {&tosa::max_pool2d, is_native_pool, "without padding, or with strides of at most 3"},
    {&tosa::avg_pool2d, is_native_pool, "without padding, or with strides of at most 3"},
    {&tosa::conv2d, has_constant_weights,
     "with a constant bias and constant weights, unless it is a matrix product"},
    {&tosa::depthwise_conv2d, has_constant_weights, "with a constant bias and constant weights"},
    {&tosa::conv3d, [](Op op) { return op.operand(1).dim(1) == 1; }, "with a window of depth 1"},
    {&tosa::matmul, [](Op op) { return op.operand(0).dim(2) < deepest_sum; }, "with fewer than 65536 terms"},
    {&tosa::argmax, is_native_argmax, "on one image of i8, along at most 127 channels"},
    {&tosa::reverse, is_native_reverse, "on i8 or i16, along the height or the width"},
    {&tosa::avg_pool2d, is_native_average, "without padding, or with a window of at most 8 by 8"},
    {&tosa::cast, [](Op op) { return !drops_bits(op); }, "to a wider type"},
    {&tosa::matmul, [](Op op) { return op.operand(0).dtype() == DType::i8; }, "on i8"},
    {&tosa::reduce_max, [](Op op) { return op.result().dtype() != DType::i32; }, "on i8 or i16"},
    {&tosa::reduce_min, [](Op op) { return op.result().dtype() != DType::i32; }, "on i8 or i16"},
    {&tosa::logical_left_shift, [](Op op) { return op.result().dtype() == DType::i32; }, "on i32"},
    // Vela compiles one that rounds down, but the hardware has no such mode.
    {&tosa::arithmetic_right_shift,
     [](Op op) { return op.result().dtype() == DType::i32 && op.attr<bool>("round"); },
     "on i32, with rounding"},
}};

inline Objection why_u55_refuses(Op op) {
  if (tosa::detail::find_data(op, DType::boolean)) {
    return "Ethos-U55 has no booleans, and so neither compares nor selects";
  }
  if (op.spec().is_declared() && op.result_count() == 1 && op.result().dtype() == DType::i48 &&
      !is_rescaled_at_once(op.result())) {
    return "Ethos-U55 takes a sum of 48 bits only if one rescale alone reads it";
  }
  for (const auto& [kind, holds, taken] : u55_restrictions) {
    if (op.is(*kind) && !holds(op)) {
      return str("Ethos-U55 takes ", op.name(), " only ", taken);
    }
  }
  return std::nullopt;
}

}  // namespace graft::rules::detail::ethos
