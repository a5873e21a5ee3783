// Lowers rounding, special functions, smooth activations, gradients and bit operations.
#pragma once

#include <cstdint>

#include "graft/rules/lower/elementwise.hpp"

namespace graft::rules::detail {

inline constexpr auto above_floor = tosa::sub(x, tosa::floor(x));
inline constexpr auto even_neighbour = tosa::mul(tosa::ceil(tosa::mul(tosa::floor(x), 0.5)), 2);
inline constexpr auto one_plus_x = tosa::add(x, 1);
inline constexpr auto exp_less_one = tosa::sub(tosa::exp(x), 1);

inline constexpr auto special_functions = rule_table(
    rule<"ceil">(tf::Ceil(x) >> tosa::ceil(x)),
    // floor(x + 0.5) would send 2.5 to 3, and 0.49999997 to 1.
    rule<"round">(one_of(tf::Round, tf::Rint)(x) >>
                  tosa::select(tosa::equal(above_floor, 0.5), even_neighbour,
                               tosa::select(tosa::greater(above_floor, 0.5), tosa::ceil(x), tosa::floor(x)))),
    rule<"sign">(tf::Sign(x) >>
                 tosa::select(tosa::greater(x, 0), 1, tosa::select(tosa::greater(0, x), -1, x))),
    rule<"sin">(tf::Sin(x) >> tosa::sin(x)), rule<"cos">(tf::Cos(x) >> tosa::cos(x)),
    rule<"erf">(tf::Erf(x) >> tosa::erf(x)),
    // The error is that of rounding 1, so the tail loses its digits, and is zero from x = 4.
    rule<"erfc">(tf::Erfc(x) >> tosa::sub(1, tosa::erf(x))).exact_if(Assumption::moderate),
    // exp(x) - 1 would cancel near zero.
    rule<"expm1">(tf::Expm1(x) >> tosa::mul(tosa::tanh(tosa::mul(x, 0.5)), tosa::add(tosa::exp(x), 1))),
    // The factor undoes the rounding of 1 + x.
    rule<"log1p">(
        tf::Log1p(x) >>
        tosa::select(tosa::equal(one_plus_x, 1), x,
                     tosa::mul(tosa::log(one_plus_x),
                               tosa::select(tosa::greater(x, 1), 1, divided(x, tosa::sub(one_plus_x, 1)))))),

    rule<"is-nan">(tf::IsNan(x) >> tosa::logical_not(is_number(x))),
    rule<"is-inf">(tf::IsInf(x) >> tosa::equal(tosa::abs(x), infinity)),
    rule<"is-finite">(tf::IsFinite(x) >> tosa::greater(infinity, tosa::abs(x))),
    rule<"approximate-equal">(tf::ApproximateEqual(x, y, attr<"tolerance"> = d) >>
                              tosa::greater(d, tosa::abs(tosa::sub(x, y)))));

inline constexpr auto smooth_activations = rule_table(
    rule<"elu">(tf::Elu(x) >> tosa::select(tosa::greater(0, x), exp_less_one, x)),
    rule<"selu">(tf::Selu(x) >> tosa::select(tosa::greater(0, x), tosa::mul(exp_less_one, 1.7580993408473768),
                                             tosa::mul(x, 1.0507009873554805))),
    // log(1 + exp(x)) would overflow on one side, and lose its digits on the other.
    rule<"softplus">(tf::Softplus(x) >>
                     tosa::add(tf::Relu(x), tf::Log1p(tosa::exp(tosa::negate(tosa::abs(x)))))),
    rule<"softsign">(tf::Softsign(x) >> tf::RealDiv(x, tosa::add(tosa::abs(x), 1))));

/// `d` is the gradient that comes in.
inline constexpr auto gradients = rule_table(
    rule<"sigmoid-grad">(tf::SigmoidGrad(y, d) >> tosa::mul(tosa::mul(d, y), tosa::sub(1, y))),
    rule<"tanh-grad">(tf::TanhGrad(y, d) >> tosa::mul(d, tosa::sub(1, tosa::mul(y, y)))),
    // Products, as in TensorFlow: a NaN in the gradient gets through where the activation is flat.
    rule<"relu-grad">(tf::ReluGrad(d, x) >> tosa::mul(d, tosa::select(tosa::greater(x, 0), 1, 0))),
    rule<"relu6-grad">(
        tf::Relu6Grad(d, x) >>
        tosa::mul(d, tosa::select(tosa::logical_and(tosa::greater(x, 0), tosa::greater(6, x)), 1, 0))),
    rule<"softplus-grad">(tf::SoftplusGrad(d, x) >> tosa::mul(d, tosa::sigmoid(x))).when(is_single(x)),
    rule<"softsign-grad">(tf::SoftsignGrad(d, x) >> divided(d, tf::Square(tosa::add(tosa::abs(x), 1))))
        .when(is_single(x)));

inline constexpr auto highest_bit =
    function<"highest_bit">([](Value v) { return static_cast<std::int64_t>(8 * byte_width(v.dtype())) - 1; });

/// TensorFlow clamps a count that TOSA would leave undefined.
inline constexpr auto shift_count = tosa::minimum(tosa::maximum(y, 0), highest_bit(x));

inline constexpr auto bit_operations = rule_table(
    rule<"invert">(tf::Invert(x) >> tosa::bitwise_not(x)),
    rule<"bitwise-and">(tf::BitwiseAnd(x, y) >> tosa::bitwise_and(x, y)),
    rule<"bitwise-or">(tf::BitwiseOr(x, y) >> tosa::bitwise_or(x, y)),
    rule<"bitwise-xor">(tf::BitwiseXor(x, y) >> tosa::bitwise_xor(x, y)),
    rule<"left-shift">(tf::LeftShift(x, y) >> tosa::logical_left_shift(x, shift_count)),
    rule<"right-shift">(tf::RightShift(x, y) >> if_else(dtype_of(x) == DType::u8,
                                                        tosa::logical_right_shift(x, shift_count),
                                                        tosa::arithmetic_right_shift(x, shift_count))));

}  // namespace graft::rules::detail
