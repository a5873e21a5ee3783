// What the readers of text formats share.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "graft/ir/error.hpp"

namespace graft::detail {

constexpr bool is_digit(char c) { return '0' <= c && c <= '9'; }
constexpr bool starts_word(char c) { return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') || c == '_'; }

/// The value of a hexadecimal digit, or 16.
constexpr unsigned hex_value(char c) {
  const unsigned letter = (static_cast<unsigned>(c) | 0x20U) - 'a';
  return is_digit(c) ? static_cast<unsigned>(c - '0') : (letter < 6 ? letter + 10 : 16);
}

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

/// For a message: the token of `length` characters that `rest` starts with.
inline std::string describe_token(std::string_view rest, std::size_t length) {
  constexpr std::size_t shown = 40;
  if (rest.empty()) {
    return "the end of the file";
  }
  if (static_cast<unsigned char>(rest.front()) > 0x7F) {
    return rest.starts_with("\xC2\xA0") ? "a no-break space" : "a character that is not ASCII";
  }
  return quote(rest.substr(0, std::clamp<std::size_t>(length, 1, shown)));
}

/// Throws with the file, line and column of `where`, then the text around them and a caret.
[[noreturn]] inline void fail_in_text(std::string_view text, std::string_view file, std::size_t where,
                                      std::string_view cause, Error::Kind kind) {
  constexpr std::size_t margin = 80;
  const std::string_view before = text.substr(0, where);
  const std::size_t line_start = before.rfind('\n') + 1;
  const std::size_t start = where - std::min(where - line_start, margin);
  std::string_view line = text.substr(start, where - start + margin);
  line = line.substr(0, line.find_first_of("\r\n", where - start));
  std::string shown;
  for (const char c : line) {
    shown += c == '\t' ? ' ' : (' ' <= c && c <= '~' ? c : '?');
  }
  throw Error(
      kind, str(cause, "\n  ", shown, "\n  ", std::string(where - start, ' '), '^'),
      str(file, ':', std::count(before.begin(), before.end(), '\n') + 1, ':', where - line_start + 1));
}

}  // namespace graft::detail
