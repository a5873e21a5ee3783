// Lowers int8 softmax, with each rounding of TFLite's fixed-point kernel.
#pragma once

#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::int8 {

/// One byte, less 128, of the exponential of each distance from a row's maximum, which is at index 127.
inline Tensor exponential_bytes(double step, int byte) {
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
}

template <Element T>
Value single(Builder& b, T number) {
  return b.constant(Tensor::of<T>({1}, {number}));
}

/// `(value - from_zero) / 2^bits + to_zero`, rounded once and saturated.
inline Value shifted(Builder& b, Value value, Int from_zero, int bits, DType to, Int to_zero = 0) {
  return tosa::rescale(b,
                       value,
                       single(b, 1 << 30),
                       single(b, static_cast<std::int8_t>(30 + bits)),
                       b.constant(Tensor::splat(Type(value.dtype(), {1}), from_zero)),
                       b.constant(Tensor::splat(Type(to, {1}), to_zero)),
                       attr<"to"> = to);
}

inline Value fraction_product(Builder& b, Value left, Value right) {
  return tosa::mul(b, left, right, single(b, std::int8_t{31}));
}

/// `exp(step * (logits - their maximum))` with 31 fractional bits. A table holds only bytes.
inline Value exponentials(Builder& b, Value logits, double step) {
  const Value largest = tosa::reduce_max(b, logits, attr<"axis"> = logits.rank() - 1);
  const Value distance =
      tosa::sub(b, shifted(b, logits, 0, 0, DType::i32), shifted(b, largest, 0, 0, DType::i32));
  const Value index = shifted(b, distance, 0, 0, DType::i8, INT8_MAX);
  const auto part = [&](int byte, int bits) {
    return shifted(
        b, tosa::table(b, index, b.constant(exponential_bytes(step, byte))), -128, -bits, DType::i32);
  };
  Value total = tosa::logical_left_shift(b, part(3, 0), 24);
  for (const int byte : {2, 1, 0}) {
    total = tosa::add(b, total, part(byte, 8 * byte));
  }
  return total;
}

/// `1 / (2 * half)` for `half` from 0.5 to 1, both with 31 fractional bits: three of Newton's steps towards
/// `1 / half`, with 29, from the line `48/17 - 32/17 * half`.
inline Value reciprocal(Builder& b, Value half) {
  constexpr Int unit = Int{1} << 29;
  const Value slope = single(b, static_cast<std::int32_t>(-((32 * unit) + 8) / 17));
  Value guess = tosa::add(b, fraction_product(b, half, slope), ((48 * unit) + 8) / 17);
  for (int step = 0; step < 3; ++step) {
    const Value error = tosa::sub(b, unit, fraction_product(b, half, guess));
    guess = tosa::add(b, guess, tosa::logical_left_shift(b, fraction_product(b, guess, error), 2));
  }
  // Twice the guess, saturated.
  return tosa::add(b, tosa::minimum(b, guess, 2 * unit), tosa::minimum(b, guess, (2 * unit) - 1));
}

/// Each exponential over their sum, in 256ths. The sum has 19 fractional bits, and is normalised first.
inline Value probabilities(Builder& b, Value logits, double step) {
  const Value powers = exponentials(b, logits, step);
  const Value sum = tosa::reduce_sum(
      b, tosa::arithmetic_right_shift(b, powers, 12, attr<"round"> = true), attr<"axis"> = logits.rank() - 1);
  const Value headroom = tosa::clz(b, sum);
  const Value inverse = reciprocal(b, tosa::logical_left_shift(b, sum, tosa::sub(b, headroom, 1)));
  const Value share =
      tosa::arithmetic_right_shift(b, fraction_product(b, powers, inverse), tosa::sub(b, 12, headroom));
  return shifted(b, share, 0, 23, DType::i8, INT8_MIN);
}

/// Declines any other quantisation, as TFLite does.
inline constexpr auto counts_256ths = function<"counts_256ths">([](Value v) {
  if (zero(v) != INT8_MIN || std::abs((wide_scale(v) * 256) - 1) > 0.001) {
    decline("an int8 softmax must have the scale 1/256 and the zero point -128, but gives ", v.type());
  }
  return true;
});

inline constexpr auto beta = var<"beta">;

inline constexpr auto softmax = rule_table(
    rule<"int8-softmax">(tfl::softmax(x, attr<"beta"> = beta) >>
                         [](Builder& b, auto m) {
                           const Value logits = quant::scast(b, m[x]);
                           const double step = static_cast<float>(m[beta]) * wide_scale(m[x]);
                           return quant::scast(b,
                                               probabilities(b, logits, step),
                                               attr<"quantization"> = m.op().result().type().quantization());
                         })
        .when(on_int8)
        .when(counts_256ths(result)));

}  // namespace graft::rules::detail::int8
