// An operator on its way from the form that a file gives it to one that its op declares.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "graft/io/tfl_operands.hpp"

namespace graft::detail::tflite {

/// An operator as the file gives it.
struct Given {
  const OpSpec* spec;
  Values operands;
  Attributes attributes;
  Types results;
  DType wide_sums = DType::i64;  ///< In which a layer without a bias adds products of int16.

  template <AttributeType T>
  [[nodiscard]] T attr(std::string_view name) const {
    const Attribute* found = find_attribute(attributes, name);
    require(found != nullptr, "attribute '", name, "' is missing");
    return found->get<T>();
  }

  void set(std::string_view name, const Attribute& value) {
    std::erase_if(attributes, [&](const NamedAttribute& each) { return each.name == name; });
    attributes.push_back({name, value});
  }

  /// Whether it has so many operands, and one result.
  [[nodiscard]] bool takes(std::size_t count) const {
    return operands.size() == count && results.size() == 1;
  }

  [[nodiscard]] Text activation() const {
    const Attribute* fused = find_attribute(attributes, "fused_activation_function");
    return fused != nullptr ? fused->get<Text>() : "NONE";
  }

  /// The integers of a constant vector of that length.
  [[nodiscard]] std::optional<Ints> known(std::size_t operand, std::int64_t length) const {
    const Tensor* elements = operands[operand].constant();
    return elements != nullptr && elements->shape() == Shape{length} &&
                   dtypes::indices.contains(elements->dtype())
               ? std::optional(elements->ints())
               : std::nullopt;
  }

  /// As it now stands.
  [[nodiscard]] Op create(const Assembler& make) const {
    return make.builder().create(*spec, operands, attributes);
  }
};

inline bool is_static_image(const Type& type) { return type.is_static() && type.rank() == 4; }

inline void require_present(const Values& operands) {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    require(static_cast<bool>(operands[i]), "input ", i, " is not optional");
  }
}

}  // namespace graft::detail::tflite
