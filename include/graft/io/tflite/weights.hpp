// Quantised weights of operators whose activations are floats. They count as the floats that they stand for.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <vector>

#include "graft/io/tfl_operands.hpp"

namespace graft::detail::tflite {

/// TFLite also rounds the activations of such an operator to 8 bits, with scales that it finds as it runs.
inline constexpr std::string_view dynamic_range_note =
    "dynamic-range weights are taken as the floats that they stand for; TFLite also rounds the activations "
    "that meet them, so its results are less exact";

/// Old converters wrote signed weights into tensors of uint8, and the kernels still read them so.
inline Value with_true_sign(const Assembler& make, Value weights) {
  const Quantization quantization = weights.type().quantization();
  if (weights.dtype() != DType::u8 || weights.constant() == nullptr ||
      std::ranges::any_of(quantization.zero_points(), [](std::int64_t point) { return point != 0; })) {
    return weights;
  }
  return make.builder().constant(weights.constant()->cast(DType::i8).with(quantization));
}

/// Dequantises the weights of an op that gives floats, and tells whether it had any. Some operands may be
/// null.
inline bool dequantize_weights(const Assembler& make, const OpSpec& spec, Values& operands,
                               const Types& results) {
  if (results.empty() || results[0].dtype() != DType::f32 || is_among(spec, " cast dequantize ")) {
    return false;
  }
  const bool takes_floats =
      std::ranges::any_of(operands, [](Value operand) { return operand && operand.dtype() == DType::f32; });
  bool found = false;
  for (Value& operand : operands) {
    if (operand && operand.type().is_quantized() && byte_width(operand.dtype()) == 1 &&
        (takes_floats || operand.constant() != nullptr)) {
      operand = make("tfl.dequantize", {with_true_sign(make, operand)});
      found = true;
    }
  }
  return found;
}

/// What QUANTIZE makes of constant floats with a scale for each channel. Training with FakeQuant leaves it
/// so.
inline Tensor rounded_by_channel(const Tensor& floats, const Type& stored) {
  const Quantization& levels = stored.quantization();
  require(floats.dtype() == DType::f32 && byte_width(stored.dtype()) == 1 && stored.shape() == floats.shape(),
          floats.type(), " cannot be quantised to ", stored);
  const auto run = static_cast<std::size_t>(
      element_count({floats.shape().begin() + levels.axis() + 1, floats.shape().end()}));
  const float lowest = stored.dtype() == DType::i8 ? INT8_MIN : 0;
  std::vector<float> elements = floats.to_vector<float>();
  for (std::size_t k = 0; k < elements.size(); ++k) {
    const std::size_t channel = k / run % levels.scales().size();
    const float steps = std::round(elements[k] / static_cast<float>(levels.scales()[channel]));
    elements[k] = std::clamp<float>(steps + static_cast<float>(levels.zero_points()[channel]), lowest,
                                    lowest + UINT8_MAX);
  }
  return Tensor::of(floats.shape(), elements).cast(stored.dtype()).with(levels);
}

/// The floats of a matrix whose rows have a scale for each block of `size` elements. A scale may be negative.
inline Tensor scaled_by_blocks(const Tensor& stored, const Tensor& scales, std::int64_t size) {
  require(stored.rank() == 2 && size > 0 && stored.dim(1) % size == 0 &&
              scales.size() == stored.size() / size && dtypes::floats.contains(scales.dtype()),
          stored.type(), " cannot have the scales ", scales.type(), " for blocks of ", size);
  const std::vector<float> factors = scales.to_vector<float>();
  Tensor floats = stored.cast(DType::f32);
  std::size_t position = 0;
  for (float& element : floats.mutable_data<float>()) {
    element *= factors[position++ / static_cast<std::size_t>(size)];
  }
  return floats;
}

}  // namespace graft::detail::tflite
