// Lowers running sums and products, in a number of steps that is the logarithm of the axis's length.
#pragma once

#include <cstdint>

#include "graft/rules/lower/elementwise.hpp"

namespace graft::rules::detail {

/// What leaves the total of a scan as it is.
inline constexpr auto neutral_of =
    function<"neutral_of">([](Op op) { return op.is(tf::Cumsum) ? 0.0 : 1.0; });

/// 1, 2, 4 and so on, below `length`.
inline constexpr auto doublings = function<"doublings">([](std::int64_t length) {
  require(length <= limits::elements, "no axis has ", length, " elements");
  Ints distances;
  for (std::int64_t distance = 1; distance < length; distance *= 2) {
    distances.push_back(distance);
  }
  return distances;
});

/// Paddings that add `count` elements to one axis of a value, at the end where a scan starts.
inline constexpr auto lead_in =
    function<"lead_in">([](Value v, std::int64_t index, std::int64_t count, bool is_reverse) {
      Ints paddings(2 * static_cast<std::size_t>(v.rank()));
      paddings[(2 * normalize_axis(index, v.rank())) + (is_reverse ? 1 : 0)] = count;
      return paddings;
    });

// clang-format off
/// `x` moved `n` places in the direction of the scan.
inline constexpr auto moved_on = phrase<"moved_on">(x, axis, n, backwards)(
    tosa::pad(slice_along(x, axis, if_else(backwards, n, 0), dim_of(x, axis) - n),
              lead_in(x, axis, n, backwards), neutral_of(result)));

inline constexpr auto any_scan = phrase<"any_scan">(x, axis, exclusive, backwards)(
    one_of(tf::Cumsum, tf::Cumprod)(
        x, constant(axis), attr<"exclusive"> = exclusive, attr<"reverse"> = backwards));

inline constexpr auto scans = rule_table(
    rule<"scan-over-one">(any_scan(x, axis, false, _) >> x).when(dim_of(x, axis) <= 1),
    rule<"exclusive-scan-over-one">(any_scan(x, axis, true, _) >> full_of(neutral_of(result)))
        .when(dim_of(x, axis) <= 1),
    rule<"exclusive-scan">(any_scan(x, axis, true, backwards)
        >> like(result)(moved_on(x, axis, 1, backwards), axis, attr<"exclusive"> = false))
        .when(dim_of(x, axis) > 1),

    // After the step for distance `n`, each element stands for the `2n` up to it. Unlike a product with a
    // triangular matrix, this keeps NaN and infinity from the elements before them. It groups the elements
    // otherwise than TensorFlow does, so a partial result may overflow here only.
    rule<"cumsum">(tf::Cumsum(x, constant(axis), attr<"exclusive"> = false, attr<"reverse"> = backwards)
        >> fold(y.from(x), n.in(doublings(dim_of(x, axis))), tosa::add(y, moved_on(y, axis, n, backwards))))
        .when(!is_half(x))
        .exact_if(Assumption::no_overflow),
    rule<"cumprod">(tf::Cumprod(x, constant(axis), attr<"exclusive"> = false, attr<"reverse"> = backwards)
        >> fold(y.from(x), n.in(doublings(dim_of(x, axis))), tosa::mul(y, moved_on(y, axis, n, backwards))))
        .when(!is_half(x))
        .exact_if(Assumption::moderate));
// clang-format on

}  // namespace graft::rules::detail
