// Reads JSON into a tree whose values know where they stand, so that an error can point at one.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graft/io/text.hpp"
#include "graft/ir/limits.hpp"

namespace graft::detail::json {

/// The text and the name of a file. Both must outlive what is parsed from it.
struct Source {
  std::string_view text;
  std::string_view file;
};

struct Node {
  enum class Kind : std::uint8_t { word, number, text, array, object };

  const Source* source;
  std::size_t offset;
  Kind kind = Kind::word;
  std::string spelling{};  // Of a text, without its quotes and escapes.
  std::string key{};       // If it is a field.
  std::vector<Node> children{};

  [[noreturn]] void refuse(std::string_view cause, Error::Kind fault = Error::Kind::invalid) const {
    fail_in_text(source->text, source->file, offset, cause, fault);
  }

  [[nodiscard]] const std::string& text() const { return as(Kind::text, "a string").spelling; }
  [[nodiscard]] const std::vector<Node>& items() const { return as(Kind::array, "a list").children; }

  template <Number T>
  [[nodiscard]] T number() const {
    const char* const wanted = std::integral<T> ? "a whole number that is in range" : "a number";
    const char* const end = as(Kind::number, wanted).spelling.data() + spelling.size();
    T value{};
    if (const auto [stop, problem] = std::from_chars(spelling.data(), end, value);
        problem != std::errc{} || stop != end) {
      refuse(str("expected ", wanted));
    }
    return value;
  }

  [[nodiscard]] const Node& field(std::string_view name) const {
    const std::vector<Node>& fields = as(Kind::object, "an object").children;
    const auto is_it = [name](const Node& each) { return each.key == name; };
    if (const auto count = std::ranges::count_if(fields, is_it); count != 1) {
      refuse(str("the field ", quote(name), count == 0 ? " is missing" : " is given twice"));
    }
    return *std::ranges::find_if(fields, is_it);
  }

  /// However their numbers are spelt.
  [[nodiscard]] bool means(const Node& other) const {
    const auto is_same = [](const Node& left, const Node& right) {
      return left.key == right.key && left.means(right);
    };
    return kind == other.kind && std::ranges::equal(children, other.children, is_same) &&
           (kind == Kind::number ? number<double>() == other.number<double>() : spelling == other.spelling);
  }

 private:
  [[nodiscard]] const Node& as(Kind wanted, std::string_view noun) const {
    if (kind != wanted) {
      refuse(str("expected ", noun));
    }
    return *this;
  }
};

class Parser {
 public:
  explicit Parser(const Source& source) : source_(&source), rest_(without_byte_order_mark(source.text)) {}

  Node document() {
    Node root = value(0);
    skip_space();
    if (!rest_.empty()) {
      expected("the end of the file");
    }
    return root;
  }

 private:
  [[nodiscard]] Node here() const { return {source_, source_->text.size() - rest_.size()}; }

  [[noreturn]] void expected(std::string_view what) const {
    here().refuse(str("expected ", what, ", but found ", describe_token(rest_, 1)));
  }

  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_space() { take(rest_.find_first_not_of(" \t\r\n")); }

  bool accept(std::string_view token) {
    skip_space();
    return rest_.starts_with(token) && !take(token.size()).empty();
  }

  void expect(std::string_view token) {
    if (!accept(token)) {
      expected(quote(token));
    }
  }

  Node value(std::int64_t depth) {
    skip_space();
    Node node = here();
    if (depth > limits::nesting) {
      node.refuse(str("brackets are nested past the limit of ", limits::nesting), Error::Kind::limit);
    }
    if (rest_.starts_with('{') || rest_.starts_with('[')) {
      node.kind = take(1) == "{" ? Node::Kind::object : Node::Kind::array;
      children(node, depth);
    } else if (rest_.starts_with('"')) {
      node.kind = Node::Kind::text;
      node.spelling = text();
    } else if (rest_.starts_with("true") || rest_.starts_with("null") || rest_.starts_with("false")) {
      node.spelling = take(rest_.front() == 'f' ? 5 : 4);
    } else if (!rest_.empty() && (rest_.front() == '-' || is_digit(rest_.front()))) {
      node.kind = Node::Kind::number;
      node.spelling = take(rest_.find_first_not_of("0123456789+-.eE"));
    } else {
      expected("a value");
    }
    return node;
  }

  void children(Node& parent, std::int64_t depth) {
    const bool has_keys = parent.kind == Node::Kind::object;
    const std::string_view close = has_keys ? "}" : "]";
    if (accept(close)) {
      return;
    }
    do {
      std::string key;
      if (has_keys) {
        key = text();
        expect(":");
      }
      parent.children.push_back(value(depth + 1));
      parent.children.back().key = std::move(key);
    } while (accept(","));
    expect(close);
  }

  std::string text() {
    expect("\"");
    std::string out;
    while (!rest_.starts_with('"')) {
      if (rest_.empty() || static_cast<unsigned char>(rest_.front()) < ' ') {
        expected("the end of the string");
      }
      const char next = take(1).front();
      out += next == '\\' ? escape() : std::string(1, next);
    }
    take(1);
    return out;
  }

  /// What follows a backslash.
  std::string escape() {
    constexpr std::string_view letters = "\"\\/bfnrt";
    constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
    if (const std::size_t found = letters.find_first_of(rest_.substr(0, 1));
        found != std::string_view::npos) {
      take(1);
      return {meanings[found]};
    }
    char32_t code = code_unit();
    if ((code & 0xFC00U) == 0xD800 && rest_.starts_with('\\')) {
      take(1);
      code = 0x10000 + ((code & 0x3FFU) << 10U) + (code_unit() & 0x3FFU);
    }
    return utf8(code);
  }

  char32_t code_unit() {
    const std::string_view digits = rest_.starts_with('u') ? rest_.substr(1, 4) : "";
    if (digits.size() != 4 || std::ranges::any_of(digits, [](char c) { return hex_value(c) == 16; })) {
      expected("an escape");
    }
    char32_t code = 0;
    for (const char digit : take(5).substr(1)) {
      code = (16 * code) + hex_value(digit);
    }
    return code;
  }

  static std::string utf8(char32_t code) {
    const unsigned more = code < 0x80 ? 0U : (code < 0x800 ? 1U : (code < 0x10000 ? 2U : 3U));
    const unsigned lead = more == 0 ? 0U : 0xFF80U >> more;
    std::string out(1, static_cast<char>(lead | (code >> (6 * more))));
    for (unsigned left = more; left-- > 0;) {
      out += static_cast<char>(0x80U | ((code >> (6 * left)) & 0x3FU));
    }
    return out;
  }

  const Source* source_;
  std::string_view rest_;
};

inline Node parse(const Source& source) { return Parser(source).document(); }

}  // namespace graft::detail::json
