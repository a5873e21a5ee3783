// Attributes: the typed, compile-time parameters of an op.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/tensor.hpp"

namespace graft {

/// The type of a string attribute.
using Text = std::string;

/// Names a function of the graph.
struct Symbol {
  std::string name;  ///< Without the `@`.
  friend bool operator==(const Symbol&, const Symbol&) = default;
};

/// An attribute that graft only carries, in MLIR's syntax.
struct Verbatim {
  std::string text;  ///< As it stood in the file.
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
  type,
  any
};

/// For messages: "a list of integers".
[[gnu::cold]] inline std::string to_string(Sort sort) {
  constexpr std::array<std::string_view, 14> names{
      "a boolean",       "an integer",       "a real number",  "text",       "a list of integers",
      "an element type", "a tensor",         "a quantisation", "a function", "an attribute of another kind",
      "a value",         "a list of values", "a value",        "anything"};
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
inline constexpr Sort sort_of<Type> = Sort::type;
template <>
inline constexpr Sort sort_of<Symbol> = Sort::symbol;
template <>
inline constexpr Sort sort_of<Verbatim> = Sort::verbatim;

template <class T>
concept AttributeSource = sort_of<T> <= Sort::verbatim;

/// Names mostly come from one declaration, and then lie at one address.
constexpr bool same_name(std::string_view left, std::string_view right) {
  return left.size() == right.size() &&
         ((!std::is_constant_evaluated() && left.data() == right.data()) || left == right);
}

class Datum;
struct Storage;

/// What an attribute or a term's datum holds. Only text, lists and the like need the heap.
///
/// Not a `std::variant`, whose special members alone are a tenth of the functions that a host compiles.
struct Cell {
  Sort sort = Sort::any;
  Id id = no_id;  // With `plain.storage`, a value.
  union {
    std::int64_t integer;
    double real;
    bool truth;
    DType dtype;
    Storage* storage;
  } plain{};
  Shared boxed;

  Cell() = default;

  template <class T>
    requires(sort_of<T> != Sort::any)
  explicit Cell(T value) : sort(sort_of<T>) {
    if constexpr (std::same_as<T, bool>) {
      plain.truth = value;
    } else if constexpr (std::integral<T>) {
      plain.integer = static_cast<std::int64_t>(value);
    } else if constexpr (std::floating_point<T>) {
      plain.real = static_cast<double>(value);
    } else if constexpr (std::same_as<T, DType>) {
      plain.dtype = value;
    } else if constexpr (sort_of<T> == Sort::value) {
      plain.storage = value.storage();
      id = value.id();
    } else if constexpr (sort_of<T> == Sort::text) {
      boxed = Shared::of(Text(std::move(value)));
    } else {
      boxed = Shared::of(std::move(value));
    }
  }

  /// `T` must be what it holds.
  template <std::destructible T>
  [[nodiscard]] const T& as() const {
    if constexpr (std::same_as<T, bool>) {
      return plain.truth;
    } else if constexpr (std::same_as<T, std::int64_t>) {
      return plain.integer;
    } else if constexpr (std::same_as<T, double>) {
      return plain.real;
    } else if constexpr (std::same_as<T, DType>) {
      return plain.dtype;
    } else {
      return boxed.as<T>();
    }
  }

  /// These two are for the sorts of attributes. Of a tensor, the hash takes only the type.
  [[nodiscard]] std::uint64_t hash() const {
    switch (sort) {
      case Sort::boolean: return as<bool>() ? 1 : 0;
      case Sort::integer: return static_cast<std::uint64_t>(as<std::int64_t>());
      case Sort::real: return std::bit_cast<std::uint64_t>(as<double>());
      case Sort::dtype: return static_cast<std::uint64_t>(as<DType>());
      default: return boxed_hash();
    }
  }

  [[nodiscard]] bool holds_same(const Cell& other) const {
    return boxed ? boxed == other.boxed || boxes_same(other) : hash() == other.hash();
  }

 private:
  [[nodiscard, gnu::noinline]] std::uint64_t boxed_hash() const {
    std::uint64_t hash = 0;
    switch (sort) {
      case Sort::text: return hash_name(as<Text>());
      case Sort::ints:
        for (const std::int64_t item : as<Ints>()) {
          hash = mix(hash + 1, static_cast<std::uint64_t>(item));
        }
        return hash;
      case Sort::tensor: return as<Tensor>().type().hash();
      case Sort::quantization: return as<Quantization>().hash();
      case Sort::symbol: return hash_name(as<Symbol>().name);
      default: return hash_name(as<Verbatim>().text);
    }
  }

  [[nodiscard, gnu::noinline]] bool boxes_same(const Cell& other) const {
    switch (sort) {
      case Sort::text: return as<Text>() == other.as<Text>();
      case Sort::ints: return as<Ints>() == other.as<Ints>();
      case Sort::tensor: return as<Tensor>() == other.as<Tensor>();
      case Sort::quantization: return as<Quantization>() == other.as<Quantization>();
      case Sort::symbol: return as<Symbol>() == other.as<Symbol>();
      default: return as<Verbatim>() == other.as<Verbatim>();
    }
  }
};

}  // namespace detail

/// A value of one of the `AttributeType`s. It never changes, so copies share it.
class Attribute {
 public:
  /// Any integer becomes an `int64_t`, any float a `double`, and any string `Text`.
  template <detail::AttributeSource T>
  Attribute(T value) : cell_(std::move(value)) {}

  /// Which alternative it holds.
  [[nodiscard]] Sort sort() const { return cell_.sort; }

  /// The value if it is a `T`, else null.
  template <AttributeType T>
  [[nodiscard]] const T* get_if() const {
    return sort() == detail::sort_of<T> ? &held<T>() : nullptr;
  }

  /// The value, which must be a `T`.
  template <AttributeType T>
  [[nodiscard]] const T& get() const {
    if (sort() != detail::sort_of<T>) [[unlikely]] {
      fail_to_be(detail::sort_of<T>);
    }
    return held<T>();
  }

  /// Equal attributes have equal hashes.
  [[nodiscard]] std::uint64_t hash() const { return cell_.hash(); }

  /// Reals are equal if their bits are.
  friend bool operator==(const Attribute& left, const Attribute& right) {
    return left.sort() == right.sort() && left.cell_.holds_same(right.cell_);
  }

  /// For messages; text is quoted.
  friend std::string to_string(const std::same_as<Attribute> auto& attribute) { return attribute.text(); }

 private:
  friend class detail::Datum;
  explicit Attribute(detail::Cell cell) : cell_(std::move(cell)) {}

  template <AttributeType T>
  [[nodiscard]] const T& held() const {
    return cell_.as<T>();
  }

  [[noreturn, gnu::cold, gnu::noinline]] void fail_to_be(Sort wanted) const {
    fail("expected ", wanted, ", but found ", sort());
  }

  [[nodiscard]] std::string text() const {
    switch (sort()) {
      case Sort::boolean: return str(held<bool>());
      case Sort::integer: return str(held<std::int64_t>());
      case Sort::real: return str(held<double>());
      case Sort::text: return detail::quote_whole(held<Text>());
      case Sort::ints: return str(held<Ints>());
      case Sort::dtype: return str(held<DType>());
      case Sort::tensor: return str(held<Tensor>());
      case Sort::quantization: return str(held<Quantization>());
      case Sort::symbol: return str("@", detail::quote_whole(held<Symbol>().name));
      default: return held<Verbatim>().text;
    }
  }

  detail::Cell cell_;
};

/// An attribute of an op. The name need only live until the op is created: the graph keeps its own copy.
struct NamedAttribute {
  std::string_view name;  ///< As declared, such as "axis".
  Attribute value;        ///< Never empty.
  friend bool operator==(const NamedAttribute& left, const NamedAttribute& right) {
    return detail::same_name(left.name, right.name) && left.value == right.value;
  }
};

/// Those of one op.
using Attributes = std::vector<NamedAttribute>;

namespace detail {

[[gnu::noinline]] inline const Attribute* find_attribute(const Attributes& attributes,
                                                         std::string_view name) {
  for (const NamedAttribute& attribute : attributes) {
    if (same_name(attribute.name, name)) {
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
