// Words for a name that is not known: which names there are, and which one was probably meant.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/error.hpp"

namespace graft::detail {

inline std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    c = 'A' <= c && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return out;
}

/// The fewest letters to add, drop, change or swap with a neighbour. Gives up past `most`.
inline std::size_t edit_distance(std::string_view from, std::string_view to, std::size_t most) {
  if (std::max(from.size(), to.size()) - std::min(from.size(), to.size()) > most) {
    return most + 1;
  }
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  std::vector<std::size_t> last = row;
  std::vector<std::size_t> before_last = row;
  for (std::size_t i = 0; i < from.size(); ++i) {
    before_last.swap(last);
    last.swap(row);
    row[0] = i + 1;
    for (std::size_t k = 0; k < to.size(); ++k) {
      row[k + 1] = std::min({last[k + 1] + 1, row[k] + 1, last[k] + (from[i] == to[k] ? 0U : 1U)});
      if (i != 0 && k != 0 && from[i] == to[k - 1] && from[i - 1] == to[k]) {
        row[k + 1] = std::min(row[k + 1], before_last[k - 1] + 1);
      }
    }
    if (*std::min_element(row.begin(), row.end()) > most) {
      return most + 1;
    }
  }
  return row.back();
}

/// The end of a message, "; did you mean 'x'?", or nothing if none of the `known` is like `name`. Case is
/// ignored. A name that holds it, as "model/dense/Softmax" holds "softmax", beats any but a slip of two
/// letters.
[[gnu::cold]] inline std::string did_you_mean(std::string_view name, const std::vector<std::string>& known) {
  constexpr std::size_t longest = 1000;  // The work grows with the square of the length.
  constexpr std::size_t slip = 2;
  if (name.size() > longest) {
    return {};
  }
  const std::string wanted = lower_case(name);
  const std::string* nearest = nullptr;
  const std::string* holder = nullptr;
  std::size_t least = (name.size() / 2) + 1;
  for (const std::string& candidate : known) {
    const std::string folded = lower_case(candidate);
    if (const std::size_t distance = edit_distance(wanted, folded, least); distance < least) {
      least = distance;
      nearest = &candidate;
    }
    if (name.size() > slip && folded.find(wanted) != std::string::npos &&
        (holder == nullptr || candidate.size() < holder->size())) {
      holder = &candidate;
    }
  }
  const std::string* best = holder == nullptr || (nearest != nullptr && least <= slip) ? nearest : holder;
  return best == nullptr ? std::string() : str("; did you mean ", quote_whole(*best), '?');
}

/// Such as "'a', 'b'", or "none".
[[gnu::cold]] inline std::string list_names(const std::vector<std::string>& names) {
  std::string out;
  for (const std::string& name : names) {
    out += str(out.empty() ? "" : ", ", quote_whole(name));
  }
  return out.empty() ? "none" : out;
}

}  // namespace graft::detail
