// Sets up the allocator for one short run over large tensors.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace command {

/// Folding frees weights and makes others of the same size, so a third of a lowering's time would go into
/// page faults. This keeps freed memory for reuse, and asks for huge pages. The heap is extended first,
/// because only addresses that it has can be advised; they take no memory until they are used.
inline void tune_heap() {
#ifdef __GLIBC__
  constexpr int ahead = 512 << 20;
  constexpr int largest_block = 32 << 20;
  mallopt(M_MXFAST, 0);
  mallopt(M_MMAP_THRESHOLD, largest_block);
  mallopt(M_TRIM_THRESHOLD, 2 * ahead);
  void* start = sbrk(0);
  mallopt(M_TOP_PAD, ahead);
  void* volatile block = std::malloc(largest_block / 2);  // Volatile, or the compiler drops the call.
  std::free(block);
  mallopt(M_TOP_PAD, 1 << 17);
  auto size = static_cast<std::size_t>(static_cast<char*>(sbrk(0)) - static_cast<char*>(start));
  if (std::align(static_cast<std::size_t>(sysconf(_SC_PAGESIZE)), 1, start, size) != nullptr) {
    madvise(start, size, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace command
