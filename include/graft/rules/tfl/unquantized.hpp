// TFLite's ops on bits and shapes, and the arithmetic that it has only for floats, as TensorFlow's.
#pragma once

#include "graft/rules/lower/elementwise.hpp"
#include "graft/rules/tfl/phrases.hpp"
#include "graft/rules/tfl/storage.hpp"

namespace graft::rules::detail::tflite {

// clang-format off
inline constexpr auto unquantized = rule_table(
    rule<"tfl-plain-pair">(first_op(x, y) >> second_op(x, y)).for_pairs(
        paired<"tfl-atan2">(tfl::atan2, tf::Atan2),
        paired<"tfl-bitwise-xor">(tfl::bitwise_xor, tf::BitwiseXor),
        paired<"tfl-right-shift">(tfl::right_shift, tf::RightShift),
        paired<"tfl-stablehlo-add">(tfl::stablehlo_add, tf::AddV2),
        paired<"tfl-stablehlo-multiply">(tfl::stablehlo_multiply, tf::Mul),
        paired<"tfl-stablehlo-maximum">(tfl::stablehlo_maximum, tf::Maximum),
        paired<"tfl-stablehlo-minimum">(tfl::stablehlo_minimum, tf::Minimum),
        paired<"tfl-broadcast-args">(tfl::broadcast_args, tf::BroadcastArgs)),
    rule<"tfl-bitcast">(tfl::bitcast(x) >> tf::Bitcast(x, attr<"type"> = dtype_of(result))),
    rule<"tfl-rank">(tfl::rank(x) >> tf::Rank(stored(x))),
    rule<"tfl-local-response-norm">(tfl::local_response_normalization(x, attr<"radius"> = n)
        >> tf::LRN(x, attrs_of(result), attr<"depth_radius"> = n)),
    rule<"tfl-l2-pool-2d">(tfl::l2_pool_2d(x, unfused)
        >> tf::Sqrt(tfl::average_pool_2d(tf::Square(x), attrs_of(result)))),
    // All that depends on the range alone folds away.
    rule<"tfl-fake-quant">(tfl::fake_quant(x, attr<"min"> = p, attr<"max"> = q, attr<"num_bits"> = bits)
        >> let(last = power_of_two(bits) - 1.0,
               step = tf::Div(tf::Sub(q, p), last),
               origin = rounded_half_up(clamped(tf::Div(0.0 - p, step), 0.0, last)),
               low = tosa::mul(tosa::negate(origin), step),
               z = tosa::minimum(tosa::maximum(x, low, attr<"nan_mode"> = "IGNORE"),
                                 tosa::mul(tosa::sub(last, origin), step)),
               level = rounded_half_up(tosa::mul(tosa::sub(z, low), tf::Div(1, step))),
               tosa::add(tosa::mul(level, step), low))));
// clang-format on

}  // namespace graft::rules::detail::tflite
