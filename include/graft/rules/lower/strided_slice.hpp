// Lowers StridedSlice. The masks are resolved here afresh, so that the kernel is an independent judge.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

inline bool has_mask_bit(Op op, std::string_view mask, std::int64_t entry) {
  return ((static_cast<std::uint64_t>(op.attr<std::int64_t>(mask)) >> static_cast<std::uint64_t>(entry)) &
          1U) != 0;
}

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
  [[nodiscard]] Ints list(std::size_t operand) const {
    const Tensor* elements = operand_of(op_, operand).constant();
    require(elements != nullptr, "the bounds of a slice must be constants");
    return elements->ints();
  }

  [[nodiscard]] bool bit(std::string_view mask, std::size_t entry) const {
    return has_mask_bit(op_, mask, static_cast<std::int64_t>(entry));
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

// The first three have an entry for each axis of the input. A span is from the first element that is taken to
// the last. The other two list axes.
GRAFT_RECORD(SliceBounds, (Ints, start), (Ints, span), (Ints, step), (Ints, stepped), (Ints, reversed));

inline constexpr auto slice_bounds = extractor<"slice_bounds">([](Op op) {
  SliceBounds bounds;
  for (const AxisCut& cut : SliceSpec(op).cuts()) {
    if (cut.step > 1) {
      bounds.stepped.push_back(std::ssize(bounds.start));
    }
    if (cut.reversed) {
      bounds.reversed.push_back(std::ssize(bounds.start));
    }
    bounds.start.push_back(cut.first);
    bounds.span.push_back(((cut.count - 1) * cut.step) + 1);
    bounds.step.push_back(cut.step);
  }
  return bounds;
});

// clang-format off
inline constexpr auto b = record<"b", SliceBounds>;

/// Every `step`th element along an axis: the first of each group, once the last is padded to a whole one. It
/// works on views of rank 3, so no rank grows.
inline constexpr auto thinned = phrase<"thinned">(x, axis, step)(
    let(count = (dim_of(x, axis) + step - 1) / step,
        rows = size_before(x, axis) * count,
        inner = size_from(x, axis + 1),
        groups = tosa::reshape(tosa::pad(viewed_around(x, axis), ints(0, 0, 0, step - 1, 0, 0)),
                               ints(rows, step, inner)),
        tosa::reshape(tosa::slice(groups, ints(0, 0, 0), ints(rows, 1, inner)),
                      with_item(shape_of(x), axis, count))));

inline constexpr auto strided_slices = rule_table(
    rule<"strided-slice">(tf::StridedSlice(x, constant(_), constant(_), constant(_)).as(slice_bounds(b))
        >> let(box = if_else(rank_of(x) == 0, x, tosa::slice(x, b.start, b.span)),
               z = fold(y.from(box), axis.in(b.stepped), thinned(y, axis, item_of(b.step, axis))),
               as_result(reversed_along(z, b.reversed))))
        .when(size_of(result) > 0));
// clang-format on

}  // namespace graft::rules::detail
