// Lowers reductions. TOSA reduces one axis at a time, and keeps it.
#pragma once

#include <cstdint>
#include <limits>

#include "graft/rules/lower/elementwise.hpp"

namespace graft::rules::detail {

inline constexpr auto lowest_finite = function<"lowest_finite">([](Value v) -> double {
  return v.dtype() == DType::f16 ? -65504.0F : std::numeric_limits<float>::lowest();
});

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

// clang-format off
inline constexpr auto has_elements = phrase<"has_elements">(x)(size_of(x) > 0);

/// How many elements of `x` each one of the result stands for.
inline constexpr auto reduced_count = phrase<"reduced_count">(x)(size_of(x) / size_of(result));

/// The sum in the shape of the result: by TensorFlow's op, and by TOSA's.
inline constexpr auto summed = phrase<"summed">(x, axes)(tf::Sum(x, axes, attrs_of(result)));
inline constexpr auto summed_by_axis = phrase<"summed_by_axis">(x, axes)(
    as_result(fold(y.from(x), axis.in(axes_of(x, axes)), tosa::reduce_sum(y, attr<"axis"> = axis))));

inline constexpr auto sum_last = phrase<"sum_last">(x)(tosa::reduce_sum(x, attr<"axis"> = rank_of(x) - 1));
inline constexpr auto max_last = phrase<"max_last">(x)(tosa::reduce_max(x, attr<"axis"> = rank_of(x) - 1));

/// Taking the largest logit away first keeps `exp` from overflowing.
inline constexpr auto below_peak = phrase<"below_peak">(x)(tosa::sub(x, max_last(x)));

inline constexpr auto first_largest = phrase<"first_largest">(x, axis)(
    cast_back(tosa::argmax(x, attr<"axis"> = axis_of(x, axis))));

/// TensorFlow's search starts from the lowest finite number, so NaN and -infinity tie with that.
inline constexpr auto at_least_lowest = phrase<"at_least_lowest">(x)(
    tosa::maximum(x, lowest_finite(x), attr<"nan_mode"> = "IGNORE"));

inline constexpr auto reductions = rule_table(
    rule<"reduce-nothing">(one_of(tf::Sum, tf::Mean, tf::Prod, tf::Max, tf::Min, tf::All, tf::Any)(x, _)
        >> full_of(empty_total(result)))
        .when(!has_elements(x)),
    rule<"sum">(tf::Sum(x, constant(axes)) >> summed_by_axis(x, axes)).when(has_elements(x) && !is_half(x)),
    rule<"prod">(tf::Prod(x, constant(axes))
        >> as_result(fold(y.from(x), axis.in(axes_of(x, axes)),
                          tosa::reduce_product(y, attr<"axis"> = axis))))
        .when(has_elements(x) && is_single(x))
        .exact_if(Assumption::mid_range),
    // TOSA reduces only floats by product.
    rule<"integer-prod">(tf::Prod(x, constant(axes))
        >> as_result(fold(y.from(x), axis.in(axes_of(x, axes)),
                          slice_along(tf::Cumprod(y, axis, attr<"reverse"> = true), axis, 0, 1))))
        .when(has_elements(x) && is_integer(x)),
    rule<"reduction">(first_op(x, constant(axes))
        >> as_result(fold(y.from(x), axis.in(axes_of(x, axes)), second_op(y, attr<"axis"> = axis))))
        .when(has_elements(x))
        .for_pairs(
            paired<"max">(tf::Max, tosa::reduce_max),
            paired<"min">(tf::Min, tosa::reduce_min),
            paired<"all">(tf::All, tosa::reduce_all),
            paired<"any">(tf::Any, tosa::reduce_any)),
    rule<"mean">(tf::Mean(x, constant(axes)) >> tosa::mul(summed_by_axis(x, axes), 1.0 / reduced_count(x)))
        .when(has_elements(x) && is_single(x)),
    // TensorFlow sums at 64 bits. Here each element is divided first, and the remainders are summed apart;
    // their sum fits for up to 46340 elements, and for more if the plain sum of magnitudes does.
    rule<"integer-mean">(tf::Mean(x, constant(axes))
        >> let(n = reduced_count(x),
               z = if_else(is_short(x), as_i32(x), x),
               rest = summed(tf::Mod(z, n), axes),
               rough = tosa::add(summed(tosa::intdiv(z, n), axes), tosa::intdiv(rest, n)),
               sign = tf::Sign(rough),
               // What is left takes one off the magnitude if it has the other sign.
               excess = tosa::select(tosa::greater(0, tosa::mul(sign, tf::Mod(rest, n))), sign, 0),
               tf::Cast(tosa::sub(rough, excess), attr<"DstT"> = dtype_of(x))))
        .when(has_elements(x) && is_integer(x))
        .exact_if(Assumption::no_overflow),

    rule<"l2-loss">(tf::L2Loss(x) >> tosa::mul(tf::Sum(squared(x), range_of(0, rank_of(x))), 0.5))
        .when(is_single(x))
        .exact_if(Assumption::mid_range),
    // The logarithm of Softmax would be -infinity wherever that underflows.
    rule<"log-softmax">(tf::LogSoftmax(x)
        >> let(z = below_peak(x), tosa::sub(z, tosa::log(sum_last(tosa::exp(z))))))
        .when(is_single(x))
        .exact_if(Assumption::unit_scale),

    rule<"arg-max">(tf::ArgMax(x, constant(axis)) >> first_largest(at_least_lowest(x), axis))
        .when(is_float(x)),
    rule<"arg-min">(tf::ArgMin(x, constant(axis)) >> first_largest(at_least_lowest(tosa::negate(x)), axis))
        .when(is_float(x)),
    rule<"boolean-arg-extreme">(one_of(tf::ArgMax, tf::ArgMin)(x, y)
        >> like(result)(cast_to(x, DType::i8), y))
        .when(is_bool(x)),
    rule<"integer-arg-max">(tf::ArgMax(x, constant(axis)) >> first_largest(x, axis)).when(is_integer(x)),
    // The complement reverses the order as negation does, but cannot overflow.
    rule<"integer-arg-min">(tf::ArgMin(x, constant(axis)) >> first_largest(tosa::bitwise_not(x), axis))
        .when(is_integer(x)));
// clang-format on

}  // namespace graft::rules::detail
