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
  [[nodiscard]] Ints list(std::size_t operand) const { return op_.operand(operand).constant()->ints(); }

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

/// One integer for each axis of the input.
inline Ints for_each_cut(Op op, std::int64_t (*measure)(const AxisCut&)) {
  Ints out;
  for (const AxisCut& cut : SliceSpec(op).cuts()) {
    out.push_back(measure(cut));
  }
  return out;
}

/// The axes of the input whose cuts pass a test.
inline Ints axes_cut(Op op, bool (*passes)(const AxisCut&)) {
  Ints out;
  std::int64_t k = 0;
  for (const AxisCut& cut : SliceSpec(op).cuts()) {
    out.insert(out.end(), passes(cut) ? 1 : 0, k++);
  }
  return out;
}

inline constexpr auto cut_starts = function<"cut_starts">(
    [](Op op) { return for_each_cut(op, [](const AxisCut& cut) { return cut.first; }); });
inline constexpr auto cut_steps = function<"cut_steps">(
    [](Op op) { return for_each_cut(op, [](const AxisCut& cut) { return cut.step; }); });
/// From the first element that is taken to the last.
inline constexpr auto cut_spans = function<"cut_spans">([](Op op) {
  return for_each_cut(op, [](const AxisCut& cut) { return ((cut.count - 1) * cut.step) + 1; });
});
inline constexpr auto stepped_axes = function<"stepped_axes">(
    [](Op op) { return axes_cut(op, [](const AxisCut& cut) { return cut.step > 1; }); });
inline constexpr auto reversed_axes = function<"reversed_axes">(
    [](Op op) { return axes_cut(op, [](const AxisCut& cut) { return cut.reversed; }); });

/// Every `step`th element of `y` along `axis`: the first of each group, once the last is padded to a whole
/// one. It works on views of rank 3, so no rank grows.
constexpr auto thinned(Term auto step) {
  const auto count = (dim_of(y, axis) + step - 1) / step;
  const auto rows = item_of(around_axis(y, axis), 0) * count;
  const auto inner = item_of(around_axis(y, axis), 2);
  const auto groups = tosa::reshape(tosa::pad(viewed_around(y, axis), ints(0, 0, 0, step - 1, 0, 0)),
                                    ints(rows, step, inner));
  return tosa::reshape(tosa::slice(groups, ints(0, 0, 0), ints(rows, 1, inner)),
                       with_item(shape_of(y), axis, count));
}

inline constexpr auto spanned_box =
    if_else(rank_of(x) == 0, x, tosa::slice(x, cut_starts(result), cut_spans(result)));
inline constexpr auto taken_elements =
    fold(y.from(spanned_box), axis.in(stepped_axes(result)), thinned(item_of(cut_steps(result), axis)));

inline constexpr auto strided_slices =
    rule_table(rule<"strided-slice">(tf::StridedSlice(x, constant(_), constant(_), constant(_)) >>
                                     as_result(fold(z.from(taken_elements), i.in(reversed_axes(result)),
                                                    tosa::reverse(z, attr<"axis"> = i))))
                   .when(size_of(result) > 0));

}  // namespace graft::rules::detail
