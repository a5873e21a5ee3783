// Turns a node's attributes into graft's. What has no typed form is carried in MLIR's syntax.
#pragma once

#include <bit>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "graft/io/graphdef/tensors.hpp"
#include "graft/ir/attribute.hpp"

namespace graft::detail::graphdef {

inline std::string hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string out;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    out += {digits[byte >> 4U], digits[byte & 15U]};
  }
  return out;
}

/// Each overload spells one kind of item as MLIR does.
struct Spell {
  std::string operator()(std::string_view text) const {
    std::string out = "\"";
    for (const char& c : text) {
      const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
      out += plain ? std::string(1, c) : '\\' + hex({&c, 1});
    }
    return out + '"';
  }
  std::string operator()(std::int64_t value) const { return str(value); }
  std::string operator()(bool value) const { return str(value); }
  /// As bits, which is exact and also covers NaN and infinity.
  std::string operator()(float value) const {
    const auto bytes = std::bit_cast<std::array<char, 4>>(value);
    return str("0x", hex(std::string(bytes.rbegin(), bytes.rend())), " : f32");
  }
  std::string operator()(DataType dtype) const {
    return dtype == DataType::invalid ? "none" : to_type(dtype).element();
  }
  std::string operator()(const PartialShape& shape) const {
    std::string sizes = shape ? "" : "*";
    for (const std::int64_t size : shape.value_or(Shape{})) {
      sizes += str(sizes.empty() ? "" : "x", size < 0 ? "?" : str(size));
    }
    return str("#tf_type.shape<", sizes, '>');
  }
  std::string operator()(const std::shared_ptr<const TensorProto>& tensor) const {
    return str("#tf_type.tensor_proto<\"0x", hex(tensor->encoded), "\">");
  }
  std::string operator()(const FunctionName& function) const { return '@' + (*this)(function.name); }
  std::string operator()(AttrPlaceholder placeholder) const {
    return str("#tf_type.placeholder<", (*this)(placeholder.name), '>');
  }
};

inline Verbatim to_verbatim(const Attr& attr) {
  std::string text;
  for (const AttrItem& item : attr.items) {
    text += str(text.empty() ? "" : ", ", std::visit(Spell{}, item));
  }
  if (attr.is_list) {
    return {str('[', text, ']')};
  }
  return {text.empty() ? "unit" : text};
}

/// The integers of a list that holds nothing else.
inline std::optional<Ints> to_ints(const Attr& attr) {
  Ints ints;
  while (const auto* value = attr.item<std::int64_t>(ints.size())) {
    ints.push_back(*value);
  }
  return attr.is_list && ints.size() == attr.items.size() ? std::optional(std::move(ints)) : std::nullopt;
}

/// The same for floats, as a vector.
inline std::optional<Tensor> to_reals(const Attr& attr) {
  std::vector<float> reals;
  while (const auto* value = attr.item<float>(reals.size())) {
    reals.push_back(*value);
  }
  const bool is_whole = attr.is_list && reals.size() == attr.items.size();
  return is_whole ? std::optional(Tensor::of({std::ssize(reals)}, reals)) : std::nullopt;
}

inline bool is_supported(DataType dtype) {
  return dtype != DataType::invalid && to_type(dtype).dtype() != DType::opaque;
}

inline Attribute to_attribute(const Attr& attr, Budget& budget) {
  if (const auto* text = attr.get_if<std::string_view>()) {
    return *text;
  }
  if (const auto* integer = attr.get_if<std::int64_t>()) {
    return *integer;
  }
  if (const auto* real = attr.get_if<float>()) {
    return *real;
  }
  if (const auto* boolean = attr.get_if<bool>()) {
    return *boolean;
  }
  if (const auto* function = attr.get_if<FunctionName>()) {
    return Symbol{std::string(function->name)};
  }
  if (const auto* dtype = attr.get_if<DataType>(); dtype != nullptr && is_supported(*dtype)) {
    return to_type(*dtype).dtype();
  }
  if (const auto* tensor = attr.get_if<std::shared_ptr<const TensorProto>>();
      tensor != nullptr && is_supported((*tensor)->dtype)) {
    return to_tensor(**tensor, budget);
  }
  if (std::optional<Ints> ints = to_ints(attr)) {
    return *std::move(ints);
  }
  return to_verbatim(attr);
}

}  // namespace graft::detail::graphdef
