// Lowers the ops that pick or mark elements by their indices.
//
// An index out of range is an error in TensorFlow, and unpredictable in TOSA.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "graft/rules/lower/layout.hpp"

namespace graft::rules::detail {

/// 0 to `count` - 1 in i32, as a table for the lowering of `owner`.
inline constexpr auto positions_for = function<"positions_for">([](Value owner, std::int64_t count) {
  Tensor positions = new_table(owner, Type(DType::i32, {count}));
  const std::span<std::int32_t> elements = positions.mutable_data<std::int32_t>();
  std::iota(elements.begin(), elements.end(), 0);
  return positions;
});

/// tosa.scatter must not write a row twice, where TensorFlow keeps the last update.
inline constexpr auto never_repeats = function<"never_repeats">([](Value coordinates) {
  const std::int64_t depth = coordinates.dim(-1);
  if (coordinates.size() <= depth) {
    return true;
  }
  if (coordinates.constant() == nullptr) {
    decline("several indices that are not constant may name one place twice");
  }
  if (coordinates.constant()->is_uniform()) {
    return false;
  }
  const Ints flat = coordinates.constant()->ints();
  std::vector<Ints> places;
  for (auto next = flat.begin(); next != flat.end(); next += depth) {
    places.emplace_back(next, next + depth);
  }
  std::sort(places.begin(), places.end());
  return std::adjacent_find(places.begin(), places.end()) == places.end();
});

// clang-format off
/// 0 to `n` - 1, as a constant.
inline constexpr auto counting = phrase<"counting">(n, dtype)(cast_to(positions_for(result, n), dtype));

/// The last axis of `y` holds coordinates along the first `n` axes of `x`. Merging those makes them rows.
inline constexpr auto row_numbers = phrase<"row_numbers">(x, y, n)(
    tosa::reduce_sum(tosa::mul(as_i32(y), each(i.in(range_of(0, n)), size_between(x, i + 1, n))),
                     attr<"axis"> = rank_of(y) - 1));

/// A negative number of diagonals means all of them.
inline constexpr auto within_diagonals = phrase<"within_diagonals">(n, distance)(
    tosa::logical_or(tosa::greater(0, n), tosa::greater_equal(n, distance)));

inline constexpr auto gathers = rule_table(
    rule<"gather-first-axis">(tf::Gather(x, y) >> tf::GatherV2(x, y, 0)),
    // It sees the table as [batch, outer, the axis, inner], and the indices as [batch, picked].
    rule<"gather">(tf::GatherV2(x, y, constant(axis), attr<"batch_dims"> = n)
        >> let(first = if_else(n < 0, n + rank_of(y), n),
               batch = size_before(x, first),
               outer = size_between(x, first, axis_of(x, axis)),
               inner = size_from(x, axis_of(x, axis) + 1),
               picked = size_from(y, first),
               rows = tosa::reshape(middle_swapped(x, ints(batch, outer, dim_of(x, axis), inner)),
                                    ints(batch, dim_of(x, axis), outer * inner)),
               as_result(middle_swapped(tosa::gather(rows, tosa::reshape(as_i32(y), ints(batch, picked))),
                                        ints(batch, picked, outer, inner))))),
    rule<"gather-nd">(tf::GatherNd(x, y)
        >> let(n = dim_of(y, -1),
               rows = tosa::reshape(x, ints(size_before(x, n), size_from(x, n))),
               as_result(tf::Gather(rows, row_numbers(x, y, n)))))
        .when(dim_of(y, -1) > 0),
    rule<"gather-nd-whole">(tf::GatherNd(x, y) >> tf::BroadcastTo(x, shape_of(result)))
        .when(dim_of(y, -1) == 0),
    rule<"scatter-update">(tf::TensorScatterUpdate(x, y, z)
        >> let(n = dim_of(y, -1),
               count = size_before(y, rank_of(y) - 1),
               as_result(tosa::scatter(tosa::reshape(x, ints(1, size_before(x, n), size_from(x, n))),
                                       tosa::reshape(row_numbers(x, y, n), ints(1, count)),
                                       tosa::reshape(z, ints(1, count, size_from(x, n)))))))
        .when(never_repeats(y)),
    // The type must hold both the indices and the depth.
    rule<"one-hot">(tf::OneHot(x, constant(_), y, z, attr<"axis"> = axis)
        >> let(dtype = if_else(dtype_of(x) == DType::i64, DType::i64, DType::i32),
               tosa::select(tosa::equal(tf::ExpandDims(cast_to(x, dtype), axis),
                                        lying_along(counting(dim_of(result, axis), dtype), result, axis)),
                            y, z))),
    rule<"band-part">(tf::MatrixBandPart(x, p, q)
        >> let(rows = tosa::reshape(counting(dim_of(x, -2), dtype_of(p)), ints(dim_of(x, -2), 1)),
               columns = counting(dim_of(x, -1), dtype_of(p)),
               tosa::select(tosa::logical_and(within_diagonals(p, tosa::sub(rows, columns)),
                                              within_diagonals(q, tosa::sub(columns, rows))),
                            x, scalar_zero(dtype_of(x))))));
// clang-format on

}  // namespace graft::rules::detail
