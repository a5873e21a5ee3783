// Lowers fake quantisation. All that depends on the range alone folds away if that is constant.
#pragma once

#include "graft/rules/lower/elementwise.hpp"

namespace graft::rules::detail {

// clang-format off
/// `x` on the nearest of the levels from `first` to `last`, which stand for about `p` to `q`. If that range
/// is symmetric, zero lies halfway between two levels, and the last bit of a quotient decides: hence Div,
/// which is lowered exactly.
inline constexpr auto on_levels = phrase<"on_levels">(x, p, q, first, last)(
    let(step = tf::Div(tosa::sub(q, p), last - first),
        origin = nearest_whole(clamped(tosa::sub(first, tf::Div(p, step)), first, last)),
        low = tosa::mul(tosa::sub(first, origin), step),
        high = tosa::mul(tosa::sub(last, origin), step),
        above = tosa::mul(tosa::sub(tosa::maximum(tosa::minimum(x, high), low), low),
                          tf::Div(last - first, tosa::sub(q, p))),
        tosa::mul(nearest_whole(tosa::add(above, tosa::sub(first, origin))), step)));

inline constexpr auto fake_quantisation = rule_table(
    rule<"fake-quant-args">(tf::FakeQuantWithMinMaxArgs(x, attr<"min"> = p, attr<"max"> = q)
        >> tf::FakeQuantWithMinMaxVars(x, p, q, attrs_of(result))),
    rule<"fake-quant">(
        one_of(tf::FakeQuantWithMinMaxVars, tf::FakeQuantWithMinMaxVarsPerChannel)(
            x, p, q, attr<"num_bits"> = bits, attr<"narrow_range"> = is_narrow)
        >> tosa::select(tosa::logical_and(tosa::equal(p, 0), tosa::equal(q, 0)), 0,
                        on_levels(x, p, q, if_else(is_narrow, 1.0, 0.0), power_of_two(bits) - 1.0))));
// clang-format on

}  // namespace graft::rules::detail
