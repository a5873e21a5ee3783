// What the command writes for people. Colour and progress go to standard error, and only to a terminal.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "graft/ir/error.hpp"

namespace command {

inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Whether standard error is a terminal that understands escape sequences.
inline bool is_interactive() {
  static const bool answer =
      ::isatty(STDERR_FILENO) == 1 && !environment("TERM").empty() && environment("TERM") != "dumb";
  return answer;
}

inline constexpr const char* erase_line = "\r\033[K";

inline void clear_progress() {
  if (is_interactive()) {
    std::fputs(erase_line, stderr);
  }
}

/// Names the step that is under way, on a line that is erased when the step ends or something is printed.
class Progress {
 public:
  explicit Progress(const char* step) : step_(step) { show(""); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear_progress(); }

  /// Keep `detail` short: a line that wraps cannot be erased. Any thread may call this.
  void show(std::string_view detail) const {
    if (is_interactive()) {
      std::fprintf(stderr, "%s%s... %.*s", erase_line, step_, static_cast<int>(detail.size()), detail.data());
    }
  }

 private:
  const char* step_;
};

/// Names are escaped where they are quoted. This catches the rest, such as paths and types that graft only
/// carries.
inline std::string escape_lines(std::string_view text) {
  std::string out;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    out += graft::detail::escaped(text.substr(0, end)) + '\n';
  }
  return out + graft::detail::escaped(text);
}

/// Writes to standard output, and throws if that fails.
inline void print(std::string_view lines) {
  const std::string text = escape_lines(lines);
  clear_progress();
  const bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size();
  graft::require(written && std::fflush(stdout) == 0, "cannot write to standard output");
}

/// Bold red, bold magenta or bold cyan, as compilers have them.
inline const char* colour_of(std::string_view severity) {
  if (severity == "error") {
    return "\033[1;31m";
  }
  return severity == "warning" ? "\033[1;35m" : "\033[1;36m";
}

/// Writes "severity: message" to standard error.
inline void report(const char* severity, std::string_view message) noexcept {
  const bool coloured = is_interactive() && environment("NO_COLOR").empty();
  clear_progress();
  std::fprintf(stderr, "%s%s:%s %s\n", coloured ? colour_of(severity) : "", severity,
               coloured ? "\033[0m" : "", escape_lines(message).c_str());
}

}  // namespace command
