// Lowers the ops that normalise quantised rows, with each rounding of TFLite's fixed-point kernels.
#pragma once

#include "graft/rules/lower/reduce.hpp"
#include "graft/rules/tfl/int8/curves.hpp"
#include "graft/rules/tfl/int8/newton.hpp"

namespace graft::rules::detail::int8 {

/// From the steps of a byte, times beta, to 26 fractional bits.
inline Factor exponent_factor(Value logits, double beta) {
  const double step = static_cast<float>(beta) * wide_scale(logits);
  const double fine_step = std::min(std::ldexp(step, 26), double{INT32_MAX});
  if (!(fine_step > 1)) {
    decline("TFLite has no softmax whose beta times its input's scale is ", step);
  }
  return Factor::of(fine_step);
}

/// The exponential of each distance from a row's maximum, which is at index 127, is `low - 65536 * high` for
/// two i16. This is one of their bytes, from the lowest on. The lower of each two is stored less 128.
inline constexpr auto exponential_bytes =
    function<"exponential_bytes">([](Value logits, double beta, Int byte) {
      require(0 <= byte && byte < 4, "an i32 has no byte ", byte);
      const Factor factor = exponent_factor(logits, beta);
      return fixed::table_of([&](Int index) {
        const Int distance = (index - INT8_MAX) * (Int{1} << (31 - factor.shift));
        const bool counts = distance >= -(Int{31} << 26);
        const Int power = counts ? fixed::exponential(fixed::product(distance, factor.multiplier)) : 0;
        const Int low = static_cast<std::int16_t>(power);
        const Int half = byte < 2 ? low : (low - power) >> 16;
        return byte % 2 == 0 ? (half & 255) - 128 : half >> 8;
      });
    });

/// Rows of two logits that are quantised as `logits` are: each byte, and `other`.
inline constexpr auto pairs_with = function<"pairs_with">([](Value logits, Int other) {
  Ints rows;
  for (Int level = INT8_MIN; level <= INT8_MAX; ++level) {
    rows.insert(rows.end(), {level, other});
  }
  return Tensor::of<Int>({256, 2}, rows).cast(DType::i8).with(signed_view(logits.type()).quantization());
});

/// Declines where TFLite does.
inline constexpr auto has_exponents = function<"has_exponents">(
    [](Value logits, double beta) { return exponent_factor(logits, beta).multiplier != 0; });

// The factor of `exponent_factor`, and the lowest distance from the maximum that counts.
GRAFT_RECORD(Exponents, (Int, multiplier), (Int, raise), (Int, lowest));

inline constexpr auto exponents_of = extractor<"exponents_of">([](Value logits) {
  const Factor factor = exponent_factor(logits, 1);
  return Exponents{.multiplier = factor.multiplier,
                   .raise = factor.raise(),
                   .lowest = -((Int{31} << 26) >> factor.raise())};
});

/// Declines unless a result has so many steps to a unit and that zero point, as TFLite does.
inline constexpr auto has_levels = function<"has_levels">([](Value v, Int steps, Int zero_point) {
  if (zero(v) != zero_point || std::abs((wide_scale(v) * static_cast<double>(steps)) - 1) > 0.001) {
    decline("the result must have the scale 1/", steps, " and the zero point ",
            v.type().quantization().zero_point() - zero(v) + zero_point, ", but is ", v.type());
  }
  return true;
});

/// An int16 softmax has tables of `exp` from -10 to 0, and of `1 / (1 + x)` from 0 to 1.
inline constexpr double int16_range = 65535;

inline constexpr auto decay_factor = function<"decay_factor">([](Value logits, double beta) {
  if (beta < 0) {
    decline("TFLite has no softmax with a negative beta");
  }
  return listed(Factor::of(scale(logits) * static_cast<float>(beta) / (10 / int16_range)));
});

inline constexpr auto decay_table = function<"decay_table">([] {
  const auto curve = [](double real) { return std::exp(real); };
  return Tensor::of<std::int16_t>(
      {513}, fixed::knots_of(10 / int16_range * -int16_range, 0.0, 2 / int16_range, curve));
});

inline constexpr auto reciprocal_table = function<"reciprocal_table">([] {
  const auto curve = [](double real) { return 1 / (1 + real); };
  return Tensor::of<std::int16_t>(
      {513}, fixed::knots_of(0.0, 1 / int16_range * int16_range, 2 / int16_range, curve));
});

// clang-format off
inline constexpr auto in_exponents = record<"in_exponents", Exponents>;

/// How far each stored value lies from its row's maximum, in i32.
inline constexpr auto from_peak = phrase<"from_peak">(x)(
    let(z = stored(x),
        tosa::sub(shifted(z, 0, 0, 0, DType::i32), shifted(max_last(z), 0, 0, 0, DType::i32))));

/// One half of the exponential at each index `i`, from byte `n` and the next. A table holds only bytes, and
/// small NPUs join two in one step if the result has 16 bits.
inline constexpr auto exponential_half = phrase<"exponential_half">(i, x, beta, n)(
    let(low = shifted(tosa::table(i, exponential_bytes(x, beta, n)), -128, 0, 0, DType::i32),
        high = shifted(tosa::table(i, exponential_bytes(x, beta, n + 1)), 0, -8, 0, DType::i32),
        as_i32(shifted(tosa::add(high, low), 0, 0, 0, DType::i16))));

/// `exp(beta * distance)` with 31 fractional bits, for the distances of the bytes `x` from their peak.
inline constexpr auto exponentials = phrase<"exponentials">(distance, x, beta)(
    let(i = shifted(distance, 0, 0, INT8_MAX, DType::i8),
        tosa::sub(exponential_half(i, x, beta, 0), tosa::mul(exponential_half(i, x, beta, 2), 65536))));

/// With 19 fractional bits.
inline constexpr auto sum_of_fractions = phrase<"sum_of_fractions">(x)(sum_last(halved_up(x, 12)));

/// Each exponential over their sum, with so many fractional bits. In a long row the shift may be above 31,
/// and then the share is 0 or less, which saturates.
inline constexpr auto shares_of = phrase<"shares_of">(x, beta, bits)(
    let(z = exponentials(from_peak(x), x, beta),
        total = sum_of_fractions(z),
        headroom = tosa::clz(total),
        share = fraction_product(z, half_reciprocal(to_the_top(total, headroom))),
        n = tosa::sub(43 - bits, headroom),
        kept = tosa::minimum(n, 31),
        if_else(dim_of(x, -1) < 512, halved_up(share, n),
                tosa::add(halved_up(share, kept), tosa::sub(kept, n)))));

/// The first of two shares, if the logits differ by `sign` times 0 to 255; else that of two equal ones.
inline constexpr auto share_on_one_side = phrase<"share_on_one_side">(x, sign)(
    let(other = if_else(sign > 0, INT8_MIN, INT8_MAX),
        i = tosa::conv2d(tosa::reshape(stored(x), ints(1, 1, size_of(x) / 2, 2)),
                         tosa::reshape(as_i8(ints(1, -1, -1, 1)), ints(2, 1, 1, 2)),
                         filled(ints(2), other, DType::i32), attr<"pad"> = ints(0, 0, 0, 0),
                         attr<"stride"> = ints(1, 1)),
        z = tfl::softmax(pairs_with(x, other), attrs_of(result), attr<"output_type"> = DType::i8,
                         attr<"quantization"> = level_quantization(result)),
        table = flattened(slice_along(stored(z), 1, 0, 1)),
        shifted(tosa::table(shifted(i, 0, 0, 0, DType::i8), table), 0, 0, 0, DType::i32)));

/// `x * 2^n`, rounded down, for `n` of either sign.
inline constexpr auto shifted_either_way = phrase<"shifted_either_way">(x, n)(
    tosa::logical_right_shift(tosa::logical_left_shift(x, tosa::maximum(n, 0)),
                              tosa::maximum(tosa::negate(n), 0)));

inline constexpr auto softmax = rule_table(
    // The shares of two depend on their difference alone. Equal ones are stored as 0.
    rule<"int8-softmax-of-two">(tfl::softmax(x, attr<"beta"> = beta)
        >> let(total = tosa::add(share_on_one_side(x, 1), share_on_one_side(x, -1)),
               like_result(as_result(shifted(total, 0, 0, 0, DType::i8)))))
        .when(is_quantized(x) && is_byte(result) && dim_of(x, -1) == 2 && !is_constant(x))
        .when(has_levels(result, 256, INT8_MIN) && has_exponents(x, beta)),
    // TFLite looks at the result's quantisation only if that is int8.
    rule<"int8-softmax">(tfl::softmax(x, attr<"beta"> = beta)
        >> like_result(if_else(is_byte(result), shifted(shares_of(x, beta, 8), 0, 0, INT8_MIN, DType::i8),
                               saturated_to(tosa::add(shares_of(x, beta, 16), INT16_MIN), DType::i16))))
        .when(is_quantized(x) && is_byte(x))
        .when(dtype_of(result) != DType::i8 || has_levels(result, 256, INT8_MIN)),
    rule<"int16-softmax">(tfl::softmax(x, attr<"beta"> = beta)
        >> let(d = scaled_total(from_peak(x), decay_factor(x, beta), UINT16_MAX, no_zero(), DType::i32),
               z = interpolated(saturated_to(tosa::add(d, INT16_MAX), DType::i16), decay_table(), DType::i32),
               total = sum_last(z),
               headroom = tosa::clz(total),
               i = saturated_to(tosa::sub(halved_up(to_the_top(total, headroom), 14), 3 << 15), DType::i16),
               share = tosa::mul(z, interpolated(i, reciprocal_table(), DType::i32)),
               like_result(saturated_to(halved_up(share, tosa::sub(31, headroom)), DType::i16))))
        .when(dtype_of(x) == DType::i16 && has_levels(result, 32768, 0)),
    // The result saturates below -16, so an exponent is held to -17, where the difference cannot overflow.
    rule<"int8-log-softmax">(tfl::log_softmax(x.when(is_quantized(x)).as(exponents_of(in_exponents)))
        >> let(d = from_peak(x),
               exponent = times_fraction(tosa::logical_left_shift(d, in_exponents.raise),
                                         in_exponents.multiplier),
               z = tosa::select(tosa::greater_equal(d, in_exponents.lowest),
                                tosa::maximum(exponent, -(17 << 26)), -(17 << 26)),
               excess = tosa::sub(z, fixed_logarithm(sum_of_fractions(exponentials(d, x, 1.0)))),
               like_result(shifted(halved_away(excess, 22), 0, 0, INT8_MAX, DType::i8))))
        .when(has_levels(result, 16, INT8_MAX)),
    // `n` pairs of bits bring the sum of squares between 2^27 and 2^29. The result has 7 fractional bits,
    // which int8 takes from the last shift as far as it can.
    rule<"int8-l2-normalization">(tfl::l2_normalization(x, fused = activation)
        >> let(z = centred(x),
               total = tosa::maximum(sum_last(tosa::mul(z, z)), 1),
               n = tosa::arithmetic_right_shift(tosa::sub(tosa::clz(total), 3), 1),
               rough = inverse_root(shifted_either_way(total, tosa::add(n, n))),
               factor = tosa::select(tosa::greater(total, 1),
                                     tosa::logical_left_shift(rough, tosa::maximum(tosa::sub(n, 11), 0)),
                                     INT32_MAX),
               bits = tosa::maximum(tosa::sub(11, n), 0),
               last = if_else(is_u8(x), bits, tosa::maximum(tosa::sub(bits, 7), 0)),
               share = fraction_product(tosa::logical_left_shift(z, tosa::add(tosa::sub(last, bits), 7)),
                                        factor),
               like_result(activated(saturated_to(halved_away(share, last), DType::i8), activation))))
        .when(is_quantized(x) && has_levels(result, 128, 0)));
// clang-format on

}  // namespace graft::rules::detail::int8
