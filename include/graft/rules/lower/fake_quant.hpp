// Lowers fake quantisation. All that depends on the range alone folds away if that is constant.
#pragma once

#include <cstdint>

#include "graft/rules/lower/elementwise.hpp"

namespace graft::rules::detail {

inline constexpr auto first_level =
    function<"first_level">([](Op op) { return op.attr<bool>("narrow_range") ? 1.0 : 0.0; })(result);
inline constexpr auto last_level = function<"last_level">([](Op op) {
  return static_cast<double>((std::int64_t{1} << op.attr<std::int64_t>("num_bits")) - 1);
})(result);

// The range is from `p` to `q`. If it is symmetric, zero lies halfway between two levels, and the last bit
// of a quotient decides: hence Div, which is lowered exactly.
inline constexpr auto level_step = tf::Div(tosa::sub(q, p), last_level - first_level);
inline constexpr auto levels_per_unit = tf::Div(last_level - first_level, tosa::sub(q, p));
inline constexpr auto zero_level = tosa::floor(
    tosa::add(clamped(tosa::sub(first_level, tf::Div(p, level_step)), first_level, last_level), 0.5));

/// The number that a level stands for.
constexpr auto at_level(Term auto level) { return tosa::mul(tosa::sub(level, zero_level), level_step); }

inline constexpr auto within_levels =
    tosa::maximum(tosa::minimum(x, at_level(last_level)), at_level(first_level));
inline constexpr auto steps_from_zero =
    tosa::add(tosa::mul(tosa::sub(within_levels, at_level(first_level)), levels_per_unit),
              tosa::sub(first_level, zero_level));

inline constexpr auto fake_quantisation = rule_table(
    rule<"fake-quant-args">(tf::FakeQuantWithMinMaxArgs(x, attr<"min"> = p, attr<"max"> = q) >>
                            tf::FakeQuantWithMinMaxVars(x, p, q, attrs_of(result))),
    rule<"fake-quant">(one_of(tf::FakeQuantWithMinMaxVars, tf::FakeQuantWithMinMaxVarsPerChannel)(x, p, q) >>
                       tosa::select(tosa::logical_and(tosa::equal(p, 0), tosa::equal(q, 0)), 0,
                                    tosa::mul(tosa::floor(tosa::add(steps_from_zero, 0.5)), level_step))));

}  // namespace graft::rules::detail
