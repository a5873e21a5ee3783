// Spells names, types, numbers and tensors as MLIR does, into a buffer that drains into a sink.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "graft/io/mlir/conventions.hpp"
#include "graft/ir/tensor.hpp"

namespace graft::detail::mlir {

/// The two hexadecimal digits of every byte.
inline constexpr std::array<std::array<char, 2>, 256> hex_pairs = [] {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::array<std::array<char, 2>, 256> pairs{};
  for (std::size_t byte = 0; byte < pairs.size(); ++byte) {
    pairs[byte] = {digits[byte >> 4U], digits[byte & 15U]};
  }
  return pairs;
}();

class Writer {
 public:
  explicit Writer(const std::function<void(std::string_view)>& sink) : sink_(&sink) {}

  template <Printable... Parts>
  void put(const Parts&... parts) {
    (append<std::decay_t<const Parts>>(buffer_, parts), ...);
  }

  /// Calls `write(i)` for each index, with commas between.
  template <std::invocable<std::size_t> Write>
  void list(std::size_t count, const Write& write) {
    for (std::size_t i = 0; i < count; ++i) {
      put(i == 0 ? "" : ", ");
      write(i);
    }
  }

  void end_line() {
    put('\n');
    if (buffer_.size() >= chunk) {
      flush();
    }
  }

  void flush() {
    if (!buffer_.empty()) {
      (*sink_)(buffer_);
      buffer_.clear();
    }
  }

  /// A string literal.
  void quoted(std::string_view text) {
    put('"');
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (needs_escape(text.substr(i))) {
        put('\\');
        buffer_.append(hex_pairs[static_cast<unsigned char>(text[i])].data(), 2);
      } else {
        buffer_ += text[i];
      }
    }
    put('"');
  }

  /// The name of an attribute or a function, in quotes if it needs them.
  void name(std::string_view text) {
    if (is_word(text) && text.find(".func") == std::string_view::npos) {
      put(text);
    } else {
      quoted(text);
    }
  }

  void dtype(DType element) {
    put(element == DType::opaque ? std::string(unknown_element) : to_string(element));
  }

  /// The type of a value.
  void type(const Type& of) {
    if (!of.is_tensor() || (of.dtype() == DType::index && of.is_static() && of.rank() == 1)) {
      put(of);
    } else {
      tensor_type(of);
    }
  }

  /// One element, without its type.
  void element(const Tensor& tensor, std::int64_t position) {
    switch (tensor.dtype()) {
      case DType::boolean: put(tensor.at<bool>(position)); break;
      case DType::f16: real<Half>(tensor, position); break;
      case DType::f32: real<float>(tensor, position); break;
      case DType::f64: real<double>(tensor, position); break;
      default: put(tensor.at<std::int64_t>(position));
    }
  }

  /// `dense<...> : tensor<...>`.
  void elements(const Tensor& tensor) {
    put("dense<");
    if (tensor.is_uniform()) {
      element(tensor, 0);
    } else if (!is_listed(tensor)) {
      put("\"0x");
      hex(tensor.dtype() == DType::boolean ? packed(tensor.data<bool>()).bytes() : tensor.bytes());
      put('"');
    } else if (tensor.size() > 0) {
      std::int64_t position = 0;
      nested(tensor, 0, position);
    }
    put("> : ");
    tensor_type(tensor.type());
  }

 private:
  static constexpr std::size_t chunk = std::size_t{1} << 17;
  static constexpr std::int64_t most_listed = 32;
  static constexpr std::int64_t most_channels = 8192;

  /// Vectors of integers are parameters, such as a rescale's multipliers and shifts, which must stay
  /// constants. Tools that move hexadecimal data out of the text take it for weights.
  static bool is_listed(const Tensor& tensor) {
    const bool is_parameter = tensor.rank() == 1 && dtypes::integers.contains(tensor.dtype());
    return tensor.size() <= (is_parameter ? most_channels : most_listed);
  }

  /// Beyond what MLIR needs, this hides whatever a script that searches lines could take for syntax.
  static bool needs_escape(std::string_view rest) {
    const auto byte = static_cast<unsigned char>(rest.front());
    return byte < 0x20 || byte > 0x7E || std::strchr("\"\\<>(){}@%", byte) != nullptr ||
           rest.starts_with(".func") || rest.starts_with(" attributes");
  }

  void tensor_type(const Type& of) {
    put(of.is_ranked() ? "tensor<" : "tensor<*x");
    if (of.is_ranked()) {
      for (const std::int64_t size : of.shape()) {
        size == dynamic ? put("?x") : put(size, 'x');
      }
    }
    const std::string spelling = of.element();
    put(spelling == "opaque" ? unknown_element : std::string_view(spelling), '>');
  }

  /// The shortest decimal that reads back as the same bits, or else those bits.
  template <Element T>
  void real(const Tensor& tensor, std::int64_t position) {
    const T value = tensor.at<T>(position);
    const auto wide = convert<std::conditional_t<std::same_as<T, double>, double, float>>(value);
    std::string digits = str(wide);
    // MLIR reads a double and rounds again, which is not always the same as rounding once.
    double read = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), read);
    if (std::isfinite(wide) && convert<double>(convert<T>(read)) == static_cast<double>(wide)) {
      digits = with_point(std::move(digits));
      put(digits);
      return;
    }
    auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(value);
    std::reverse(bytes.begin(), bytes.end());
    put("0x");
    hex(bytes);
  }

  void nested(const Tensor& tensor, std::int64_t axis, std::int64_t& position) {
    if (axis == tensor.rank()) {
      element(tensor, position++);
      return;
    }
    put('[');
    list(static_cast<std::size_t>(tensor.dim(axis)),
         [&](std::size_t) { nested(tensor, axis + 1, position); });
    put(']');
  }

  /// MLIR stores eight booleans to a byte, the first in the lowest bit.
  static Tensor packed(std::span<const bool> bits) {
    Tensor out = Tensor::uninitialized(Type(DType::u8, {(std::ssize(bits) + 7) / 8}));
    const std::span<std::byte> bytes = out.mutable_bytes();
    std::fill(bytes.begin(), bytes.end(), std::byte{});
    for (std::size_t i = 0; i < bits.size(); ++i) {
      bytes[i / 8] |= static_cast<std::byte>(bits[i]) << (i % 8);
    }
    return out;
  }

  static constexpr std::size_t hex_block = 64;

  /// A fixed count, local arrays and no table let the compiler vectorise this at -O2.
  static void write_hex_block(const std::byte* from, char* to) {
    const auto digit = [](std::uint8_t nibble) {
      return static_cast<char>(nibble + (nibble < 10 ? '0' : 'A' - 10));
    };
    std::array<std::uint8_t, hex_block> bytes{};
    std::array<char, 2 * hex_block> digits{};
    std::memcpy(bytes.data(), from, bytes.size());
    for (std::size_t i = 0; i < hex_block; ++i) {
      digits[2 * i] = digit(static_cast<std::uint8_t>(bytes[i] >> 4U));
      digits[(2 * i) + 1] = digit(static_cast<std::uint8_t>(bytes[i] & 15U));
    }
    std::memcpy(to, digits.data(), digits.size());
  }

  /// Works in pieces that stay in the cache until the sink has taken them.
  void hex(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const std::span<const std::byte> piece = bytes.first(std::min(bytes.size(), chunk / 2));
      const std::size_t start = buffer_.size();
      buffer_.resize(start + (2 * piece.size()));
      char* out = buffer_.data() + start;
      std::size_t done = 0;
      for (; done + hex_block <= piece.size(); done += hex_block, out += 2 * hex_block) {
        write_hex_block(piece.data() + done, out);
      }
      for (const std::byte byte : piece.subspan(done)) {
        std::memcpy(out, hex_pairs[std::to_integer<std::size_t>(byte)].data(), 2);
        out += 2;
      }
      bytes = bytes.subspan(piece.size());
      if (buffer_.size() >= chunk) {
        flush();
      }
    }
  }

  const std::function<void(std::string_view)>* sink_;
  std::string buffer_;
};

}  // namespace graft::detail::mlir
