// Brings TOSA ops within the limits of level 8K, other than its rank.
#pragma once

#include <algorithm>

#include "graft/dialect/tosa/validate.hpp"
#include "graft/rules/common.hpp"

namespace graft::rules::detail {

inline constexpr auto pads_an_image =
    rank_of(x) == 4 && dim_of(x, 0) == dim_of(result, 0) && dim_of(x, 3) == dim_of(result, 3);

inline constexpr auto longest_list = static_cast<std::int64_t>(tosa::level::list_length);
inline constexpr auto part_count = (length_of(xs) + (longest_list - 1)) / longest_list;

/// One of the parts of a list that is cut as seldom as TOSA allows.
inline constexpr auto part_of = function<"part_of">([](const Values& list, std::int64_t index) {
  return Values(list.begin() + (index * longest_list),
                list.begin() + std::min<std::int64_t>((index + 1) * longest_list, std::ssize(list)));
});

inline constexpr auto level_limits = rule_table(
    // One op, where padding axis by axis takes five.
    rule<"pad-as-convolution">(tosa::pad(x, constant(p)) >>
                               tosa::depthwise_conv2d(x, filled(ints(1, 1, dim_of(x, 3), 1), 1, dtype_of(x)),
                                                      filled(ints(dim_of(x, 3)), 0, dtype_of(x)),
                                                      attr<"pad"> = permuted(p, ints(2, 3, 4, 5)),
                                                      attr<"stride"> = ints(1, 1)))
        .when(is_float(x) && pads_an_image && dim_of(result, 1) - dim_of(x, 1) <= tosa::level::kernel &&
              dim_of(result, 2) - dim_of(x, 2) <= tosa::level::kernel),
    rule<"concat-in-parts">(tosa::concat(many(xs)) >>
                            like(result)(each(i.in(range_of(0, part_count)), like(result)(part_of(xs, i)))))
        .when(length_of(xs) > longest_list));

}  // namespace graft::rules::detail
