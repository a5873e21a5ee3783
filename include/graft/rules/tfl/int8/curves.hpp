// Lowers the curved functions of one quantised value, by tables.
#pragma once

#include <functional>
#include <numbers>

#include "graft/rules/tfl/int8/common.hpp"
#include "graft/rules/tfl/phrases.hpp"

namespace graft::rules::detail::int8 {

/// An entry for every level: as the operand of `tosa.table` for bytes, and of `tosa.gather` for int16.
inline Tensor full_table(Value to, const std::function<Int(Int)>& entry) {
  if (to.dtype() != DType::i16) {
    return fixed::table_of(entry);
  }
  Tensor entries = new_table(to, Type(DType::i16, {1, 65536, 1}));
  Int level = INT16_MIN;
  for (std::int16_t& each : entries.mutable_data<std::int16_t>()) {
    each = static_cast<std::int16_t>(entry(level++));
  }
  return entries;
}

/// TOSA interpolates as TFLite does, unless two neighbours are so far apart that TFLite's slope overflows.
inline Tensor interpolated_table(Value to, const std::vector<std::int16_t>& knots) {
  const auto is_steep = [](Int left, Int right) {
    return right - left != static_cast<std::int16_t>(right - left);
  };
  if (std::ranges::adjacent_find(knots, is_steep) == knots.end()) {
    return Tensor::of<std::int16_t>({513}, knots);
  }
  return full_table(to, [&](Int level) {
    const auto k = static_cast<std::size_t>(256 + (level >> 7));
    return knots[k] + fixed::product(static_cast<std::int16_t>(knots[k + 1] - knots[k]), level & 127, 7);
  });
}

/// TFLite tabulates these itself, in floats.
inline Tensor sampled(Value from, Value to, const std::function<float(float)>& curve) {
  const float gain = 1 / scale(to);
  if (!std::isfinite(gain)) {
    decline("the scale of ", to.type(), " has no reciprocal");
  }
  if (to.dtype() == DType::i16) {
    return interpolated_table(
        to, fixed::knots_of(scale(from) * INT16_MIN, scale(from) * INT16_MAX, scale(to), curve));
  }
  return fixed::table_of([&](Int level) {
    return level_near(to, curve(scale(from) * static_cast<float>(level - zero(from))) * gain);
  });
}

inline constexpr auto logistic_table = function<"logistic_table">([](Value from, Value to) {
  return sampled(from, to, [](float real) { return 1 / (1 + std::exp(-real)); });
});

inline constexpr auto tanh_table = function<"tanh_table">(
    [](Value from, Value to) { return sampled(from, to, [](float real) { return std::tanh(real); }); });

inline constexpr auto exp_table = function<"exp_table">(
    [](Value from, Value to) { return sampled(from, to, [](float real) { return std::exp(real); }); });

inline constexpr auto elu_table = function<"elu_table">([](Value from, Value to) {
  return sampled(from, to, [](float real) { return real < 0 ? std::expm1(real) : real; });
});

inline constexpr auto log_table = function<"log_table">([](Value from, Value to) {
  const float least = static_cast<float>(lowest(to) - zero(to)) * scale(to);
  return sampled(from, to, [&](float real) { return real <= 0 ? least : std::log(real); });
});

inline float exact_gelu(float real) {
  return 0.5F * real * std::erfc(real * (-std::numbers::sqrt2_v<float> / 2));
}

inline float tanh_gelu(float real) {
  const float cubic = static_cast<float>(tflite::gelu_cubic) * real * real * real;
  return 0.5F * real * (1 + std::tanh(static_cast<float>(tflite::gelu_slope) * (real + cubic)));
}

inline constexpr auto gelu_table = function<"gelu_table">([](Value from, Value to, bool approximate) {
  return sampled(from, to, approximate ? tanh_gelu : exact_gelu);
});

/// TFLite truncates this one. It stops at a negative number, which here and in the next counts as zero.
inline constexpr auto sqrt_table = function<"sqrt_table">([](Value from, Value to) {
  return full_table(to, [&](Int level) {
    const float real = scale(from) * static_cast<float>(level - zero(from));
    return level_near(to, real > 0 ? std::floor(std::sqrt(real) / scale(to)) : 0);
  });
});

inline constexpr auto rsqrt_table = function<"rsqrt_table">([](Value from, Value to) {
  if (to.dtype() == DType::i16) {
    return sampled(from, to,
                   [&](float real) { return real <= 0 ? INT16_MAX * scale(to) : 1 / std::sqrt(real); });
  }
  Factor factor = Factor::of(1.0 / (std::sqrt(scale(from)) * scale(to)));
  factor.shift += 20;
  return fixed::table_of([&](Int level) {
    return level > zero(from) ? zero(to) + factor.times(fixed::inverse_root(level - zero(from))) : INT8_MAX;
  });
});

/// `x * gate`, where the gate rises from 0 at -3 to 1 at 3. TFLite computes both in 16 bits.
inline constexpr auto hard_swish_table = function<"hard_swish_table">([](Value from, Value to) {
  const float fine_scale = scale(from) / 128;
  // A factor too small for TFLite is zero, with no shift to round by.
  const auto factor_of = [](float real) {
    const Factor factor = Factor::of(real);
    return factor.multiplier == 0 ? Factor{0, 31} : factor;
  };
  const Factor to_result = factor_of(fine_scale / scale(to));
  const Factor to_gate = factor_of(fine_scale / (3.0F / 32768)).reaching(0);
  if (to_result.shift < 31) {
    decline("TFLite has no hard swish whose result has steps 128 times finer than its input");
  }
  const auto saturated = [](Int value) { return std::clamp<Int>(value, INT16_MIN, INT16_MAX); };
  const auto times = [&](Int value, Factor factor) {
    return fixed::product(value, saturated(fixed::halved(factor.multiplier, 16)), 15);
  };
  // From 16 bits on, TFLite's rounding mask overflows, and only the sign is left.
  const auto halved = [](Int value, Int bits) {
    return bits < 16 ? fixed::halved(value, bits) : (value < 0 ? -1 : 1);
  };
  return fixed::table_of([&](Int level) {
    const Int fine = (level - zero(from)) * 128;
    const Int slope = to_gate.shift < 31
                          ? saturated(2 * times(saturated(fine * (Int{1} << (30 - to_gate.shift))), to_gate))
                          : halved(times(fine, to_gate), to_gate.shift - 31);
    const Int gate = (slope + 32768) / 2;
    return zero(to) + halved(gate * times(fine, to_result) / 32768, to_result.shift - 31);
  });
});

inline constexpr auto is_for_gather =
    function<"is_for_gather">([](const Tensor& entries) { return entries.rank() == 3; });

// ---- The int16 logistic and tanh share one table, with a sample at each 24th of a unit.

/// The samples less a half, in the upper half of a table. Each is set off by half the error halfway to the
/// next, and the last is the largest there is.
inline constexpr auto logistic_samples = function<"logistic_samples">([] {
  const auto exact = [](double k) { return 65536 / (1 + std::exp(-k / 24)); };
  std::vector<std::int16_t> entries(513, INT16_MAX);
  std::fill_n(entries.begin(), 256, 0);
  for (std::size_t k = 0; k < 255; ++k) {
    const auto at = static_cast<double>(k);
    const double error = ((exact(at) + exact(at + 1)) / 2) - exact(at + 0.5);
    entries[256 + k] = static_cast<std::int16_t>(std::lround(exact(at) - (error / 2)) - 32768);
  }
  return Tensor::of<std::int16_t>({513}, entries);
});

// From an input's steps to those in which `3 * 4096` is a unit.
GRAFT_RECORD(Thirds, (Int, multiplier), (Int, shift));

inline constexpr auto thirds_of = extractor<"thirds_of">([](Op op) {
  if (fixed::near_power_of_two(scale(op.result())) != -15) {
    decline("the int16 result must have the scale 2^-15, but is ", op.result().type());
  }
  const float step = scale(operand_of(op, 0));
  const std::optional<Int> exponent = fixed::near_power_of_two(step);
  if (exponent == -12 || (exponent == -11 && op.is(tfl::tanh))) {
    return Thirds{.multiplier = exponent == -12 ? 3 : 6, .shift = 0};
  }
  const double factor = 3 * 4096.0 * step;
  const int bits = std::clamp(std::ilogb(INT16_MAX / factor), 0, 31);
  const double whole = std::floor(std::ldexp(factor, bits));
  if (!(1 <= whole && whole < 65535)) {
    decline("TFLite cannot take the scale ", step, " here");
  }
  return Thirds{.multiplier = static_cast<Int>(whole), .shift = bits};
});

// clang-format off
inline constexpr auto in_thirds = record<"in_thirds", Thirds>;

/// TOSA's interpolation has 7 fractional bits.
inline constexpr auto interpolated = phrase<"interpolated">(x, table, dtype)(
    shifted(tosa::table(x, table), 0, 7, 0, dtype));

inline constexpr auto looked_up = phrase<"looked_up">(x, table)(
    like_result(if_else(is_byte(x), tosa::table(stored(x), table),
                if_else(!is_for_gather(table), interpolated(stored(x), table, DType::i16),
                        as_result(tosa::gather(table, tosa::reshape(tosa::add(centred(x), 32768),
                                                                    ints(1, size_of(x)))))))));

/// The logistic function less a half, at `x` held to `high`, where a sample is `2^(7 + bits)` from the next.
/// It has `23 + bits - n` fractional bits. The rise to the next of TOSA's 128 places gives the further bits.
inline constexpr auto odd_logistic = phrase<"odd_logistic">(x, bits, high, n)(
    let(distance = tosa::minimum(tosa::abs(x), high),
        i = tosa::logical_right_shift(distance, bits),
        low = tosa::table(as_i16(i), logistic_samples()),
        slope = tosa::sub(tosa::table(as_i16(tosa::add(i, 1)), logistic_samples()), low),
        z = tosa::add(tosa::logical_left_shift(low, bits),
                      tosa::mul(slope, tosa::sub(distance, tosa::logical_left_shift(i, bits)))),
        tosa::mul(halved_up(z, n), tosa::maximum(tosa::minimum(x, 1), -1))));

inline constexpr auto times_thirds = phrase<"times_thirds">(x, factor, bits)(
    halved_up(tosa::mul(centred(x), factor), bits));

inline constexpr auto curves = rule_table(
    rule<"int8-logistic">(tfl::logistic(x) >> looked_up(x, logistic_table(x, result)))
        .when(is_quantized(x) && is_byte(x)),
    rule<"int8-tanh">(tfl::tanh(x) >> looked_up(x, tanh_table(x, result)))
        .when(is_quantized(x) && is_byte(x)),
    rule<"int16-logistic">(tfl::logistic(x.when(dtype_of(x) == DType::i16)).as(thirds_of(in_thirds))
        >> let(z = times_thirds(x, in_thirds.multiplier, in_thirds.shift),
               like_result(saturated_to(tosa::add(odd_logistic(z, 2, 254 << 9, 10), 1 << 14), DType::i16)))),
    rule<"int16-tanh">(tfl::tanh(x.when(dtype_of(x) == DType::i16)).as(thirds_of(in_thirds))
        >> let(z = times_thirds(x, in_thirds.multiplier, in_thirds.shift),
               like_result(saturated_to(odd_logistic(z, 1, 255 << 8, 8), DType::i16)))),
    rule<"int8-gelu">(tfl::gelu(x, attr<"approximate"> = approximate)
        >> looked_up(x, gelu_table(x, result, approximate)))
        .when(is_quantized(x)),
    rule<"int8-hard-swish">(tfl::hard_swish(x) >> looked_up(x, hard_swish_table(x, result)))
        .when(is_quantized(x)),
    rule<"int8-elu">(tfl::elu(x) >> looked_up(x, elu_table(x, result))).when(is_quantized(x)),
    rule<"int8-exp">(tfl::exp(x) >> looked_up(x, exp_table(x, result))).when(is_quantized(x)),
    rule<"int8-log">(tfl::log(x) >> looked_up(x, log_table(x, result))).when(is_quantized(x)),
    rule<"int8-sqrt">(tfl::sqrt(x) >> looked_up(x, sqrt_table(x, result))).when(is_quantized(x)),
    rule<"int8-rsqrt">(tfl::rsqrt(x) >> looked_up(x, rsqrt_table(x, result))).when(is_quantized(x)));
// clang-format on

}  // namespace graft::rules::detail::int8
