// Memory that serves one result after another, so that it stays in the cache and is paged in once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <vector>

#include "graft/ir/tensor.hpp"

namespace graft::detail {

/// A few blocks, each of which is free while no tensor shares it.
class Buffers {
 public:
  /// Like `Tensor::uninitialized`, which it leaves very small and very large tensors to.
  [[gnu::noinline]] Tensor allocate(const Type& type) {
    const std::size_t size =
        type.is_static() ? static_cast<std::size_t>(type.size()) * byte_width(type.dtype()) : 0;
    Block* const block = smallest <= size && size <= largest ? find_free(size) : nullptr;
    if (block == nullptr) {
      return Tensor::uninitialized(type);
    }
    if (block->size < size) {
      *block = {{static_cast<std::byte*>(::operator new(size, line)),
                 [](std::byte* bytes) { ::operator delete(bytes, line); }},
                size};
    }
    return Tensor::view(type, block->bytes);
  }

  /// Whether `tensor` is the only one in its block, and stores every element there.
  [[nodiscard]] bool is_alone(const Tensor& tensor) const {
    return !tensor.is_splat() &&
           std::any_of(blocks_.begin(), blocks_.end(), [start = tensor.bytes().data()](const Block& block) {
             return block.bytes.get() == start && block.bytes.use_count() == 2;
           });
  }

 private:
  struct Block {
    std::shared_ptr<std::byte> bytes;
    std::size_t size = 0;
  };

  static constexpr std::size_t smallest = std::size_t{16} << 10;
  static constexpr std::size_t largest = std::size_t{32} << 20;
  static constexpr std::size_t most_blocks = 8;
  static constexpr std::align_val_t line{64};

  /// The first free block that is large enough, or else one to enlarge.
  Block* find_free(std::size_t size) {
    Block* found = nullptr;
    for (Block& block : blocks_) {
      if (block.bytes.use_count() <= 1 && (found == nullptr || found->size < size)) {
        found = &block;
      }
    }
    return found == nullptr && blocks_.size() < most_blocks ? &blocks_.emplace_back() : found;
  }

  std::vector<Block> blocks_;
};

}  // namespace graft::detail
