// TFLite's schemes of quantisation other than int8: what is refused, and uint8 at the edges of an int8 model.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "graft/io/implied.hpp"
#include "graft/ir/builder.hpp"

namespace graft::detail::tflite {

inline const OpSpec& spec_of(const Dialect& dialect, std::string_view name) {
  const OpSpec* spec = dialect.find(name);
  if (spec == nullptr) {
    decline("this operator is not supported");
  }
  return *spec;
}

inline bool is_uint8_quantized(const Type& type) { return type.is_quantized() && type.dtype() == DType::u8; }

/// For the types of an operator other than QUANTIZE and DEQUANTIZE.
inline void check_scheme(const Values& operands, Types types) {
  for (const Value operand : operands) {
    if (operand) {
      types.push_back(operand.type());
    }
  }
  const auto any = [&](bool (*holds)(const Type&)) { return std::any_of(types.begin(), types.end(), holds); };
  if (any([](const Type& type) { return type.is_quantized(); }) &&
      any([](const Type& type) { return dtypes::floats.contains(type.dtype()); })) {
    decline(
        "hybrid (dynamic-range) quantisation, which mixes floats and quantised tensors, is not supported; "
        "quantise the whole model to int8, or none of it");
  }
  if (any(is_uint8_quantized)) {
    decline("uint8 quantisation is not supported; quantise the model to int8");
  }
}

/// The int8 type that has the same real numbers as a uint8 one, or the other way round.
inline Type with_other_sign(const Type& type) {
  const bool is_unsigned = type.dtype() == DType::u8;
  const Quantization& own = type.quantization();
  return type.with(is_unsigned ? DType::i8 : DType::u8)
      .with(Quantization(own.scale(), own.zero_point() + (is_unsigned ? -128 : 128)));
}

/// The same real numbers in that type.
inline Value with_other_sign(Builder& builder, const Dialect& dialect, Value value) {
  const auto apply = [&](std::string_view name, const Values& operands, Attributes attributes) {
    return builder.create(spec_of(dialect, name), operands, std::move(attributes)).result();
  };
  const Type target = with_other_sign(value.type());
  const Value shift =
      builder.constant(Tensor::of<std::int32_t>({}, {target.dtype() == DType::i8 ? -128 : 128}));
  const Value wide = apply("tfl.cast", {apply("quant.scast", {value}, {})}, {{"output_type", DType::i32}});
  const Value narrow =
      apply("tfl.cast", {apply("tfl.add", {wide, shift}, {})}, {{"output_type", target.dtype()}});
  return apply("quant.scast", {narrow}, {{"quantization", target.quantization()}});
}

/// QUANTIZE or DEQUANTIZE, whose ops know only int8. Moving a zero point and the values alike changes nothing
/// in how they round or saturate.
inline Value conversion(Builder& builder, const Dialect& dialect, const OpSpec& spec, Value input,
                        const Type& stated) {
  const Value operand = is_uint8_quantized(input.type()) ? with_other_sign(builder, dialect, input) : input;
  const Type target = is_uint8_quantized(stated) ? with_other_sign(stated) : stated;
  if (target.is_quantized() && target.dtype() != DType::i8) {
    decline("a result of ", stated.element(), " is not supported");
  }
  Value result = operand;
  if (!target.is_quantized() || target.without_shape() != operand.type().without_shape() ||
      input.dtype() == stated.dtype()) {
    result = builder.create(spec, Values{operand}, implied_attributes(spec, {target})).result();
  }
  return is_uint8_quantized(stated) ? with_other_sign(builder, dialect, result) : result;
}

}  // namespace graft::detail::tflite
