// Cuts a file of several tests into its parts, as MLIR's --split-input-file does.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/io/text.hpp"

namespace graft {

/// The line that separates parts.
inline constexpr std::string_view mlir_split_marker = "// -----";

/// A stretch of a file between two markers.
struct MlirPart {
  std::string_view text;         ///< A view of the file.
  std::size_t lines_before = 0;  ///< In the file.

  /// The text after as many empty lines as it had before it, so that errors have the file's line numbers.
  [[nodiscard]] std::string in_place() const { return std::string(lines_before, '\n').append(text); }
};

/// The parts that hold more than comments.
inline std::vector<MlirPart> split_mlir(std::string_view text) {
  text = detail::without_byte_order_mark(text);
  std::vector<MlirPart> parts;
  std::size_t first = 0;
  std::size_t lines_before = 0;
  bool has_code = false;
  const auto finish = [&](std::size_t end) {
    if (std::exchange(has_code, false)) {
      parts.push_back({text.substr(first, end - first), lines_before});
    }
  };
  for (std::size_t start = 0, number = 1; start < text.size(); ++number) {
    const std::size_t next = std::min(text.find('\n', start), text.size() - 1) + 1;
    std::string_view line = text.substr(start, next - start);
    line = line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (line == mlir_split_marker) {
      finish(start);
      first = next;
      lines_before = number;
    }
    has_code = has_code || (!line.empty() && !line.starts_with("//"));
    start = next;
  }
  finish(text.size());
  return parts;
}

}  // namespace graft
