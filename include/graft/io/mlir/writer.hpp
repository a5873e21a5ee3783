// Spells names, types, attributes and tensors as MLIR does, into a buffer that drains into a sink.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "graft/io/mlir/conventions.hpp"
#include "graft/ir/attribute.hpp"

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

/// Gathers text, and hands it on in blocks that stay in the cache. All but the last have the same size, a
/// power of two, because file systems take whole pages at half the cost.
class Blocks {
 public:
  /// The most that `next` has room for.
  static constexpr std::size_t slack = 128;

  explicit Blocks(const std::function<void(std::string_view)>& sink) : sink_(&sink) {}

  [[nodiscard]] char* next() { return buffer_->data() + used_; }

  /// Takes in what was written at `next`.
  void advance(std::size_t count) {
    used_ += count;
    if (used_ >= block) [[unlikely]] {
      drain();
    }
  }

  void append(std::string_view text) {
    for (; text.size() > slack; text.remove_prefix(slack)) {
      advance(text.copy(next(), slack));
    }
    advance(text.copy(next(), text.size()));
  }

  void finish() {
    if (used_ != 0) {
      (*sink_)({buffer_->data(), std::exchange(used_, 0)});
    }
  }

 private:
  static constexpr std::size_t block = std::size_t{1} << 18;

  /// Starts on a page. From just before one, the kernel's copy into a file is ten times slower on AMD's Zen.
  struct alignas(4096) Buffer : std::array<char, block + slack> {};

  [[gnu::noinline]] void drain() {
    (*sink_)({buffer_->data(), block});
    used_ -= block;
    std::memcpy(buffer_->data(), buffer_->data() + block, used_);
  }

  const std::function<void(std::string_view)>* sink_;
  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
  std::size_t used_ = 0;
};

class Writer {
 public:
  Writer(const std::function<void(std::string_view)>& sink, MlirForm form) : out_(sink), form_(form) {}

  [[nodiscard]] bool is_generic() const { return form_ == MlirForm::generic; }

  template <Printable... Parts>
  void put(const Parts&... parts) {
    (put_one<std::decay_t<const Parts>>(parts), ...);
  }

  /// Calls `write(i)` for each index, with commas between.
  template <std::invocable<std::size_t> Write>
  void list(std::size_t count, const Write& write) {
    for (std::size_t i = 0; i < count; ++i) {
      put(i == 0 ? "" : ", ");
      write(i);
    }
  }

  void end_line() { put('\n'); }
  void finish() { out_.finish(); }

  /// A string literal.
  void quoted(std::string_view text) {
    put('"');
    for (; !text.empty(); text.remove_prefix(1)) {
      if (needs_escape(text)) {
        put('\\');
        hex(std::as_bytes(std::span(text).first(1)));
      } else {
        put(text.front());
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

  /// The type of a value. Neighbours mostly have the same, so the last spelling is kept.
  void type(const Type& of) {
    if (last_type_ != of) {
      const bool is_shape = of.dtype() == DType::index && of.is_static() && of.rank() == 1;
      last_spelling_ = !of.is_tensor() || is_shape ? to_string(of) : tensor_type(of);
      last_type_ = of;
    }
    put(last_spelling_);
  }

  /// One element, without its type.
  void element(const Tensor& tensor, std::int64_t position) {
    switch (tensor.dtype()) {
      case DType::boolean: put(tensor.at<bool>(position)); break;
      case DType::f16: real<Half>(tensor, position); break;
      case DType::f32: real<float>(tensor, position); break;
      case DType::f64: real<double>(tensor, position); break;
      case DType::complex64: {
        const Tensor parts = parts_at(tensor, position);
        put('(');
        list(2, [&](std::size_t i) { real<float>(parts, static_cast<std::int64_t>(i)); });
        put(')');
        break;
      }
      default: put(tensor.at<std::int64_t>(position));
    }
  }

  /// `dense<...> : tensor<...>`.
  void elements(const Tensor& tensor) {
    put("dense<");
    // In hexadecimal, MLIR 22 takes eight booleans to a byte and LLVM 24 one. Only a list suits both.
    // An i48 is not in memory as it would be there.
    const bool must_list = (is_generic() && tensor.dtype() == DType::boolean) || tensor.dtype() == DType::i48;
    if (tensor.is_uniform()) {
      element(tensor, 0);
    } else if (!is_listed(tensor) && !must_list) {
      put("\"0x");
      hex(tensor.dtype() == DType::boolean ? packed(tensor.data<bool>()).bytes() : tensor.bytes());
      put('"');
    } else if (tensor.size() > 0) {
      std::int64_t position = 0;
      nested(tensor, 0, position);
    }
    put("> : ", tensor_type(tensor.type()));
  }

  /// A number with its type. A bound past an integer type's range becomes the end of that range.
  void number(double real, DType dtype) {
    if (dtypes::integers.contains(dtype)) {
      const double span = std::ldexp(1.0, 8 * static_cast<int>(byte_width(dtype)));
      const double least = dtype == DType::u8 ? 0 : -span / 2;
      real = std::clamp(real, least, least + span - 1);
    }
    element(Tensor::splat(Type(dtype, {}), real), 0);
    put(" : ", dtype);
  }

  void attribute(const Attribute& held) {
    switch (held.sort()) {
      case Sort::boolean: put(held.get<bool>()); break;
      case Sort::integer: put(held.get<std::int64_t>(), " : i64"); break;
      case Sort::real: {
        const double real = held.get<double>();
        const bool fits = std::isnan(real) || convert<double>(convert<float>(real)) == real;
        number(real, fits ? DType::f32 : DType::f64);
        break;
      }
      case Sort::text: quoted(held.get<Text>()); break;
      case Sort::ints: put(held.get<Ints>()); break;
      case Sort::dtype: dtype(held.get<DType>()); break;
      case Sort::tensor: elements(held.get<Tensor>()); break;
      case Sort::symbol:
        put('@');
        name(held.get<Symbol>().name);
        break;
      case Sort::quantization: decline("MLIR text has no attribute that is a quantisation");
      default: put(held.get<Verbatim>().text);
    }
  }

  /// How many hexadecimal digits `elements` writes, unless it lists booleans, which takes more.
  static std::size_t hex_digits(const Tensor& tensor) {
    const bool is_hex = !is_listed(tensor) && !tensor.is_uniform();
    const std::size_t bytes = tensor.bytes().size();
    return is_hex ? 2 * (tensor.dtype() == DType::boolean ? (bytes + 7) / 8 : bytes) : 0;
  }

 private:
  static constexpr std::int64_t most_listed = 32;
  static constexpr std::int64_t most_channels = 8192;

  /// Vectors of integers are parameters, such as a rescale's multipliers and shifts, which must stay
  /// constants. Tools that move hexadecimal data out of the text take it for weights.
  static bool is_listed(const Tensor& tensor) {
    const bool is_parameter = tensor.rank() == 1 && dtypes::integers.contains(tensor.dtype());
    return tensor.size() <= (is_parameter ? most_channels : most_listed);
  }

  template <Printable T>
  void put_one(const T& part) {
    if constexpr (std::same_as<T, char>) {
      *out_.next() = part;
      out_.advance(1);
    } else if constexpr (std::convertible_to<const T&, std::string_view>) {
      out_.append(part);
    } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
      char* const start = out_.next();
      out_.advance(static_cast<std::size_t>(std::to_chars(start, start + Blocks::slack, part).ptr - start));
    } else {
      out_.append(str(part));
    }
  }

  /// Beyond what MLIR needs, this hides whatever a script that searches lines could take for syntax.
  static bool needs_escape(std::string_view rest) {
    switch (rest.front()) {
      case '"':
      case '\\':
      case '<':
      case '>':
      case '(':
      case ')':
      case '{':
      case '}':
      case '@':
      case '%': return true;
      case '.': return rest.starts_with(".func");
      case ' ': return rest.starts_with(" attributes");
      default: return rest.front() < ' ' || rest.front() > '~';
    }
  }

  static std::string tensor_type(const Type& of) {
    std::string out = of.is_ranked() ? "tensor<" : "tensor<*x";
    if (of.is_ranked()) {
      for (const std::int64_t size : of.shape()) {
        out += size == dynamic ? "?" : str(size);
        out += 'x';
      }
    }
    const std::string spelling = of.element();
    out += spelling == "opaque" ? unknown_element : std::string_view(spelling);
    return std::move(out) + '>';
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

  static constexpr std::size_t hex_block = Blocks::slack / 2;

  /// Each byte is widened to the pair of its nibbles, and those become digits.
  static void write_hex_block(const std::byte* from, char* to) {
    constexpr std::size_t run = 16;
    using Bytes [[gnu::vector_size(run)]] = std::uint8_t;
    using Pairs [[gnu::vector_size(2 * run)]] = std::uint16_t;
#pragma GCC unroll 4
    for (std::size_t at = 0; at < hex_block; at += run) {
      Bytes bytes;
      std::memcpy(&bytes, from + at, run);
      const Pairs wide = __builtin_convertvector(bytes, Pairs);
      const Pairs nibbles = ((wide >> 4) | (wide << 8)) & 0x0F0F;
      const Pairs letters = ((nibbles + 0x0606) >> 4) & 0x0101;
      const Pairs digits = nibbles + 0x3030 + (letters * ('A' - '0' - 10));
      std::memcpy(to + (2 * at), &digits, sizeof digits);
    }
  }

  void hex(std::span<const std::byte> bytes) {
    constexpr std::size_t read_ahead = 2048;
    for (; bytes.size() >= hex_block; bytes = bytes.subspan(hex_block)) {
      __builtin_prefetch(&bytes[std::min(read_ahead, bytes.size() - 1)]);
      write_hex_block(bytes.data(), out_.next());
      out_.advance(2 * hex_block);
    }
    for (const std::byte byte : bytes) {
      out_.append({hex_pairs[std::to_integer<std::size_t>(byte)].data(), 2});
    }
  }

  Blocks out_;
  MlirForm form_;
  std::optional<Type> last_type_;
  std::string last_spelling_;
};

}  // namespace graft::detail::mlir
