// Attributes: the typed, compile-time parameters of an op.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/tensor.hpp"

namespace graft {

using Text = std::string;

/// Names a function of the graph.
struct Symbol {
  std::string name;
  friend bool operator==(const Symbol&, const Symbol&) = default;
};

/// An attribute that graft only carries, in MLIR's syntax.
struct Verbatim {
  std::string text;
  friend bool operator==(const Verbatim&, const Verbatim&) = default;
};

/// What an attribute, or a term of a rule, stands for. The first ten are an `Attribute`'s alternatives.
enum class Sort : std::uint8_t {
  boolean,
  integer,
  real,
  text,
  ints,
  dtype,
  tensor,
  quantization,
  symbol,
  verbatim,
  value,
  values,
  any
};

[[gnu::cold]] inline std::string to_string(Sort sort) {
  constexpr std::array<std::string_view, 13> names{
      "a boolean",       "an integer",       "a real number",  "text",       "a list of integers",
      "an element type", "a tensor",         "a quantisation", "a function", "an attribute of another kind",
      "a value",         "a list of values", "anything"};
  return std::string(names[static_cast<std::size_t>(sort)]);
}

/// The C++ types that an attribute can hold.
template <class T>
concept AttributeType =
    std::same_as<T, bool> || std::same_as<T, std::int64_t> || std::same_as<T, double> ||
    std::same_as<T, Text> || std::same_as<T, Ints> || std::same_as<T, DType> || std::same_as<T, Tensor> ||
    std::same_as<T, Quantization> || std::same_as<T, Symbol> || std::same_as<T, Verbatim>;

namespace detail {

/// The sort that a C++ type stands for, or `any` if none.
template <class T>
inline constexpr Sort sort_of = std::same_as<T, bool>                      ? Sort::boolean
                                : std::integral<T>                         ? Sort::integer
                                : std::floating_point<T>                   ? Sort::real
                                : std::convertible_to<T, std::string_view> ? Sort::text
                                                                           : Sort::any;
template <>
inline constexpr Sort sort_of<Ints> = Sort::ints;
template <>
inline constexpr Sort sort_of<DType> = Sort::dtype;
template <>
inline constexpr Sort sort_of<Tensor> = Sort::tensor;
template <>
inline constexpr Sort sort_of<Quantization> = Sort::quantization;
template <>
inline constexpr Sort sort_of<Symbol> = Sort::symbol;
template <>
inline constexpr Sort sort_of<Verbatim> = Sort::verbatim;

template <class T>
concept AttributeSource = sort_of<T> <= Sort::verbatim;

}  // namespace detail

/// A value of one of the `AttributeType`s. It never changes, so copies share it.
class Attribute {
 public:
  /// Any integer becomes an `int64_t`, any float a `double`, and any string `Text`.
  template <detail::AttributeSource T>
  [[gnu::noinline]] Attribute(T value) : sort_(detail::sort_of<T>) {
    if constexpr (std::same_as<T, bool>) {
      plain_.truth = value;
    } else if constexpr (std::integral<T>) {
      plain_.integer = static_cast<std::int64_t>(value);
    } else if constexpr (std::floating_point<T>) {
      plain_.real = static_cast<double>(value);
    } else if constexpr (std::same_as<T, DType>) {
      plain_.dtype = value;
    } else if constexpr (detail::sort_of<T> == Sort::text) {
      boxed_ = detail::Shared::of(Text(std::move(value)));
    } else {
      boxed_ = detail::Shared::of(std::move(value));
    }
  }

  [[nodiscard]] Sort sort() const { return sort_; }

  /// The value if it is a `T`, else null.
  template <AttributeType T>
  [[nodiscard]] const T* get_if() const {
    return sort_ == detail::sort_of<T> ? &held<T>() : nullptr;
  }

  /// The value, which must be a `T`.
  template <AttributeType T>
  [[nodiscard, gnu::noinline]] const T& get() const {
    if (sort_ != detail::sort_of<T>) {
      fail("expected ", detail::sort_of<T>, ", but found ", sort_);
    }
    return held<T>();
  }

  [[gnu::noinline]] friend bool operator==(const Attribute& left, const Attribute& right) {
    return left.sort_ == right.sort_ && left.holds_same(right);
  }

  friend std::string to_string(const std::same_as<Attribute> auto& attribute) { return attribute.text(); }

 private:
  template <AttributeType T>
  [[nodiscard]] const T& held() const {
    if constexpr (std::same_as<T, bool>) {
      return plain_.truth;
    } else if constexpr (std::same_as<T, std::int64_t>) {
      return plain_.integer;
    } else if constexpr (std::same_as<T, double>) {
      return plain_.real;
    } else if constexpr (std::same_as<T, DType>) {
      return plain_.dtype;
    } else {
      return boxed_.as<T>();
    }
  }

  [[nodiscard]] bool holds_same(const Attribute& other) const {
    switch (sort_) {
      case Sort::boolean: return held<bool>() == other.held<bool>();
      case Sort::integer: return held<std::int64_t>() == other.held<std::int64_t>();
      case Sort::real: return held<double>() == other.held<double>();
      case Sort::text: return held<Text>() == other.held<Text>();
      case Sort::ints: return held<Ints>() == other.held<Ints>();
      case Sort::dtype: return held<DType>() == other.held<DType>();
      case Sort::tensor: return held<Tensor>() == other.held<Tensor>();
      case Sort::quantization: return held<Quantization>() == other.held<Quantization>();
      case Sort::symbol: return held<Symbol>() == other.held<Symbol>();
      default: return held<Verbatim>() == other.held<Verbatim>();
    }
  }

  [[nodiscard]] std::string text() const {
    switch (sort_) {
      case Sort::boolean: return str(held<bool>());
      case Sort::integer: return str(held<std::int64_t>());
      case Sort::real: return str(held<double>());
      case Sort::text: return detail::quote(held<Text>());
      case Sort::ints: return str(held<Ints>());
      case Sort::dtype: return str(held<DType>());
      case Sort::tensor: return str(held<Tensor>());
      case Sort::quantization: return str(held<Quantization>());
      case Sort::symbol: return str("@", detail::quote(held<Symbol>().name));
      default: return held<Verbatim>().text;
    }
  }

  // Not a `std::variant`, whose special members alone are a tenth of the functions that a host compiles.
  Sort sort_;
  union {
    std::int64_t integer;
    double real;
    bool truth;
    DType dtype;
  } plain_{};
  detail::Shared boxed_;
};

/// The name need only live until the op is created: the graph keeps its own copy.
struct NamedAttribute {
  std::string_view name;
  Attribute value;
  friend bool operator==(const NamedAttribute&, const NamedAttribute&) = default;
};

using Attributes = std::vector<NamedAttribute>;

namespace detail {

[[gnu::noinline]] inline const Attribute* find_attribute(const Attributes& attributes,
                                                         std::string_view name) {
  for (const NamedAttribute& attribute : attributes) {
    if (attribute.name == name) {
      return &attribute.value;
    }
  }
  return nullptr;
}

[[gnu::noinline]] inline const Attribute& get_attribute(const Attributes& attributes, std::string_view name) {
  const Attribute* found = find_attribute(attributes, name);
  require(found != nullptr, "attribute '", name, "' is missing");
  return *found;
}

}  // namespace detail
}  // namespace graft
