// Kernels for TensorFlow's divisions, bit operations, special functions and gradients.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "graft/dialect/tf/bitcast.hpp"
#include "graft/dialect/tf/math.hpp"
#include "graft/kernels/tf/elementwise.hpp"

namespace graft::tf::detail {

// Through pointers, so that all these ops share their loops. Floats are computed as `double`.
using UnaryOnFloats = double (*)(double);
using BinaryOnFloats = double (*)(double, double);
using BinaryOnIntegers = Wrapping (*)(Wrapping, Wrapping);

inline Tensor apply_to_floats(const Call& call, UnaryOnFloats function) {
  return map_operands<double, double>(call, function).cast(call.result_type().dtype());
}

inline Tensor apply_to_floats(const Call& call, BinaryOnFloats function) {
  return map_operands<double, double>(call, function).cast(call.result_type().dtype());
}

inline Tensor apply_to_integers(const Call& call, BinaryOnIntegers function) {
  return map_integers(call, function);
}

inline bool has_float_result(const Call& call) { return dtypes::floats.contains(call.result_type().dtype()); }

template <Stateless Function>
Compute on_doubles(Function /*function*/) {
  return [](const Call& call) { return apply_to_floats(call, +Function{}); };
}

template <Stateless Function>
Compute on_integers(Function /*function*/) {
  return [](const Call& call) { return apply_to_integers(call, +Function{}); };
}

// Inference has refused a zero divisor.
inline Wrapping truncated_quotient(Wrapping x, Wrapping y) { return y == -1 ? -x : x.value / y.value; }
inline Wrapping truncated_remainder(Wrapping x, Wrapping y) { return y == -1 ? 0 : x.value % y.value; }

inline Wrapping floored_quotient(Wrapping x, Wrapping y) {
  return truncated_quotient(x, y) - (truncated_remainder(x, y) != 0 && (x < 0) != (y < 0) ? 1 : 0);
}

inline Tensor run_div(const Call& call) {
  return has_float_result(call) ? apply_to_floats(
                                      call, +[](double x, double y) { return x / y; })
                                : apply_to_integers(call, truncated_quotient);
}

/// A quotient of floats is rounded to its type first, so 1 over 0.1f is 10 and not 9.
template <bool Floored>
Tensor run_whole_div(const Call& call) {
  if (!has_float_result(call)) {
    return apply_to_integers(call, Floored ? floored_quotient : truncated_quotient);
  }
  const UnaryOnFloats whole = [](double x) { return Floored ? std::floor(x) : std::trunc(x); };
  return graft::detail::map_elements<double>(whole, run_div(call)).cast(call.result_type().dtype());
}

inline Tensor run_mod(const Call& call) {
  return has_float_result(call) ? apply_to_floats(
                                      call, +[](double x, double y) { return std::fmod(x, y); })
                                : apply_to_integers(call, truncated_remainder);
}

inline Tensor run_floor_mod(const Call& call) {
  constexpr auto towards = [](auto rest, auto y) {
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
  };
  using Towards = decltype(towards);
  return has_float_result(call) ? apply_to_floats(
                                      call, +[](double x, double y) { return Towards{}(std::fmod(x, y), y); })
                                : apply_to_integers(call, [](Wrapping x, Wrapping y) {
                                    return Towards{}(truncated_remainder(x, y), y);
                                  });
}

inline Wrapping integer_power(Wrapping base, Wrapping exponent) {
  require(exponent >= 0, "an integer cannot be raised to the negative power ", exponent.value);
  Wrapping power = 1;
  for (std::int64_t rest = exponent.value; rest != 0; rest /= 2) {
    power = rest % 2 == 1 ? power * base : power;
    base = base * base;
  }
  return power;
}

inline Tensor run_pow(const Call& call) {
  return has_float_result(call) ? apply_to_floats(
                                      call, +[](double x, double y) { return std::pow(x, y); })
                                : apply_to_integers(call, integer_power);
}

/// Bits that leave on the left are dropped by design, so that is no wrap.
inline Tensor run_shift(const Call& call) {
  const DType dtype = call.result_type().dtype();
  const auto shift = [most = static_cast<std::int64_t>(8 * byte_width(dtype)) - 1,
                      left = call.op().is(LeftShift)](std::int64_t x, std::int64_t count) {
    count = std::clamp<std::int64_t>(count, 0, most);
    return left ? x << count : x >> count;
  };
  return map_operands<std::int64_t, std::int64_t>(call, shift).cast(dtype);
}

inline Tensor run_invert(const Call& call) {
  return map_operands<std::int64_t, std::int64_t>(call, [](std::int64_t x) { return ~x; })
      .cast(call.result_type().dtype());
}

inline Tensor run_bitcast(const Call& call) {
  return Tensor::from_bytes(call.result_type(), call.operand(0).bytes());
}

inline Tensor run_float_test(const Call& call) {
  const auto test = [nan = call.op().is(IsNan), inf = call.op().is(IsInf)](double x) {
    return nan ? std::isnan(x) : (inf ? std::isinf(x) : std::isfinite(x));
  };
  return map_operands<double, bool>(call, test);
}

inline Tensor run_approximate_equal(const Call& call) {
  const DType dtype = call.operand(0).dtype();
  const BinaryOnFloats distance = [](double x, double y) { return std::fabs(x - y); };
  const auto tolerance = Tensor::splat(Type(dtype, {}), call.attr<double>("tolerance")).at<double>(0);
  return graft::detail::map_elements<double, bool>([tolerance](double apart) { return apart < tolerance; },
                                                   map_operands<double, double>(call, distance).cast(dtype));
}

template <Element T>
Tensor clip_as(const Call& call) {
  // `min` and `max` give their first argument if either is NaN.
  const auto clip = [](T x, T low, T high) { return std::max(std::min(x, high), low); };
  return graft::detail::map_elements<T>(clip, call.operand(0), call.operand(1), call.operand(2))
      .cast(call.result_type().dtype());
}

inline Tensor run_clip(const Call& call) {
  return has_float_result(call) ? clip_as<double>(call) : clip_as<std::int64_t>(call);
}

inline Tensor run_row_select(const Call& call) {
  Shape shape = call.operand(0).shape();
  shape.resize(call.operand(1).shape().size(), 1);
  return graft::detail::select(call.operand(0).reshaped(shape), call.operand(1), call.operand(2));
}

/// A product and no choice, so an infinite gradient gives NaN where the activation is flat.
template <bool Capped>
Tensor run_relu_grad(const Call& call) {
  constexpr auto gate = []<class T>(T gradient, T x) {
    return gradient * T(x > 0 && (!Capped || x < 6) ? 1 : 0);
  };
  return has_float_result(call) ? apply_to_floats(call, static_cast<BinaryOnFloats>(gate))
                                : apply_to_integers(call, gate);
}

inline Tensor product(const Call& call, const Tensor& x, const Tensor& y) {
  return step(call, on_doubles([](double left, double right) { return left * right; }), {x, y});
}

inline Tensor complement(const Call& call, const Tensor& x) {
  return step(call, on_doubles([](double part) { return 1 - part; }), {x});
}

inline Tensor run_sigmoid_grad(const Call& call) {
  return product(call, product(call, call.operand(1), call.operand(0)), complement(call, call.operand(0)));
}

inline Tensor run_tanh_grad(const Call& call) {
  return product(call, call.operand(1), complement(call, product(call, call.operand(0), call.operand(0))));
}

inline Tensors run_assert(const Call& call) {
  require(call.operand(0).at<bool>(0), "the assertion fails");
  return {};
}

inline Kernels math_kernels() {
  return {
      {Snapshot, run_identity},
      {PreventGradient, run_identity},
      {Assert, run_assert},

      {Div, run_div},
      {TruncateDiv, run_whole_div<false>},
      {FloorDiv, run_whole_div<true>},
      {Mod, run_mod},
      {TruncateMod, run_mod},
      {FloorMod, run_floor_mod},
      {DivNoNan, on_doubles([](double x, double y) { return y == 0 ? 0 : x / y; })},
      {MulNoNan, on_doubles([](double x, double y) { return y == 0 ? 0 : x * y; })},
      {Pow, run_pow},

      {Invert, run_invert},
      {BitwiseAnd, on_integers([](Wrapping x, Wrapping y) { return Wrapping(x.value & y.value); })},
      {BitwiseOr, on_integers([](Wrapping x, Wrapping y) { return Wrapping(x.value | y.value); })},
      {BitwiseXor, on_integers([](Wrapping x, Wrapping y) { return Wrapping(x.value ^ y.value); })},
      {LeftShift, run_shift},
      {RightShift, run_shift},
      {Bitcast, run_bitcast},

      {Ceil, on_doubles([](double x) { return std::ceil(x); })},
      {Rint, on_doubles([](double x) { return std::nearbyint(x); })},
      {Sign, on_numbers([]<class T>(T x) { return x > 0 ? T(1) : (x < 0 ? T(-1) : x); })},
      {Sin, on_doubles([](double x) { return std::sin(x); })},
      {Cos, on_doubles([](double x) { return std::cos(x); })},
      {Erf, on_doubles([](double x) { return std::erf(x); })},
      {Erfc, on_doubles([](double x) { return std::erfc(x); })},
      {Expm1, on_doubles([](double x) { return std::expm1(x); })},
      {Log1p, on_doubles([](double x) { return std::log1p(x); })},
      {Atan2, on_doubles([](double y, double x) { return std::atan2(y, x); })},

      {Elu, on_doubles([](double x) { return x < 0 ? std::expm1(x) : x; })},
      {Selu, on_doubles([](double x) {
         return 1.0507009873554805 * (x < 0 ? 1.6732632423543772 * std::expm1(x) : x);
       })},
      {Softplus, on_doubles([](double x) { return x > 40 ? x : std::log1p(std::exp(x)); })},
      {Softsign, on_doubles([](double x) { return x / (1 + std::fabs(x)); })},

      {SigmoidGrad, run_sigmoid_grad},
      {TanhGrad, run_tanh_grad},
      {ReluGrad, run_relu_grad<false>},
      {Relu6Grad, run_relu_grad<true>},
      {SoftplusGrad, on_floats([](auto dy, auto x) { return dy / (1 + std::exp(-x)); })},
      {SoftsignGrad, on_doubles([](double dy, double x) { return dy / std::pow(1 + std::fabs(x), 2); })},

      {IsNan, run_float_test},
      {IsInf, run_float_test},
      {IsFinite, run_float_test},
      {ApproximateEqual, run_approximate_equal},
      {ClipByValue, run_clip},
      {Select, run_row_select},
  };
}

}  // namespace graft::tf::detail
