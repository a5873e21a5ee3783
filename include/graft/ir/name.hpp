// A string that can be a template argument, so that compile errors can spell it out.
#pragma once

#include <cstddef>
#include <string_view>

namespace graft {

/// What the string literal in `rule<"name">` becomes.
template <std::size_t N>
struct Name {
  char text[N]{};  ///< With the closing zero.

  constexpr Name() = default;
  /// From a string literal.
  constexpr Name(const char (&literal)[N]) {
    for (std::size_t i = 0; i < N; ++i) {
      text[i] = literal[i];
    }
  }

  /// Without the closing zero.
  [[nodiscard]] constexpr std::string_view view() const { return {text, N - 1}; }
};

// Without a guide, clang adds notes about one to errors that have nothing to do with it.
template <std::size_t N>
Name(const char (&)[N]) -> Name<N>;

}  // namespace graft
