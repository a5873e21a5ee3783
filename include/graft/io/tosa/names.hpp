// The names that a .tosa file gives its tensors and regions.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

#include "graft/io/text.hpp"

namespace graft::detail::tosa_file {

/// Gives out each name once. Tools split lists of names at commas, pass them as arguments and make paths of
/// them, so a name keeps only plain characters, starts as a word does, and has no "..".
class Names {
 public:
  std::string take(std::string_view wanted) {
    constexpr std::size_t longest = 200;
    constexpr std::string_view punctuation = "./:-";
    std::string plain;
    for (const char c : wanted.substr(0, longest)) {
      const bool joins = !plain.empty() && punctuation.find(c) != std::string_view::npos;
      plain += starts_word(c) || is_digit(c) || (joins && (c != '.' || plain.back() != '.')) ? c : '_';
    }
    std::string name = plain;
    while (!clashes_.emplace(name, 0).second) {
      name = str(plain, '_', ++clashes_[plain]);
    }
    return name;
  }

 private:
  std::unordered_map<std::string, std::size_t> clashes_;
};

}  // namespace graft::detail::tosa_file
