// Lowers the ops that pick or mark elements by their indices.
//
// An index out of range is an error in TensorFlow, and unpredictable in TOSA.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// The number of elements along a value's axes from `first` up to, and without, `last`.
inline constexpr auto size_between =
    function<"size_between">([](Value v, std::int64_t first, std::int64_t last) {
      return element_count({v.shape().begin() + first, v.shape().begin() + last});
    });

constexpr auto size_from(Term auto value, Term auto first) {
  return size_between(value, first, rank_of(value));
}

/// 0 to `count` - 1 in i32, as a table for the lowering of `op`.
inline constexpr auto positions_for = function<"positions_for">([](Op op, std::int64_t count) {
  Tensor positions = new_table(op, Type(DType::i32, {count}));
  const std::span<std::int32_t> elements = positions.mutable_data<std::int32_t>();
  std::iota(elements.begin(), elements.end(), 0);
  return positions;
});

/// Those as a constant of an element type.
constexpr auto counting(Term auto count, Term auto dtype) {
  return cast_to(positions_for(result, count), dtype);
}

// A gather sees its table `x` as [batch, outer, the axis, inner], and its indices `y` as [batch, picked].
inline constexpr auto batch_rank = if_else(n < 0, n + rank_of(y), n);
inline constexpr auto gather_batch = size_between(x, 0, batch_rank);
inline constexpr auto gather_outer = size_between(x, batch_rank, axis_of(x, axis));
inline constexpr auto gather_inner = size_from(x, axis_of(x, axis) + 1);
inline constexpr auto gather_picked = size_from(y, batch_rank);

/// Views a value as [batch, `left`, `right`, inner], and swaps the middle two.
constexpr auto swap_gathered(Term auto value, Term auto left, Term auto right) {
  return transposed(tosa::reshape(value, ints(gather_batch, left, right, gather_inner)), ints(0, 2, 1, 3));
}

inline constexpr auto gathered_rows =
    tosa::gather(tosa::reshape(swap_gathered(x, gather_outer, dim_of(x, axis)),
                               ints(gather_batch, dim_of(x, axis), gather_outer* gather_inner)),
                 tosa::reshape(as_i32(y), ints(gather_batch, gather_picked)));

// GatherNd's indices are coordinates along the leading axes of `x`. Merging those axes makes them rows.
inline constexpr auto coordinate_count = dim_of(y, -1);
inline constexpr auto rows_of_table =
    tosa::reshape(x, ints(size_between(x, 0, coordinate_count), size_from(x, coordinate_count)));
inline constexpr auto row_strides =
    each(i.in(range_of(0, coordinate_count)), size_between(x, i + 1, coordinate_count));
inline constexpr auto row_numbers =
    tosa::reduce_sum(tosa::mul(as_i32(y), row_strides), attr<"axis"> = rank_of(y) - 1);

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

inline constexpr auto row_length = size_from(x, coordinate_count);
inline constexpr auto update_count = size_between(y, 0, rank_of(y) - 1);
inline constexpr auto scattered_rows = tosa::scatter(
    tosa::reshape(x, ints(1, size_between(x, 0, coordinate_count), row_length)),
    tosa::reshape(row_numbers, ints(1, update_count)), tosa::reshape(z, ints(1, update_count, row_length)));

/// A type that holds both OneHot's indices `x` and its depth.
inline constexpr auto class_type = if_else(dtype_of(x) == DType::i64, DType::i64, DType::i32);
inline constexpr auto is_hot =
    tosa::equal(tf::ExpandDims(cast_to(x, class_type), axis),
                lying_along(counting(dim_of(result, axis), class_type), result, axis));

inline constexpr auto row_of_element =
    tosa::reshape(counting(dim_of(x, -2), dtype_of(p)), ints(dim_of(x, -2), 1));
inline constexpr auto column_of_element = counting(dim_of(x, -1), dtype_of(p));

/// A negative number of diagonals means all of them.
constexpr auto within_diagonals(Term auto count, Term auto distance) {
  return tosa::logical_or(tosa::greater(0, count), tosa::greater_equal(count, distance));
}

inline constexpr auto in_band =
    tosa::logical_and(within_diagonals(p, tosa::sub(row_of_element, column_of_element)),
                      within_diagonals(q, tosa::sub(column_of_element, row_of_element)));

inline constexpr auto gathers = rule_table(
    rule<"gather-first-axis">(tf::Gather(x, y) >> tf::GatherV2(x, y, 0)),
    rule<"gather">(tf::GatherV2(x, y, constant(axis), attr<"batch_dims"> = n) >>
                   as_result(swap_gathered(gathered_rows, gather_picked, gather_outer))),
    rule<"gather-nd">(tf::GatherNd(x, y) >> as_result(tf::Gather(rows_of_table, row_numbers)))
        .when(coordinate_count > 0),
    rule<"gather-nd-whole">(tf::GatherNd(x, y) >> tf::BroadcastTo(x, shape_of(result)))
        .when(coordinate_count == 0),
    rule<"scatter-update">(tf::TensorScatterUpdate(x, y, z) >> as_result(scattered_rows))
        .when(never_repeats(y)),
    rule<"one-hot">(tf::OneHot(x, constant(_), y, z, attr<"axis"> = axis) >> tosa::select(is_hot, y, z)),
    rule<"band-part">(tf::MatrixBandPart(x, p, q) >>
                      tosa::select(in_band, x, filled(ints(), 0, dtype_of(x)))));

}  // namespace graft::rules::detail
