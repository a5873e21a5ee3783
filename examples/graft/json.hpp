// Writes the JSON of `--json`. Each function gives the text of one value.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/spelling.hpp"
#include "graft/ir/type.hpp"

namespace command::json {

/// Keys, and the text of their values.
using Fields = std::vector<std::pair<const char*, std::string>>;

inline constexpr const char* null = "null";

inline std::string boolean(bool value) { return graft::str(value); }

/// JSON has no NaN and no infinity, so they become null.
template <graft::detail::Number T>
std::string number(T value) {
  return std::isfinite(value) ? graft::str(value) : null;
}

/// Each byte that is not UTF-8 becomes U+FFFD.
inline std::string text(std::string_view bytes) {
  std::string out = "\"";
  while (!bytes.empty()) {
    const graft::detail::Character next = graft::detail::first_character(bytes);
    if (next.size == 0) {
      out += "\\ufffd";
    } else if (next.is_control()) {
      out += "\\u" + graft::detail::lower_case(graft::detail::hex_text(next.code, 4));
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
    out += graft::str(out.empty() ? "" : separator, text(key), ": ", value);
  }
  return out;
}

/// On one line.
inline std::string object(const Fields& fields) { return graft::str('{', join(fields, ", "), '}'); }

/// The outermost object, with one field to a line.
inline std::string document(const Fields& fields) {
  return graft::str("{\n  ", join(fields, ",\n  "), "\n}\n");
}

/// For a field of the document, with one item to a line.
template <std::copyable T, std::invocable<const T&> Write>
std::string array(const std::vector<T>& items, const Write& write) {
  std::string out;
  for (const T& item : items) {
    out += graft::str(out.empty() ? "" : ",", "\n    ", write(item));
  }
  return graft::str('[', out, out.empty() ? "]" : "\n  ]");
}

/// What is not known, a size or the rank, is null.
inline std::string shape(const graft::Type& type) {
  if (!type.is_ranked()) {
    return null;
  }
  std::string out;
  for (const std::int64_t size : type.shape()) {
    out += graft::str(out.empty() ? "" : ", ", size == graft::dynamic ? null : number(size));
  }
  return graft::str('[', out, ']');
}

/// The fields of an input or an output.
inline Fields port(std::string_view name, const graft::Type& type) {
  return {{"name", text(name)},
          {"type", text(graft::str(type))},
          {"dtype", type.dtype() == graft::DType::opaque ? null : text(graft::str(type.dtype()))},
          {"shape", shape(type)}};
}

}  // namespace command::json
