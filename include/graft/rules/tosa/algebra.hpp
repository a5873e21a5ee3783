// Identities of TOSA's elementwise ops that save an op, or bring two together that then cancel.
#pragma once

#include <algorithm>

#include "graft/rules/tosa/tidy.hpp"

namespace graft::rules::detail {

inline constexpr auto number_of =
    function<"number_of">([](const Tensor& elements) { return elements.at<double>(0); });

/// Whether a permutation leaves the axes that are longer than 1 in their order.
inline constexpr auto moves_no_element = function<"moves_no_element">([](Value v, Ints perms) {
  std::erase_if(perms, [&](std::int64_t from) { return v.dim(from) == 1; });
  return std::is_sorted(perms.begin(), perms.end());
});

// clang-format off
inline constexpr auto neutral_arithmetic = rule_table(
    rule<"drop-neutral-operand">(either(tosa::add(x, zeros), tosa::sub(x, zeros), tosa::mul(x, ones)) >> x)
        .when(same_shape(x, result) && dtype_of(x) == dtype_of(result))
        .priority(1),
    // Narrow integers saturate.
    rule<"drop-double-negation">(tosa::negate(tosa::negate(x)) >> x).when(is_float(x)),
    rule<"drop-double-not">(
        either(tosa::logical_not(tosa::logical_not(x)), tosa::bitwise_not(tosa::bitwise_not(x))) >> x),
    // A tile only broadcasts if it repeats nothing but axes of size 1.
    rule<"drop-implied-tile">(elementwise(many(xs), tosa::tile(y, _).as(z), many(ys))
        >> like(result)(xs, y, ys))
        .when(broadcastable(y, z) && keeps_its_type(result, xs, y, ys)));

inline constexpr auto keeps_nan = attr<"nan_mode"> = "PROPAGATE";

inline constexpr auto can_clamp = phrase<"can_clamp">(x, c)(
    (is_float(x) || is_i8_or_i16(x)) && is_one_number(c) && same_shape(x, result));

inline constexpr auto clamps = rule_table(
    rule<"maximum-as-clamp">(tosa::maximum(x, constant(c), keeps_nan) >> clamped(x, number_of(c), infinity))
        .when(can_clamp(x, c)),
    rule<"minimum-as-clamp">(tosa::minimum(x, constant(c), keeps_nan) >> clamped(x, -infinity, number_of(c)))
        .when(can_clamp(x, c)),
    rule<"merge-clamps">(
        tosa::clamp(tosa::clamp(x, attr<"min_val"> = p, attr<"max_val"> = q, keeps_nan),
                    attr<"min_val"> = low, attr<"max_val"> = high, keeps_nan)
        >> clamped(x, min(max(p, low), high), min(max(q, low), high))));

/// `z` is the transpose of `x`, and makes up for one of the result. It does not if a reshape would do for it,
/// but not for what it is broadcast to.
inline constexpr auto pays_for_sinking = phrase<"pays_for_sinking">(z, x, p)(
    one_use(z) && (same_shape(z, result) || !moves_no_element(x, p)));

/// `z` is the transpose of `x`. Between two constants that are too large to fold, it would change sides for
/// ever.
inline constexpr auto sinks_past_constant = phrase<"sinks_past_constant">(z, x, c)(
    one_use(z) && rank_of(c) == rank_of(x) && !is_constant(x));

/// Transposes sink towards the results, where they meet the next one. No step adds a transpose.
inline constexpr auto transposes = rule_table(
    rule<"transpose-as-reshape">(transposed(x, p) >> as_result(x)).when(moves_no_element(x, p)),
    // A TOSA op gives no quantised type.
    rule<"sink-transpose">(elementwise(transposed(x, p).as(z)) >> transposed(like(result)(x), p))
        .when(one_use(z) && !is_quantized(result)),
    rule<"sink-two-transposes">(elementwise(transposed(x, p).as(z), transposed(y, p).as(w))
        >> transposed(like(result)(x, y), p))
        .when(pays_for_sinking(z, x, p) || pays_for_sinking(w, y, p)),
    rule<"sink-transpose-past-right-constant">(elementwise(transposed(x, p).as(z), constant(c))
        >> transposed(like(result)(x, transposed(c, inverse(p))), p))
        .when(sinks_past_constant(z, x, c) && pays_for_sinking(z, x, p)),
    rule<"sink-transpose-past-left-constant">(elementwise(constant(c), transposed(x, p).as(z))
        >> transposed(like(result)(transposed(c, inverse(p)), x), p))
        .when(sinks_past_constant(z, x, c) && pays_for_sinking(z, x, p))
        .priority(-1));
// clang-format on

}  // namespace graft::rules::detail
