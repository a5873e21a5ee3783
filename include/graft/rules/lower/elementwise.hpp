// Lowers arithmetic, activations, comparisons and casts.
#pragma once

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

inline constexpr auto is_narrow = dtype_of(x) == DType::i8 || dtype_of(x) == DType::i16;

inline constexpr auto arithmetic = rule_table(
    rule<"add">(one_of(tf::Add, tf::AddV2)(x, y) >> tosa::add(x, y)),
    rule<"add-n">(tf::AddN(many(xs)) >> fold(tf::AddV2, xs)), rule<"sub">(tf::Sub(x, y) >> tosa::sub(x, y)),
    rule<"mul">(tf::Mul(x, y) >> tosa::mul(x, y)),
    rule<"real-div">(tf::RealDiv(x, y) >> tosa::mul(x, tosa::reciprocal(y))),
    rule<"maximum">(tf::Maximum(x, y) >> tosa::maximum(x, y)),
    rule<"minimum">(tf::Minimum(x, y) >> tosa::minimum(x, y)),
    rule<"squared-difference">(tf::SquaredDifference(x, y) >> tosa::mul(tosa::sub(x, y), tosa::sub(x, y))),

    rule<"square">(tf::Square(x) >> tosa::mul(x, x)),
    rule<"neg">(tf::Neg(x) >> tosa::negate(x)).when(!is_narrow),
    // TOSA's negate saturates in these types, where TensorFlow wraps.
    rule<"narrow-neg">(tf::Neg(x) >> cast_to(tosa::negate(cast_to(x, DType::i32)), dtype_of(x)))
        .when(is_narrow),
    rule<"abs">(tf::Abs(x) >> tosa::abs(x)), rule<"floor">(tf::Floor(x) >> tosa::floor(x)),
    rule<"exp">(tf::Exp(x) >> tosa::exp(x)), rule<"log">(tf::Log(x) >> tosa::log(x)),
    rule<"rsqrt">(tf::Rsqrt(x) >> tosa::rsqrt(x)),
    rule<"reciprocal">(tf::Reciprocal(x) >> tosa::reciprocal(x)),
    // x * rsqrt(x) would be NaN at 0 and at infinity.
    rule<"sqrt">(tf::Sqrt(x) >> tosa::reciprocal(tosa::rsqrt(x))));

inline constexpr auto slope = var<"slope">;

inline constexpr auto activations = rule_table(
    rule<"sigmoid">(tf::Sigmoid(x) >> tosa::sigmoid(x)), rule<"tanh">(tf::Tanh(x) >> tosa::tanh(x)),
    rule<"relu">(tf::Relu(x) >> clamped(x, 0, infinity)).when(is_float(x)),
    rule<"relu6">(tf::Relu6(x) >> clamped(x, 0, 6)).when(is_float(x)),
    rule<"integer-relu">(tf::Relu(x) >> tosa::maximum(x, 0)).when(is_integer(x)),
    rule<"integer-relu6">(tf::Relu6(x) >> tosa::minimum(tosa::maximum(x, 0), 6)).when(is_integer(x)),
    // maximum(x, slope * x) is wrong for a slope above 1.
    rule<"leaky-relu">(tf::LeakyRelu(x, attr<"alpha"> = slope) >>
                       tosa::select(tosa::greater(x, 0), x, tosa::mul(x, slope))));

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
    rule<"logical-not">(tf::LogicalNot(x) >> tosa::logical_not(x)),
    rule<"select">(tf::SelectV2(c, x, y) >> tosa::select(c, x, y)));

inline constexpr auto casts = rule_table(
    rule<"cast-to-same">(tf::Cast(x) >> x).when(dtype_of(x) == dtype_of(result)),
    rule<"cast-float-to-boolean">(tf::Cast(x) >> tosa::logical_not(tosa::equal(x, 0)))
        .when(is_float(x) && is_bool(result)),
    rule<"cast-boolean-to-float">(tf::Cast(x) >> tosa::select(x, 1, 0)).when(is_bool(x) && is_float(result)),
    // TensorFlow truncates where TOSA rounds. What no integer of the type can hold, TOSA saturates or
    // leaves undefined, and TensorFlow leaves to the processor.
    rule<"cast-float-to-integer">(
        tf::Cast(x) >>
        cast_to(tosa::select(tosa::greater(x, 0), tosa::floor(x), tosa::ceil(x)), dtype_of(result)))
        .when(is_float(x) && is_integer(result))
        .exact_if(Assumption::no_overflow),
    rule<"cast-between-floats">(tf::Cast(x, attr<"Truncate"> = false) >> cast_to(x, dtype_of(result)))
        .when(is_float(x) && is_float(result)),
    rule<"cast-integer">(tf::Cast(x) >> cast_to(x, dtype_of(result)))
        .when(is_integer(x) || (is_bool(x) && is_integer(result))));

}  // namespace graft::rules::detail
