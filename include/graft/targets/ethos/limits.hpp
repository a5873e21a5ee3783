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

inline Objection why_vela_refuses(Op op) {
  if ((op.is(tosa::transpose_conv2d) || op.is(tosa::conv3d)) && op.operand(1).constant() == nullptr) {
    return str("Vela takes ", op.name(), " only with constant weights");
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
         op.operand(0).dim(1) * op.operand(0).dim(2) > 1 && scale == Ints{2 * times, 2, 2 * times, 2} &&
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

inline constexpr std::array<Restriction, 12> u55_restrictions{{
    {&tosa::resize, is_native_resize, "by whole factors, and as a blend only on i8"},
    {&tosa::transpose_conv2d, has_native_strides,
     "with strides of 1 or of 2, unless it is a quantised layer"},
    {&tosa::depthwise_conv2d, has_short_strides, "with strides of at most 3"},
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
  for (const auto& [kind, holds, taken] : u55_restrictions) {
    if (op.is(*kind) && !holds(op)) {
      return str("Ethos-U55 takes ", op.name(), " only ", taken);
    }
  }
  return std::nullopt;
}

}  // namespace graft::rules::detail::ethos
