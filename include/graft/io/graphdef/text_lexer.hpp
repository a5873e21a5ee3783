// The tokens and literals of protobuf's text format.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>

#include "graft/io/text.hpp"

namespace graft::detail::graphdef {

/// Always stands at the start of a token, or at the end.
class TextLexer {
 public:
  TextLexer(std::string_view text, std::string_view file)
      : text_(without_byte_order_mark(text)), file_(file) {
    advance(0);
  }

  [[nodiscard]] std::size_t offset() const { return offset_; }
  [[nodiscard]] bool at_end() const { return offset_ == text_.size(); }
  [[nodiscard]] char peek() const { return char_at(offset_); }
  [[nodiscard]] bool at_string() const { return peek() == '"' || peek() == '\''; }

  bool accept(char c) {
    const bool found = peek() == c;
    if (found) {
      advance(1);
    }
    return found;
  }

  /// The name or unsigned number that is next, which may be empty.
  [[nodiscard]] std::string_view word() const {
    const bool is_number = !starts_word(peek());
    std::size_t stop = offset_;
    for (char last = 0;; last = text_[stop++]) {
      const char c = char_at(stop);
      const bool signs_exponent = (c == '-' || c == '+') && (last == 'e' || last == 'E');
      if (!starts_word(c) && !is_digit(c) && !(is_number && (c == '.' || signs_exponent))) {
        return text_.substr(offset_, stop - offset_);
      }
    }
  }

  std::string_view take_word(std::string_view what) {
    const std::string_view taken = word();
    if (taken.empty()) {
      expected(what);
    }
    advance(taken.size());
    return taken;
  }

  /// Decimal, octal or hexadecimal, from `least` to `most`. A negative one is in two's complement.
  std::uint64_t integer(std::int64_t least, std::uint64_t most) {
    const std::size_t start = offset_;
    const bool negative = accept('-');
    std::string_view digits = word();
    const int base = digits.starts_with("0x") || digits.starts_with("0X") ? 16 : (peek() == '0' ? 8 : 10);
    digits.remove_prefix(base == 16 ? 2 : 0);
    std::uint64_t size = 0;
    const auto [stop, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), size, base);
    if (digits.empty() || stop != digits.data() + digits.size()) {
      expected("an integer");
    }
    if (problem != std::errc() || size > (negative ? 0 - static_cast<std::uint64_t>(least) : most)) {
      error(start, str("this integer is not between ", least, " and ", most));
    }
    advance(word().size());
    return negative ? 0 - size : size;
  }

  double real() {
    const bool negative = accept('-');
    std::string_view digits = word();
    const bool is_named = starts_word(peek());  // `from_chars` knows inf, infinity and nan in any case.
    digits.remove_suffix(!is_named && (digits.ends_with('f') || digits.ends_with('F')) ? 1 : 0);
    const char* const begin = std::to_address(digits.begin());
    const char* const end = begin + digits.size();
    double value = 0;
    std::from_chars_result read = std::from_chars(begin, end, value);
    if (read.ec == std::errc::result_out_of_range) {
      long double wide = 0;
      read = std::from_chars(begin, end, wide);
      value = wide > 1 ? std::numeric_limits<double>::infinity() : static_cast<double>(wide);
    }
    const bool is_octal = digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]);
    if (read.ec != std::errc() || read.ptr != end || is_octal) {
      expected("a number");
    }
    advance(word().size());
    return negative ? -value : value;
  }

  bool boolean() {
    if (is_digit(peek())) {
      return integer(0, 1) != 0;
    }
    const std::string_view name = word();
    const bool value = name == "true" || name == "True" || name == "t";
    if (!value && name != "false" && name != "False" && name != "f") {
      expected("true or false");
    }
    advance(name.size());
    return value;
  }

  /// One literal, joined with those that follow it.
  std::string string() {
    if (!at_string()) {
      expected("a string");
    }
    std::string out;
    while (at_string()) {
      std::size_t next = offset_ + 1;
      while (char_at(next) != peek()) {
        if (next >= text_.size() || text_[next] == '\n') {
          error(offset_, "this string is never closed");
        }
        if (text_[next] == '\\') {
          next = escape(next, out);
        } else {
          out += text_[next++];
        }
      }
      advance(next + 1 - offset_);
    }
    return out;
  }

  [[noreturn]] void expected(std::string_view what) const {
    error(offset_,
          str("expected ", what, ", but found ", describe_token(text_.substr(offset_), word().size())));
  }

  [[noreturn]] void error(std::size_t where, std::string_view cause,
                          Error::Kind kind = Error::Kind::invalid) const {
    fail_in_text(text_, file_, where, cause, kind);
  }

 private:
  [[nodiscard]] char char_at(std::size_t position) const {
    return position < text_.size() ? text_[position] : '\0';
  }

  /// Passes `count` characters, and the white space and comments after them.
  void advance(std::size_t count) {
    for (offset_ += count; !at_end(); ++offset_) {
      if (peek() == '#') {
        offset_ = std::min(text_.find(line_end_, offset_), text_.size() - 1);
      } else if (peek() != ' ' && (peek() < '\t' || peek() > '\r')) {
        return;
      }
    }
  }

  /// The value of up to `most` digits from `next`, which moves past them.
  std::uint32_t digits_at(std::size_t& next, unsigned base, std::size_t most) const {
    std::uint32_t value = 0;
    for (const std::size_t stop = next + most; next < stop && hex_value(char_at(next)) < base; ++next) {
      value = (value * base) + hex_value(text_[next]);
    }
    return value;
  }

  /// Appends what the escape at `start` stands for, and returns where it ends.
  std::size_t escape(std::size_t start, std::string& out) const {
    constexpr std::string_view letters = "abfnrtv?\\'\"";
    constexpr std::string_view meanings = "\a\b\f\n\r\t\v?\\'\"";
    const char kind = char_at(start + 1);
    std::size_t next = start + 2;
    if (hex_value(kind) < 8) {
      out += static_cast<char>(digits_at(--next, 8, 3));
    } else if ((kind == 'x' || kind == 'X') && hex_value(char_at(next)) < 16) {
      out += static_cast<char>(digits_at(next, 16, 2));
    } else if (kind == 'u' || kind == 'U') {
      next = start;
      append_utf8(code_point(next), out);
    } else if (const std::size_t index = letters.find(kind); index != std::string_view::npos) {
      out += meanings[index];
    } else {
      error(start, "unknown escape in a string");
    }
    return next;
  }

  /// One Unicode escape, or two that are a surrogate pair.
  std::uint32_t code_point(std::size_t& next) const {
    const auto one = [&] {
      const std::size_t start = next;
      const std::size_t length = text_[start + 1] == 'u' ? 4 : 8;
      next += 2;
      const std::uint32_t code = digits_at(next, 16, length);
      if (next != start + 2 + length || code > 0x10FFFF) {
        error(start, "this escape is no Unicode character");
      }
      return code;
    };
    const std::uint32_t first = one();
    if (first >> 10U != 0xD800U >> 10U || !text_.substr(next).starts_with("\\u")) {
      return first;
    }
    const std::size_t between = next;
    const std::uint32_t second = one();
    if (second >> 10U != 0xDC00U >> 10U) {
      next = between;
      return first;
    }
    return 0x10000 + ((first & 0x3FFU) << 10U) + (second & 0x3FFU);
  }

  static void append_utf8(std::uint32_t code, std::string& out) {
    unsigned following = code < 0x80 ? 0 : (code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3));
    out += static_cast<char>(following == 0 ? code : (0xFF80U >> following) | (code >> (6 * following)));
    while (following-- > 0) {
      out += static_cast<char>(0x80U | ((code >> (6 * following)) & 0x3FU));
    }
  }

  std::string_view text_;
  std::string_view file_;
  char line_end_ = text_.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::size_t offset_ = 0;
};

}  // namespace graft::detail::graphdef
