// The slices that TFLite has and TensorFlow has not.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "graft/io/tflite/forms/given.hpp"

namespace graft::detail::tflite::form {

/// The kernel reads no bounds beyond the rank.
inline Op slice_with_spare_bounds(const Assembler& make, Given& op) {
  for (std::size_t i = 1; op.takes(3) && i < 3; ++i) {
    const Type input = op.operands[0].type();
    if (input.is_ranked() && op.operands[i].type().size() > input.rank()) {
      op.operands[i] = make("tfl.slice", {op.operands[i], make.ints({0}), make.ints({input.rank()})});
    }
  }
  return {};
}

inline bool has_bit(const Given& op, std::string_view mask, std::size_t entry) {
  return ((static_cast<std::uint64_t>(op.attr<std::int64_t>(mask)) >> entry) & 1U) != 0;
}

/// The kernel heeds `begin_mask` for an axis that is dropped, and TensorFlow does not.
inline Op slice_at_masked_index(const Assembler& make, Given& op) {
  const std::int64_t length = op.takes(4) ? op.operands[1].type().size() : dynamic;
  const std::optional<Ints> given = 0 < length && length <= limits::rank ? op.known(1, length) : std::nullopt;
  Ints begin = given.value_or(Ints());
  for (std::size_t i = 0; i < begin.size(); ++i) {
    begin[i] = has_bit(op, "begin_mask", i) && has_bit(op, "shrink_axis_mask", i) ? 0 : begin[i];
  }
  if (given && begin != *given) {
    op.operands[1] = make.ints(begin);
  }
  return {};
}

/// The position along each axis of `input` that `begin` names. A negative one counts from the back.
inline Value positions(const Assembler& make, Value input, Value begin) {
  const Value sizes = make("tfl.shape", {input});
  const Value zero = make.ints({0});
  const Value from_front =
      make("tfl.select_v2", {make("tfl.less", {begin, zero}), make("tfl.add", {begin, sizes}), begin});
  return make("tfl.maximum",
              {make("tfl.minimum", {from_front, make("tfl.sub", {sizes, make.ints({1})})}), zero});
}

/// With `offset`, the end is counted from the start, so the size is known even where the start is not. That
/// is a plain slice, which the strides then thin out.
inline Op slice_with_offset(const Assembler& make, Given& op) {
  if (!op.takes(4) || !op.attr<bool>("offset") || !op.operands[0].type().is_ranked() ||
      op.attr<std::int64_t>("ellipsis_mask") != 0 || op.attr<std::int64_t>("new_axis_mask") != 0) {
    return {};
  }
  const std::int64_t rank = op.operands[0].type().rank();
  const std::optional<Ints> lengths = op.known(2, rank);
  std::optional<Ints> strides = op.known(3, rank);
  if (!lengths || !strides || op.operands[1].type() != op.operands[2].type() ||
      op.operands[3].type() != Type(DType::i32, {rank}) || op.operands[2].dtype() != DType::i32 ||
      std::ranges::count(*strides, 0) != 0) {
    return {};
  }
  Ints counts;  // 1 where `begin` counts.
  Ints masked;  // What stands in for it elsewhere.
  Ints spans;
  Ints lowest;  // Relative to the start.
  for (std::size_t i = 0; i < lengths->size(); ++i) {
    std::int64_t& stride = (*strides)[i];
    const bool is_dropped = has_bit(op, "shrink_axis_mask", i);
    const std::int64_t reach = is_dropped ? 1 : (stride > 0 ? (*lengths)[i] : -(*lengths)[i]);
    stride = is_dropped ? 1 : stride;
    counts.push_back(has_bit(op, "begin_mask", i) ? 0 : 1);
    masked.push_back(counts.back() == 0 && stride < 0 ? -1 : 0);
    spans.push_back(reach > 0 ? reach - ((reach - 1) % std::abs(stride)) : 0);
    lowest.push_back(stride < 0 && reach > 0 ? 1 - spans.back() : 0);
  }
  const Value begin =
      make("tfl.add", {make("tfl.mul", {op.operands[1], make.ints(counts)}), make.ints(masked)});
  const Value corner = make("tfl.add", {positions(make, op.operands[0], begin), make.ints(lowest)});
  const Value zeros = make.ints(Ints(spans.size(), 0));
  op.operands = {make("tfl.slice", {op.operands[0], corner, make.ints(spans)}), zeros, zeros,
                 make.ints(*strides)};
  op.set("offset", false);
  op.set("begin_mask", (std::int64_t{1} << rank) - 1);
  op.set("end_mask", (std::int64_t{1} << rank) - 1);
  return {};
}

}  // namespace graft::detail::tflite::form
