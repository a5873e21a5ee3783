// Spreads independent tasks over the cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <thread>
#include <vector>

#include "graft/kernels/common/function_ref.hpp"

namespace graft::detail {

/// Calls `task` with 0 to `count` - 1 and rethrows what one of them throws. Callers cut their work up by
/// its size alone, so results do not depend on the number of threads. `cost` is roughly the arithmetic
/// operations in one task. Threads last for one call: a pool would be global state.
[[gnu::noinline]] inline void parallel_for(std::int64_t count, std::int64_t cost,
                                           FunctionRef<std::int64_t> task) {
  constexpr std::int64_t worth_a_thread = std::int64_t{1} << 20;
  std::int64_t threads = count / std::max<std::int64_t>(worth_a_thread / std::max<std::int64_t>(cost, 1), 1);
  if (threads > 1) {
    threads = std::min<std::int64_t>(threads, std::thread::hardware_concurrency());
  }

  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (std::int64_t i = next++; i < count && !failed; i = next++) {
        task(i);
      }
    } catch (...) {
      if (!failed.exchange(true)) {
        failure = std::current_exception();
      }
    }
  };

  std::vector<std::thread> others;
  others.reserve(static_cast<std::size_t>(threads));
  for (std::int64_t i = 1; i < threads; ++i) {
    try {
      others.emplace_back(work);
    } catch (const std::exception&) {
      break;  // The threads that did start share the work.
    }
  }
  work();
  for (std::thread& thread : others) {
    thread.join();
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace graft::detail
