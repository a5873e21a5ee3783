// Cuts MLIR text into tokens, and words errors with the line that they are on.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "graft/io/mlir/conventions.hpp"
#include "graft/ir/error.hpp"
#include "graft/ir/limits.hpp"

namespace graft::detail::mlir {

struct Token {
  /// A `named` token keeps its sigil: `%value`, `@function`, `^block`, `#attribute` or `!type`.
  enum class Kind : std::uint8_t { end, word, named, integer, real, string, punctuation };

  Kind kind = Kind::end;
  std::string_view text;
  std::size_t offset = 0;

  [[nodiscard]] std::size_t end() const { return offset + text.size(); }
  [[nodiscard]] bool is_named(char sigil) const { return kind == Kind::named && text.front() == sigil; }
};

/// Looks one token ahead. A copy is an independent cursor.
class Lexer {
 public:
  Lexer(std::string_view text, std::string_view file) : text_(without_byte_order_mark(text)), file_(file) {
    seek(0);
  }

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] const Token& peek() const { return token_; }
  [[nodiscard]] std::size_t offset() const { return token_.offset; }
  /// Where the last token that was taken ends.
  [[nodiscard]] std::size_t taken_end() const { return taken_end_; }
  [[nodiscard]] bool at(std::string_view spelling) const {
    // Most spellings are one character, for which a call of memcmp would be most of the work.
    return token_.text.size() == spelling.size() &&
           std::mismatch(spelling.begin(), spelling.end(), token_.text.begin()).first == spelling.end();
  }
  [[nodiscard]] bool at(Token::Kind kind) const { return token_.kind == kind; }

  void seek(std::size_t to) {
    taken_end_ = to;
    token_ = scan(skip_blanks(to));
  }

  [[nodiscard]] Lexer from(std::size_t start) const {
    Lexer other = *this;
    other.seek(start);
    return other;
  }

  Token take() {
    const Token taken = token_;
    seek(taken.end());
    return taken;
  }

  bool accept(std::string_view spelling) {
    const bool found = at(spelling);
    if (found) {
      take();
    }
    return found;
  }

  void expect(std::string_view spelling) {
    if (!accept(spelling)) {
      expected(quote(spelling));
    }
  }

  Token expect_named(char sigil, std::string_view what) {
    if (!token_.is_named(sigil)) {
      expected(what);
    }
    return take();
  }

  /// A count or a size in decimal.
  [[nodiscard]] std::size_t natural(std::string_view digits) const {
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || end != digits.data() + digits.size()) {
      expected("a count");
    }
    return value;
  }
  std::size_t natural() {
    const std::size_t value = natural(token_.text);
    take();
    return value;
  }

  /// Calls `item` for each of a possibly empty list, and takes its closing bracket.
  template <std::invocable Item>
  void list_until(std::string_view close, const Item& item) {
    if (accept(close)) {
      return;
    }
    do {
      item();
    } while (accept(","));
    if (!accept(close)) {
      expected(str("',' or ", quote(close)));
    }
  }

  /// Skips from an opening bracket past its partner. Angle brackets count only inside angle brackets.
  void skip_brackets() {
    constexpr std::string_view opening = "([{<";
    constexpr std::string_view closing = ")]}>";
    const std::size_t start = offset();
    const bool angles = at("<");
    std::string open;
    do {
      if (at(Token::Kind::end)) {
        error(start, "this bracket is never closed");
      }
      if (!at(Token::Kind::punctuation)) {
        take();
        continue;
      }
      const char c = token_.text.size() == 1 ? token_.text.front() : ' ';
      const bool compares = c == '<' && (!angles || char_at(offset() + 1) == '=') && !open.empty();
      if (const std::size_t kind = opening.find(c); kind != std::string_view::npos && !compares) {
        open += closing[kind];
      } else if (!open.empty() && c == open.back()) {
        open.pop_back();
      } else if (!open.empty() && c != '>' && closing.find(c) != std::string_view::npos) {
        expected(str('\'', open.back(), '\''));
      }
      take();
    } while (!open.empty());
  }

  /// What a word or a string literal says, after the sigil if it has one.
  [[nodiscard]] std::string unquote(const Token& token) const {
    const std::string_view text = token.text.substr(token.kind == Token::Kind::named ? 1 : 0);
    if (!text.starts_with('"')) {
      return std::string(text);
    }
    std::string out;
    for (std::size_t i = 1; i + 1 < text.size(); ++i) {
      const char next = text[i + 1];
      if (text[i] != '\\') {
        out += text[i];
      } else if (next == '"' || next == '\\' || next == 'n' || next == 't') {
        out += next == 'n' ? '\n' : (next == 't' ? '\t' : next);
        i += 1;
      } else if (hex_value(next) < 16 && hex_value(text[i + 2]) < 16) {
        out += static_cast<char>((hex_value(next) * 16) + hex_value(text[i + 2]));
        i += 2;
      } else {
        error(token.end() - text.size() + i, "unknown escape in a string");
      }
    }
    return out;
  }

  [[noreturn]] void expected(std::string_view what) const {
    const std::string found = describe_token(text_.substr(offset()), token_.text.size());
    error(offset(), str("expected ", what, ", but found ", found));
  }

  /// Throws with the file, line and column, then the text around them and a caret.
  [[noreturn]] void error(std::size_t where, std::string_view cause,
                          Error::Kind kind = Error::Kind::invalid) const {
    fail_in_text(text_, file_, where, cause, kind);
  }

  [[nodiscard]] char char_at(std::size_t position) const {
    return position < text_.size() ? text_[position] : '\0';
  }

  /// The first position from `start` whose character is not wanted.
  template <std::predicate<char> Wanted>
  [[nodiscard]] std::size_t skip(std::size_t start, const Wanted& wanted) const {
    while (start < text_.size() && wanted(text_[start])) {
      ++start;
    }
    return start;
  }

  /// The first position from `start` that is neither white space nor in a comment.
  [[nodiscard]] std::size_t skip_blanks(std::size_t start) const {
    for (;;) {
      start = skip(start, [](char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; });
      if (char_at(start) != '/' || char_at(start + 1) != '/') {
        return start;
      }
      start = skip(start, [](char c) { return c != '\n' && c != '\r'; });
    }
  }

 private:
  [[nodiscard]] Token scan(std::size_t start) const {
    using enum Token::Kind;
    const auto token = [&](Token::Kind kind, std::size_t stop) {
      return Token{kind, text_.substr(start, stop - start), start};
    };
    const std::string_view rest = text_.substr(start);
    if (rest.empty()) {
      return token(end, start);
    }
    const char first = rest.front();
    if (starts_word(first)) {
      return token(word, skip(start, continues_word));
    }
    const char second = char_at(start + 1);
    if (first == '"' || (first == '@' && second == '"')) {
      return first == '"' ? token(string, string_end(start)) : token(named, string_end(start + 1));
    }
    if (first == '0' && second == 'x' && hex_value(char_at(start + 2)) < 16) {
      return token(integer, skip(start + 2, [](char c) { return hex_value(c) < 16; }));
    }
    if (is_digit(first)) {
      const std::size_t stop = skip(start, is_digit);
      return char_at(stop) == '.' ? token(real, fraction_end(stop + 1)) : token(integer, stop);
    }
    if ((second == '-' && (rest.starts_with("{-#") || rest.starts_with("#-}"))) ||
        (first == '-' && second == '>')) {
      return token(punctuation, start + (first == '-' ? 2 : 3));
    }
    if (first == '%' || first == '@' || first == '^' || first == '#' || first == '!') {
      const std::size_t stop = skip(start + 1, [](char c) { return continues_word(c) || c == '-'; });
      return token(stop == start + 1 ? punctuation : named, stop);
    }
    return token(punctuation, start + 1);
  }

  [[nodiscard]] std::size_t fraction_end(std::size_t start) const {
    const std::size_t stop = skip(start, is_digit);
    const std::size_t digits = stop + (char_at(stop + 1) == '+' || char_at(stop + 1) == '-' ? 2 : 1);
    const bool has_exponent = (char_at(stop) == 'e' || char_at(stop) == 'E') && is_digit(char_at(digits));
    return has_exponent ? skip(digits, is_digit) : stop;
  }

  /// Searches rather than steps, because a string may hold all of a layer's weights.
  [[nodiscard]] std::size_t string_end(std::size_t start) const {
    for (std::size_t next = start + 1;;) {
      const std::size_t stop = text_.find('"', next);
      const std::string_view piece = text_.substr(next, stop - next);
      if (stop == std::string_view::npos || piece.find('\n') != std::string_view::npos) {
        error(start, "this string is never closed");
      }
      const std::size_t backslashes = piece.size() - (piece.find_last_not_of('\\') + 1);
      next = stop + 1;
      if (backslashes % 2 == 0) {
        return next;
      }
    }
  }

  std::string_view text_;
  std::string_view file_;
  Token token_;
  std::size_t taken_end_ = 0;
};

/// Counts one level of nesting while it lives, which bounds the parser's recursion.
class Nesting {
 public:
  Nesting(std::int64_t& depth, const Lexer& lexer) : depth_(&depth) {
    check(depth + 1, lexer);
    ++depth;
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --*depth_; }

  static void check(std::int64_t depth, const Lexer& lexer) {
    if (depth > limits::nesting) {
      lexer.error(lexer.offset(), str("the nesting is past the limit of ", limits::nesting),
                  Error::Kind::limit);
    }
  }

 private:
  std::int64_t* depth_;
};

}  // namespace graft::detail::mlir
