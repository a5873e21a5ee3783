// Parses numbers, and the bodies of `dense<...>`, into tensors.
#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

#include "graft/io/mlir/lexer.hpp"
#include "graft/ir/tensor.hpp"

namespace graft::detail::mlir {

/// The bits of a decimal fraction, rounded to double and then to `dtype` as MLIR does.
inline std::uint64_t real_bits(const Lexer& in, bool negative, DType dtype) {
  const std::string_view digits = in.peek().text;
  double value = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc()) {
    in.error(in.offset(), "this number is out of range for f64");
  }
  value = negative ? -value : value;
  switch (dtype) {
    case DType::f16: return Half(value).bits;
    case DType::f32: return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    default: return std::bit_cast<std::uint64_t>(value);
  }
}

/// The bits of an integer. Signless types take both the signed and the unsigned range.
inline std::uint64_t integer_bits(const Lexer& in, bool negative, DType dtype) {
  const bool is_hex = in.peek().text.starts_with("0x");
  const std::string_view digits = in.peek().text.substr(is_hex ? 2 : 0);
  const std::uint64_t most =
      dtype == DType::boolean ? 1 : ~std::uint64_t{0} >> (64 - (8 * packed_width(dtype)));
  const std::uint64_t most_negative = dtype == DType::u8 ? 0 : (most / 2) + 1;
  std::uint64_t size = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), size, is_hex ? 16 : 10).ec !=
          std::errc() ||
      size > (negative ? most_negative : most)) {
    in.error(in.offset(), str("this number is out of range for ", dtype));
  }
  // Memory has room for the sign of an i48 to be extended.
  const std::uint64_t bits = (negative ? 0 - size : size) & most;
  return dtype == DType::i48 && bits >= most_negative ? bits | ~most : bits;
}

/// Reads one element into `out`, and returns the position after it.
inline std::byte* parse_element(Lexer& in, DType dtype, std::byte* out) {
  if (dtype == DType::complex64) {
    in.expect("(");
    out = parse_element(in, DType::f32, out);
    in.expect(",");
    out = parse_element(in, DType::f32, out);
    in.expect(")");
    return out;
  }
  const bool negative = in.accept("-");
  const bool is_float = dtypes::floats.contains(dtype);
  std::uint64_t bits = 0;
  if (dtype == DType::boolean && !negative && (in.at("true") || in.at("false"))) {
    bits = in.at("true") ? 1 : 0;
  } else if (is_float && in.at(Token::Kind::real)) {
    bits = real_bits(in, negative, dtype);
  } else if (in.at(Token::Kind::integer) && (!is_float || (!negative && in.peek().text.starts_with("0x")))) {
    bits = integer_bits(in, negative, dtype);
  } else {
    in.expected(str(is_float ? "a number with a point" : "an integer", " for ", dtype));
  }
  in.take();
  std::memcpy(out, &bits, byte_width(dtype));
  return out + byte_width(dtype);
}

inline Tensor parse_scalar(Lexer& in, DType dtype) {
  Tensor out = Tensor::uninitialized(Type(dtype, {}));
  parse_element(in, dtype, out.mutable_bytes().data());
  return out;
}

/// Nested lists, which must follow `shape` exactly.
inline std::byte* parse_rows(Lexer& in, DType dtype, std::span<const std::int64_t> shape, std::byte* out) {
  if (shape.empty()) {
    return parse_element(in, dtype, out);
  }
  const std::size_t start = in.offset();
  std::int64_t count = 0;
  in.expect("[");
  in.list_until("]", [&] {
    if (count++ == shape.front()) {
      in.error(start, str("the type gives this list ", shape.front(), " items, but it has more"));
    }
    out = parse_rows(in, dtype, shape.subspan(1), out);
  });
  if (count != shape.front()) {
    in.error(start, str("the type gives this list ", shape.front(), " items, but it has ", count));
  }
  return out;
}

/// Fills a tensor from twice as many hexadecimal digits as it has bytes.
inline Tensor decode_hex(std::string_view digits, const Type& type) {
  static constexpr std::array<std::uint8_t, 256> values = [] {
    std::array<std::uint8_t, 256> table{};
    for (std::size_t c = 0; c < table.size(); ++c) {
      table[c] = static_cast<std::uint8_t>(hex_value(static_cast<char>(c)));
    }
    return table;
  }();
  Tensor out = Tensor::uninitialized(type);
  const char* next = digits.data();
  unsigned all = 0;
  for (std::byte& byte : out.mutable_bytes()) {
    const unsigned high = values[static_cast<unsigned char>(*next++)];
    const unsigned low = values[static_cast<unsigned char>(*next++)];
    all |= high | low;
    byte = static_cast<std::byte>((high << 4U) | low);
  }
  require(all < 16, "the data has a character that is no hexadecimal digit");
  return out;
}

/// Booleans come a byte each, eight to a byte, or as one byte of equal bits for all.
inline Tensor decode_booleans(std::string_view digits, const Type& type) {
  const std::int64_t count = std::ssize(digits) / 2;
  const Tensor raw = decode_hex(digits, Type(DType::u8, {count}));
  const std::span<const std::uint8_t> bytes = raw.data<std::uint8_t>();
  if (count == 1 && (bytes[0] == 0 || bytes[0] == 0xFF)) {
    return Tensor::splat(type, bytes[0] != 0);
  }
  if (count != (type.size() + 7) / 8) {
    return Tensor::from_bytes(type, raw.bytes());
  }
  Tensor out = Tensor::uninitialized(type);
  const std::span<bool> bits = out.mutable_data<bool>();
  for (std::size_t i = 0; i < bits.size(); ++i) {
    bits[i] = ((bytes[i / 8] >> (i % 8)) & 1) != 0;
  }
  return out;
}

/// Little-endian elements: all of them, or one for all.
inline Tensor decode_elements(std::string_view digits, const Type& type) {
  require(digits.size() % 2 == 0, "the data has an odd number of hexadecimal digits");
  if (type.dtype() == DType::boolean) {
    return decode_booleans(digits, type);
  }
  const std::size_t width = packed_width(type.dtype());
  const bool is_splat = digits.size() == 2 * width;
  const std::size_t needed = width * static_cast<std::size_t>(is_splat ? 1 : type.size());
  require(digits.size() == 2 * needed, type, " needs ", needed, " bytes, but has ", digits.size() / 2);
  const Type given = is_splat ? type.with(Shape{}) : type;
  const Tensor elements =
      width == byte_width(type.dtype())
          ? decode_hex(digits, given)
          : unpacked(given, decode_hex(digits, Type(DType::u8, {std::ssize(digits) / 2})).bytes());
  return is_splat ? elements.repeated(type.shape()) : elements;
}

/// From after `dense<` through its `>`, which is `length` characters on. The type must be static.
inline Tensor parse_dense(Lexer in, const Type& type, std::size_t length) {
  const auto body = [&] {
    if (const std::string_view text = in.peek().text; text.starts_with("\"0x")) {
      in.take();
      return decode_elements(text.substr(3, text.size() - 4), type);
    }
    if (!in.at("[") && !in.at(">")) {
      return parse_scalar(in, type.dtype()).repeated(type.shape());
    }
    // Checked first, so that a few characters cannot claim gigabytes.
    require(static_cast<std::size_t>(type.size()) <= length && (in.at("[") || type.size() == 0),
            "there are too few elements for ", type);
    Tensor out = Tensor::uninitialized(type);
    if (in.at("[")) {
      parse_rows(in, type.dtype(), type.shape(), out.mutable_bytes().data());
    }
    return out;
  };
  Tensor out = body();
  in.expect(">");
  return out;
}

}  // namespace graft::detail::mlir
