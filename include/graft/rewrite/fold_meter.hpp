// Charges the work of a fold to its graph, and stops the fold before it would pass `limits::fold_work`.
//
// No op has a formula for its cost. Each pays for the elements that it reads and writes, and its kernel
// announces whatever grows faster than those.
#pragma once

#include <algorithm>
#include <cstdint>

#include "graft/ir/kernel.hpp"
#include "graft/rewrite/fold_memory.hpp"

namespace graft::detail {

/// The runtime of one fold.
class FoldMeter final : public Runtime {
 public:
  FoldMeter(Storage& graph, FoldMemory& memory) : graph_(&graph), memory_(&memory) {}

  /// Pays for the op's elements, if the graph can.
  [[nodiscard]] bool admits(Op op, const Tensors& operands) {
    double work = 0;
    for (std::size_t i = 0; i < operands.size() && !op.spec().has(Trait::types_only); ++i) {
      const bool is_skimmed = i == 0 && op.spec().has(Trait::picks) && !operands[i].is_splat();
      work += is_skimmed ? 0 : work_of(operands[i].type());
    }
    for (std::size_t i = 0; i < op.result_count(); ++i) {
      work += work_of(op.result(i).type());
    }
    return spend(work);
  }

  void announce(std::int64_t count, std::int64_t cost) override {
    if (!spend(static_cast<double>(count) * static_cast<double>(cost))) {
      fail_past_limit("folding would go", limits::fold_work, "fold_work");
    }
  }

 private:
  static double work_of(const Type& type) {
    constexpr double per_byte = 4;
    return per_byte * static_cast<double>(type.size()) *
           static_cast<double>(std::max(byte_width(type.dtype()), sizeof(float)));
  }

  bool spend(double work) {
    // Shapes must still be worked out, whatever came before.
    constexpr double trifle = 1 << 13;
    std::int64_t& total = graph_->budget.fold_work;
    const double excess = static_cast<double>(total) + work - static_cast<double>(limits::fold_work);
    if (excess > 0 && spent_ + work > trifle &&
        excess > static_cast<double>(limits::fold_work_per_byte * memory_->given_bytes(*graph_))) {
      return false;
    }
    spent_ += work;
    total += static_cast<std::int64_t>(work);
    return true;
  }

  Storage* graph_;
  FoldMemory* memory_;
  double spent_ = 0;
};

}  // namespace graft::detail
