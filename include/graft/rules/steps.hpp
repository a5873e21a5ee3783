// Keeps the last bit of a float that goes on into a step, where the least error becomes a whole one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <unordered_set>

#include "graft/ir/flow.hpp"
#include "graft/rules/lower/reduce.hpp"

namespace graft::rules::detail {

inline bool holds_floats(Value value) { return dtypes::floats.contains(value.dtype()); }

inline bool rounds(Op op) { return op.spec().has(Trait::steps); }

/// An op that makes integers or booleans of floats steps too: a cast, a comparison, an ArgMax, a top-k.
inline bool is_step(Op op) {
  return rounds(op) || (op.result_count() > 0 && op.region_count() == 0 &&
                        !holds_floats(op.result(op.result_count() - 1)) &&
                        !op.spec().has(Trait::types_only) && !op.spec().has(Trait::copies));
}

/// The values in which the last bit of an operand still shows. It is lost in an op that mixes whole tensors
/// of floats, such as a convolution, whose sums have no fixed order.
inline Values heirs_of(Use use) {
  const Op user = use.user();
  if (user.region_count() != 0 || user.is(builtin::yield) || user.spec().has(Trait::copies)) {
    return graft::detail::aliases_of(use);
  }
  const bool keeps = user.spec().has(Trait::elementwise) ||
                     graft::detail::fact_of(use).role != OperandRole::other ||
                     std::ranges::count_if(user.operands(), holds_floats) == 1;
  return keeps ? user.results() : Values{};
}

/// A search gives up after so many uses and values, which keeps lowering linear.
inline constexpr std::size_t longest_search = 1024;

/// Whether the last bit of a value may reach such an op. True if the search gives up.
inline bool may_reach(Value start, bool (*is_wanted)(Op)) {
  std::unordered_set<graft::detail::Id> seen{start.id()};
  Values pending{start};
  std::size_t work = 0;
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    for (Use use = value.first_use(); use; use = use.next()) {
      const Op user = use.user();
      work += 1 + (user.region_count() == 0 ? user.result_count() : 0);
      if (work > longest_search || is_wanted(user)) {
        return true;
      }
      for (const Value heir : heirs_of(use)) {
        if (holds_floats(heir) && seen.insert(heir.id()).second) {
          pending.push_back(heir);
        }
      }
    }
  }
  return false;
}

inline constexpr auto feeds_step = function<"feeds_step">([](Value v) {
  Use use = v.first_use();
  while (use && !is_step(use.user())) {
    use = use.next();
  }
  return static_cast<bool>(use);
});
inline constexpr auto leads_to_step =
    function<"leads_to_step">([](Value v) { return may_reach(v, is_step); });
/// For TOSA, where most comparisons only choose between the pieces of a continuous function.
inline constexpr auto leads_to_rounding =
    function<"leads_to_rounding">([](Value v) { return may_reach(v, rounds); });

// clang-format off
inline constexpr auto needs_last_bit = phrase<"needs_last_bit">(x)(is_single(x) && leads_to_step(result));

/// These would become products with a reciprocal, in which 41 / 41 is just below 1. Div is corrected.
inline constexpr auto exact_quotients = rule_table(
    rule<"exact-quotient-before-step">(tf::RealDiv(x, y) >> tf::Div(x, y))
        .when(is_single(x) && feeds_step(result)),
    rule<"exact-scaled-quotient-before-step">(tf::RealDiv(x, y) >> tf::Div(x, y)).when(needs_last_bit(x)),
    rule<"exact-reciprocal-before-step">(tf::Reciprocal(x) >> tf::Div(1, x)).when(needs_last_bit(x)),
    rule<"exact-div-no-nan-before-step">(tf::DivNoNan(x, y)
        >> tf::SelectV2(tf::Equal(y, 0), 0, tf::Div(x, y)))
        .when(needs_last_bit(x))
        .priority(-1),
    rule<"exact-mean-before-step">(tf::Mean(x, constant(axes))
        >> tf::Div(summed(x, axes), 1.0 * reduced_count(x)))
        .when(has_elements(x) && needs_last_bit(x)));
// clang-format on

}  // namespace graft::rules::detail
