// Lowers the quantised functions of one value that are made of straight lines.
#pragma once

#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::int8 {

/// The factor for the negative side, without the sign of the slope.
inline Factor leak(Value from, Value to, double slope) {
  return Factor::of(std::fabs(scale(from) * static_cast<float>(slope) / scale(to)));
}

inline constexpr auto leak_factor =
    function<"leak_factor">([](Value from, Value to, double slope) { return listed(leak(from, to, slope)); });

/// For bytes: the table of a function with slope 1 above zero, and that slope below.
inline constexpr auto leaky_table = function<"leaky_table">([](Value from, Value to, double slope) {
  const Factor above = Factor::of(scale(from) / scale(to));
  const Factor below = leak(from, to, slope);
  return fixed::table_of([&](Int level) {
    const Int steps = level - zero(from);
    return zero(to) + (steps < 0 ? below.times(slope < 0 ? -steps : steps) : above.times(steps));
  });
});

// clang-format off
inline constexpr auto rectified = phrase<"rectified">(x, low, high)(
    like_result(held_between(in_steps_of_result(x), low, high)));

inline constexpr auto leaking = phrase<"leaking">(x, slope)(
    like_result(if_else(is_byte(x), tosa::table(stored(x), leaky_table(x, result, slope)),
        let(y = lower_levels(x),
            factors = leak_factor(x, result, slope),
            with_lower_half(x, if_else(slope < 0, fitted(tosa::negate(centred(y)), factors, span_of(x)),
                                       requantised(y, factors)))))));

inline constexpr auto activations = rule_table(
    rule<"int8-relu">(tfl::relu(x) >> rectified(x, 0.0, infinity)).when(is_quantized(x)),
    rule<"int8-relu6">(tfl::relu6(x) >> rectified(x, 0.0, 6.0)).when(is_quantized(x)),
    rule<"int8-relu-n1-to-1">(tfl::relu_n1_to_1(x) >> rectified(x, -1.0, 1.0)).when(is_quantized(x)),
    rule<"int8-relu-0-to-1">(tfl::relu_0_to_1(x) >> rectified(x, 0.0, 1.0)).when(is_quantized(x)),
    // Where TFLite's shift overflows, a negative factor is not the same as a negated input.
    rule<"int8-leaky-relu">(tfl::leaky_relu(x, attr<"alpha"> = slope) >> leaking(x, slope))
        .when(is_quantized(x) && (slope >= 0 || can_rescale(leak_factor(x, result, slope), span_of(x)))),
    rule<"int8-abs">(tfl::abs(x) >> leaking(x, -1.0)).when(is_quantized(x)));
// clang-format on

}  // namespace graft::rules::detail::int8
