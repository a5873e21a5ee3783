// Lowers the scatters whose indices may repeat, which tosa.scatter forbids, and reductions by segment.
//
// The rows are sorted by where they go, so that those for one place form a run. Each place then searches for
// its run, and gathers from it. If the indices are constant, the sorting and the searching fold away.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cstdint>
#include <unordered_map>

#include "graft/rules/lower/scan.hpp"
#include "graft/rules/lower/sort.hpp"

namespace graft::rules::detail {

/// How often one id may occur.
inline constexpr auto most_repeats = function<"most_repeats">([](Value ids) {
  if (ids.constant() == nullptr || ids.constant()->is_splat()) {
    return ids.size();
  }
  std::unordered_map<std::int64_t, std::int64_t> counts;
  std::int64_t most = 0;
  for (const std::int64_t id : ids.constant()->ints()) {
    most = std::max(most, ++counts[id]);
  }
  return most;
});

/// What a segment holds before its first row.
inline constexpr auto empty_segment = function<"empty_segment">([](Op op) {
  const DType dtype = op.result().dtype();
  if (!op.is(tf::UnsortedSegmentMax) && !op.is(tf::UnsortedSegmentMin)) {
    return Tensor::splat(Type(dtype, {}), op.is(tf::UnsortedSegmentProd) ? 1 : 0);
  }
  const double largest = dtype == DType::f16 ? 65504 : (dtype == DType::f32 ? FLT_MAX : DBL_MAX);
  const Range ends =
      dtypes::floats.contains(dtype) ? Range{-largest, largest} : tosa::detail::integer_range(dtype);
  return Tensor::splat(Type(dtype, {}), op.is(tf::UnsortedSegmentMax) ? ends.low : ends.high);
});

// clang-format off
/// A top-k that sorts ids, the least first. Equal ones keep their order.
inline constexpr auto sorting_of = phrase<"sorting_of">(i)(
    tf::TopKV2(tf::Invert(tf::Reshape(i, ints(1, -1))), size_of(i)));

/// For each id below `n`, the position of its last copy in the sorted row `i`, or else of another id.
inline constexpr auto run_ends = phrase<"run_ends">(i, n)(
    tf::Reshape(tf::Maximum(tf::Sub(tf::UpperBound(i, tf::ExpandDims(positions_for(result, n), 0)), 1), 0),
                ints(n)));

/// Whether each of those ids occurs at all, as a column.
inline constexpr auto has_run = phrase<"has_run">(i, last)(
    tf::ExpandDims(tf::Equal(tf::Gather(flattened(i), last), positions_for(result, size_of(last))), 1));

/// A matrix moved `n` rows down, below copies of a number.
inline constexpr auto lowered_by = phrase<"lowered_by">(x, n, c)(
    tosa::pad(slice_along(x, 0, 0, dim_of(x, 0) - n), ints(n, 0, 0, 0), c));

inline constexpr auto segments = rule_table(
    rule<"segments-of-nothing">(
        one_of(tf::UnsortedSegmentSum, tf::UnsortedSegmentProd, tf::UnsortedSegmentMax,
               tf::UnsortedSegmentMin)(x, _, _)
        >> full_of(empty_segment(result)))
        .when(!has_elements(x)),
    // A scan within the runs leaves the total of each in its last row. It groups the rows otherwise than
    // TensorFlow does, and a maximum or minimum keeps every NaN.
    rule<"segments">(first_op(x, y, constant(_))
        >> let(order = sorting_of(as_i32(y)),
               i = tf::Invert(order[0]),
               q = tosa::reshape(i, ints(size_of(y), 1)),
               c = empty_segment(result),
               rows = tf::Gather(tosa::reshape(x, ints(size_of(y), size_from(result, 1))),
                                 flattened(order[1])),
               total = fold(z.from(rows), n.in(doublings(most_repeats(y))),
                            second_op(z, tosa::select(tosa::equal(q, lowered_by(q, n, -1)),
                                                      lowered_by(z, n, c), c))),
               last = run_ends(i, dim_of(result, 0)),
               as_result(second_op(tosa::select(has_run(i, last), tf::Gather(total, last), c), c))))
        .when(has_elements(x))
        .exact_if(Assumption::no_overflow | Assumption::moderate)
        .for_pairs(
            paired<"segment-sum">(tf::UnsortedSegmentSum, tosa::add),
            paired<"segment-prod">(tf::UnsortedSegmentProd, tosa::mul),
            paired<"segment-max">(tf::UnsortedSegmentMax, tosa::maximum),
            paired<"segment-min">(tf::UnsortedSegmentMin, tosa::minimum)),
    rule<"sorted-segment-sum">(tf::SegmentSum(x, constant(i))
        >> tf::UnsortedSegmentSum(x, i, dim_of(result, 0))));

/// The rows of `x` that the coordinates `y` name, as a vector; and `z` with a row for each.
inline constexpr auto target_rows = phrase<"target_rows">(x, y)(flattened(row_numbers(x, y, dim_of(y, -1))));
inline constexpr auto update_rows = phrase<"update_rows">(x, y, z)(
    tosa::reshape(z, ints(size_before(y, rank_of(y) - 1), size_from(x, dim_of(y, -1)))));

inline constexpr auto scatters = rule_table(
    rule<"scatter-nothing">(
        one_of(tf::TensorScatterUpdate, tf::TensorScatterAdd, tf::TensorScatterSub, tf::TensorScatterMax,
               tf::TensorScatterMin)(x, _, z)
        >> x)
        .when(!has_elements(z))
        .priority(1),
    rule<"scatter-last-update">(tf::TensorScatterUpdate(x, y, z)
        >> let(order = sorting_of(target_rows(x, y)),
               i = tf::Invert(order[0]),
               last = run_ends(i, size_before(x, dim_of(y, -1))),
               picked = tf::Gather(update_rows(x, y, z), tf::Gather(flattened(order[1]), last)),
               as_result(tosa::select(has_run(i, last), picked, tosa::reshape(x, shape_of(picked))))))
        .when(has_elements(z))
        .priority(-1),
    rule<"scatter-to-distinct">(first_op(x, y, z)
        >> tf::TensorScatterUpdate(x, y, second_op(tf::GatherNd(x, y), z)))
        .when(never_repeats(y))
        .for_pairs(
            paired<"scatter-add-to-distinct">(tf::TensorScatterAdd, tf::AddV2),
            paired<"scatter-sub-from-distinct">(tf::TensorScatterSub, tf::Sub)),
    rule<"scatter-sums">(first_op(x, y, z)
        >> second_op(x, as_result(tf::UnsortedSegmentSum(update_rows(x, y, z), target_rows(x, y),
                                                         size_before(x, dim_of(y, -1))))))
        .priority(-1)
        .for_pairs(
            paired<"scatter-add">(tf::TensorScatterAdd, tf::AddV2),
            paired<"scatter-sub">(tf::TensorScatterSub, tf::Sub)),
    // An infinity that meets no update becomes the nearest finite number.
    rule<"scatter-max">(tf::TensorScatterMax(x, y, z)
        >> tf::Maximum(x, as_result(tf::UnsortedSegmentMax(update_rows(x, y, z), target_rows(x, y),
                                                           size_before(x, dim_of(y, -1))))))
        .exact_if(Assumption::finite),
    rule<"scatter-min">(tf::TensorScatterMin(x, y, z)
        >> tf::Minimum(x, as_result(tf::UnsortedSegmentMin(update_rows(x, y, z), target_rows(x, y),
                                                           size_before(x, dim_of(y, -1))))))
        .exact_if(Assumption::finite),
    rule<"scatter-nd">(tf::ScatterNd(y, z, d)
        >> if_else(is_bool(z), cast_back(tf::ScatterNd(y, as_i32(z), d)),
                   tf::TensorScatterAdd(full_of(0), y, z))),
    rule<"sparse-to-dense">(tf::SparseToDense(y, d, z, c)
        >> let(n = if_else(rank_of(y) == 0, 1, dim_of(y, 0)),
               tf::TensorScatterUpdate(tf::Fill(d, tf::Reshape(c, ints())),
                                       tf::Reshape(y, ints(n, rank_of(result))),
                                       tf::BroadcastTo(z, ints(n))))));
// clang-format on

}  // namespace graft::rules::detail
