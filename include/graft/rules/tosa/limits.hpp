// Brings TOSA ops within the limits of level 8K, other than its rank.
#pragma once

#include <algorithm>

#include "graft/dialect/tosa/validate.hpp"
#include "graft/rules/common.hpp"

namespace graft::rules::detail {

inline constexpr auto longest_list = static_cast<std::int64_t>(tosa::level::list_length);

/// One of the parts of a list that is cut as seldom as TOSA allows.
inline constexpr auto part_of = function<"part_of">([](const Values& list, std::int64_t index) {
  require(0 <= index && index <= std::ssize(list) / longest_list, "the list has no part ", index);
  return Values(list.begin() + (index * longest_list),
                list.begin() + std::min<std::int64_t>((index + 1) * longest_list, std::ssize(list)));
});

// clang-format off
inline constexpr auto level_limits = rule_table(
    rule<"concat-in-parts">(tosa::concat(many(xs))
        >> let(n = (length_of(xs) + (longest_list - 1)) / longest_list,
               like(result)(each(i.in(range_of(0, n)), like(result)(part_of(xs, i))))))
        .when(length_of(xs) > longest_list)
        .priority(-1));
// clang-format on

}  // namespace graft::rules::detail
