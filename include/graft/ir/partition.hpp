// Disjoint sets of ids.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace graft::detail {

/// Each id below `size` starts in a set of its own.
class Partition {
 public:
  explicit Partition(std::size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0U); }

  /// The id that stands for the set.
  std::uint32_t find(std::uint32_t id) {
    while (parents_[id] != id) {
      parents_[id] = parents_[parents_[id]];
      id = parents_[id];
    }
    return id;
  }

  void join(std::uint32_t left, std::uint32_t right) {
    const std::uint32_t leader = find(right);
    parents_[find(left)] = leader;
  }

 private:
  std::vector<std::uint32_t> parents_;
};

}  // namespace graft::detail
