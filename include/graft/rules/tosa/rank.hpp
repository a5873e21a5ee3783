// Brings TOSA ops down to the rank of level 8K. Each works on a view of lower rank, between two reshapes.
// Those then merge with their neighbours', so only an input or a result of too high a rank is left.
#pragma once

#include <algorithm>

#include "graft/dialect/tosa/validate.hpp"
#include "graft/rules/common.hpp"

namespace graft::rules::detail {

inline constexpr auto is_past_rank = function<"is_past_rank">(
    [](const Type& type) { return type.is_ranked() && type.rank() > tosa::level::rank; });

/// The shape of one of the `terms` that broadcast to `whole`, once the neighbouring axes along which the same
/// ones broadcast are merged. Shifts and zero points, which have another rank, keep theirs.
inline constexpr auto merged_shape =
    function<"merged_shape">([](Value v, const Values& terms, Value whole) -> Ints {
      if (v.rank() != whole.rank()) {
        return v.shape();
      }
      Ints merged;
      std::vector<bool> before;
      for (std::int64_t k = 0; k < whole.rank(); ++k) {
        if (whole.dim(k) == 1) {
          continue;
        }
        std::vector<bool> broadcasts;
        for (const Value operand : terms) {
          broadcasts.push_back(operand.rank() == whole.rank() && operand.dim(k) == 1);
        }
        if (merged.empty() || broadcasts != before) {
          merged.push_back(1);
        }
        merged.back() *= v.dim(k);
        before = std::move(broadcasts);
      }
      return merged;
    });

/// How often each axis of one value fits into that of another.
inline constexpr auto multiples_between = function<"multiples_between">([](Value part, Value whole) {
  require_rank(part, whole.rank(), whole.rank());
  Ints multiples = whole.shape();
  for (std::size_t k = 0; k < multiples.size(); ++k) {
    multiples[k] /= std::max<std::int64_t>(part.shape()[k], 1);
  }
  return multiples;
});

/// A transpose in which axes of size 1 are gone, and those that stay neighbours are one.
struct MergedTranspose {
  Ints input;
  Ints perms;
};

inline MergedTranspose merge_moving_axes(Value v, Ints perms) {
  require_permutation(perms, v.rank());
  std::erase_if(perms, [&](std::int64_t from) { return v.dim(from) == 1; });
  MergedTranspose merged;
  Ints run_starting_at(perms.size(), -1);  // By position in the result.
  std::ptrdiff_t before = -2;
  for (std::int64_t from = 0; from < v.rank(); ++from) {
    if (v.dim(from) == 1) {
      continue;
    }
    const std::ptrdiff_t to = std::find(perms.begin(), perms.end(), from) - perms.begin();
    if (to != before + 1) {
      run_starting_at[static_cast<std::size_t>(to)] = std::ssize(merged.input);
      merged.input.push_back(1);
    }
    merged.input.back() *= v.dim(from);
    before = to;
  }
  std::erase(run_starting_at, -1);
  merged.perms = std::move(run_starting_at);
  return merged;
}

inline constexpr auto merged_input =
    function<"merged_input">([](Value v, const Ints& perms) { return merge_moving_axes(v, perms).input; });
inline constexpr auto merged_perms =
    function<"merged_perms">([](Value v, const Ints& perms) { return merge_moving_axes(v, perms).perms; });

/// Moving each axis of `perms` to the back in turn transposes `v`. This is the view around the one that is
/// to move, once those before it have.
inline constexpr auto around_moving_axis =
    function<"around_moving_axis">([](Value v, const Ints& perms, std::int64_t moving) {
      require_permutation(perms, v.rank());
      Ints view{1, v.dim(moving), 1};
      bool has_moved = true;
      for (const std::int64_t from : perms) {
        has_moved = has_moved && from != moving;
        if (from != moving) {
          (has_moved || from > moving ? view[2] : view[0]) *= v.dim(from);
        }
      }
      return view;
    });

/// The axes along which two values of one rank differ in size.
inline constexpr auto changed_axes = function<"changed_axes">([](Value before, Value after) {
  Ints changed;
  for (std::int64_t k = 0; k < before.rank(); ++k) {
    if (before.dim(k) != after.dim(k)) {
      changed.push_back(k);
    }
  }
  return changed;
});

// clang-format off
inline constexpr auto padded_axis_by_axis = phrase<"padded_axis_by_axis">(x, p, c)(
    fold(y.from(x), axis.in(changed_axes(x, result)),
         let(sizes = ints(0, 0, item_of(p, 2 * axis), item_of(p, (2 * axis) + 1), 0, 0),
             with_axis_of_result(tosa::pad(viewed_around(y, axis), sizes, c), y, axis))));

inline constexpr auto high_ranks = rule_table(
    rule<"merge-elementwise-axes">(elementwise(many(xs))
        >> as_result(like(result)(each(x.in(xs), tosa::reshape(x, merged_shape(x, xs, result))))))
        .when(is_past_rank(result) && in_dialect(result, "tosa") &&
              length_of(merged_shape(result, xs, result)) <= tosa::level::rank)
        .priority(-1),
    rule<"merge-leading-axes">(one_of(tosa::table, tosa::rescale)(x, many(ys))
        >> as_result(like(result)(tosa::reshape(x, ints(size_before(x, rank_of(x) - 1), dim_of(x, -1))), ys)))
        .when(is_past_rank(x)),
    // For operands that take turns to broadcast, so that too few axes merge.
    rule<"broadcast-by-tiling">(elementwise(many(xs), y, many(ys))
        >> like(result)(xs, tosa::tile(y, multiples_between(y, result)), ys))
        .when(is_past_rank(y) && in_dialect(result, "tosa") && !same_shape(y, result))
        .priority(-2),
    rule<"merge-other-axes">(
        one_of(tosa::concat, tosa::reverse, tosa::argmax, tosa::reduce_all, tosa::reduce_any,
               tosa::reduce_max, tosa::reduce_min, tosa::reduce_product, tosa::reduce_sum)(
            many(xs), attr<"axis"> = axis)
        >> as_result(like(result)(each(x.in(xs), viewed_around(x, axis)), attr<"axis"> = 1)))
        .when(is_past_rank(item_of(xs, 0)))
        .priority(-2),

    rule<"slice-axis-by-axis">(tosa::slice(x, constant(p), _)
        >> fold(y.from(x), axis.in(changed_axes(x, result)),
                let(z = slice_along(viewed_around(y, axis), 1, item_of(p, axis), dim_of(result, axis)),
                    with_axis_of_result(z, y, axis))))
        .when(is_past_rank(x)),
    rule<"tile-axis-by-axis">(tosa::tile(x, constant(p))
        >> fold(y.from(x), axis.in(changed_axes(x, result)),
                let(z = tosa::tile(viewed_around(y, axis), ints(1, item_of(p, axis), 1)),
                    with_axis_of_result(z, y, axis))))
        .when(is_past_rank(x)),
    rule<"pad-past-rank">(tosa::pad(x, constant(p), c) >> padded_axis_by_axis(x, p, c)).when(is_past_rank(x)),

    rule<"merge-transposed-axes">(transposed(x, p)
        >> as_result(transposed(tosa::reshape(x, merged_input(x, p)), merged_perms(x, p))))
        .when(is_past_rank(x) && length_of(merged_perms(x, p)) <= tosa::level::rank),
    rule<"transpose-axis-by-axis">(transposed(x, p)
        >> as_result(fold(y.from(x), axis.in(p),
                          transposed(tosa::reshape(y, around_moving_axis(x, p, axis)), ints(0, 2, 1)))))
        .when(is_past_rank(x)));
// clang-format on

}  // namespace graft::rules::detail
