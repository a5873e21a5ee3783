// Lowers int8 softmax, with each rounding of TFLite's fixed-point kernel.
#pragma once

#include "graft/rules/lower/reduce.hpp"
#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::int8 {

/// One byte, less 128, of the exponential of each distance from a row's maximum, which is at index 127.
inline constexpr auto exponential_bytes =
    function<"exponential_bytes">([](Value logits, double beta, Int byte) {
      require(0 <= byte && byte < 4, "an i32 has no byte ", byte);
      const double step = static_cast<float>(beta) * wide_scale(logits);
      const double fine_step = std::min(std::ldexp(step, 26), double{INT32_MAX});
      if (!(fine_step > 1)) {
        decline("TFLite has no softmax whose beta times its input's scale is ", step);
      }
      const Factor factor = Factor::of(fine_step);
      return fixed::table_of([&](Int index) {
        const Int distance = (index - INT8_MAX) * (Int{1} << (31 - factor.shift));
        const bool counts = distance >= -(Int{31} << 26);
        const Int power = counts ? fixed::exponential(fixed::product(distance, factor.multiplier)) : 0;
        return ((power >> (8 * byte)) & 255) - 128;
      });
    });

/// Declines any other quantisation, as TFLite does.
inline constexpr auto counts_256ths = function<"counts_256ths">([](Value v) {
  if (zero(v) != INT8_MIN || std::abs((wide_scale(v) * 256) - 1) > 0.001) {
    decline("an int8 softmax must have the scale 1/256 and the zero point -128, but gives ", v.type());
  }
  return true;
});

/// 1 with 29 fractional bits.
inline constexpr Int newton_one = Int{1} << 29;

// clang-format off
/// `(x - p) / 2^bits + q`, rounded once and saturated.
inline constexpr auto shifted = phrase<"shifted">(x, p, bits, q, dtype)(
    let(z = x,
        tosa::rescale(z, single(1 << 30, DType::i32), single(30 + bits, DType::i8), single(p, dtype_of(z)),
                      single(q, dtype), attr<"to"> = dtype)));

inline constexpr auto fraction_product = phrase<"fraction_product">(x, y)(
    tosa::mul(x, y, single(31, DType::i8)));

/// Byte `n` of the exponential at each index `i`, moved up by so many bits. A table holds only bytes.
inline constexpr auto exponential_part = phrase<"exponential_part">(i, x, beta, n, bits)(
    shifted(tosa::table(i, exponential_bytes(x, beta, n)), -128, -bits, 0, DType::i32));

/// `exp(beta * (x - its maximum))` with 31 fractional bits.
inline constexpr auto exponentials = phrase<"exponentials">(x, beta)(
    let(z = stored(x),
        distance = tosa::sub(shifted(z, 0, 0, 0, DType::i32), shifted(max_last(z), 0, 0, 0, DType::i32)),
        i = shifted(distance, 0, 0, INT8_MAX, DType::i8),
        fold(total.from(tosa::logical_left_shift(exponential_part(i, x, beta, 3, 0), 24)),
             n.in(ints(2, 1, 0)),
             tosa::add(total, exponential_part(i, x, beta, n, 8 * n)))));

inline constexpr auto newton_step = phrase<"newton_step">(y, x)(
    let(rest = tosa::sub(newton_one, fraction_product(x, y)),
        tosa::add(y, tosa::logical_left_shift(fraction_product(y, rest), 2))));

/// `1 / (2 * x)` for `x` from 0.5 to 1, both with 31 fractional bits: three of Newton's steps towards
/// `1 / x`, with 29, from the line `48/17 - 32/17 * x`.
inline constexpr auto half_reciprocal = phrase<"half_reciprocal">(x)(
    let(rough = tosa::add(fraction_product(x, single(-((32 * newton_one) + 8) / 17, DType::i32)),
                          ((48 * newton_one) + 8) / 17),
        z = fold(y.from(rough), i.in(range_of(0, 3)), newton_step(y, x)),
        // Twice that, saturated.
        tosa::add(tosa::minimum(z, 2 * newton_one), tosa::minimum(z, (2 * newton_one) - 1))));

inline constexpr auto softmax = rule_table(
    // Each exponential over their sum, in 256ths. The sum has 19 fractional bits, and is normalised first.
    rule<"int8-softmax">(tfl::softmax(x, attr<"beta"> = beta)
        >> let(z = exponentials(x, beta),
               total = sum_last(tosa::arithmetic_right_shift(z, 12, attr<"round"> = true)),
               headroom = tosa::clz(total),
               d = tosa::logical_left_shift(total, tosa::sub(headroom, 1)),
               share = tosa::arithmetic_right_shift(fraction_product(z, half_reciprocal(d)),
                                                    tosa::sub(12, headroom)),
               like_result(shifted(share, 0, 23, INT8_MIN, DType::i8))))
        .when(is_quantized(x))
        .when(counts_256ths(result)));
// clang-format on

}  // namespace graft::rules::detail::int8
