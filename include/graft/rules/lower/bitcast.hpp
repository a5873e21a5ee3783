// Lowers Bitcast. TOSA cannot reinterpret bytes, so integers are shifted apart or together, and the fields of
// a float are worked out by exact arithmetic. That cannot tell one NaN from another.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "graft/rules/lower/math.hpp"
#include "graft/rules/lower/reduce.hpp"

namespace graft::rules::detail {

// How a float is laid out. `integer` is as wide, and `top` is the exponent of infinity and NaN.
GRAFT_RECORD(FloatFormat, (DType, integer), (std::int64_t, fraction_bits), (std::int64_t, bias),
             (std::int64_t, top));

inline constexpr auto float_format = extractor<"float_format">([](Value v) {
  if (v.dtype() != DType::f16 && v.dtype() != DType::f32) {
    decline("TOSA has no float of the type ", v.dtype());
  }
  return v.dtype() == DType::f16 ? FloatFormat{DType::i16, 10, 15, 31}
                                 : FloatFormat{DType::i32, 23, 127, 255};
});

/// Two to the power of each exponent, in f32.
inline constexpr auto powers_of_two = function<"powers_of_two">([](const Ints& exponents) {
  std::vector<double> numbers;
  for (const std::int64_t power : exponents) {
    numbers.push_back(std::exp2(static_cast<double>(power)));
  }
  return Tensor::of({std::ssize(numbers)}, numbers).cast(DType::f32);
});

inline constexpr auto bit_width = function<"bit_width">(
    [](ElementKind kind) { return static_cast<std::int64_t>(8 * byte_width(kind.dtype)); });

// clang-format off
inline constexpr auto ieee = record<"ieee", FloatFormat>;

inline constexpr auto normal_exponents = phrase<"normal_exponents">(bias)(range_of(1 - bias, bias + 1));

/// The bits of a finite `x` from zero up, in a format whose exponent field counts in steps of `unit`. `i` is
/// that field less one, and 0 for a subnormal too: the leading bit of a normal number adds the one.
inline constexpr auto magnitude_bits = phrase<"magnitude_bits">(x, unit, bias)(
    let(table = powers_of_two(normal_exponents(bias)),
        i = tosa::maximum(tosa::sub(tf::Bucketize(x, attr<"boundaries"> = table), 1), 0),
        factors = powers_of_two(each(n.in(normal_exponents(bias)), 1 - n)),
        tosa::add(tosa::mul(i, unit), as_i32(tosa::mul(tosa::mul(x, tf::Gather(factors, i)), unit / 2)))));

/// Where the parts of a wide integer start, in its type.
inline constexpr auto part_offsets = phrase<"part_offsets">(x, y, dtype)(
    cast_to(each(i.in(range_of(0, bit_width(x) / bit_width(y))), i * bit_width(y)), dtype));

inline constexpr auto bitcasts = rule_table(
    rule<"bitcast-twice">(tf::Bitcast(tf::Bitcast(x)) >> x)
        .when(dtype_of(x) == dtype_of(result) && same_shape(x, result))
        .priority(1),
    rule<"bitcast-to-same">(tf::Bitcast(x) >> cast_back(x))
        .when(dtype_of(x) == dtype_of(result) ||
              (is_integer(x) && is_integer(result) && bit_width(x) == bit_width(result))),
    rule<"bitcast-to-parts">(tf::Bitcast(x)
        >> cast_back(tosa::arithmetic_right_shift(tf::ExpandDims(x, -1),
                                                  part_offsets(x, result, dtype_of(x)))))
        .when(is_integer(x) && is_integer(result) && bit_width(x) > bit_width(result)),
    // An i64 is refused, as it would be narrowed to half of its bits.
    rule<"bitcast-from-parts">(tf::Bitcast(x)
        >> let(z = tosa::bitwise_and(as_i32(x), power_of_two(bit_width(x)) - 1),
               p = part_offsets(result, x, DType::i32),
               cast_back(as_result(sum_last(tosa::logical_left_shift(z, p))))))
        .when(is_integer(x) && is_integer(result) && bit_width(x) < bit_width(result) &&
              bit_width(result) <= 32),

    rule<"bitcast-from-float">(tf::Bitcast(x.as(float_format(ieee)))
        >> let(y = as_f32(x),
               z = tosa::abs(y),
               unit = power_of_two(ieee.fraction_bits),
               is_sound = tosa::greater(infinity, z),
               rest = tosa::mul(as_i32(tosa::logical_not(is_number(z))), unit / 2),
               bits = tosa::select(is_sound, magnitude_bits(tosa::select(is_sound, z, 0), unit, ieee.bias),
                                   tosa::add(rest, ieee.top * unit)),
               sign = tosa::logical_left_shift(as_i32(has_sign_bit(y)), bit_width(x) - 1),
               tf::Bitcast(cast_to(tosa::bitwise_or(sign, bits), ieee.integer),
                           attr<"type"> = dtype_of(result))))
        .when(dtype_of(x) != dtype_of(result))
        .warns("the bits of a float are worked out by arithmetic, so every NaN gives those of the quiet one")
        .exact_if(Assumption::finite),
    rule<"bitcast-to-float">(tf::Bitcast(x).as(float_format(ieee))
        >> let(bits = as_i32(tf::Bitcast(x, attr<"type"> = ieee.integer)),
               unit = power_of_two(ieee.fraction_bits),
               exponent = tosa::bitwise_and(tosa::logical_right_shift(bits, ieee.fraction_bits), ieee.top),
               rest = tosa::mul(as_f32(tosa::bitwise_and(bits, unit - 1)), 1.0 / unit),
               i = tosa::minimum(tosa::maximum(tosa::sub(exponent, 1), 0), ieee.top - 2),
               y = tosa::mul(tosa::select(tosa::equal(exponent, 0), rest, tosa::add(rest, 1)),
                             tf::Gather(powers_of_two(normal_exponents(ieee.bias)), i)),
               excess = tosa::select(tosa::equal(rest, 0), scalar_of(infinity, DType::f32),
                                     scalar_of(not_a_number, DType::f32)),
               z = tosa::select(tosa::equal(exponent, ieee.top), excess, y),
               cast_back(tosa::select(tosa::greater(0, bits), tosa::negate(z), z))))
        .when(is_integer(x))
        .within(0));
// clang-format on

}  // namespace graft::rules::detail
