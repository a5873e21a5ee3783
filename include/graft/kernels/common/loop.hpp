// The loop that every dialect's `while` op runs.
#pragma once

#include <cstdint>
#include <utility>

#include "graft/ir/kernel.hpp"

namespace graft::detail {

/// Runs region 1 on the carried values for as long as the first result of region 0 `is_true`.
inline Tensors run_loop(const Call& call, bool (*is_true)(const Tensor&)) {
  Tensors carried(call.operands().begin(), call.operands().end());
  for (std::int64_t step = 0; is_true(call.runtime().run(call.op().region(0), carried).front()); ++step) {
    if (step == limits::loop_steps) {
      fail(Error::Kind::limit, "the loop is past the limit of ", limits::loop_steps, " steps");
    }
    carried = call.runtime().run(call.op().region(1), std::move(carried));
  }
  return carried;
}

}  // namespace graft::detail
