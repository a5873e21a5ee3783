// Parses MLIR's types. Those that graft does not compute with keep their spelling.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "graft/io/mlir/elements.hpp"
#include "graft/io/mlir/source.hpp"
#include "graft/ir/type.hpp"

namespace graft::detail::mlir {

struct FunctionType {
  Types inputs;
  Types results;
};

/// The element type of that spelling, or `opaque`.
inline DType dtype_named(std::string_view spelling) {
  auto dtype = DType::boolean;
  while (dtype != DType::opaque && to_string(dtype) != spelling) {
    dtype = static_cast<DType>(static_cast<int>(dtype) + 1);
  }
  return dtype;
}

inline bool takes_parameters(std::string_view word) {
  return word == "tensor" || word == "memref" || word == "vector" || word == "complex" || word == "tuple";
}

inline bool starts_type(const Token& token) {
  const std::string_view text = token.text;
  if (token.kind != Token::Kind::word) {
    return token.is_named('!') || text == "(";
  }
  const std::string_view family = text.substr(0, text.find_first_of("0123456789"));
  const bool has_width = family.size() < text.size() && (family == "i" || family == "si" || family == "ui" ||
                                                         family == "f" || family == "bf" || family == "tf");
  return has_width || takes_parameters(text) || text == "index" || text == "none";
}

inline Type parse_type(Source& in);

/// `(a, b)`.
inline Types parse_type_list(Source& in) {
  Types types;
  in.expect("(");
  in.list_until(")", [&] { types.push_back(parse_type(in)); });
  return types;
}

/// `a` or `(a, b)`.
inline Types parse_result_types(Source& in) {
  return in.at("(") ? parse_type_list(in) : Types{parse_type(in)};
}

inline FunctionType parse_function_type(Source& in) {
  Types inputs = parse_type_list(in);
  in.expect("->");
  return {std::move(inputs), parse_result_types(in)};
}

/// `2x?x`, or `*x` for no shape. It goes by characters, because `0xf32` would be one token.
inline std::optional<Shape> parse_dimensions(Source& in) {
  Shape shape;
  std::size_t start = in.offset();
  const bool unranked = in.at("*");
  for (bool more = true; more; more = !unranked) {
    std::size_t stop = start + 1;
    std::int64_t size = dynamic;
    if (is_digit(in.char_at(start))) {
      stop = in.skip(start, is_digit);
      if (std::from_chars(in.text().data() + start, in.text().data() + stop, size).ec != std::errc()) {
        in.error(start, "this size does not fit in 64 bits", Error::Kind::limit);
      }
    } else if (in.char_at(start) != '?' && !unranked) {
      break;
    }
    stop = in.skip_blanks(stop);
    if (in.char_at(stop) != 'x') {
      in.error(stop, "expected 'x' after a size");
    }
    shape.push_back(size);
    start = in.skip_blanks(stop + 1);
  }
  in.seek(start);
  return unranked ? std::nullopt : std::optional(std::move(shape));
}

/// `0.5` or `0.5:-128`.
inline void parse_scale(Source& in, std::vector<double>& scales, Ints& zero_points) {
  double scale = 0;
  parse_element(in, DType::f64, reinterpret_cast<std::byte*>(&scale));
  std::int64_t zero_point = 0;
  if (in.accept(":")) {
    parse_element(in, DType::i64, reinterpret_cast<std::byte*>(&zero_point));
  }
  scales.push_back(scale);
  zero_points.push_back(zero_point);
}

/// The rest of `!quant.uniform<i8:f32, 0.5:-128>`, from after `f32`. Nothing if it is in blocks.
inline std::optional<Quantization> parse_quantization(Source& in) {
  std::vector<double> scales;
  Ints zero_points;
  if (in.accept(",")) {
    parse_scale(in, scales, zero_points);
    return Quantization(scales.front(), zero_points.front());
  }
  in.expect(":");
  if (in.at("{")) {
    return std::nullopt;
  }
  const auto axis = static_cast<std::int64_t>(in.natural());
  in.expect(",");
  in.expect("{");
  in.list_until("}", [&] { parse_scale(in, scales, zero_points); });
  return Quantization(std::move(scales), std::move(zero_points), axis);
}

/// An unranked tensor of `!quant.uniform` elements. Nothing if they are of a kind that graft only carries.
inline std::optional<Type> parse_quantized_element(Source& in) {
  in.expect("!quant.uniform");
  in.expect("<");
  const std::string_view storage = in.take().text;
  const DType dtype = dtype_named(storage == "u8" ? "ui8" : storage);
  // TFLite's weights keep clear of -128, which changes nothing in how they are read.
  const auto narrow_range = {"<", "-", "127", ":", "127", ">"};
  const auto accept = [&](const char* token) { return in.accept(token); };
  if (in.at("<") && !(dtype == DType::i8 && std::all_of(narrow_range.begin(), narrow_range.end(), accept))) {
    return std::nullopt;
  }
  if (!dtypes::integers.contains(dtype) || !in.accept(":") || !in.accept("f32")) {
    return std::nullopt;
  }
  std::optional<Quantization> quantization = parse_quantization(in);
  if (!quantization) {
    return std::nullopt;
  }
  in.expect(">");
  return Type::unranked(dtype).with(*quantization);
}

/// An unranked tensor of the elements that are spelt here.
inline Type parse_element_type(Source& in) {
  // In the IR, only a `!tosa.shape` has index elements.
  const auto is_stored = [](DType dtype) { return dtype != DType::opaque && dtype != DType::index; };
  if (const DType plain = dtype_named(in.peek().text); is_stored(plain)) {
    in.take();
    return Type::unranked(plain);
  }
  const std::size_t start = in.offset();
  std::string element = to_string(parse_type(in));
  if (element.starts_with("!quant.uniform<")) {
    const std::size_t end = in.taken_end();
    in.seek(start);
    while (Source::is_alias(in.peek())) {
      in.seek(in.use(in.peek()).begin);
    }
    std::optional<Type> quantized = parse_quantized_element(in);
    in.seek(end);
    if (quantized) {
      return *std::move(quantized);
    }
  }
  const DType dtype = dtype_named(element);
  const bool is_known = is_stored(dtype) || element == unknown_element;
  return is_known ? Type::unranked(dtype) : Type::of_opaque(std::move(element));
}

/// From after `tensor<`. Nothing if it has an encoding, which only its spelling can carry.
inline std::optional<Type> parse_tensor_type(Source& in) {
  std::optional<Shape> shape = parse_dimensions(in);
  const Type type = parse_element_type(in);
  if (in.at(",")) {
    return std::nullopt;
  }
  in.expect(">");
  // Giving it the quantisation again checks that against the shape.
  return shape ? type.with(*std::move(shape)).with(type.quantization()) : type;
}

/// A scalar such as `f32` is no tensor, so it is a foreign type.
inline Type parse_type(Source& in) {
  const Nesting level = in.nest();
  const Token first = in.peek();
  if (!starts_type(first)) {
    in.expected("a type");
  }
  if (in.at("(")) {
    parse_function_type(in);
    return Type::foreign(in.spell({first.offset, in.taken_end()}));
  }
  in.take();
  const std::size_t parameters = in.offset();
  if (Source::is_alias(first) && !in.at("<")) {
    in.seek(in.use(first).begin);
    Type type = parse_type(in);
    in.seek(first.end());
    return type;
  }
  if (first.text == "!tosa.shape") {
    in.expect("<");
    const auto rank = static_cast<std::int64_t>(in.natural());
    in.expect(">");
    return {DType::index, {rank}};
  }
  if (takes_parameters(first.text)) {
    in.expect("<");
    if (std::optional<Type> type = first.text == "tensor" ? parse_tensor_type(in) : std::nullopt) {
      return *std::move(type);
    }
    in.seek(parameters);
  } else if (first.kind == Token::Kind::word) {
    return Type::foreign(std::string(first.text));
  }
  if (in.at("<")) {
    in.skip_brackets();
  }
  return Type::foreign(in.spell({first.offset, in.taken_end()}));
}

}  // namespace graft::detail::mlir
