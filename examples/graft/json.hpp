// Writes the JSON of `--json`. Each function gives the text of one value.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

/// The bytes in the first character; 0 if it is not UTF-8, as overlong forms and surrogates are not.
inline std::size_t character_size(std::string_view bytes) {
  const unsigned lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) {
    return 1;
  }
  const std::size_t size = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
  if (lead < 0xC2 || lead > 0xF4 || bytes.size() < size) {
    return 0;
  }
  unsigned code = lead & (0x7FU >> size);
  for (const char c : bytes.substr(1, size - 1)) {
    const unsigned byte = static_cast<unsigned char>(c);
    if ((byte & 0xC0U) != 0x80) {
      return 0;
    }
    code = (code << 6U) | (byte & 0x3FU);
  }
  const unsigned least = size == 2 ? 0x80 : (size == 3 ? 0x800 : 0x10000);
  return code < least || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF) ? 0 : size;
}

/// Each byte that is not UTF-8 becomes U+FFFD.
inline std::string text(std::string_view bytes) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string out = "\"";
  while (!bytes.empty()) {
    const std::size_t size = character_size(bytes);
    const unsigned first = static_cast<unsigned char>(bytes[0]);
    if (size == 0) {
      out += "\\ufffd";
    } else if (first < 0x20 || first == 0x7F) {
      out += graft::str("\\u00", hex[first >> 4U], hex[first & 15U]);
    } else {
      out += first == '"' || first == '\\' ? "\\" : "";
      out += bytes.substr(0, size);
    }
    bytes.remove_prefix(size == 0 ? 1 : size);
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
