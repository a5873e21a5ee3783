// Brings TOSA ops to the element types that the profiles allow. What is left of u8 and i64 afterwards is
// only retyped, by passes/narrow.hpp.
#pragma once

#include <algorithm>

#include "graft/dialect/tosa/validate.hpp"
#include "graft/rules/common.hpp"

namespace graft::rules::detail {

inline constexpr auto is_u8 = function<"is_u8">([](ElementKind kind) { return kind.dtype == DType::u8; });
inline constexpr auto is_i32_or_i64 = function<"is_i32_or_i64">(
    [](ElementKind kind) { return kind.dtype == DType::i32 || kind.dtype == DType::i64; });

/// Whether TOSA allows the elements of an op's first operand there.
inline constexpr auto takes_its_input = function<"takes_its_input">(
    [](Op op) { return tosa::detail::legal_inputs(op).contains(operand_of(op, 0).dtype()); });

// clang-format off
inline constexpr auto as_i8 = phrase<"as_i8">(x)(cast_to(x, DType::i8));
inline constexpr auto as_i16 = phrase<"as_i16">(x)(cast_to(x, DType::i16));

inline constexpr auto narrow_integers = rule_table(
    rule<"widen-unary">(
        one_of(tosa::abs, tosa::negate, tosa::reduce_sum, tosa::reduce_max, tosa::reduce_min)(x)
        >> cast_back(like(result)(as_i32(x))))
        .when(is_short(x) && !takes_its_input(result)),
    rule<"widen-binary">(
        one_of(tosa::add, tosa::sub, tosa::mul, tosa::intdiv, tosa::maximum, tosa::minimum, tosa::equal,
               tosa::greater, tosa::greater_equal, tosa::arithmetic_right_shift)(x, y)
        >> cast_back(like(result)(as_i32(x), as_i32(y))))
        .when(is_short(x) && !takes_its_input(result)),
    rule<"widen-product">(tosa::mul(x, y) >> cast_back(tosa::mul(x, y, attr<"to"> = DType::i32)))
        .when(is_i8_or_i16(result)),
    // These take i16, but not i32.
    rule<"widen-bytes">(one_of(tosa::clamp, tosa::argmax, tosa::max_pool2d, tosa::avg_pool2d)(x)
        >> cast_back(like(result)(as_i16(x))))
        .when(is_u8(x)),
    rule<"widen-resized-bytes">(tosa::resize(x, y, z, w, attr<"mode"> = "NEAREST_NEIGHBOR")
        >> cast_back(like(result)(as_i16(x), y, z, w)))
        .when(is_u8(x)));

inline constexpr auto missing_casts = rule_table(
    rule<"zero-extend">(tosa::cast(x) >> cast_back(tosa::bitwise_and(as_i32(as_i8(x)), 255)))
        .when(is_u8(x) && (is_float(result) || is_i32_or_i64(result) || dtype_of(result) == DType::i16)),
    rule<"saturate-to-bytes">(tosa::cast(x) >> cast_back(as_i32(clamped(x, 0, 255))))
        .when(is_float(x) && is_u8(result)),
    rule<"boolean-through-i8">(tosa::cast(x) >> cast_back(as_i8(x))).when(is_bool(x) && is_float(result)),
    rule<"boolean-by-comparing">(tosa::cast(x) >> tosa::logical_not(tosa::equal(x, 0)))
        .when(is_float(x) && is_bool(result)),

    rule<"gather-booleans">(tosa::gather(x, i) >> cast_back(tosa::gather(as_i8(x), i))).when(is_bool(x)),
    rule<"scatter-booleans">(tosa::scatter(x, i, y) >> cast_back(tosa::scatter(as_i8(x), i, as_i8(y))))
        .when(is_bool(x)),
    rule<"widen-indices">(one_of(tosa::gather, tosa::scatter)(x, i, many(ys))
        >> like(result)(x, as_i32(i), ys))
        .when(!is_i32_or_i64(i)));

/// The ops that TOSA has for floats, but not for all integers, in terms of those that it has.
inline constexpr auto wide_integers = rule_table(
    rule<"clamp-as-extrema">(clamped(x, low, high) >> tosa::minimum(tosa::maximum(x, low), high))
        .when(is_i32_or_i64(x)),
    rule<"argmax-of-matches">(tosa::argmax(x)
        >> like(result)(as_i8(tosa::equal(x, tosa::reduce_max(x, attrs_of(result))))))
        .when(is_i32_or_i64(x)),
    // The two halves multiplied, and then the odd element, if there is one.
    rule<"product-by-halves">(tosa::reduce_product(x, attr<"axis"> = axis)
        >> let(n = dim_of(x, axis) / 2,
               z = tosa::mul(slice_along(x, axis, 0, n), slice_along(x, axis, n, n)),
               rest = slice_along(x, axis, 2 * n, dim_of(x, axis) % 2),
               like(result)(tosa::concat(z, rest, attr<"axis"> = axis))))
        .when(is_integer(x) && dim_of(x, axis) > 1),
    rule<"matmul-as-sum-of-products">(tosa::matmul(x, y)
        >> as_result(tosa::reduce_sum(
               tosa::mul(tosa::reshape(cast_back(x), ints(shape_of(x), 1)),
                         tosa::reshape(cast_back(y), ints(dim_of(y, 0), 1, dim_of(y, 1), dim_of(y, 2)))),
               attr<"axis"> = 2)))
        .when(is_integer(x) && dtype_of(x) != DType::i8 && dtype_of(result) != DType::i48));
// clang-format on

}  // namespace graft::rules::detail
