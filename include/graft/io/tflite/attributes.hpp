// A builtin operator's options, as the attributes of its op.
#pragma once

#include <string_view>
#include <utility>

#include "graft/io/implied.hpp"
#include "graft/io/tflite/builtins.hpp"
#include "graft/io/tflite/tensors.hpp"

namespace graft::detail::tflite {

/// An option that the op does not declare must have its default, and no attribute may be left to guesswork.
inline Attributes attributes_of(const OpSpec& spec, const Options* kind, const flat::Table& options,
                                const Types& results) {
  Attributes attributes = implied_attributes(spec, results);
  for (std::size_t i = 0; kind != nullptr && i < kind->fields.size(); ++i) {
    const Option& field = kind->fields[i];
    if (field.attribute.empty()) {
      continue;
    }
    Attribute value = field.read(options, static_cast<flat::Slot>(i));
    if (spec.find_attribute(field.attribute) != nullptr) {
      attributes.push_back({field.attribute, std::move(value)});
    } else if (value != field.read({}, 0)) {
      decline("option '", field.attribute, "' is ", value, ", which is not supported");
    }
  }
  for (const AttributeSpec& declared : spec.attributes()) {
    if (find_attribute(attributes, declared.name) == nullptr) {
      decline("attribute '", declared.name, "' cannot be read from a TFLite file");
    }
  }
  return attributes;
}

/// The option `quantized_bias_type`, which only these three layers have.
inline DType wide_sum_type(std::string_view builtin, const flat::Table& options) {
  const bool has_it = builtin == "CONV_2D" || builtin == "FULLY_CONNECTED" || builtin == "TRANSPOSE_CONV";
  const std::size_t code = has_it ? options.scalar<std::uint8_t>(builtin == "CONV_2D" ? 6 : 4) : 0;
  return TensorEntry::element(code).dtype == DType::i32 ? DType::i32 : DType::i64;
}

}  // namespace graft::detail::tflite
