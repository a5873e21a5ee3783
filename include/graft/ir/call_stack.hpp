// The limits on following calls, for whoever reads functions or inlines them.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "graft/ir/error.hpp"
#include "graft/ir/limits.hpp"

namespace graft::detail {

/// Bounds the depth and the growth of inlining.
class CallStack {
 public:
  /// Notes a call for as long as it lives. `size` is about the number of ops that it adds.
  class Call {
   public:
    Call(CallStack& stack, std::string_view function, std::size_t size) : stack_(&stack) {
      if (std::find(stack.open_.begin(), stack.open_.end(), function) != stack.open_.end()) {
        decline("function ", quote(function), " calls itself, so it cannot be inlined");
      }
      if (std::ssize(stack.open_) >= limits::nesting) {
        fail(Error::Kind::limit, "calls are nested past the limit of ", limits::nesting);
      }
      stack.size_ += size + 1;
      if (stack.size_ > std::size_t{limits::inlined_ops}) {
        fail(Error::Kind::limit, "inlining calls grows the graph past the limit of ", limits::inlined_ops,
             " ops");
      }
      stack.open_.push_back(function);
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { stack_->open_.pop_back(); }

   private:
    CallStack* stack_;
  };

 private:
  std::vector<std::string_view> open_;
  std::size_t size_ = 0;
};

}  // namespace graft::detail
