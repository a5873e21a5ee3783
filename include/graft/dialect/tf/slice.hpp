// TensorFlow's ops that cut a window out of a tensor.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "graft/dialect/tf/operands.hpp"

namespace graft::tf {
namespace detail {

inline Type infer_slice(const Signature& op) {
  const Type& input = op.type(0);
  const std::int64_t rank = input.is_ranked() ? input.rank() : std::max(op.type(1).size(), op.type(2).size());
  op.require_same_dtype(2, 1);
  const std::optional<Ints> begin = known_vector(op, 1, rank);
  const std::optional<Ints> size = known_vector(op, 2, rank);
  if (!size) {
    return with_rank(input, rank);
  }
  Shape shape = *size;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::int64_t whole = input.is_ranked() ? input.shape()[i] : dynamic;
    const std::int64_t start = begin ? (*begin)[i] : 0;
    const bool fits =
        start >= 0 && shape[i] >= -1 && (whole == dynamic || (start <= whole && shape[i] <= whole - start));
    require(fits, "a slice of size ", shape[i], " at ", start, " does not fit axis ", i, " of ", input);
    if (shape[i] == -1 && begin && whole != dynamic) {
      shape[i] = whole - start;
    }
  }
  return input.with(std::move(shape));
}

/// The size of the shortest axis, or 1 for a scalar.
inline std::int64_t shortest_axis(const Type& type) {
  return type.rank() == 0 ? 1 : *std::min_element(type.shape().begin(), type.shape().end());
}

/// Draws a Slice whose start need not be a constant.
inline void draw_moving_slice(Sampler& draw, const Type& input, DType index) {
  const std::int64_t slack = shortest_axis(input) - 1;
  draw.operand(1, Type(index, {input.rank()}), Range{0, static_cast<double>(slack)});
  Ints size;
  for (const std::int64_t whole : input.shape()) {
    size.push_back(draw.integer(1, whole - slack));
  }
  draw.ints(2, size, index);
}

inline void sample_slice(Sampler& draw) {
  const Type input = draw_tensor(draw, 0);
  const DType index = draw.one_in(4) ? DType::i64 : DType::i32;
  if (draw.one_in(4)) {
    draw_moving_slice(draw, input, index);
    return;
  }
  Ints begin;
  for (const std::int64_t whole : input.shape()) {
    begin.push_back(draw.integer(0, std::max<std::int64_t>(whole - 1, 0)));
  }
  Ints size;
  for (const std::int64_t start : draw.ints(1, begin, index)) {
    const std::int64_t room = input.dim(std::ssize(size)) - start;
    size.push_back(room < 1 || draw.one_in(3) ? -1 : draw.integer(1, room));
  }
  draw.ints(2, size, index);
}

/// The positions that a strided slice takes along one axis of its input.
struct Progression {
  std::int64_t start = 0;
  std::int64_t step = 1;
  std::int64_t count = dynamic;
};

/// Python's `[begin:end:step]` on an axis of that size. Bounds past an end stop there.
inline Progression python_slice(std::int64_t begin, std::int64_t end, std::int64_t step, std::int64_t size) {
  const std::int64_t low = step > 0 ? 0 : -1;
  const std::int64_t high = size + low;
  const auto place = [&](std::int64_t bound) {
    return std::clamp(bound < 0 ? bound + size : bound, low, high);
  };
  const std::int64_t start = place(begin);
  const std::int64_t distance = place(end) - start;
  if (distance == 0 || (distance < 0) != (step < 0)) {
    return {0, 1, 0};
  }
  const std::int64_t count = (distance / step) + (distance % step != 0 ? 1 : 0);
  // A step that is never taken may be too large to compute with.
  return {start, count > 1 ? step : 1, count};
}

/// A StridedSlice with its masks applied.
class StridedWindow {
 public:
  /// The input must be ranked, and `length` is that of `begin`, `end` and `strides`.
  StridedWindow(const Signature& op, std::int64_t length)
      : op_(&op), begin_(known_ints(op, 1)), end_(known_ints(op, 2)), strides_(known_ints(op, 3)) {
    const auto entries = static_cast<std::size_t>(length);
    std::size_t indexed = 0;
    for (std::size_t i = 0; i < entries; ++i) {
      indexed += has("ellipsis_mask", i) || has("new_axis_mask", i) ? 0U : 1U;
    }
    const std::size_t rank = op.shape(0).size();
    require(indexed <= rank, "cannot index ", indexed, " axes of ", op.type(0));
    for (std::size_t i = 0; i < entries; ++i) {
      if (has("ellipsis_mask", i)) {
        take_whole(rank - indexed);
      } else if (has("new_axis_mask", i)) {
        shape.push_back(1);
      } else {
        take_entry(i);
      }
    }
    take_whole(rank - axes.size());
  }

  std::vector<Progression> axes;  ///< One for each axis of the input.
  Shape shape;                    ///< The result's.

 private:
  [[nodiscard]] bool has(std::string_view mask, std::size_t entry) const {
    return ((static_cast<std::uint64_t>(op_->attr<std::int64_t>(mask)) >> entry) & 1U) != 0;
  }

  void take_whole(std::size_t count) {
    for (; count > 0; --count) {
      shape.push_back(op_->shape(0)[axes.size()]);
      axes.push_back({0, 1, shape.back()});
    }
  }

  void take_entry(std::size_t i) {
    const std::int64_t size = op_->shape(0)[axes.size()];
    const std::int64_t step = strides_ ? (*strides_)[i] : 1;
    require(step != 0, "stride ", i, " is zero");
    if (has("shrink_axis_mask", i)) {
      require(step > 0, "stride ", i, " must be positive where an axis is dropped, but is ", step);
      const std::int64_t index = begin_ ? (*begin_)[i] : 0;
      require(size == dynamic || (-size <= index && index < size), "index ", index,
              " is out of range for axis ", axes.size(), " of ", op_->type(0));
      axes.push_back({index < 0 && size != dynamic ? index + size : index, 1, 1});
      return;
    }
    const std::int64_t far = step > 0 ? INT64_MAX : -INT64_MAX;
    const std::int64_t begin = begin_ && !has("begin_mask", i) ? (*begin_)[i] : -far;
    const std::int64_t end = end_ && !has("end_mask", i) ? (*end_)[i] : far;
    const bool known =
        size != dynamic && strides_ && (begin_ || has("begin_mask", i)) && (end_ || has("end_mask", i));
    axes.push_back(known ? python_slice(begin, end, step, size) : Progression{});
    shape.push_back(axes.back().count);
  }

  const Signature* op_;
  std::optional<Ints> begin_;
  std::optional<Ints> end_;
  std::optional<Ints> strides_;
};

inline Type infer_strided_slice(const Signature& op) {
  const std::int64_t length = std::max({op.type(1).size(), op.type(2).size(), op.type(3).size()});
  for (std::size_t i = 1; i < 4; ++i) {
    op.require_same_dtype(i, 1);
    known_vector(op, i, length);
  }
  require(std::popcount(static_cast<std::uint64_t>(op.attr<std::int64_t>("ellipsis_mask"))) <= 1,
          "attribute 'ellipsis_mask' has more than one bit set");
  if (!op.type(0).is_ranked() || length == dynamic) {
    return op.type(0).without_shape();
  }
  return op.type(0).with(StridedWindow(op, length).shape);
}

inline void sample_strided_slice(Sampler& draw) {
  const Type input = draw_tensor(draw, 0, dtypes::all, 1);
  Ints begin;
  Ints end;
  Ints strides;
  std::int64_t ellipsis = 0;
  std::int64_t new_axes = 0;
  std::int64_t shrunk = 0;
  for (std::int64_t axis = 0; axis < input.rank() && (ellipsis != 0 || axis == 0 || !draw.one_in(6));) {
    const std::int64_t bit = std::int64_t{1} << begin.size();
    const std::int64_t size = std::max<std::int64_t>(input.dim(axis), 1);
    const std::int64_t first = draw.integer(0, size - 1);
    std::int64_t step = draw.pick({1, 1, 2, 3, -1, -2});
    if (ellipsis == 0 && draw.one_in(6)) {
      ellipsis = bit;
      axis += draw.integer(0, input.rank() - axis);
    } else if (std::popcount(static_cast<std::uint64_t>(new_axes)) < 2 && draw.one_in(6)) {
      new_axes |= bit;
    } else {
      ++axis;
      if (draw.one_in(4)) {
        shrunk |= bit;
        step = 1;
      }
    }
    // The end lies beyond the start, sometimes past the axis, so that the result is seldom empty.
    const std::int64_t last = step > 0 ? draw.integer(first + 1, size + 1) : draw.integer(-2, first - 1);
    begin.push_back(either_sign(draw, first, size));
    end.push_back(last < 0 ? last - size : (last < size ? either_sign(draw, last, size) : last));
    strides.push_back(step);
  }
  const DType index = draw.one_in(4) ? DType::i64 : DType::i32;
  // Bounds need not be constants if only the indices of dropped axes count.
  const bool moves = draw.one_in(4);
  const auto reach = static_cast<double>(shortest_axis(input));
  for (const std::size_t i : {1U, 2U}) {
    if (moves) {
      draw.operand(i, Type(index, {std::ssize(begin)}), Range{-reach, reach - 1});
    } else {
      draw.ints(i, i == 1 ? begin : end, index);
    }
  }
  draw.ints(3, strides, index);
  const std::int64_t all = (std::int64_t{1} << begin.size()) - 1;
  for (const std::string_view mask : {"begin_mask", "end_mask"}) {
    draw.attr<std::int64_t>(mask, draw.integer(0, all) | (moves ? all & ~shrunk : 0));
  }
  draw.attr<std::int64_t>("ellipsis_mask", ellipsis);
  draw.attr<std::int64_t>("new_axis_mask", new_axes);
  draw.attr<std::int64_t>("shrink_axis_mask", shrunk);
}

/// The starts that leave room for `sizes`, or else for one element, along each axis whose start is not known.
inline Range starts_for(Op op, const Ints& sizes) {
  const Type& input = op.operand(0).type();
  const Op begin = op.operand(1).op();
  const bool is_packed = begin.spec().variadic && begin.operand_count() == sizes.size();
  Shape choices;
  for (std::size_t k = 0; input.is_ranked() && k < input.shape().size(); ++k) {
    const bool sized = k < sizes.size();
    if (!sized || !is_packed || begin.operand(k).constant() == nullptr) {
      choices.push_back(input.shape()[k] - (sized && sizes[k] > 0 ? sizes[k] - 1 : 0));
    }
  }
  return indices_below(choices);
}

inline std::optional<Range> slice_starts(Op op) { return starts_for(op, constant_ints(op.operand(2))); }
inline std::optional<Range> strided_starts(Op op) { return starts_for(op, {}); }

}  // namespace detail

/// A size of -1 reaches to the end of its axis.
inline constexpr auto Slice = declare<"tf.Slice">(
    operands<"input", "begin", "size">, Trait::picks, fact::moves<"input">,
    fact::index_within<"begin">(detail::slice_starts), detail::infer_slice, detail::sample_slice);

/// NumPy's basic indexing. Bit `i` of each mask speaks of entry `i` of `begin`, `end` and `strides`.
inline constexpr auto StridedSlice = declare<"tf.StridedSlice">(
    operands<"input", "begin", "end", "strides">, Trait::picks, fact::moves<"input">,
    fact::index_within<"begin">(detail::strided_starts), attribute<"begin_mask", std::int64_t>(0),
    attribute<"end_mask", std::int64_t>(0), attribute<"ellipsis_mask", std::int64_t>(0),
    attribute<"new_axis_mask", std::int64_t>(0), attribute<"shrink_axis_mask", std::int64_t>(0),
    detail::infer_strided_slice, detail::sample_strided_slice);

namespace detail {

inline Dialect slice_ops() { return Dialect(Slice, StridedSlice); }

}  // namespace detail
}  // namespace graft::tf
