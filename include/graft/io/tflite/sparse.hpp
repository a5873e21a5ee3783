// Where the elements of a sparse TFLite tensor lie.
//
// The axes, and those of any blocks, are nested as levels in an order of the file's choice. A level has
// either all of its positions, or for each position of the levels above a run of a list of indices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include "graft/io/flatbuffer.hpp"
#include "graft/ir/tensor.hpp"

namespace graft::detail::tflite {

class SparseLayout {
 public:
  /// Fails unless every element lies within `shape`, which must be static.
  SparseLayout(const flat::Table& sparsity, const Shape& shape) : shape_(shape) {
    const std::vector<flat::Table> levels = sparsity.tables(levels_slot);
    const Ints order = sparsity.numbers<std::int32_t, std::int64_t>(order_slot);
    const std::vector<Axis> axes = axes_of(sparsity, order, levels);
    for (std::size_t i = 0; i < levels.size(); ++i) {
      add_level(levels[i], axes[static_cast<std::size_t>(order[i])]);
    }
  }

  /// How many elements the file holds.
  [[nodiscard]] std::int64_t count() const { return count_; }

  /// The whole tensor, from a vector of `count` elements. The others are stored zeros.
  [[nodiscard]] Tensor spread(const Tensor& held) const {
    Tensor whole = Tensor::uninitialized(held.type().with(shape_));
    std::ranges::fill(whole.mutable_bytes(), std::byte{});
    if (count_ != 0) {
      copy({held.bytes().data(), whole.mutable_bytes().data(), byte_width(held.dtype())}, 0, 0, 0);
    }
    return whole;
  }

 private:
  enum : std::uint8_t { order_slot, blocked_axes_slot, levels_slot };
  enum : std::uint8_t { format_slot, size_slot, runs_tag_slot, indices_tag_slot = 4 };

  struct Axis {
    std::int64_t size;
    std::int64_t stride;
  };

  struct Level {
    Axis axis;
    Ints runs{};  // Where each starts among the indices, and where the last ends. Empty for a full level.
    Ints indices{};
  };

  struct Copying {
    const std::byte* from;
    std::byte* to;
    std::size_t width;
  };

  /// Those of the tensor, counted in blocks, and then those of a block.
  [[nodiscard]] std::vector<Axis> axes_of(const flat::Table& sparsity, const Ints& order,
                                          const std::vector<flat::Table>& levels) const {
    const Ints blocked = sparsity.numbers<std::int32_t, std::int64_t>(blocked_axes_slot);
    require(blocked.size() <= shape_.size(), "it has more blocked axes than axes");
    Ints all(shape_.size() + blocked.size());
    std::iota(all.begin(), all.end(), 0);
    require(levels.size() == all.size() && std::ranges::is_permutation(order, all),
            "its sparse layout must describe each of ", all.size(), " axes once");
    std::vector<Axis> axes;
    for (auto size = shape_.begin(); size != shape_.end(); ++size) {
      axes.push_back({*size, element_count({size + 1, shape_.end()})});
    }
    for (const std::int64_t axis : blocked) {
      require(0 <= axis && axis < std::ssize(shape_) && std::ranges::count(blocked, axis) == 1,
              "its blocks cannot lie along the axes ", blocked);
      const auto level = static_cast<std::size_t>(std::ranges::find(order, std::ssize(axes)) - order.begin());
      const std::int64_t size = levels[level].scalar<std::int32_t>(size_slot);
      const Axis whole = axes[static_cast<std::size_t>(axis)];
      require(size > 0 && whole.size % size == 0, "blocks of ", size, " do not divide an axis of ",
              whole.size);
      axes[static_cast<std::size_t>(axis)] = {whole.size / size, whole.size == 0 ? 0 : whole.stride * size};
      axes.push_back({size, whole.stride});
    }
    return axes;
  }

  static Ints integers(const flat::Table& level, flat::Slot tag_slot) {
    const flat::Table list = level.table(tag_slot + 1);
    switch (level.scalar<std::uint8_t>(tag_slot)) {
      case 1: return list.numbers<std::int32_t, std::int64_t>(0);
      case 2: return list.numbers<std::uint16_t, std::int64_t>(0);
      case 3: return list.numbers<std::uint8_t, std::int64_t>(0);
      default: fail("a sparse axis lacks its segments or its indices");
    }
  }

  void add_level(const flat::Table& table, Axis axis) {
    const auto format = table.scalar<std::uint8_t>(format_slot);
    require(format <= 1, "an axis has the unknown format ", std::int64_t{format});
    if (format == 0) {
      const std::int64_t size = table.scalar<std::int32_t>(size_slot);
      require(size == axis.size, "a dense axis of ", axis.size, " positions is said to have ", size);
      count_ = element_count({count_, size});
      levels_.push_back({axis});
      return;
    }
    Level level{axis, integers(table, runs_tag_slot), integers(table, indices_tag_slot)};
    require(std::ssize(level.runs) == count_ + 1 && level.runs.front() == 0 &&
                std::ranges::is_sorted(level.runs) && level.runs.back() == std::ssize(level.indices),
            "the segments of a sparse axis must cut its ", level.indices.size(), " indices into ", count_,
            " runs");
    for (const std::int64_t index : level.indices) {
      require(0 <= index && index < axis.size, "index ", index, " is outside a sparse axis of ", axis.size);
    }
    count_ = std::ssize(level.indices);
    levels_.push_back(std::move(level));
  }

  /// Copies all that lies below the `item`th position of the levels above `depth`.
  void copy(const Copying& bytes, std::size_t depth, std::size_t item, std::int64_t offset) const {
    if (depth == levels_.size()) {
      std::memcpy(bytes.to + (static_cast<std::size_t>(offset) * bytes.width),
                  bytes.from + (item * bytes.width), bytes.width);
      return;
    }
    const Level& level = levels_[depth];
    const bool is_full = level.runs.empty();
    const std::int64_t first = is_full ? static_cast<std::int64_t>(item) * level.axis.size : level.runs[item];
    const std::int64_t end = is_full ? first + level.axis.size : level.runs[item + 1];
    for (std::int64_t k = first; k < end; ++k) {
      const auto next = static_cast<std::size_t>(k);
      copy(bytes, depth + 1, next,
           offset + ((is_full ? k - first : level.indices[next]) * level.axis.stride));
    }
  }

  Shape shape_;
  std::vector<Level> levels_;
  std::int64_t count_ = 1;
};

}  // namespace graft::detail::tflite
