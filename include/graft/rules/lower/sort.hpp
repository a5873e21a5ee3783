// Lowers top-k and searches in sorted rows. TOSA cannot sort, but an element's place in the order is the
// number of those that go before it, and a scatter puts it there.
#pragma once

#include <cstdint>

#include "graft/rules/lower/gather.hpp"
#include "graft/rules/lower/reduce.hpp"

namespace graft::rules::detail {

/// Up to these lengths, comparing with every element of a row takes few ops and not much more work.
inline constexpr std::int64_t longest_ranked_row = 64;
inline constexpr std::int64_t longest_scanned_row = 16;

/// The strides of a binary search among `length` elements. They add up to that, so none leads past the end.
inline constexpr auto halvings = function<"halvings">([](std::int64_t length) {
  Ints strides;
  for (; length > 1; length -= length / 2) {
    strides.push_back(length / 2);
  }
  strides.push_back(1);
  return strides;
});

inline constexpr auto is_upper_bound =
    function<"is_upper_bound">([](Op op) { return op.is(tf::UpperBound); });

// clang-format off
inline constexpr auto as_rows = phrase<"as_rows">(x)(
    tosa::reshape(x, ints(size_before(x, rank_of(x) - 1), dim_of(x, -1))));

/// A matrix with a further axis of size 1: after its columns, or before them.
inline constexpr auto upright = phrase<"upright">(x)(tosa::reshape(x, ints(shape_of(x), 1)));
inline constexpr auto sideways = phrase<"sideways">(x)(tosa::reshape(x, ints(dim_of(x, 0), 1, dim_of(x, 1))));

inline constexpr auto count_last = phrase<"count_last">(x)(
    tosa::reshape(sum_last(as_i32(x)), ints(dim_of(x, 0), dim_of(x, 1))));

/// Whether a search for `y` goes past `x`. As in C++, NaN has the whole row between its two bounds.
inline constexpr auto is_passed = phrase<"is_passed">(x, y)(
    if_else(is_upper_bound(result), tosa::logical_not(tosa::greater(x, y)), tosa::greater(y, x)));

inline constexpr auto searches = rule_table(
    rule<"search-in-nothing">(one_of(tf::LowerBound, tf::UpperBound)(x, _) >> zeros).when(dim_of(x, 1) == 0),
    rule<"search-by-counting">(one_of(tf::LowerBound, tf::UpperBound)(x, y)
        >> cast_back(count_last(is_passed(sideways(x), upright(y)))))
        .when(dim_of(x, 1) > 0 && dim_of(x, 1) <= longest_scanned_row),
    // `i` is the last element that the search has passed.
    rule<"search-by-halving">(one_of(tf::LowerBound, tf::UpperBound)(x, y)
        >> let(table = upright(x),
               z = upright(y),
               last = fold(i.from(filled(shape_of(y), -1, DType::i32)), step.in(halvings(dim_of(x, 1))),
                           let(p = tosa::add(i, scalar_of(step, DType::i32)),
                               tosa::select(as_result(is_passed(tosa::gather(table, p), z)), p, i))),
               cast_back(tosa::add(last, 1))))
        .when(dim_of(x, 1) > longest_scanned_row),
    rule<"bucketize">(tf::Bucketize(x, attr<"boundaries"> = table)
        >> as_result(tf::UpperBound(tf::Reshape(table, ints(1, -1)), as_f32(tf::Reshape(x, ints(1, -1)))))));

/// Keys that rise where `x` falls, and have no NaN. The complement cannot overflow, as a negation could.
inline constexpr auto rising_keys = phrase<"rising_keys">(x)(
    if_else(is_float(x), tosa::negate(tosa::maximum(x, -infinity, attr<"nan_mode"> = "IGNORE")),
            tosa::bitwise_not(x)));

/// The first of the indices `i`, once each is in its place `p`.
inline constexpr auto in_order = phrase<"in_order">(i, p)(
    as_result(slice_along(tosa::scatter(upright(i), p, upright(i)), 1, 0, dim_of(result, -1))));
inline constexpr auto values_at = phrase<"values_at">(x, i)(
    as_result(tosa::gather(upright(as_rows(x)), as_rows(i))));

/// The rows, made even in length by one more of their least element, which so comes last of all.
inline constexpr auto evened = phrase<"evened">(x)(
    if_else(dim_of(x, 1) % 2 == 0, x,
            tosa::concat(x, if_else(is_float(x), filled(ints(dim_of(x, 0), 1), -infinity, dtype_of(x)),
                                    tosa::reduce_min(x, attr<"axis"> = 1)),
                         attr<"axis"> = 1)));

inline constexpr auto rankings = rule_table(
    rule<"top-k-by-counting">(tf::TopKV2(x, constant(_), attr<"index_type"> = dtype)
        >> let(z = rising_keys(as_rows(x)),
               columns = positions_for(result, dim_of(x, -1)),
               is_earlier = tosa::greater(tf::ExpandDims(columns, 1), columns),
               p = count_last(tosa::select(is_earlier, tosa::greater_equal(upright(z), sideways(z)),
                                           tosa::greater(upright(z), sideways(z)))),
               i = in_order(tf::BroadcastTo(columns, shape_of(z)), p),
               results(values_at(x, i), cast_to(i, dtype))))
        .when(dim_of(x, -1) <= longest_ranked_row),
    // Both halves of every row are ranked by one op. One of their winners goes after those before it in its
    // own half, and after those that a search passes in the other. The first half wins a tie.
    rule<"top-k-by-merging">(tf::TopKV2(x, constant(_), attr<"index_type"> = dtype)
        >> let(y = evened(as_rows(x)),
               rows = dim_of(y, 0),
               length = dim_of(y, 1) / 2,
               n = min(dim_of(result, -1), length),
               picked = tf::TopKV2(tosa::reshape(y, ints(rows, 2, length)), n),
               z = tosa::reshape(rising_keys(picked[0]), ints(rows, 2 * n)),
               first = slice_along(z, 1, 0, n),
               last = slice_along(z, 1, n, n),
               p = tosa::concat(tosa::add(tf::LowerBound(last, first), positions_for(result, n)),
                                tosa::add(tf::UpperBound(first, last), positions_for(result, n)),
                                attr<"axis"> = 1),
               q = tosa::add(picked[1], tf::ExpandDims(ints(0, length), 1)),
               i = in_order(tosa::reshape(q, shape_of(z)), p),
               results(values_at(x, i), cast_to(i, dtype))))
        .when(dim_of(x, -1) > longest_ranked_row));
// clang-format on

}  // namespace graft::rules::detail
