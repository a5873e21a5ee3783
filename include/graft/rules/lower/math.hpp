// Lowers rounding, special functions, smooth activations, gradients and bit operations.
#pragma once

#include <cstdint>
#include <numbers>

#include "graft/rules/lower/elementwise.hpp"

namespace graft::rules::detail {

inline constexpr auto highest_bit = function<"highest_bit">(
    [](ElementKind kind) { return static_cast<std::int64_t>(8 * byte_width(kind.dtype)) - 1; });

// clang-format off
inline constexpr auto up_to_even = phrase<"up_to_even">(x)(tosa::mul(tosa::ceil(tosa::mul(x, 0.5)), 2));

inline constexpr auto horner = phrase<"horner">(x, c, rest)(tosa::add(tosa::mul(x, rest), c));

/// For `x` from 0 to 1. The polynomial has the least relative error there, 1.7e-8.
inline constexpr auto arctangent = phrase<"arctangent">(x)(
    let(z = squared(x),
        high = horner(z, -0.0755220292, horner(z, 0.0432117229, horner(z, -0.0163678411, 0.00292067002))),
        low = horner(z, -0.333331527, horner(z, 0.199937727,
                                      horner(z, -0.14211054, horner(z, 0.106659995, high)))),
        horner(tosa::mul(x, z), x, low)));

/// The smaller over the larger. The factor keeps the reciprocal a normal number.
inline constexpr auto slope_below_one = phrase<"slope_below_one">(x, y)(
    let(low = tosa::minimum(x, y),
        high = tosa::maximum(x, y),
        factor = tosa::select(tosa::greater(high, 1), scalar_of(0.25, DType::f32),
                              scalar_of(0x1p24, DType::f32)),
        tosa::select(tosa::equal(x, y), as_f32(tosa::greater(high, 0)),
                     divided(tosa::mul(low, factor), tosa::mul(high, factor)))));

inline constexpr auto special_functions = rule_table(
    rule<"ceil">(tf::Ceil(x) >> tosa::ceil(x)),
    // floor(x + 0.5) would send 2.5 to 3, and 0.49999997 to 1.
    rule<"round">(one_of(tf::Round, tf::Rint)(x)
        >> let(low = tosa::floor(x),
               rest = tosa::sub(x, low),
               tosa::select(tosa::equal(rest, 0.5), up_to_even(low),
                            tosa::select(tosa::greater(rest, 0.5), tosa::ceil(x), low))))
        .when(is_float(x)),
    rule<"round-integers">(tf::Round(x) >> x)
        .when(is_integer(x))
        .warns("Round keeps integers, as tf.round does, where TensorFlow 2.19's CPU kernel gives zeros"),
    rule<"sign">(tf::Sign(x)
        >> tosa::select(tosa::greater(x, 0), 1, tosa::select(tosa::greater(0, x), -1, x))),
    rule<"special">(first_op(x) >> second_op(x)).for_pairs(
        paired<"sin">(tf::Sin, tosa::sin),
        paired<"cos">(tf::Cos, tosa::cos),
        paired<"erf">(tf::Erf, tosa::erf)),
    // The error is that of rounding 1, so the tail loses its digits, and is zero from x = 4.
    rule<"erfc">(tf::Erfc(x) >> tosa::sub(1, tosa::erf(x))).exact_if(Assumption::unit_scale),
    // exp(x) - 1 would cancel near zero.
    rule<"expm1">(tf::Expm1(x) >> tosa::mul(tosa::tanh(tosa::mul(x, 0.5)), tosa::add(tosa::exp(x), 1))),
    // The factor undoes the rounding of 1 + x.
    rule<"log1p">(tf::Log1p(x)
        >> let(z = tosa::add(x, 1),
               tosa::select(tosa::equal(z, 1), x,
                            tosa::mul(tosa::log(z),
                                      tosa::select(tosa::greater(x, 1), 1, divided(x, tosa::sub(z, 1))))))),
    // The angle in the first octant, mirrored into its own.
    rule<"atan2">(tf::Atan2(y, x)
        >> let(p = tosa::abs(as_f32(y)),
               q = tosa::abs(as_f32(x)),
               inner = arctangent(slope_below_one(p, q)),
               outer = tosa::select(tosa::greater(p, q), tosa::sub(std::numbers::pi / 2, inner), inner),
               z = tosa::select(has_sign_bit(x), tosa::sub(std::numbers::pi, outer), outer),
               cast_back(tosa::select(has_sign_bit(y), tosa::negate(z), z)))),

    rule<"is-nan">(tf::IsNan(x) >> tosa::logical_not(is_number(x))),
    rule<"is-inf">(tf::IsInf(x) >> tosa::equal(tosa::abs(x), infinity)),
    rule<"is-finite">(tf::IsFinite(x) >> tosa::greater(infinity, tosa::abs(x))),
    rule<"approximate-equal">(tf::ApproximateEqual(x, y, attr<"tolerance"> = d)
        >> tosa::greater(d, tosa::abs(tosa::sub(x, y)))));

inline constexpr auto smooth_activations = rule_table(
    rule<"elu">(tf::Elu(x) >> tosa::select(tosa::greater(0, x), tf::Expm1(x), x)),
    rule<"selu">(tf::Selu(x)
        >> tosa::select(tosa::greater(0, x), tosa::mul(tf::Expm1(x), 1.7580993408473768),
                        tosa::mul(x, 1.0507009873554805))),
    // log(1 + exp(x)) would overflow on one side, and lose its digits on the other.
    rule<"softplus">(tf::Softplus(x)
        >> tosa::add(tf::Relu(x), tf::Log1p(tosa::exp(tosa::negate(tosa::abs(x)))))),
    rule<"softsign">(tf::Softsign(x) >> tf::RealDiv(x, tosa::add(tosa::abs(x), 1))));

/// `d` is the gradient that comes in.
inline constexpr auto activation_gradients = rule_table(
    rule<"sigmoid-grad">(tf::SigmoidGrad(y, d) >> tosa::mul(tosa::mul(d, y), tosa::sub(1, y))),
    rule<"tanh-grad">(tf::TanhGrad(y, d) >> tosa::mul(d, tosa::sub(1, tosa::mul(y, y)))),
    // Products, as in TensorFlow: a NaN in the gradient gets through where the activation is flat.
    rule<"relu-grad">(tf::ReluGrad(d, x) >> tosa::mul(d, tosa::select(tosa::greater(x, 0), 1, 0))),
    rule<"relu6-grad">(tf::Relu6Grad(d, x)
        >> tosa::mul(d, tosa::select(tosa::logical_and(tosa::greater(x, 0), tosa::greater(6, x)), 1, 0))),
    rule<"softplus-grad">(tf::SoftplusGrad(d, x) >> tosa::mul(d, tosa::sigmoid(x))).when(is_single(x)),
    rule<"softsign-grad">(tf::SoftsignGrad(d, x) >> divided(d, tf::Square(tosa::add(tosa::abs(x), 1))))
        .when(is_single(x))
        .exact_if(Assumption::mid_range));

/// TensorFlow clamps a count that TOSA would leave undefined.
inline constexpr auto shift_count = phrase<"shift_count">(x, y)(
    tosa::minimum(tosa::maximum(y, 0), highest_bit(x)));

inline constexpr auto bit_operations = rule_table(
    rule<"invert">(tf::Invert(x) >> tosa::bitwise_not(x)),
    rule<"bitwise">(first_op(x, y) >> second_op(x, y)).for_pairs(
        paired<"bitwise-and">(tf::BitwiseAnd, tosa::bitwise_and),
        paired<"bitwise-or">(tf::BitwiseOr, tosa::bitwise_or),
        paired<"bitwise-xor">(tf::BitwiseXor, tosa::bitwise_xor)),
    rule<"left-shift">(tf::LeftShift(x, y) >> tosa::logical_left_shift(x, shift_count(x, y))),
    rule<"right-shift">(tf::RightShift(x, y)
        >> if_else(dtype_of(x) == DType::u8, tosa::logical_right_shift(x, shift_count(x, y)),
                   tosa::arithmetic_right_shift(x, shift_count(x, y)))));
// clang-format on

}  // namespace graft::rules::detail
