// A slice that starts where only the run knows, as `x[i]` does, becomes gathers and a static slice.
//
// TensorFlow packs such bounds from scalars, of which most are constants. These rules look into the Pack,
// so they must run before it is lowered.
#pragma once

#include <optional>

#include "graft/rules/lower/gather.hpp"
#include "graft/rules/lower/strided_slice.hpp"

namespace graft::rules::detail {

/// One entry of a vector of bounds, if it is known.
inline std::optional<std::int64_t> known_entry(Value bounds, std::int64_t entry) {
  const bool packed = bounds.op().is(tf::Pack);
  const Tensor* elements =
      (packed ? operand_of(bounds.op(), static_cast<std::size_t>(entry)) : bounds).constant();
  return elements != nullptr ? std::optional(elements->at<std::int64_t>(packed ? 0 : entry)) : std::nullopt;
}

/// The bounds as a constant, with 0 for each entry that is not known.
inline constexpr auto known_or_zero = function<"known_or_zero">([](Value bounds) {
  Ints entries;
  for (std::int64_t entry = 0; entry < bounds.size(); ++entry) {
    entries.push_back(known_entry(bounds, entry).value_or(0));
  }
  return Tensor::of(bounds.shape(), entries).cast(bounds.dtype());
});

inline constexpr auto is_packed = function<"is_packed">([](Op op) { return op.is(tf::Pack); });
inline constexpr auto packed_item = function<"packed_item">(
    [](Op op, std::int64_t entry) { return operand_of(op, static_cast<std::size_t>(entry)); });

/// The axes along which a Slice's start is not known. One that takes a whole axis can only start at 0.
inline constexpr auto moving_axes = function<"moving_axes">([](Value input, Value begin, const Ints& sizes) {
  require_length(sizes, input.rank());
  Ints moving;
  for (std::int64_t k = 0; k < input.rank(); ++k) {
    const std::int64_t size = sizes[static_cast<std::size_t>(k)];
    if (!known_entry(begin, k) && size != input.dim(k)) {
      if (size == -1) {
        decline("the size along axis ", k, " depends on a start that is only known at run time");
      }
      moving.push_back(k);
    }
  }
  return moving;
});

/// The entries of a StridedSlice that pick one position, which is not known.
inline Ints moving_entries(Op op) {
  Ints moving;
  for (std::int64_t entry = 0; entry < operand_of(op, 3).size(); ++entry) {
    const auto has = [&](std::string_view mask) { return has_mask_bit(op, mask, entry); };
    const auto is_known = [&](std::size_t operand) {
      return known_entry(operand_of(op, operand), entry).has_value();
    };
    if (has("ellipsis_mask") || has("new_axis_mask")) {
      continue;
    }
    if (has("shrink_axis_mask")) {
      moving.insert(moving.end(), is_known(1) ? 0 : 1, entry);
    } else if (!(has("begin_mask") || is_known(1)) || !(has("end_mask") || is_known(2))) {
      decline("the size of the result depends on bound ", entry, ", which is only known at run time");
    }
  }
  return moving;
}

/// The input axis that an entry of a StridedSlice indexes. After an ellipsis, it counts from the back.
inline std::int64_t indexed_axis(Op op, std::int64_t wanted) {
  std::int64_t before = 0;
  std::int64_t from_here = 0;
  bool from_back = false;
  for (std::int64_t entry = 0; entry < operand_of(op, 3).size(); ++entry) {
    if (has_mask_bit(op, "ellipsis_mask", entry)) {
      from_back = entry < wanted;
    } else if (!has_mask_bit(op, "new_axis_mask", entry)) {
      ++(entry < wanted ? before : from_here);
    }
  }
  return from_back ? -from_here : before;
}

// The entries that pick a position which is not known, and the axis that each indexes.
GRAFT_RECORD(MovingIndices, (Ints, entries), (Ints, axes));

inline constexpr auto moving_indices = extractor<"moving_indices">([](Op op) {
  MovingIndices found{.entries = moving_entries(op)};
  for (const std::int64_t entry : found.entries) {
    found.axes.push_back(indexed_axis(op, entry));
  }
  return found;
});

// clang-format off
inline constexpr auto m = record<"m", MovingIndices>;

/// Entry `i` of the bounds `p`, as a vector of one index.
inline constexpr auto run_time_start = phrase<"run_time_start">(p, i)(
    as_i32(if_else(is_packed(p), tf::ExpandDims(packed_item(p, i), 0), tf::Slice(p, ints(i), ints(1)))));

/// A negative index counts from the back of `n` positions.
inline constexpr auto from_front = phrase<"from_front">(i, n)(
    tf::SelectV2(tf::Less(i, 0), tf::AddV2(i, n), i));

inline constexpr auto run_time_slices = rule_table(
    rule<"slice-at-run-time">(tf::Slice(x, p, constant(q))
        >> let(z = fold(y.from(x), axis.in(moving_axes(x, p, q)),
                        tf::GatherV2(y, tf::AddV2(run_time_start(p, axis),
                                                  positions_for(result, item_of(q, axis))), axis)),
               tf::Slice(z, known_or_zero(p), q)))
        .when(!is_constant(p)),
    rule<"index-at-run-time">(tf::StridedSlice(x, p, q, constant(d)).as(moving_indices(m))
        >> let(z = fold(y.from(x), i.in(range_of(0, length_of(m.axes))),
                        let(axis = item_of(m.axes, i),
                            start = run_time_start(p, item_of(m.entries, i)),
                            tf::GatherV2(y, from_front(start, dim_of(x, axis)), axis))),
               like(result)(z, known_or_zero(p), known_or_zero(q), d)))
        .when(!is_constant(p) || !is_constant(q)));
// clang-format on

}  // namespace graft::rules::detail
