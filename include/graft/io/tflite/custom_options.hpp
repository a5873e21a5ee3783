// A custom operator's options, which are a FlexBuffers map.
//
// Every offset is checked as it is followed. The library's own verifier would not do: in version 2.0 it takes
// a key that never ends, and a map with fewer keys than values.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "graft/io/hints.hpp"
#include "graft/io/tflite/tensors.hpp"
#include "graft/ir/op_spec.hpp"

namespace graft::detail::tflite {

class FlexMap {
 public:
  /// The root lies at the end, before its type and its width.
  explicit FlexMap(std::string_view bytes) : bytes_(bytes) {
    const std::size_t width = width_at(before(bytes.size(), 1), 1);
    const std::size_t type = before(bytes.size(), 2);
    const Item root = item(before(type, width), width, type);
    check(root.kind == map);
    values_ = list(root);
    const std::size_t header = before(values_.start, 3 * root.width);
    keys_ = list({header, root.width, vector_of_keys, width_at(header + root.width, root.width)});
    check(keys_.size == values_.size);
  }

  [[nodiscard]] std::size_t size() const { return values_.size; }

  [[nodiscard]] std::string_view key(std::size_t i) const {
    const std::size_t start = target(element(keys_, i));
    const std::size_t end = bytes_.find('\0', start);
    check(end != std::string_view::npos);
    return bytes_.substr(start, end - start);
  }

  [[nodiscard]] bool is_integer(std::size_t i) const { return element(values_, i).kind == integer; }

  /// Nothing unless it is a boolean, a number, text or a list of integers.
  [[nodiscard]] std::optional<Attribute> value(std::size_t i) const {
    const Item found = element(values_, i);
    if (found.kind == text) {
      const std::size_t start = target(found);
      const std::uint64_t length = bits(before(start, found.width), found.width);
      check(length < bytes_.size() - start);
      return bytes_.substr(start, length);
    }
    const bool is_list = (found.kind >= vector && found.kind <= vector_of_reals) ||
                         (found.kind >= first_tuple && found.kind <= last_tuple);
    return is_list ? integers(list(found)) : scalar(found);
  }

 private:
  enum : std::uint8_t {
    untyped = 0,
    integer = 1,
    natural = 2,
    real = 3,
    text = 5,
    indirect_integer = 6,  // Then the other two kinds of number, as for vectors and tuples.
    indirect_real = 8,
    map = 9,
    vector = 10,
    vector_of_reals = 13,
    vector_of_keys = 14,
    first_tuple = 16,
    last_tuple = 24,
    boolean = 26,
  };

  /// A number, or the distance back to a value whose parts are `width` bytes wide.
  struct Item {
    std::size_t at;
    std::size_t own_width;
    unsigned kind;
    std::size_t width;
  };

  struct List {
    std::size_t start = 0;
    std::size_t size = 0;
    std::size_t width = 0;
    unsigned kind = untyped;  // Of its items. Untyped ones have their types after the last.
  };

  /// Only its kernel knows what an operator keeps here, so the file need not be damaged.
  static void check(bool holds) {
    if (!holds) {
      decline("its options are not a FlexBuffers map");
    }
  }

  static std::size_t before(std::size_t at, std::uint64_t distance) {
    check(distance <= at);
    return at - distance;
  }

  [[nodiscard]] std::uint64_t bits(std::size_t at, std::size_t width) const {
    check(at <= bytes_.size() && width <= bytes_.size() - at);
    std::uint64_t all = 0;
    for (std::size_t i = width; i-- > 0;) {
      all = (all << 8U) | static_cast<unsigned char>(bytes_[at + i]);
    }
    return all;
  }

  [[nodiscard]] std::size_t width_at(std::size_t at, std::size_t own_width) const {
    const std::uint64_t width = bits(at, own_width);
    check(std::has_single_bit(width) && width <= 8);
    return width;
  }

  /// A type's byte has the kind in its upper six bits, and the logarithm of the width in the others.
  [[nodiscard]] Item item(std::size_t at, std::size_t own_width, std::size_t type_at) const {
    const auto type = static_cast<unsigned>(bits(type_at, 1));
    return {at, own_width, type >> 2U, std::size_t{1} << (type & 3U)};
  }

  [[nodiscard]] std::size_t target(const Item& of) const { return before(of.at, bits(of.at, of.own_width)); }

  [[nodiscard]] List list(const Item& of) const {
    const std::size_t start = target(of);
    if (of.kind >= first_tuple) {
      return {start, 2 + ((of.kind - first_tuple) / 3), of.width, integer + ((of.kind - first_tuple) % 3)};
    }
    const std::uint64_t size = bits(before(start, of.width), of.width);
    check(size <= (bytes_.size() - start) / of.width);
    return {start, size, of.width, of.kind == map ? 0 : of.kind - vector};
  }

  [[nodiscard]] Item element(const List& of, std::size_t i) const {
    const std::size_t at = of.start + (i * of.width);
    return of.kind == untyped ? item(at, of.width, of.start + (of.size * of.width) + i)
                              : Item{at, of.width, of.kind, 1};
  }

  [[nodiscard]] std::optional<Attribute> scalar(const Item& of) const {
    if (of.kind >= indirect_integer && of.kind <= indirect_real) {
      return scalar({target(of), of.width, of.kind - indirect_integer + integer, 1});
    }
    const std::uint64_t held = bits(of.at, of.own_width);
    const std::size_t spare = 64 - (8 * of.own_width);
    if (of.kind == boolean) {
      return held != 0;
    }
    if (of.kind == integer) {
      return static_cast<std::int64_t>(held << spare) >> spare;
    }
    if (of.kind == natural && std::in_range<std::int64_t>(held)) {
      return held;
    }
    if (of.kind == real && of.own_width >= sizeof(float)) {
      return spare == 0 ? std::bit_cast<double>(held)
                        : std::bit_cast<float>(static_cast<std::uint32_t>(held));
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Attribute> integers(const List& of) const {
    Ints all;
    for (std::size_t i = 0; i < of.size; ++i) {
      const std::optional<Attribute> number = scalar(element(of, i));
      if (!number || number->sort() != Sort::integer) {
        return std::nullopt;
      }
      all.push_back(number->get<std::int64_t>());
    }
    return all;
  }

  std::string_view bytes_;
  List keys_;
  List values_;
};

/// The converter writes an element type as its number, and some write a boolean so.
inline Attribute as_declared(const AttributeSpec& declared, const std::optional<Attribute>& given) {
  if (given && given->sort() == declared.sort) {
    return *given;
  }
  if (const auto* number = given ? given->get_if<std::int64_t>() : nullptr) {
    if (declared.sort == Sort::real) {
      return static_cast<double>(*number);
    }
    if (declared.sort == Sort::boolean && (*number == 0 || *number == 1)) {
      return *number == 1;
    }
    if (const DType dtype = TensorEntry::element(static_cast<std::size_t>(*number)).dtype;
        declared.sort == Sort::dtype && dtype != DType::opaque) {
      return dtype;
    }
  }
  decline("option ", quote(declared.name), " is not ", declared.sort);
}

inline Attributes custom_attributes(const OpSpec& spec, std::string_view options) {
  Attributes attributes;
  if (options.empty()) {
    return attributes;
  }
  const FlexMap map(options);
  std::size_t key_bytes = 0;
  for (std::size_t i = 0; i < map.size(); ++i) {
    const std::string_view name = map.key(i);
    key_bytes += name.size();
    // Either would also let a few bytes be read any number of times.
    require(key_bytes <= options.size() && find_attribute(attributes, name) == nullptr,
            "its options repeat a key");
    if (const AttributeSpec* declared = spec.find_attribute(name)) {
      attributes.push_back({declared->name, as_declared(*declared, map.value(i))});
    } else if (!is_bookkeeping(spec, name, names_a_type(name) && map.is_integer(i))) {
      decline("option ", quote(name), " is not declared");
    }
  }
  return attributes;
}

}  // namespace graft::detail::tflite
