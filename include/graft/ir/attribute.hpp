// Attributes: the typed, compile-time parameters of an op.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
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

/// What an attribute, or a term of a rule, stands for. The first nine are an `Attribute`'s alternatives.
enum class Sort : std::uint8_t {
  boolean,
  integer,
  real,
  text,
  ints,
  dtype,
  tensor,
  symbol,
  verbatim,
  value,
  values,
  any
};

inline std::string to_string(Sort sort) {
  constexpr std::array<std::string_view, 12> names{
      "a boolean", "an integer",         "a real number",
      "text",      "a list of integers", "an element type",
      "a tensor",  "a function",         "an attribute of another kind",
      "a value",   "a list of values",   "anything"};
  return std::string(names[static_cast<std::size_t>(sort)]);
}

/// The C++ types that an attribute can hold.
template <class T>
concept AttributeType = std::same_as<T, bool> || std::same_as<T, std::int64_t> || std::same_as<T, double> ||
                        std::same_as<T, Text> || std::same_as<T, Ints> || std::same_as<T, DType> ||
                        std::same_as<T, Tensor> || std::same_as<T, Symbol> || std::same_as<T, Verbatim>;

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
inline constexpr Sort sort_of<Symbol> = Sort::symbol;
template <>
inline constexpr Sort sort_of<Verbatim> = Sort::verbatim;

template <class T>
concept AttributeSource = sort_of<T> <= Sort::verbatim;

}  // namespace detail

class Attribute {
 public:
  /// Any integer becomes an `int64_t`, any float a `double`, and any string `Text`.
  template <detail::AttributeSource T>
  [[gnu::noinline]] Attribute(T value)
      : held_(std::in_place_index<static_cast<std::size_t>(detail::sort_of<T>)>, std::move(value)) {}

  // Out of line: a variant's special members are long, and every rule would repeat them.
  [[gnu::noinline]] Attribute(const Attribute&) = default;
  [[gnu::noinline]] Attribute(Attribute&&) noexcept = default;
  [[gnu::noinline]] Attribute& operator=(const Attribute&) = default;
  [[gnu::noinline]] Attribute& operator=(Attribute&&) noexcept = default;
  [[gnu::noinline]] ~Attribute() = default;

  [[nodiscard]] Sort sort() const { return static_cast<Sort>(held_.index()); }

  /// The value if it is a `T`, else null.
  template <AttributeType T>
  [[nodiscard]] const T* get_if() const {
    return std::get_if<T>(&held_);
  }

  /// The value, which must be a `T`.
  template <AttributeType T>
  [[nodiscard]] const T& get() const {
    const T* value = get_if<T>();
    if (value == nullptr) {
      fail("expected ", detail::sort_of<T>, ", but found ", sort());
    }
    return *value;
  }

  friend bool operator==(const Attribute&, const Attribute&) = default;

  friend std::string to_string(const std::same_as<Attribute> auto& attribute) { return attribute.text(); }

 private:
  [[nodiscard]] std::string text() const {
    switch (sort()) {
      case Sort::boolean: return str(get<bool>());
      case Sort::integer: return str(get<std::int64_t>());
      case Sort::real: return str(get<double>());
      case Sort::text: return detail::quote(get<Text>());
      case Sort::ints: return str(get<Ints>());
      case Sort::dtype: return str(get<DType>());
      case Sort::tensor: return str(get<Tensor>());
      case Sort::symbol: return "@" + detail::quote(get<Symbol>().name);
      default: return get<Verbatim>().text;
    }
  }

  std::variant<bool, std::int64_t, double, Text, Ints, DType, Tensor, Symbol, Verbatim> held_;
};

/// The name need only live until the op is created: the graph keeps its own copy.
struct NamedAttribute {
  std::string_view name;
  Attribute value;
  friend bool operator==(const NamedAttribute&, const NamedAttribute&) = default;
};

using Attributes = std::vector<NamedAttribute>;

namespace detail {

inline const Attribute* find_attribute(const Attributes& attributes, std::string_view name) {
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
