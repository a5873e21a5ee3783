// What the command writes for people. Colour and progress go to standard error, and only to a terminal.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "output.hpp"
#include "session.hpp"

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

/// Names are escaped where they are quoted. This catches the rest, such as paths and types that graft only
/// carries.
inline std::string escape_lines(std::string_view text) {
  std::string out;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    out += graft::detail::escaped(text.substr(0, end)) + '\n';
  }
  return out + graft::detail::escaped(text);
}

/// Bold red, bold magenta or bold cyan, as compilers have them.
inline const char* colour_of(std::string_view severity) {
  if (severity == "error") {
    return "\033[1;31m";
  }
  return severity == "warning" ? "\033[1;35m" : "\033[1;36m";
}

class Terminal final : public Session {
 public:
  void print(std::string_view lines) override {
    const std::string text = escape_lines(lines);
    show_progress("", "");
    const bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size();
    graft::require(written && std::fflush(stdout) == 0, "cannot write to standard output");
  }

  void report(const char* severity, std::string_view message) noexcept override {
    const bool coloured = is_interactive() && environment("NO_COLOR").empty();
    show_progress("", "");
    std::fprintf(stderr, "%s%s:%s %s\n", coloured ? colour_of(severity) : "", severity,
                 coloured ? "\033[0m" : "", escape_lines(message).c_str());
  }

  void log(std::string_view text) override {
    show_progress("", "");
    std::fwrite(text.data(), 1, text.size(), stderr);
  }

  /// On a line that is erased when the step ends or something is printed.
  void show_progress(std::string_view step, std::string_view detail) noexcept override {
    if (is_interactive() && (has_progress_.exchange(!step.empty()) || !step.empty())) {
      std::fputs(graft::str("\r\033[K", step, step.empty() ? "" : "... ", detail).c_str(), stderr);
    }
  }

  std::unique_ptr<graft::detail::OutputFiles> output_files() override {
    return std::make_unique<OutputFiles>();
  }

 private:
  std::atomic<bool> has_progress_ = false;
};

}  // namespace command
