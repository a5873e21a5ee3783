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
  Ints distances;
  for (std::int64_t distance = 1; distance < length; distance *= 2) {
    distances.push_back(distance);
  }
  return distances;
});

/// Paddings that add `count` elements to one axis, at the end where a scan starts.
inline constexpr auto lead_in = function<"lead_in">([](Op op, std::int64_t index, std::int64_t count) {
  const std::int64_t rank = op.result().rank();
  Ints paddings(2 * static_cast<std::size_t>(rank));
  paddings[(2 * normalize_axis(index, rank)) + (op.attr<bool>("reverse") ? 1 : 0)] = count;
  return paddings;
});

inline constexpr auto backwards = var<"backwards">;

/// A value moved `distance` places in the direction of the scan.
constexpr auto moved_on(Term auto value, Term auto distance) {
  return tosa::pad(slice_along(value, axis, if_else(backwards, distance, 0), dim_of(x, axis) - distance),
                   lead_in(result, axis, distance),
                   neutral_of(result));
}

constexpr auto scan_of(const std::derived_from<OpSpec> auto& op, bool exclusive) {
  return op(x, constant(axis), attr<"exclusive"> = exclusive, attr<"reverse"> = backwards);
}

constexpr auto any_scan(bool exclusive) {
  return either(scan_of(tf::Cumsum, exclusive), scan_of(tf::Cumprod, exclusive));
}

/// After the step for distance `n`, each element stands for the `2n` up to it. Unlike a product with a
/// triangular matrix, this keeps NaN and infinity from the elements before them.
constexpr auto scanned(const std::derived_from<OpSpec> auto& combine) {
  return fold(y.from(x), n.in(doublings(dim_of(x, axis))), combine(y, moved_on(y, n)));
}

inline constexpr auto scans = rule_table(
    rule<"scan-over-one">(any_scan(false) >> x).when(dim_of(x, axis) <= 1),
    rule<"exclusive-scan-over-one">(any_scan(true) >> full_of(neutral_of(result))).when(dim_of(x, axis) <= 1),
    rule<"exclusive-scan">(any_scan(true) >> like(result)(moved_on(x, 1), axis, attr<"exclusive"> = false))
        .when(dim_of(x, axis) > 1),
    // These group the elements otherwise than TensorFlow does, so a partial result may overflow here only.
    rule<"cumsum">(scan_of(tf::Cumsum, false) >> scanned(tosa::add))
        .when(!is_half(x))
        .exact_if(Assumption::no_overflow),
    rule<"cumprod">(scan_of(tf::Cumprod, false) >> scanned(tosa::mul))
        .when(!is_half(x))
        .exact_if(Assumption::moderate));

}  // namespace graft::rules::detail
