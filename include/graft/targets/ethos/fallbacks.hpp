// How Ethos-U55 does without the shifts, casts and convolutions that it lacks.
#pragma once

#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::ethos {

using int8::halved_up;
using int8::shifted;

// clang-format off
/// -1 where `x` is negative, and else 0.
inline constexpr auto sign_fill = phrase<"sign_fill">(x)(tosa::maximum(tosa::minimum(x, 0), -1));

/// `x * 2^(32 - n)` in 32 bits. One shift could not be that long.
inline constexpr auto shifted_out = phrase<"shifted_out">(x, n)(
    tosa::logical_left_shift(tosa::logical_left_shift(x, 1), tosa::sub(31, n)));

inline constexpr auto u55_fallbacks = rule_table(
    rule<"dense-as-matmul">(
        tosa::conv2d(x, w, bias, p, q, attr<"pad"> = ints(0, 0, 0, 0), attr<"stride"> = ints(1, 1))
        >> let(n = dim_of(x, 3),
               columns = transposed(tosa::reshape(w, ints(1, dim_of(w, 0), n)), ints(0, 2, 1)),
               total = tosa::matmul(tosa::reshape(x, ints(1, size_before(x, 3), n)), columns, p, q),
               tosa::add(as_result(total), bias)))
        .when(dtype_of(x) == DType::i8 && size_between(w, 1, 3) == 1 && !is_constant(w)),
    // Rounding has added the highest of the bits that are shifted out.
    rule<"floor-shift-by-rounding">(tosa::arithmetic_right_shift(x, n, attr<"round"> = false)
        >> tosa::add(halved_up(x, n), sign_fill(shifted_out(x, n))))
        .when(dtype_of(x) == DType::i32),
    rule<"logical-shift-by-arithmetic">(tosa::logical_right_shift(x, n)
        >> tosa::sub(tosa::arithmetic_right_shift(x, n), shifted_out(sign_fill(x), n)))
        .when(dtype_of(x) == DType::i32),
    rule<"wrap-by-shifts">(tosa::cast(x)
        >> let(bits = if_else(dtype_of(result) == DType::i8, 24, 16),
               shifted(tosa::logical_left_shift(as_i32(x), bits), 0, bits, 0, dtype_of(result))))
        .when(is_i8_or_i16(result) && dtype_of(x) != dtype_of(result) &&
              (dtype_of(x) == DType::i32 || dtype_of(x) == DType::i16)),
    rule<"complement-by-subtracting">(tosa::bitwise_not(x) >> tosa::sub(-1, x))
        .when(dtype_of(x) == DType::i32 || is_i8_or_i16(x)));
// clang-format on

}  // namespace graft::rules::detail::ethos
