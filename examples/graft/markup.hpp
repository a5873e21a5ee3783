// Text for HTML and SVG.
#pragma once

#include <string>
#include <string_view>

#include "graft/ir/error.hpp"

namespace command::markup {

/// Whatever a name holds, it stays text, between tags or in quotes.
inline std::string text(std::string_view plain) {
  const std::string printable = graft::detail::escaped(plain);
  std::string out;
  for (std::string_view rest = printable; !rest.empty(); rest.remove_prefix(1)) {
    if (rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF")) {  // XML allows neither.
      out += "\uFFFD";
      rest.remove_prefix(2);
    } else if (std::string_view("&<>\"'").find(rest[0]) != std::string_view::npos) {
      out += graft::str("&#", int{rest[0]}, ';');
    } else {
      out += rest[0];
    }
  }
  return out;
}

/// `opening` is a tag's name, and perhaps attributes.
inline std::string element(std::string_view opening, std::string_view content) {
  return graft::str('<', opening, '>', content, "</", opening.substr(0, opening.find(' ')), '>');
}

}  // namespace command::markup
