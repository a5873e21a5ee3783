// Writes JSON. Each function gives the text of one value.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/spelling.hpp"
#include "graft/ir/type.hpp"

namespace graft::detail::json {

/// Keys, and the text of their values.
struct Fields : std::vector<std::pair<const char*, std::string>> {
  using vector::vector;

  friend Fields operator+(Fields left, const Fields& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
  }
};

inline constexpr const char* null = "null";

inline std::string boolean(bool value) { return str(value); }

/// JSON has no NaN and no infinity, so they become null.
template <Number T>
std::string number(T value) {
  return std::isfinite(value) ? str(value) : null;
}

/// Each byte that is not UTF-8 becomes U+FFFD.
inline std::string text(std::string_view bytes) {
  std::string out = "\"";
  while (!bytes.empty()) {
    const Character next = first_character(bytes);
    if (next.size == 0) {
      out += "\\ufffd";
    } else if (next.is_control()) {
      out += "\\u" + lower_case(hex_text(next.code, 4));
    } else {
      out += next.code == '"' || next.code == '\\' ? "\\" : "";
      out += bytes.substr(0, next.size);
    }
    bytes.remove_prefix(next.size == 0 ? 1 : next.size);
  }
  return out + '"';
}

inline std::string text_or_null(std::string_view bytes) { return bytes.empty() ? null : text(bytes); }

inline std::string join(const Fields& fields, const char* separator) {
  std::string out;
  for (const auto& [key, value] : fields) {
    out += str(out.empty() ? "" : separator, text(key), ": ", value);
  }
  return out;
}

/// On one line.
inline std::string object(const Fields& fields) { return str('{', join(fields, ", "), '}'); }

/// Puts lines between two brackets, and indents them.
inline std::string nested(char open, std::string_view lines, char close) {
  std::string out(1, open);
  for (const char c : lines.empty() ? "" : str('\n', lines)) {
    out += c;
    out += c == '\n' ? "  " : "";
  }
  return str(out, lines.empty() ? "" : "\n", close);
}

/// With one field to a line.
inline std::string block(const Fields& fields) { return nested('{', join(fields, ",\n"), '}'); }

/// The outermost object.
inline std::string document(const Fields& fields) { return block(fields) + '\n'; }

template <std::copyable T, std::invocable<const T&> Write>
std::string join(const std::vector<T>& items, const Write& write, const char* separator) {
  std::string out;
  for (const T& item : items) {
    out += str(out.empty() ? "" : separator, write(item));
  }
  return out;
}

/// On one line.
template <std::copyable T, std::invocable<const T&> Write>
std::string list(const std::vector<T>& items, const Write& write) {
  return str('[', join(items, write, ", "), ']');
}

/// With one item to a line. By default, they are JSON already.
template <std::copyable T, std::invocable<const T&> Write = std::identity>
std::string array(const std::vector<T>& items, const Write& write = {}) {
  return nested('[', join(items, write, ",\n"), ']');
}

/// What is not known, a size or the rank, is null.
inline std::string shape(const Type& type) {
  const auto known = [](std::int64_t size) { return size == dynamic ? null : number(size); };
  return type.is_ranked() ? list(type.shape(), known) : null;
}

/// The fields of an input or an output.
inline Fields port(std::string_view name, const Type& type) {
  return {{"name", text(name)},
          {"type", text(str(type))},
          {"dtype", type.dtype() == DType::opaque ? null : text(str(type.dtype()))},
          {"shape", shape(type)}};
}

}  // namespace graft::detail::json
