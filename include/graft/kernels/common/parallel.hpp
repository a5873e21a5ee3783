// Spreads independent tasks over the cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include "graft/ir/function_ref.hpp"

namespace graft::detail {

/// Threads that start when first needed, and then wait for more work. One thread gives it to them.
class Workers {
 public:
  /// `threads` includes the caller's. With 0, there is one for each core.
  explicit Workers(std::int64_t threads) : threads_(threads) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  [[gnu::noinline]] ~Workers() {
    stopping_ = true;
    announce();
    for (std::thread& helper : helpers_) {
      helper.join();
    }
  }

  /// Calls `task` with 0 to `count` - 1, and rethrows what one of them throws.
  [[gnu::noinline]] void run(std::int64_t count, FunctionRef<std::int64_t> task) {
    start();
    const std::int64_t threads = std::ssize(shares_);
    std::int64_t dealt = 0;
    for (Share& share : shares_) {
      share.next = dealt * count / threads;
      share.end = ++dealt * count / threads;
    }
    task_ = &task;
    announce();
    work(0, task);
    // A helper that has not yet woken is not waited for.
    task_ = nullptr;
    while (busy_ != 0) {
      std::this_thread::yield();
    }
    if (failed_.exchange(false)) {
      std::rethrow_exception(std::exchange(failure_, nullptr));
    }
  }

 private:
  /// The tasks that one thread starts with. It thus tends to read what it wrote for the op before.
  struct alignas(64) Share {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  void start() {
    if (!shares_.empty()) {
      return;
    }
    const std::int64_t threads = threads_ > 0 ? threads_ : std::thread::hardware_concurrency();
    shares_ = std::vector<Share>(static_cast<std::size_t>(std::max<std::int64_t>(threads, 1)));
    try {
      for (std::size_t i = 1; i < shares_.size(); ++i) {
        helpers_.emplace_back([this, i] { serve(i); });
      }
    } catch (const std::exception&) {
      return;  // The threads that did start take over the others' shares.
    }
  }

  void announce() {
    ++round_;
    round_.notify_all();
  }

  void serve(std::size_t self) {
    // The next op often comes sooner than a sleeping thread wakes.
    constexpr int patience = 1000;
    for (unsigned seen = round_; !stopping_; seen = round_) {
      ++busy_;
      if (const FunctionRef<std::int64_t>* task = task_) {
        work(self, *task);
      }
      --busy_;
      for (int i = 0; i < patience && round_ == seen; ++i) {
        std::this_thread::yield();
      }
      round_.wait(seen);
    }
  }

  void work(std::size_t self, FunctionRef<std::int64_t> task) {
    try {
      for (std::size_t other = 0; other < shares_.size(); ++other) {
        Share& share = shares_[(self + other) % shares_.size()];
        for (std::int64_t i = share.next++; i < share.end && !failed_; i = share.next++) {
          task(i);
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) {
        failure_ = std::current_exception();
      }
    }
  }

  std::int64_t threads_;
  std::vector<Share> shares_;
  std::vector<std::thread> helpers_;
  std::atomic<const FunctionRef<std::int64_t>*> task_ = nullptr;
  std::atomic<unsigned> round_ = 0;
  std::atomic<int> busy_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace graft::detail
