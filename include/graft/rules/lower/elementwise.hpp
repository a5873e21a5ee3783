// Lowers arithmetic, activations, comparisons and casts.
#pragma once

#include <limits>

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// A value's shape, with as many ones after it as give it the rank of another.
inline constexpr auto with_trailing_ones = function<"with_trailing_ones">([](Value v, Value other) {
  Ints sizes = v.shape();
  sizes.resize(other.shape().size(), 1);
  return sizes;
});

// clang-format off
/// False for NaN alone.
inline constexpr auto is_number = phrase<"is_number">(x)(tosa::greater_equal(x, -infinity));

/// Only its reciprocal shows the sign of a zero.
inline constexpr auto has_sign_bit = phrase<"has_sign_bit">(x)(
    tosa::greater(0, tosa::add(x, tosa::reciprocal(x))));

inline constexpr auto squared = phrase<"squared">(x)(tosa::mul(x, x));
inline constexpr auto divided = phrase<"divided">(x, y)(tosa::mul(x, tosa::reciprocal(y)));

/// Rounded towards zero.
inline constexpr auto whole_part = phrase<"whole_part">(x)(
    tosa::select(tosa::greater(x, 0), tosa::floor(x), tosa::ceil(x)));
/// Rounded to the nearest whole number. Halves go up.
inline constexpr auto nearest_whole = phrase<"nearest_whole">(x)(tosa::floor(tosa::add(x, 0.5)));
/// The same without the error of that sum, which sends 0.49999997 to 1.
inline constexpr auto rounded_half_up = phrase<"rounded_half_up">(x)(
    tosa::select(tosa::greater_equal(tosa::sub(x, tosa::floor(x)), 0.5), tosa::ceil(x), tosa::floor(x)));

/// An f32 rounded to `n` significant bits, by Veltkamp's splitting. NaN if the product overflows.
inline constexpr auto magnified = phrase<"magnified">(x, n)(tosa::mul(x, power_of_two(24 - n) + 1));
inline constexpr auto leading_bits = phrase<"leading_bits">(x, n)(
    tosa::sub(magnified(x, n), tosa::sub(magnified(x, n), x)));

/// These take several steps, whose errors would add up in f16, and whose values would leave its range.
inline constexpr auto half_precision = rule_table(
    rule<"unary-in-f32">(one_of(tf::Expm1, tf::Log1p, tf::Erfc, tf::Softplus, tf::LogSoftmax, tf::L2Loss)(x)
        >> cast_to(like(result)(as_f32(x)), DType::f16))
        .when(is_half(x))
        .priority(1),
    rule<"binary-in-f32">(
        one_of(tf::RealDiv, tf::Div, tf::FloorMod, tf::Pow, tf::SoftplusGrad, tf::SoftsignGrad)(x, y)
        >> cast_to(like(result)(as_f32(x), as_f32(y)), DType::f16))
        .when(is_half(x)),
    rule<"accumulate-in-f32">(one_of(tf::Sum, tf::Mean, tf::Prod, tf::Cumsum, tf::Cumprod)(x, constant(axes))
        >> cast_to(like(result)(as_f32(x), axes), DType::f16))
        .when(is_half(x))
        .priority(1));

inline constexpr auto arithmetic = rule_table(
    rule<"add">(one_of(tf::Add, tf::AddV2)(x, y) >> tosa::add(x, y)),
    rule<"add-n">(tf::AddN(many(xs)) >> fold(tf::AddV2, xs)),
    rule<"sub">(tf::Sub(x, y) >> tosa::sub(x, y)),
    rule<"mul">(tf::Mul(x, y) >> tosa::mul(x, y)),
    // The reciprocal of a subnormal number overflows.
    rule<"real-div">(tf::RealDiv(x, y) >> divided(x, y)).when(!is_half(x)).exact_if(Assumption::mid_range),
    rule<"maximum">(tf::Maximum(x, y) >> tosa::maximum(x, y)),
    rule<"minimum">(tf::Minimum(x, y) >> tosa::minimum(x, y)),
    rule<"squared-difference">(tf::SquaredDifference(x, y) >> squared(tosa::sub(x, y))),

    rule<"square">(tf::Square(x) >> tosa::mul(x, x)),
    rule<"neg">(tf::Neg(x) >> tosa::negate(x)).when(!is_i8_or_i16(x)),
    // TOSA's negate saturates in these types, where TensorFlow wraps.
    rule<"narrow-neg">(tf::Neg(x) >> cast_back(tosa::negate(as_i32(x)))).when(is_i8_or_i16(x)),
    rule<"unary">(first_op(x) >> second_op(x)).for_pairs(
        paired<"abs">(tf::Abs, tosa::abs),
        paired<"floor">(tf::Floor, tosa::floor),
        paired<"exp">(tf::Exp, tosa::exp),
        paired<"log">(tf::Log, tosa::log),
        paired<"rsqrt">(tf::Rsqrt, tosa::rsqrt),
        paired<"reciprocal">(tf::Reciprocal, tosa::reciprocal)),
    // x * rsqrt(x) would be NaN at 0 and at infinity.
    rule<"sqrt">(tf::Sqrt(x) >> tosa::reciprocal(tosa::rsqrt(x))));

inline constexpr auto activations = rule_table(
    rule<"sigmoid">(tf::Sigmoid(x) >> tosa::sigmoid(x)),
    rule<"tanh">(tf::Tanh(x) >> tosa::tanh(x)),
    rule<"relu">(tf::Relu(x) >> clamped(x, 0, infinity)).when(is_float(x)),
    rule<"relu6">(tf::Relu6(x) >> clamped(x, 0, 6)).when(is_float(x)),
    rule<"integer-relu">(tf::Relu(x) >> tosa::maximum(x, 0)).when(is_integer(x)),
    rule<"integer-relu6">(tf::Relu6(x) >> tosa::minimum(tosa::maximum(x, 0), 6)).when(is_integer(x)),
    // maximum(x, slope * x) is wrong for a slope above 1.
    rule<"leaky-relu">(tf::LeakyRelu(x, attr<"alpha"> = slope)
        >> tosa::select(tosa::greater(x, 0), x, tosa::mul(x, slope))));

inline constexpr auto logic = rule_table(
    rule<"equal">(tf::Equal(x, y) >> tosa::equal(x, y)).when(!is_bool(x)),
    rule<"boolean-equal">(tf::Equal(x, y) >> tosa::logical_not(tosa::logical_xor(x, y))).when(is_bool(x)),
    rule<"not-equal">(tf::NotEqual(x, y) >> tosa::logical_not(tf::Equal(x, y))),
    rule<"greater">(tf::Greater(x, y) >> tosa::greater(x, y)),
    rule<"greater-equal">(tf::GreaterEqual(x, y) >> tosa::greater_equal(x, y)),
    // Swapped and not negated: every ordering is false for NaN.
    rule<"less">(tf::Less(x, y) >> tosa::greater(y, x)),
    rule<"less-equal">(tf::LessEqual(x, y) >> tosa::greater_equal(y, x)),

    rule<"logical-and">(tf::LogicalAnd(x, y) >> tosa::logical_and(x, y)),
    rule<"logical-or">(tf::LogicalOr(x, y) >> tosa::logical_or(x, y)),
    rule<"logical-not">(tf::LogicalNot(x) >> tosa::logical_not(x)));

/// NaN in a bound is ignored, and NaN in `x` is kept. No `nan_mode` does both.
inline constexpr auto at_most = phrase<"at_most">(x, high)(tosa::select(tosa::greater(x, high), high, x));
inline constexpr auto at_least = phrase<"at_least">(x, low)(tosa::select(tosa::greater(low, x), low, x));

inline constexpr auto choices = rule_table(
    rule<"select">(tf::SelectV2(c, x, y) >> tosa::select(c, x, y)),
    rule<"select-rows">(tf::Select(c, x, y)
        >> tosa::select(tosa::reshape(c, with_trailing_ones(c, x)), x, y)),
    rule<"drop-decided-select">(either(tosa::select(ones, x, _), tosa::select(zeros, _, x)) >> x)
        .when(same_shape(x, result)),
    rule<"clip-by-constants">(tf::ClipByValue(x, constant(low), constant(high))
        >> tosa::maximum(tosa::minimum(x, high), low))
        .when(is_finite(low) && is_finite(high)),
    rule<"clip">(tf::ClipByValue(x, low, high) >> at_least(at_most(x, high), low)));

/// The nearest number with the 11 bits of an f16. Where that is too large, one that rounds to the f16 before
/// it. Infinity and NaN stay.
inline constexpr auto truncated_half = phrase<"truncated_half">(x)(
    let(nearest = leading_bits(x, 11),
        tosa::select(tosa::greater(tosa::abs(nearest), tosa::abs(x)),
                     tosa::mul(nearest, 1 - 0x1p-11),
                     tosa::select(is_number(nearest), nearest, x))));

inline constexpr auto casts = rule_table(
    rule<"cast-to-same">(tf::Cast(x) >> x).when(dtype_of(x) == dtype_of(result)),
    rule<"cast-float-to-boolean">(tf::Cast(x) >> tosa::logical_not(tosa::equal(x, 0)))
        .when(is_float(x) && is_bool(result)),
    rule<"cast-boolean-to-float">(tf::Cast(x) >> tosa::select(x, 1, 0)).when(is_bool(x) && is_float(result)),
    // TensorFlow truncates where TOSA rounds. What no integer of the type can hold, TOSA saturates or
    // leaves undefined, and TensorFlow leaves to the processor.
    rule<"cast-float-to-integer">(tf::Cast(x) >> cast_back(whole_part(x)))
        .when(is_float(x) && is_integer(result))
        .exact_if(Assumption::no_overflow),
    rule<"cast-between-floats">(tf::Cast(x, attr<"Truncate"> = truncates)
        >> cast_back(if_else(truncates && is_single(x) && is_half(result), truncated_half(x), x)))
        .when(is_float(x) && is_float(result)),
    rule<"cast-integer">(tf::Cast(x) >> cast_back(x))
        .when(is_integer(x) || (is_bool(x) && is_integer(result))));
// clang-format on

}  // namespace graft::rules::detail
