// Seeded damage, for tests that a reader gives a result or an `Error` and nothing else.
#pragma once

#include <cstddef>
#include <random>
#include <string>
#include <vector>

/// Drops, adds, swaps or replaces up to three pieces, which may be bytes or words.
inline std::string mutated(const std::vector<std::string>& pieces, const std::vector<std::string>& spares,
                           std::mt19937& random) {
  std::vector<std::string> changed = pieces;
  for (std::size_t edits = 1 + (random() % 3); edits > 0; --edits) {
    std::string& piece = changed[random() % changed.size()];
    switch (random() % 6) {
      case 0: piece.clear(); break;
      case 1: piece += spares[random() % spares.size()]; break;
      case 2: piece.swap(changed[random() % changed.size()]); break;
      default: piece = spares[random() % spares.size()];
    }
  }
  std::string joined;
  for (const std::string& piece : changed) {
    joined += piece;
  }
  return joined;
}
