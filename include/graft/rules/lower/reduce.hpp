// Lowers reductions. TOSA reduces one axis at a time, and keeps it.
#pragma once

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// `x` reduced along each of `axes` by a TOSA op.
constexpr auto reduced(const std::derived_from<OpSpec> auto& reduce) {
  return as_result(fold(y.from(x), axis.in(axes_of(x, axes)), reduce(y, attr<"axis"> = axis)));
}

/// How many elements each result of a reduction stands for.
inline constexpr auto reduced_count = size_of(x) / size_of(result);

/// TensorFlow's ArgMax passes over NaN.
constexpr auto first_largest(Term auto value) {
  return cast_to(tosa::argmax(value, attr<"axis"> = axis_of(x, axis), attr<"nan_mode"> = "IGNORE"),
                 dtype_of(result));
}

inline constexpr auto reductions = rule_table(
    rule<"sum">(tf::Sum(x, constant(axes)) >> reduced(tosa::reduce_sum)),
    rule<"prod">(tf::Prod(x, constant(axes)) >> reduced(tosa::reduce_product)),
    rule<"max">(tf::Max(x, constant(axes)) >> reduced(tosa::reduce_max)),
    rule<"min">(tf::Min(x, constant(axes)) >> reduced(tosa::reduce_min)),
    rule<"all">(tf::All(x, constant(axes)) >> reduced(tosa::reduce_all)),
    rule<"any">(tf::Any(x, constant(axes)) >> reduced(tosa::reduce_any)),
    rule<"mean">(tf::Mean(x, constant(axes)) >> tosa::mul(reduced(tosa::reduce_sum), 1.0 / reduced_count))
        .when(dtype_of(x) == DType::f32),

    rule<"arg-max">(tf::ArgMax(x, constant(axis)) >> first_largest(x)),
    rule<"arg-min">(tf::ArgMin(x, constant(axis)) >> first_largest(tosa::negate(x))).when(is_float(x)),
    // The complement reverses the order as negation does, but cannot overflow.
    rule<"integer-arg-min">(tf::ArgMin(x, constant(axis)) >> first_largest(tosa::bitwise_not(x)))
        .when(is_integer(x)));

}  // namespace graft::rules::detail
