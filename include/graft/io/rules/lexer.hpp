// The tokens of a rule file, which are those of C++.
#pragma once

#include <charconv>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graft/io/text.hpp"
#include "graft/ir/op_spec.hpp"
#include "graft/ir/spelling.hpp"

namespace graft::detail::rule_text {

/// A copy that is never freed. Graphs and reports keep the names of rules as they would string literals, and
/// may outlive the rules.
inline std::string_view lasting(std::string_view name) {
  static std::mutex mutex;
  static auto* const names = new std::set<std::string, std::less<>>;
  const std::scoped_lock lock(mutex);
  return *names->emplace(name).first;
}

struct Token {
  enum class Kind : std::uint8_t { end, word, number, text, sign };
  Kind kind = Kind::end;
  std::string_view text;  // A word takes in its namespaces.
  std::size_t offset = 0;
};

/// A place in the text. Copy it to look ahead.
class Lexer {
 public:
  Lexer(std::string_view text, std::string_view file) : text_(without_byte_order_mark(text)), file_(file) {
    scan(0);
  }

  [[nodiscard]] const Token& next() const { return next_; }
  [[nodiscard]] bool at(Token::Kind kind) const { return next_.kind == kind; }
  [[nodiscard]] bool at(std::string_view text) const { return next_.text == text; }

  Token take() {
    const Token taken = next_;
    taken_end_ = taken.offset + taken.text.size();
    scan(taken_end_);
    return taken;
  }

  bool accept(std::string_view text) { return at(text) && take().kind != Token::Kind::end; }

  void expect(std::string_view text) {
    if (!accept(text)) {
      // What is missing at the end of a line belongs there, and not before the next rule.
      const bool ends_line =
          text_.substr(taken_end_, next_.offset - taken_end_).find('\n') != std::string_view::npos;
      error(ends_line ? taken_end_ : next_.offset, str("expected '", text, "', but found ", found()));
    }
  }

  Token expect(Token::Kind kind, std::string_view what) {
    if (!at(kind)) {
      error(next_.offset, str("expected ", what, ", but found ", found()));
    }
    return take();
  }

  /// A string literal, or several in a row.
  std::string_view text() {
    std::string joined = unescaped(expect(Token::Kind::text, "text in double quotes"));
    while (at(Token::Kind::text)) {
      joined += unescaped(take());
    }
    return lasting(joined);
  }

  /// `<"name">`.
  std::string_view name_in_angles() {
    expect("<");
    const std::size_t offset = next_.offset;
    const std::string_view name = text();
    if (name.empty() || name.find('\n') != std::string_view::npos) {
      error(offset, "a name must be one line, and not empty");
    }
    expect(">");
    return name;
  }

  /// `(item, item)`.
  template <std::invocable Item>
  void list(const Item& item) {
    expect("(");
    for (bool more = !at(")"); more; more = accept(",")) {
      item();
    }
    expect(")");
  }

  Literal number() {
    const Token token = expect(Token::Kind::number, "a number");
    std::string digits = lower_case(token.text);
    std::erase(digits, '\'');
    const bool is_hex = digits.starts_with("0x");
    std::string_view rest = std::string_view(digits).substr(is_hex ? 2 : 0);
    if (rest.find_first_of(is_hex ? ".p" : ".e") == std::string_view::npos) {
      return Literal(parsed<std::int64_t>(token, rest, is_hex ? 16 : (rest.starts_with('0') ? 8 : 10)));
    }
    const std::chars_format format = is_hex ? std::chars_format::hex : std::chars_format::general;
    if (rest.ends_with('f')) {
      rest.remove_suffix(1);
      return Literal(parsed<float>(token, rest, format));
    }
    return Literal(parsed<double>(token, rest, format));
  }

  [[noreturn]] void error(std::size_t offset, std::string_view cause,
                          Error::Kind kind = Error::Kind::invalid) const {
    fail_in_text(text_, file_, offset, cause, kind);
  }

  [[noreturn]] void error_past(std::size_t offset, std::string_view what, std::int64_t limit,
                               std::string_view name) const {
    error(offset, str(what, " past the limit of ", limit, " (", name, ')'), Error::Kind::limit);
  }

  [[nodiscard]] std::string found() const {
    return describe_token(text_.substr(next_.offset), next_.text.size());
  }

 private:
  template <Number T, std::copyable Format>
  [[nodiscard]] T parsed(const Token& token, std::string_view digits, Format format) const {
    T value{};
    const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), value, format);
    if (problem != std::errc() || end != digits.data() + digits.size()) {
      error(token.offset,
            str(quote(token.text),
                problem == std::errc::result_out_of_range ? " is out of range" : " is not a number"));
    }
    return value;
  }

  [[nodiscard]] std::string unescaped(const Token& token) const {
    std::string out;
    for (std::size_t i = 1; i + 1 < token.text.size(); ++i) {
      const bool is_escape = token.text[i] == '\\';
      const char c = token.text[is_escape ? ++i : i];
      if (is_escape && std::string_view("\\\"'nt").find(c) == std::string_view::npos) {
        error(token.offset + i - 1, R"(the only escapes are \\, \", \', \n and \t)");
      }
      out += is_escape && c == 'n' ? '\n' : (is_escape && c == 't' ? '\t' : c);
    }
    return out;
  }

  [[nodiscard]] char peek(std::size_t at) const { return at < text_.size() ? text_[at] : '\0'; }

  [[nodiscard]] std::size_t after_blanks(std::size_t at) const {
    while (true) {
      at = std::min(text_.find_first_not_of(" \t\r\n\f\v", at), text_.size());
      if (text_.substr(at, 2) == "//") {
        at = text_.find_first_of("\r\n", at);
      } else if (text_.substr(at, 2) != "/*") {
        return at;
      } else if (const std::size_t close = text_.find("*/", at + 2); close != std::string_view::npos) {
        at = close + 2;
      } else {
        error(at, "this comment is never closed");
      }
    }
  }

  [[nodiscard]] std::size_t after_word(std::size_t at) const {
    while (true) {
      if (starts_word(peek(at)) || is_digit(peek(at))) {
        ++at;
      } else if (peek(at) == ':' && peek(at + 1) == ':') {
        at += 2;
      } else {
        return at;
      }
    }
  }

  [[nodiscard]] std::size_t after_number(std::size_t start) const {
    const std::string_view exponents = peek(start + 1) == 'x' || peek(start + 1) == 'X' ? "pP" : "eE";
    for (std::size_t at = start;; ++at) {
      const char c = peek(at);
      const bool is_sign = (c == '+' || c == '-') && exponents.find(peek(at - 1)) != std::string_view::npos;
      if (!is_sign && !starts_word(c) && !is_digit(c) && c != '.' && c != '\'') {
        return at;
      }
    }
  }

  [[nodiscard]] std::size_t after_text(std::size_t start) const {
    for (std::size_t at = start + 1; at < text_.size() && text_[at] != '\n';
         at += text_[at] == '\\' ? 2U : 1U) {
      if (text_[at] == '"') {
        return at + 1;
      }
    }
    error(start, "this text is not closed on its line");
  }

  void scan(std::size_t from) {
    const std::size_t start = after_blanks(from);
    const auto is = [&](Token::Kind kind, std::size_t end) {
      next_ = {kind, text_.substr(start, end - start), start};
    };
    const char c = peek(start);
    if (start == text_.size()) {
      is(Token::Kind::end, start);
    } else if (starts_word(c)) {
      is(Token::Kind::word, after_word(start));
    } else if (is_digit(c) || (c == '.' && is_digit(peek(start + 1)))) {
      is(Token::Kind::number, after_number(start));
    } else if (c == '"') {
      is(Token::Kind::text, after_text(start));
    } else {
      const std::string_view two = text_.substr(start, 2);
      const bool is_pair = two == ">>" || two == "&&" || two == "||" || two == "==" || two == "!=" ||
                           two == "<=" || two == ">=";
      is(Token::Kind::sign, start + (is_pair ? 2 : 1));
    }
  }

  std::string_view text_;
  std::string_view file_;
  Token next_;
  std::size_t taken_end_ = 0;
};

}  // namespace graft::detail::rule_text
