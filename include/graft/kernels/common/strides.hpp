// One loop nest, of any rank, that steps through several tensors at once.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "graft/ir/function_ref.hpp"
#include "graft/ir/type.hpp"

namespace graft::detail {

/// Row-major strides, in elements.
[[gnu::noinline]] inline Ints strides_of(const Shape& shape) {
  Ints strides(shape.size(), 1);
  for (std::size_t i = shape.size(); i > 1; --i) {
    strides[i - 2] = strides[i - 1] * shape[i - 1];
  }
  return strides;
}

/// The strides that read a tensor of `shape` as if it were broadcast to `rank` axes.
[[gnu::noinline]] inline Ints broadcast_strides(const Shape& shape, std::size_t rank) {
  Ints strides(rank);
  std::int64_t stride = 1;
  for (std::size_t i = shape.size(); i-- > 0;) {
    strides[--rank] = shape[i] == 1 ? 0 : stride;
    stride *= i == 0 ? 1 : shape[i];
  }
  return strides;
}

/// A position or a step in each tensor of a nest.
using Offsets = std::array<std::int64_t, 4>;

struct Loop {
  std::int64_t count = 1;
  Offsets steps{};
};

/// The loops over a shape, with neighbours merged wherever every tensor allows it.
class LoopNest {
 public:
  /// `strides` has a list for each tensor, and each list a stride for each axis.
  [[gnu::noinline]] LoopNest(const Shape& shape, const std::vector<Ints>& strides) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      Loop loop{shape[axis]};
      for (std::size_t i = 0; i < strides.size(); ++i) {
        loop.steps.at(i) = strides[i][axis];
      }
      empty_ = empty_ || loop.count == 0;
      if (loop.count > 1) {
        append(loop);
      }
    }
  }

  [[nodiscard]] const std::vector<Loop>& loops() const { return loops_; }

  /// Takes a loop out, for the caller to run itself.
  Loop take(std::size_t index) {
    const Loop loop = loops_[index];
    loops_.erase(loops_.begin() + static_cast<std::ptrdiff_t>(index));
    return loop;
  }
  Loop take_innermost() { return loops_.empty() ? Loop{} : take(loops_.size() - 1); }

  /// The position of the loops that are left after `steps` steps.
  [[nodiscard]] Offsets at(std::int64_t steps) const {
    Offsets offsets{};
    for (auto loop = loops_.rbegin(); loop != loops_.rend(); steps /= loop->count, ++loop) {
      for (std::size_t i = 0; i < offsets.size(); ++i) {
        offsets[i] += steps % loop->count * loop->steps[i];
      }
    }
    return offsets;
  }

  /// Calls `visit` at each position of the loops that are left, in row-major order.
  [[gnu::noinline]] void for_each(FunctionRef<const Offsets&> visit) const {
    Ints index(loops_.size());
    Offsets at{};
    for (bool more = !empty_; more; more = advance(index, at)) {
      visit(at);
    }
  }

 private:
  void append(const Loop& loop) {
    bool merges = !loops_.empty();
    for (std::size_t i = 0; merges && i < loop.steps.size(); ++i) {
      merges = loops_.back().steps[i] == loop.steps[i] * loop.count;
    }
    if (merges) {
      loops_.back() = {loops_.back().count * loop.count, loop.steps};
    } else {
      loops_.push_back(loop);
    }
  }

  bool advance(Ints& index, Offsets& at) const {
    for (std::size_t axis = loops_.size(); axis-- > 0;) {
      const Loop& loop = loops_[axis];
      const bool carries = ++index[axis] == loop.count;
      for (std::size_t i = 0; i < at.size(); ++i) {
        at[i] += loop.steps[i] * (carries ? 1 - loop.count : 1);
      }
      if (!carries) {
        return true;
      }
      index[axis] = 0;
    }
    return false;
  }

  std::vector<Loop> loops_;
  bool empty_ = false;
};

}  // namespace graft::detail
