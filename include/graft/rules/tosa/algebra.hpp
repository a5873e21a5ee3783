// Identities of TOSA's elementwise ops that save an op, or bring two together that then cancel.
#pragma once

#include <algorithm>

#include "graft/rules/tosa/tidy.hpp"

namespace graft::rules::detail {

inline constexpr auto neutral_arithmetic = rule_table(
    rule<"drop-neutral-operand">(either(tosa::add(x, zeros), tosa::sub(x, zeros), tosa::mul(x, ones)) >> x)
        .when(same_shape(x, result) && dtype_of(x) == dtype_of(result))
        .priority(1),
    // Narrow integers saturate.
    rule<"drop-double-negation">(tosa::negate(tosa::negate(x)) >> x).when(is_float(x)),
    rule<"drop-double-not">(
        either(tosa::logical_not(tosa::logical_not(x)), tosa::bitwise_not(tosa::bitwise_not(x))) >> x),
    // A tile only broadcasts if it repeats nothing but axes of size 1.
    rule<"drop-implied-tile">(elementwise(many(xs), tosa::tile(y, _).as(z), many(ys)) >>
                              like(result)(xs, y, ys))
        .when(broadcastable(y, z) && keeps_its_type(result, xs, y, ys)));

inline constexpr auto number_of =
    function<"number_of">([](const Tensor& elements) { return elements.at<double>(0); });
inline constexpr auto limited = function<"limited">(
    [](double number, double least, double most) { return std::clamp(number, least, most); });

inline constexpr auto keeps_nan = attr<"nan_mode"> = "PROPAGATE";
inline constexpr auto can_clamp = is_float(x) && is_one_number(c) && same_shape(x, result);
inline constexpr auto floor_of_inner = var<"inner_low">;
inline constexpr auto ceiling_of_inner = var<"inner_high">;

inline constexpr auto clamps = rule_table(
    rule<"maximum-as-clamp">(tosa::maximum(x, constant(c), keeps_nan) >> clamped(x, number_of(c), infinity))
        .when(can_clamp),
    rule<"minimum-as-clamp">(tosa::minimum(x, constant(c), keeps_nan) >> clamped(x, -infinity, number_of(c)))
        .when(can_clamp),
    rule<"merge-clamps">(tosa::clamp(tosa::clamp(x, attr<"min_val"> = floor_of_inner,
                                                 attr<"max_val"> = ceiling_of_inner, keeps_nan),
                                     attr<"min_val"> = p, attr<"max_val"> = q, keeps_nan) >>
                         clamped(x, limited(floor_of_inner, p, q), limited(ceiling_of_inner, p, q))));

/// The permutation that undoes another.
inline constexpr auto inverse = function<"inverse">([](const Ints& perms) {
  Ints undone(perms.size());
  for (std::size_t k = 0; k < perms.size(); ++k) {
    undone[static_cast<std::size_t>(perms[k])] = static_cast<std::int64_t>(k);
  }
  return undone;
});

/// Whether a permutation leaves the axes that are longer than 1 in their order.
inline constexpr auto moves_no_element = function<"moves_no_element">([](Value v, Ints perms) {
  std::erase_if(perms, [&](std::int64_t from) { return v.dim(from) == 1; });
  return std::is_sorted(perms.begin(), perms.end());
});

constexpr auto transpose_by_p(Term auto value) { return tosa::transpose(value, attr<"perms"> = p); }

/// Between two constants that are too large to fold, a transpose would change sides for ever.
inline constexpr auto sinks_past_constant = one_use(z) && rank_of(c) == rank_of(x) && !is_constant(x);

/// Transposes sink towards the results, where they meet the next one. No step adds a transpose.
inline constexpr auto transposes = rule_table(
    rule<"transpose-as-reshape">(transpose_by_p(x) >> as_result(x)).when(moves_no_element(x, p)),
    rule<"sink-transpose">(elementwise(transpose_by_p(x).as(z)) >> transpose_by_p(like(result)(x)))
        .when(one_use(z)),
    rule<"sink-two-transposes">(elementwise(transpose_by_p(x).as(z), transpose_by_p(y).as(w)) >>
                                transpose_by_p(like(result)(x, y)))
        .when(one_use(z) || one_use(w)),
    rule<"sink-transpose-past-right-constant">(elementwise(transpose_by_p(x).as(z), constant(c)) >>
                                               transpose_by_p(like(result)(x, transposed(c, inverse(p)))))
        .when(sinks_past_constant),
    rule<"sink-transpose-past-left-constant">(elementwise(constant(c), transpose_by_p(x).as(z)) >>
                                              transpose_by_p(like(result)(transposed(c, inverse(p)), x)))
        .when(sinks_past_constant)
        .priority(-1));

}  // namespace graft::rules::detail
