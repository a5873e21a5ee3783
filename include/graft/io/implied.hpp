// What a file leaves out of an op, and every reader fills in the same way.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "graft/ir/builder.hpp"

namespace graft::detail {

/// The attributes that follow from the stated types of the results.
inline Attributes implied_attributes(const OpSpec& spec, const Types& results) {
  Attributes out;
  for (const AttributeSpec& each : spec.attributes()) {
    if (each.implied == AttributeSpec::Implied::by_result_count) {
      out.push_back({each.name, results.size()});
    } else if (each.implied == AttributeSpec::Implied::by_result_dtype && !results.empty()) {
      out.push_back({each.name, results[0].dtype()});
    } else if (each.implied == AttributeSpec::Implied::by_last_dtype && !results.empty()) {
      out.push_back({each.name, results.back().dtype()});
    } else if (each.implied == AttributeSpec::Implied::by_result_quantization && !results.empty()) {
      out.push_back({each.name, results[0].quantization()});
    }
  }
  return out;
}

/// Whether it is a `tfl` op whose second operand is a filter and whose last is a bias.
inline bool has_bias(const OpSpec& spec) {
  return spec.dialect() == "tfl" && spec.operands.names.size() >= 3 &&
         spec.operands.names.back().starts_with("bias");
}

/// How many operands of a `tfl` op are states, whose new values follow its outputs.
inline std::size_t state_count(const OpSpec& spec) {
  const auto is_state = [&](std::string_view name) {
    return spec.dialect() == "tfl" && name.ends_with("_state");
  };
  return static_cast<std::size_t>(std::ranges::count_if(spec.operands.names, is_state));
}

/// Gives a `tfl` op zeros for a bias that is null or left off the end. Returns them, or else null. Their type
/// is that of the sums, which for int16 activations is `wide`.
inline Value supply_bias(Builder& builder, const OpSpec& spec, Values& operands, DType wide = DType::i64) {
  const std::size_t count = spec.operands.names.size();
  if (!has_bias(spec) || operands.size() + 1 < count || (operands.size() >= count && operands[count - 1]) ||
      !operands[1]) {
    return {};
  }
  const Type& filter = operands[1].type();
  const bool channels_are_last = spec.name == "tfl.depthwise_conv_2d" || spec.name == "tfl.conv_3d";
  const std::int64_t channels =
      filter.dim(channels_are_last ? -1 : (spec.name == "tfl.conv_3d_transpose" ? -2 : 0));
  if (channels == dynamic) {
    decline("there is no bias, and the number of channels is not known");
  }
  const Value input = operands[count == 3 ? 0 : 2];
  const DType sums = input && input.dtype() == DType::i16 ? wide : DType::i32;
  const Type type(filter.is_quantized() ? sums : filter.dtype(), {channels});
  operands.resize(std::max(count, operands.size()));
  return operands[count - 1] = builder.constant(Tensor::splat(type, 0));
}

}  // namespace graft::detail
