// Makes every sequence of choices in turn, where `check` makes them at random.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "graft/verify/check/random.hpp"

namespace graft::detail {

/// Which of a sampler's draws count.
struct Bound {
  std::int64_t most;      // The size of any rank, size, length, axis or amount.
  std::uint64_t palette;  // Decides what the elements are like, once for all draws.
};

class Enumeration final : public Choices {
 public:
  /// What `path` leaves open is random with a seed, and else the first.
  Enumeration(Bound bound, Ints path, std::optional<std::uint64_t> seed = {})
      : Choices(Script{std::move(path)}, seed), bound_(bound) {}

  std::int64_t decide(Decision what, std::int64_t low, std::int64_t high) override {
    require(low <= high, "there is no integer from ", low, " to ", high);
    switch (what) {
      case Decision::aside: return low;
      case Decision::element:
        return SplitMix(mix(bound_.palette, static_cast<std::uint64_t>(high - low))).between(low, high);
      case Decision::chance: return low == high || branch(2) == 0 ? low : high;
      case Decision::option: return low + branch(high - low + 1);
      case Decision::number: break;
    }
    // An op may need more than the bound, as an image needs rank 4.
    constexpr std::int64_t needed = 5;
    require(low == high || (low <= needed && high >= -needed), "it is past the bound");
    const std::int64_t first = std::clamp(-bound_.most, low, high);
    return first + branch(std::clamp(bound_.most, low, high) - first + 1);
  }

  /// The path after the one that was taken; none after the last.
  [[nodiscard]] std::optional<Ints> next() const {
    Ints path = taken().choices;
    while (!path.empty() && path.back() + 1 == counts_[path.size() - 1]) {
      path.pop_back();
    }
    if (path.empty()) {
      return std::nullopt;
    }
    ++path.back();
    return path;
  }

  /// Over random paths, the mean of this is the number of all paths (Knuth's estimate).
  [[nodiscard]] double weight() const {
    double product = 1;
    for (const std::int64_t count : counts_) {
      product *= static_cast<double>(count);
    }
    return product;
  }

 private:
  std::int64_t branch(std::int64_t count) {
    counts_.push_back(count);
    return Choices::decide(Decision::option, 0, count - 1);
  }

  Bound bound_;
  Ints counts_;
};

}  // namespace graft::detail
