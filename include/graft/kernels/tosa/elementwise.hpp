// Kernels for TOSA's elementwise ops.
#pragma once

#include <bit>
#include <cmath>
#include <functional>

#include "graft/dialect/tosa/binary.hpp"
#include "graft/dialect/tosa/unary.hpp"
#include "graft/kernels/common/map.hpp"
#include "graft/kernels/tosa/arithmetic.hpp"

namespace graft::tosa::detail {

/// Only functions of floats are free of checks, and so may run in parallel.
template <loops::Computed T, std::copy_constructible Function, std::same_as<Tensor>... Operands>
Tensor map_as(const Call& call, const Function& function, const Operands&... operands) {
  if constexpr (std::floating_point<T>) {
    return loops::map_in_place<T>(call.runtime(), function, operands...);
  } else {
    return loops::map_elements<T>(function, operands...);
  }
}

/// Maps the first operand with a function of either kind of number.
template <std::copy_constructible Function>
Tensor map_numbers(const Call& call, const Function& function) {
  return compute(call, [&]<loops::Computed T>(T) { return map_as<T>(call, function, call.operand(0)); });
}

// Through pointers, so that ops which are rare or slow anyway share their loops.
inline Tensor map_floats(const Call& call, float (*function)(float)) {
  return map_as<float>(call, function, call.operand(0)).cast(call.result_type().dtype());
}

inline Tensor map_bits(const Call& call, Int (*function)(Int, Int)) {
  return loops::map_elements<Int>(function, call.operand(0), call.operands().back())
      .cast(call.result_type().dtype());
}

inline Tensor run_and(const Call& call) {
  return map_bits(call, [](Int x, Int y) { return x & y; });
}
inline Tensor run_or(const Call& call) {
  return map_bits(call, [](Int x, Int y) { return x | y; });
}
inline Tensor run_xor(const Call& call) {
  return map_bits(call, [](Int x, Int y) { return x ^ y; });
}

/// `on_floats` is given arrays, and `on_integers` elements.
template <std::copy_constructible OnFloats, std::invocable<Int, Int> OnIntegers>
Tensor map_pairs(const Call& call, OnFloats on_floats, const OnIntegers& on_integers) {
  const Tensor result =
      floats.contains(call.operand(0).dtype())
          ? map_as<float>(call, loops::on_arrays(on_floats), call.operand(0), call.operand(1))
          : map_as<Int>(call, on_integers, call.operand(0), call.operand(1));
  return loops::as_dense(result, call.result_type().dtype());
}

inline Tensor run_add(const Call& call) {
  return map_pairs(call, std::plus<>(), [math = Checked(call)](Int x, Int y) { return math.sum(x, y); });
}

inline Tensor run_sub(const Call& call) {
  return map_pairs(call, std::minus<>(),
                   [math = Checked(call)](Int x, Int y) { return math.difference(x, y); });
}

inline Tensor run_mul(const Call& call) {
  const Checked math(call);
  const auto shift = call.operand(2).at<Int>(0);
  if (shift == 0) {
    return map_pairs(call, std::multiplies<>(), [math](Int x, Int y) { return math.product(x, y); });
  }
  const auto scaled = [&](Int x, Int y) { return math.checked(rounding_shift(x * y, shift)); };
  return loops::map_elements<Int>(scaled, call.operand(0), call.operand(1)).cast(DType::i32);
}

/// Inference has refused a zero divisor.
inline Tensor run_intdiv(const Call& call) {
  const auto divide = [math = Checked(call)](Int x, Int y) {
    return y == -1 ? math.difference(0, x) : x / y;
  };
  return loops::map_elements<Int>(divide, call.operand(0), call.operand(1)).cast(call.result_type().dtype());
}

inline Tensor run_pow(const Call& call) {
  const auto power = [](float x, float y) {
    require(std::isfinite(x) && std::isfinite(y) && (x > 0 || (x == 0 && y > 0)), "TOSA does not define ", x,
            " to the power of ", y);
    return std::pow(x, y);
  };
  return loops::map_elements<float>(power, call.operand(0), call.operand(1)).cast(call.result_type().dtype());
}

template <bool Larger>
Tensor run_extremum(const Call& call) {
  return compute(call, [&]<loops::Computed T>(T) {
    return map_as<T>(call, Extremum<T, Larger>(call), call.operand(0), call.operand(1));
  });
}

template <bool IfGreater, bool IfEqual>
Tensor run_comparison(const Call& call) {
  return compute(call, [&]<loops::Computed T>(T) {
    const auto compare = [](T x, T y) { return (IfGreater && x > y) || (IfEqual && x == y); };
    return loops::map_elements<T, bool>(compare, call.operand(0), call.operand(1));
  });
}

inline Int bit_count(const Tensor& tensor) { return 8 * static_cast<Int>(byte_width(tensor.dtype())); }

/// The low `bits` of `x`.
inline std::uint64_t zero_extended(Int x, Int bits) {
  return static_cast<std::uint64_t>(x) & (UINT64_MAX >> (64 - bits));
}

inline Tensor run_shift(const Call& call) {
  const Int bits = bit_count(call.operand(0));
  const bool left = call.op().is(logical_left_shift);
  const bool arithmetic = call.op().is(arithmetic_right_shift);
  const bool rounds = arithmetic && call.attr<bool>("round");
  const auto shift = [&](Int x, Int count) {
    require(0 <= count && count < bits, "cannot shift ", bits, " bits by ", count);
    if (arithmetic) {
      return rounds ? rounding_shift(x, count) : x >> count;
    }
    return static_cast<Int>(left ? zero_extended(x, bits) << count : zero_extended(x, bits) >> count);
  };
  return loops::map_elements<Int>(shift, call.operand(0), call.operand(1)).cast(call.result_type().dtype());
}

inline Tensor run_clz(const Call& call) {
  const auto count = [bits = bit_count(call.operand(0))](Int x) {
    return std::countl_zero(zero_extended(x, bits)) - (64 - bits);
  };
  return loops::map_elements<Int>(count, call.operand(0)).cast(call.result_type().dtype());
}

inline Tensor run_abs(const Call& call) {
  return map_numbers(
      call, [math = Checked(call)]<loops::Computed T>(T x) { return x <= 0 ? math.difference(T{}, x) : x; });
}

inline Tensor run_negate(const Call& call) {
  const DType dtype = call.result_type().dtype();
  const Int zero_points = zero_point(call, 1) + zero_point(call, 2);
  const bool saturates = dtype == DType::i8 || dtype == DType::i16;
  return map_numbers(call, [&, math = Checked(call)]<loops::Computed T>(T x) {
    if constexpr (std::floating_point<T>) {
      return -x;
    } else {
      return saturates ? math.saturated(zero_points - x) : math.difference(zero_points, x);
    }
  });
}

inline Tensor run_clamp(const Call& call) {
  return compute(call, [&]<loops::Computed T>(T) {
    const auto low = convert<T>(call.attr<double>("min_val"));
    const auto high = convert<T>(call.attr<double>("max_val"));
    const bool ignores_nan = call.attr<Text>("nan_mode") == "IGNORE";
    const auto limit = [=](T x) {
      const T raised = x < low ? low : x;
      const T lowered = high < raised ? high : raised;
      const T for_nan = ignores_nan ? low : x;
      return loops::is_nan(x) ? for_nan : lowered;
    };
    return map_as<T>(call, limit, call.operand(0));
  });
}

inline Tensor run_cast(const Call& call) {
  const DType to = call.result_type().dtype();
  if (!floats.contains(call.operand(0).dtype()) || !integers.contains(to)) {
    return call.operand(0).cast(to);
  }
  const auto round = [math = Checked(call)](float x) {
    require(!std::isnan(x), "TOSA does not define NaN as an integer");
    return math.saturated(convert<Int>(std::nearbyint(x)));
  };
  return loops::map_elements<float, Int>(round, call.operand(0)).cast(to);
}

inline Tensor run_table(const Call& call) {
  const Ints entries = call.operand(1).ints();
  const bool direct = call.operand(0).dtype() == DType::i8;
  const auto look_up = [&](Int x) {
    if (direct) {
      return entries[static_cast<std::size_t>(x - INT8_MIN)];
    }
    // The top nine bits pick an interval, and the low seven a place in it.
    const auto interval = static_cast<std::size_t>((x - INT16_MIN) >> 7);
    const Int slope = entries[interval + 1] - entries[interval];
    require(INT16_MIN <= slope && slope <= INT16_MAX, "neighbours in the table differ by ", slope,
            ", which is past i16");
    return (entries[interval] * 128) + (slope * (x & 127));
  };
  return loops::map_elements<Int>(look_up, call.operand(0)).cast(call.result_type().dtype());
}

/// The value of a rescaling's zero point, whose bits may stand for an unsigned number.
inline Int rescale_zero_point(const Call& call, std::size_t i, bool is_unsigned) {
  const Tensor& given = call.operand(i);
  if (is_unsigned && given.dtype() == DType::i16 && given.at<Int>(0) == INT16_MIN) {
    return -Int{INT16_MIN};
  }
  return is_unsigned ? zero_point(call, i) & UINT8_MAX : zero_point(call, i);
}

/// Whether no check can fail in a rescaling by 32 bits of numbers up to `peak`. Its results stay near 2^30.
inline bool rescales_safely(const Call& call, double peak) {
  const Ints multipliers = call.operand(1).ints();
  const Ints shifts = call.operand(2).ints();
  return std::equal(multipliers.begin(), multipliers.end(), shifts.begin(), shifts.end(),
                    [peak](Int multiplier, Int shift) { return Scale{multiplier, shift}.takes(peak); });
}

/// Whether it is the rescaling after a layer: from i32 to i8, by factors below a half. Nothing can fail
/// there.
inline bool is_after_layer(const Call& call) {
  const Ints shifts = call.operand(2).ints();
  return call.operand(0).dtype() == DType::i32 && call.result_type().dtype() == DType::i8 &&
         call.attr<bool>("scale32") && !call.attr<bool>("input_unsigned") &&
         !call.attr<bool>("output_unsigned") && rescales_safely(call, 0) &&
         std::ranges::all_of(shifts, [](Int shift) { return shift > 31; });
}

/// In 32 bits but for the product, which is twice as fast for a whole network.
inline Tensor rescale_after_layer(const Call& call) {
  using std::int32_t;
  const auto zero = static_cast<int32_t>(zero_point(call, 3) + zero_point(call, 4));
  const int32_t nudge = call.attr<Text>("rounding_mode") == "DOUBLE_ROUND" ? 1 << 30 : 0;
  const auto apply = [zero, nudge](int32_t x, int32_t multiplier, int32_t shift) {
    const auto high = static_cast<int32_t>(((Int{x} * multiplier) + (x < 0 ? -nudge : nudge)) >> 31);
    return static_cast<std::int8_t>(
        std::min(std::max((((high >> (shift - 32)) + 1) >> 1) + zero, INT8_MIN), INT8_MAX));
  };
  return loops::map_in_place<int32_t, std::int8_t>(call.runtime(), apply, call.operand(0), call.operand(1),
                                                   call.operand(2))
      .reshaped(call.result_type().shape());
}

inline Tensor run_rescale(const Call& call) {
  if (is_after_layer(call)) {
    return rescale_after_layer(call);
  }
  const bool from_unsigned = call.attr<bool>("input_unsigned");
  const bool to_unsigned = call.attr<bool>("output_unsigned");
  const bool scale32 = call.attr<bool>("scale32");
  const bool double_round = call.attr<Text>("rounding_mode") == "DOUBLE_ROUND";
  const Int input_zero = rescale_zero_point(call, 3, from_unsigned);
  const Int output_zero = rescale_zero_point(call, 4, to_unsigned);
  const Int bits = bit_count(call.operand(0));
  const Checked output(call);
  const Checked wide(DType::i32, call.runtime());
  const auto apply = [=](Int x, Int multiplier, Int shift) {
    const Scale scale{multiplier, shift};
    const Int centred = (from_unsigned ? static_cast<Int>(zero_extended(x, bits)) : x) - input_zero;
    const Int scaled = wide.checked(scale32 ? scale.times32(centred, double_round) : scale.times16(centred));
    const Int moved = wide.sum(scaled, output_zero);
    return to_unsigned ? std::clamp<Int>(moved, 0, output.high() - output.low()) : output.saturated(moved);
  };
  // The usual case, in a loop without checks that is vectorised.
  const auto apply_safely = [=](Int x, Int multiplier, Int shift) {
    return output.saturated(Scale{multiplier, shift}.unchecked32(x - input_zero, double_round) + output_zero);
  };
  const Tensor input = loops::widen<Int>(call.operand(0));
  const bool is_safe =
      scale32 && !from_unsigned && !to_unsigned &&
      rescales_safely(call, loops::peak_of(input) + std::fabs(static_cast<double>(input_zero)));
  const Tensor scaled = is_safe ? loops::map_in_place<Int>(call.runtime(), apply_safely, input,
                                                           call.operand(1), call.operand(2))
                                : loops::map_elements<Int>(apply, input, call.operand(1), call.operand(2));
  return loops::as_dense(scaled, call.result_type().dtype()).reshaped(call.result_type().shape());
}

inline Kernels elementwise_kernels() {
  return {
      {add, run_add},
      {sub, run_sub},
      {mul, run_mul},
      {intdiv, run_intdiv},
      {pow, run_pow},
      {maximum, run_extremum<true>},
      {minimum, run_extremum<false>},
      {equal, run_comparison<false, true>},
      {greater, run_comparison<true, false>},
      {greater_equal, run_comparison<true, true>},
      {bitwise_and, run_and},
      {bitwise_or, run_or},
      {bitwise_xor, run_xor},
      {logical_and, run_and},
      {logical_or, run_or},
      {logical_xor, run_xor},
      {bitwise_not, [](const Call& c) { return map_bits(c, [](Int x, Int) { return ~x; }); }},
      {logical_not, [](const Call& c) { return map_bits(c, [](Int x, Int) { return 1 - x; }); }},
      {logical_left_shift, run_shift},
      {logical_right_shift, run_shift},
      {arithmetic_right_shift, run_shift},
      {clz, run_clz},
      {abs, run_abs},
      {negate, run_negate},
      {clamp, run_clamp},
      {cast, run_cast},
      {table, run_table},
      {rescale, run_rescale},
      {identity, [](const Call& c) { return c.operand(0); }},
      {select, [](const Call& c) { return loops::select(c.operand(0), c.operand(1), c.operand(2)); }},
      {ceil, [](const Call& c) { return map_floats(c, [](float x) { return std::ceil(x); }); }},
      {floor, [](const Call& c) { return map_floats(c, [](float x) { return std::floor(x); }); }},
      {cos, [](const Call& c) { return map_floats(c, [](float x) { return std::cos(x); }); }},
      {sin, [](const Call& c) { return map_floats(c, [](float x) { return std::sin(x); }); }},
      {exp, [](const Call& c) { return map_floats(c, [](float x) { return x < -128 ? 0 : std::exp(x); }); }},
      {log, [](const Call& c) { return map_floats(c, [](float x) { return std::log(x); }); }},
      {erf, [](const Call& c) { return map_floats(c, [](float x) { return std::erf(x); }); }},
      {tanh, [](const Call& c) { return map_floats(c, [](float x) { return std::tanh(x); }); }},
      {reciprocal, [](const Call& c) { return map_floats(c, [](float x) { return 1 / x; }); }},
      {rsqrt, [](const Call& c) { return map_floats(c, [](float x) { return 1 / std::sqrt(x); }); }},
      {sigmoid, [](const Call& c) { return map_floats(c, [](float x) { return 1 / (1 + std::exp(-x)); }); }},
  };
}

}  // namespace graft::tosa::detail
