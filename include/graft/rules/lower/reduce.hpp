// Lowers reductions. TOSA reduces one axis at a time, and keeps it.
#pragma once

#include <cstdint>
#include <limits>

#include "graft/rules/lower/elementwise.hpp"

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

/// What a reduction gives for no elements.
inline constexpr auto empty_total = function<"empty_total">([](Op op) {
  const Type scalar(op.result().dtype(), {});
  const bool whole = dtypes::integers.contains(scalar.dtype());
  if (op.is(tf::Max) || op.is(tf::Min)) {
    const double least = whole ? tosa::detail::integer_range(scalar.dtype()).low : -infinity;
    const double most = whole ? tosa::detail::integer_range(scalar.dtype()).high : infinity;
    return Tensor::splat(scalar, op.is(tf::Max) ? least : most);
  }
  const double one_or_zero = op.is(tf::Prod) || op.is(tf::All) ? 1 : 0;
  return Tensor::splat(scalar, op.is(tf::Mean) && !whole ? not_a_number : one_or_zero);
});

// TensorFlow sums integers at 64 bits for a mean. Here each element is divided first, and the remainders are
// summed apart; their sum fits for up to 46340 elements, and for more if the plain sum of magnitudes does.
constexpr auto summed(Term auto value) { return tf::Sum(value, axes, attrs_of(result)); }
inline constexpr auto wide_terms = if_else(is_short(x), as_i32(x), x);
inline constexpr auto mean_rests = summed(tf::Mod(wide_terms, reduced_count));
inline constexpr auto rough_mean =
    tosa::add(summed(tosa::intdiv(wide_terms, reduced_count)), tosa::intdiv(mean_rests, reduced_count));
/// What is left takes one off the magnitude if it has the other sign.
inline constexpr auto mean_excess =
    tosa::select(tosa::greater(0, tosa::mul(tf::Sign(rough_mean), tf::Mod(mean_rests, reduced_count))),
                 tf::Sign(rough_mean), 0);

inline constexpr auto has_elements = size_of(x) > 0;
inline constexpr auto last_axis = attr<"axis"> = rank_of(x) - 1;
inline constexpr auto below_peak = tosa::sub(x, tosa::reduce_max(x, last_axis));

inline constexpr auto reductions = rule_table(
    rule<"reduce-nothing">(one_of(tf::Sum, tf::Mean, tf::Prod, tf::Max, tf::Min, tf::All, tf::Any)(x, _) >>
                           full_of(empty_total(result)))
        .when(!has_elements),
    rule<"sum">(tf::Sum(x, constant(axes)) >> reduced(tosa::reduce_sum)).when(has_elements && !is_half(x)),
    rule<"prod">(tf::Prod(x, constant(axes)) >> reduced(tosa::reduce_product))
        .when(has_elements&& is_single(x)),
    // TOSA reduces only floats by product.
    rule<"integer-prod">(
        tf::Prod(x, constant(axes)) >>
        as_result(fold(y.from(x), axis.in(axes_of(x, axes)),
                       slice_along(tf::Cumprod(y, axis, attr<"reverse"> = true), axis, 0, 1))))
        .when(has_elements&& is_integer(x)),
    rule<"max">(tf::Max(x, constant(axes)) >> reduced(tosa::reduce_max)).when(has_elements),
    rule<"min">(tf::Min(x, constant(axes)) >> reduced(tosa::reduce_min)).when(has_elements),
    rule<"all">(tf::All(x, constant(axes)) >> reduced(tosa::reduce_all)).when(has_elements),
    rule<"any">(tf::Any(x, constant(axes)) >> reduced(tosa::reduce_any)).when(has_elements),
    rule<"mean">(tf::Mean(x, constant(axes)) >> tosa::mul(reduced(tosa::reduce_sum), 1.0 / reduced_count))
        .when(has_elements&& is_single(x)),
    rule<"integer-mean">(tf::Mean(x, constant(axes)) >>
                         tf::Cast(tosa::sub(rough_mean, mean_excess), attr<"DstT"> = dtype_of(x)))
        .when(has_elements&& is_integer(x))
        .exact_if(Assumption::no_overflow),

    rule<"l2-loss">(tf::L2Loss(x) >> tosa::mul(tf::Sum(tosa::mul(x, x), range_of(0, rank_of(x))), 0.5))
        .when(is_single(x)),
    // The logarithm of Softmax would be -infinity wherever that underflows.
    rule<"log-softmax">(tf::LogSoftmax(x) >>
                        tosa::sub(below_peak, tosa::log(tosa::reduce_sum(tosa::exp(below_peak), last_axis))))
        .when(is_single(x)),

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
