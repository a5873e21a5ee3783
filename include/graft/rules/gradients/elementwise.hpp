// The gradients of elementwise ops. Where an op has no slope, they give what TensorFlow does.
#pragma once

#include <numbers>

#include "graft/rules/gradients/common.hpp"

namespace graft::rules::detail::backward {

// clang-format off
inline constexpr auto arithmetic = rule_table(
    gradient<"identity">(either(tf::Identity(x), tf::Snapshot(x), tf::EnsureShape(x)) >> dy),
    gradient<"cast">(tf::Cast(x) >> typed_like(dy, x)),
    gradient<"add">(one_of(tf::Add, tf::AddV2)(x, y) >> results(dy, dy)),
    gradient<"add-n">(tf::AddN(many(xs)) >> each(x.in(xs), dy)),
    gradient<"sub">(tf::Sub(x, y) >> results(dy, tf::Neg(dy))),
    gradient<"neg">(tf::Neg(x) >> tf::Neg(dy)),
    gradient<"mul">(tf::Mul(x, y) >> results(tf::Mul(dy, y), tf::Mul(dy, x))),
    gradient<"mul-no-nan">(tf::MulNoNan(x, y) >> results(tf::MulNoNan(dy, y), tf::MulNoNan(x, dy))),
    gradient<"div">(one_of(tf::RealDiv, tf::Div)(x, y)
        >> let(g = tf::RealDiv(dy, y), results(g, tf::Neg(tf::Mul(g, result))))),
    gradient<"div-no-nan">(tf::DivNoNan(x, y)
        >> let(g = tf::DivNoNan(dy, y), results(g, tf::Neg(tf::Mul(g, result))))),
    gradient<"floor-mod">(tf::FloorMod(x, y) >> results(dy, tf::Neg(tf::Mul(dy, tf::FloorDiv(x, y))))),
    gradient<"square">(tf::Square(x) >> tf::Mul(dy, tf::Mul(x, 2))),
    gradient<"squared-difference">(tf::SquaredDifference(x, y)
        >> let(g = tf::Mul(dy, tf::Mul(tf::Sub(x, y), 2)), results(g, tf::Neg(g)))),
    gradient<"abs">(tf::Abs(x) >> tf::Mul(dy, tf::Sign(x))),
    gradient<"steps">(one_of(tf::Floor, tf::Ceil, tf::Round, tf::Rint, tf::Sign)(x) >> 0),
    gradient<"floor-div">(tf::FloorDiv(x, y) >> results(0, 0)));

/// The slope of erf.
inline constexpr auto bell_curve = phrase<"bell_curve">(x)(
    tf::Mul(tf::Exp(tf::Neg(tf::Square(x))), 2 * std::numbers::inv_sqrtpi));

inline constexpr auto curves = rule_table(
    // These three are infinite at 0, but give nothing where nothing arrives, as behind a `Select`.
    gradient<"reciprocal">(one_of(tf::Reciprocal, tf::Inv)(x)
        >> tf::MulNoNan(tf::Neg(tf::Square(result)), dy)),
    gradient<"sqrt">(tf::Sqrt(x) >> tf::MulNoNan(tf::RealDiv(0.5, result), dy)),
    gradient<"rsqrt">(tf::Rsqrt(x)
        >> tf::MulNoNan(tf::Mul(tf::Square(result), -0.5), tf::MulNoNan(result, dy))),
    gradient<"exp">(tf::Exp(x) >> tf::Mul(dy, result)),
    gradient<"expm1">(tf::Expm1(x) >> tf::Mul(dy, tf::Exp(x))),
    gradient<"log">(tf::Log(x) >> tf::RealDiv(dy, x)),
    gradient<"log1p">(tf::Log1p(x) >> tf::RealDiv(dy, tf::AddV2(x, 1))),
    // The choices keep out zero times infinity, and the logarithm of a base that is not positive.
    gradient<"pow">(tf::Pow(x, y)
        >> results(tf::Mul(tf::Mul(dy, y), tf::Pow(x, except_where(tf::Equal(y, 0), tf::Sub(y, 1)))),
                   tf::Mul(tf::Mul(dy, result), tf::Log(tf::SelectV2(tf::Greater(x, 0), x, 1.0))))),
    gradient<"sin">(tf::Sin(x) >> tf::Mul(dy, tf::Cos(x))),
    gradient<"cos">(tf::Cos(x) >> tf::Neg(tf::Mul(dy, tf::Sin(x)))),
    gradient<"atan2">(tf::Atan2(y, x)
        >> let(g = tf::RealDiv(dy, tf::AddV2(tf::Square(x), tf::Square(y))),
               results(tf::Mul(g, x), tf::Neg(tf::Mul(g, y))))),
    gradient<"erf">(tf::Erf(x) >> tf::Mul(dy, bell_curve(x))),
    gradient<"erfc">(tf::Erfc(x) >> tf::Neg(tf::Mul(dy, bell_curve(x)))));

inline constexpr double selu_scale = 1.0507009873554805;
inline constexpr double selu_depth = 1.7580993408473768;

inline constexpr auto activations = rule_table(
    gradient<"of-input">(first_op(x) >> second_op(dy, x))
        .for_pairs(
            paired<"relu">(tf::Relu, tf::ReluGrad),
            paired<"relu6">(tf::Relu6, tf::Relu6Grad),
            paired<"softplus">(tf::Softplus, tf::SoftplusGrad),
            paired<"softsign">(tf::Softsign, tf::SoftsignGrad)),
    gradient<"of-result">(first_op(x) >> second_op(result, dy))
        .for_pairs(
            paired<"sigmoid">(tf::Sigmoid, tf::SigmoidGrad),
            paired<"tanh">(tf::Tanh, tf::TanhGrad)),
    gradient<"leaky-relu">(tf::LeakyRelu(x, attr<"alpha"> = alpha)
        >> tf::SelectV2(tf::Greater(x, 0), dy, tf::Mul(dy, alpha))),
    gradient<"elu">(tf::Elu(x) >> tf::SelectV2(tf::Less(result, 0), tf::Mul(dy, tf::AddV2(result, 1)), dy)),
    gradient<"selu">(tf::Selu(x)
        >> tf::Mul(dy, tf::SelectV2(tf::Less(result, 0), tf::AddV2(result, selu_depth), selu_scale))),

    // For second derivatives.
    gradient<"relu-grad">(one_of(tf::ReluGrad, tf::Relu6Grad)(d, x) >> results(like(result)(dy, x), 0)),
    gradient<"softplus-grad">(tf::SoftplusGrad(d, x)
        >> results(tf::SoftplusGrad(dy, x), tf::SigmoidGrad(tf::Sigmoid(x), tf::Mul(dy, d)))),
    gradient<"softsign-grad">(tf::SoftsignGrad(d, x)
        >> results(tf::SoftsignGrad(dy, x),
                   tf::RealDiv(tf::Mul(tf::Mul(dy, result), tf::Sign(x)),
                               tf::Mul(tf::AddV2(tf::Abs(x), 1), -0.5)))),
    gradient<"sigmoid-grad">(tf::SigmoidGrad(y, d)
        >> results(tf::Mul(tf::Mul(dy, d), tf::Sub(1, tf::Mul(y, 2))), tf::SigmoidGrad(y, dy))),
    gradient<"tanh-grad">(tf::TanhGrad(y, d)
        >> results(tf::Mul(tf::Mul(dy, d), tf::Mul(y, -2)), tf::TanhGrad(y, dy))));

inline constexpr auto either_way = phrase<"either_way">(c, g)(results(only_where(c, g), except_where(c, g)));

inline constexpr auto choices = rule_table(
    gradient<"extreme">(first_op(x, y) >> either_way(second_op(x, y), dy))
        .for_pairs(
            paired<"maximum">(tf::Maximum, tf::GreaterEqual),
            paired<"minimum">(tf::Minimum, tf::LessEqual)),
    gradient<"select-v2">(tf::SelectV2(c, x, y) >> either_way(c, dy)),
    gradient<"select">(tf::Select(c, x, y)
        >> results(tf::Select(c, dy, zeros_for(dy)), tf::Select(c, zeros_for(dy), dy))),
    gradient<"clip-by-value">(tf::ClipByValue(x, low, high)
        >> let(c = tf::Less(tf::Minimum(x, high), low),
               d = tf::Greater(x, high),
               g = except_where(c, dy),
               results(except_where(d, g), only_where(c, dy), only_where(d, g)))));
// clang-format on

}  // namespace graft::rules::detail::backward
