// Lowers StridedSlice. The masks are resolved here afresh, so that the kernel is an independent judge.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// The elements taken from one axis, lowest first, and whether they are wanted in reverse.
struct AxisCut {
  std::int64_t first;
  std::int64_t count;
  std::int64_t step = 1;
  bool reversed = false;
};

class SliceSpec {
 public:
  explicit SliceSpec(Op op) : op_(op), begin_(list(1)), end_(list(2)), strides_(list(3)) {}

  [[nodiscard]] std::vector<AxisCut> cuts() const {
    const Shape& shape = op_.operand(0).shape();
    std::vector<AxisCut> out;
    for (const std::int64_t size : shape) {
      out.push_back({0, size});
    }
    // Entries before an ellipsis count axes from the front, and those after it from the back.
    std::size_t entry = 0;
    for (std::size_t k = 0; entry < begin_.size() && !bit("ellipsis_mask", entry); ++entry) {
      if (!bit("new_axis_mask", entry)) {
        out[k] = cut(entry, shape[k]);
        ++k;
      }
    }
    for (std::size_t later = begin_.size(), k = shape.size(); later-- > entry + 1;) {
      if (!bit("new_axis_mask", later)) {
        --k;
        out[k] = cut(later, shape[k]);
      }
    }
    return out;
  }

 private:
  [[nodiscard]] Ints list(std::size_t operand) const { return op_.operand(operand).constant()->ints(); }

  [[nodiscard]] bool bit(std::string_view mask, std::size_t entry) const {
    return ((static_cast<std::uint64_t>(op_.attr<std::int64_t>(mask)) >> entry) & 1U) != 0;
  }

  [[nodiscard]] AxisCut cut(std::size_t entry, std::int64_t size) const {
    const auto wrap = [&](std::int64_t index) { return index < 0 ? index + size : std::min(index, size); };
    if (bit("shrink_axis_mask", entry)) {
      return {wrap(begin_[entry]), 1};
    }
    // A backward slice is a forward one on the mirrored axis.
    const bool backward = strides_[entry] < 0;
    const auto bound = [&](std::int64_t index) {
      const std::int64_t wrapped = std::max<std::int64_t>(wrap(index), -1);
      return std::clamp<std::int64_t>(backward ? size - 1 - wrapped : wrapped, 0, size);
    };
    const std::int64_t from = bit("begin_mask", entry) ? 0 : bound(begin_[entry]);
    const std::int64_t to = bit("end_mask", entry) ? size : bound(end_[entry]);
    if (to <= from) {
      return {0, 0};
    }
    const std::int64_t step = std::abs(std::clamp(strides_[entry], -size, size));
    const std::int64_t count = ((to - from - 1) / step) + 1;
    const std::int64_t first = backward ? size - 1 - from - ((count - 1) * step) : from;
    return {first, count, count > 1 ? step : 1, backward && count > 1};
  }

  Op op_;
  Ints begin_;
  Ints end_;
  Ints strides_;
};

/// Keeps every `step`th element along an axis. It works on a view of rank 3, so no rank grows.
inline Value keep_every(Builder& b, Value input, std::size_t index, const AxisCut& cut) {
  Shape shape = input.shape();
  const auto after = shape.begin() + static_cast<std::ptrdiff_t>(index) + 1;
  const std::int64_t inner = std::accumulate(after, shape.end(), std::int64_t{1}, std::multiplies{});
  const std::int64_t outer = input.size() / (shape[index] * inner);
  const Value rows = tosa::reshape(b, input, Ints{outer, shape[index], inner});
  const Value padded = tosa::pad(b, rows, Ints{0, 0, 0, cut.step - 1, 0, 0});
  const Value groups = tosa::reshape(b, padded, Ints{outer * cut.count, cut.step, inner});
  shape[index] = cut.count;
  return tosa::reshape(b, tosa::slice(b, groups, Ints{0, 0, 0}, Ints{outer * cut.count, 1, inner}), shape);
}

inline Value lower_strided_slice(Builder& b, Op op) {
  const std::vector<AxisCut> cuts = SliceSpec(op).cuts();
  Ints start;
  Ints extent;
  for (const AxisCut& cut : cuts) {
    start.push_back(cut.first);
    extent.push_back(((cut.count - 1) * cut.step) + 1);
  }
  Value value = cuts.empty() ? op.operand(0) : tosa::slice(b, op.operand(0), start, extent);
  for (std::size_t k = 0; k < cuts.size(); ++k) {
    value = cuts[k].step > 1 ? keep_every(b, value, k, cuts[k]) : value;
    value = cuts[k].reversed ? tosa::reverse(b, value, attr<"axis"> = k) : value;
  }
  return tosa::reshape(b, value, op.result().shape());
}

inline constexpr auto strided_slices = rule_table(
    rule<"strided-slice">(tf::StridedSlice(x, constant(_), constant(_), constant(_)) >> [](Builder& b,
                                                                                           auto m) {
      return lower_strided_slice(b, m.op());
    }).when(size_of(result) > 0));

}  // namespace graft::rules::detail
