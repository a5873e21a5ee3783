// Lowers reductions. TOSA reduces one axis at a time, and keeps it.
#pragma once

#include <limits>

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// `x` reduced along each of `axes` by a TOSA op.
constexpr auto reduced(const std::derived_from<OpSpec> auto& reduce) {
  return as_result(fold(y.from(x), axis.in(axes_of(x, axes)), reduce(y, attr<"axis"> = axis)));
}

/// How many elements each result of a reduction stands for.
inline constexpr auto reduced_count = size_of(x) / size_of(result);

constexpr auto first_largest(Term auto value) {
  return cast_to(tosa::argmax(value, attr<"axis"> = axis_of(x, axis)), dtype_of(result));
}

inline constexpr auto lowest_finite = function<"lowest_finite">([](Value v) -> double {
  return v.dtype() == DType::f16 ? -65504.0F : std::numeric_limits<float>::lowest();
});

/// TensorFlow's search starts from the lowest finite number, so NaN and -infinity tie with that.
constexpr auto at_least_lowest(Term auto value) {
  return tosa::maximum(value, lowest_finite(x), attr<"nan_mode"> = "IGNORE");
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

    rule<"arg-max">(tf::ArgMax(x, constant(axis)) >> first_largest(at_least_lowest(x))).when(is_float(x)),
    rule<"arg-min">(tf::ArgMin(x, constant(axis)) >> first_largest(at_least_lowest(tosa::negate(x))))
        .when(is_float(x)),
    rule<"boolean-arg-extreme">(one_of(tf::ArgMax, tf::ArgMin)(x, y) >>
                                like(result)(cast_to(x, DType::i8), y))
        .when(is_bool(x)),
    rule<"integer-arg-max">(tf::ArgMax(x, constant(axis)) >> first_largest(x)).when(is_integer(x)),
    // The complement reverses the order as negation does, but cannot overflow.
    rule<"integer-arg-min">(tf::ArgMin(x, constant(axis)) >> first_largest(tosa::bitwise_not(x)))
        .when(is_integer(x)));

}  // namespace graft::rules::detail
