// Kernels for TensorFlow's elementwise ops.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>

#include "graft/dialect/tf/elementwise.hpp"
#include "graft/kernels/tf/scalar.hpp"

namespace graft::tf::detail {

inline constexpr auto square = [](const auto& x) { return x * x; };

inline Tensor run_identity(const Call& call) { return call.operand(0); }
inline Tensors run_identity_n(const Call& call) { return {call.operands().begin(), call.operands().end()}; }

/// One step of an op that takes several. TensorFlow rounds each to the result's type.
inline Tensor step(const Call& call, Compute compute, const Tensors& operands) {
  return compute(Call(call.op(), operands, {&call.result_type(), 1}, call.runtime()));
}

inline Tensor run_add_n(const Call& call) {
  Tensor total = call.operand(0);
  for (const Tensor& next : call.operands().subspan(1)) {
    total = step(call, arithmetic(std::plus<>{}), {total, next});
  }
  return total;
}

inline Tensor run_squared_difference(const Call& call) {
  return step(call, arithmetic(square), {arithmetic(std::minus<>{})(call)});
}

inline Tensor run_leaky_relu(const Call& call) {
  // The attribute is a float whatever the operand is, and then takes the operand's type.
  const Type scalar(call.result_type().dtype(), {});
  const auto alpha = Tensor::splat(scalar, convert<float>(call.attr<double>("alpha"))).at<float>(0);
  return map_floats(call, [alpha](auto x) { return x > 0 ? x : x * alpha; });
}

/// Clears the mantissa bits that the narrower float `target` lacks.
inline Tensor truncate_mantissas(const Tensor& x, DType target) {
  const unsigned dropped = target == DType::f16 ? 52 - 10 : 52 - 23;
  const auto truncate = [dropped](double value) {
    return std::isnan(value)
               ? value
               : std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) >> dropped << dropped);
  };
  return graft::detail::map_elements<double>(truncate, x);
}

/// TensorFlow leaves a float that no integer of the type can hold to the processor. That counts as a wrap.
inline Tensor floats_to_integers(const Tensor& x, DType target, Runtime& runtime) {
  const auto truncate = [&](double value) {
    runtime.wrapped = runtime.wrapped || std::isnan(value) || value < -0x1p63 || value >= 0x1p63;
    return convert<std::int64_t>(value);
  };
  return graft::detail::narrow(graft::detail::map_elements<double, std::int64_t>(truncate, x), target,
                               runtime.wrapped);
}

inline Tensor run_cast(const Call& call) {
  Tensor x = call.operand(0);
  const DType wanted = call.result_type().dtype();
  const DType target = wanted == DType::complex64 ? DType::f32 : wanted;
  if (dtypes::floats.contains(x.dtype()) && dtypes::integers.contains(target)) {
    return floats_to_integers(x, target, call.runtime());
  }
  if (call.attr<bool>("Truncate") && dtypes::floats.contains(x.dtype()) && dtypes::floats.contains(target) &&
      byte_width(target) < byte_width(x.dtype())) {
    x = truncate_mantissas(x, target);
  }
  // TensorFlow reaches f16 by way of f32, and so rounds twice.
  return (target == DType::f16 ? x.cast(DType::f32) : x).cast(wanted);
}

inline Tensor run_select(const Call& call) {
  return graft::detail::select(call.operand(0), call.operand(1), call.operand(2));
}

inline Kernels elementwise_kernels() {
  const auto inverse = on_arrays([](const auto& x) { return 1 / x; });
  return {
      {Identity, run_identity},
      {StopGradient, run_identity},
      {IdentityN, run_identity_n},

      {Add, arithmetic(std::plus<>{})},
      {AddV2, arithmetic(std::plus<>{})},
      {AddN, run_add_n},
      {Sub, arithmetic(std::minus<>{})},
      {Mul, arithmetic(std::multiplies<>{})},
      {RealDiv, on_floats(on_arrays(std::divides<>{}))},
      {Maximum, on_numbers(maximum)},
      {Minimum, on_numbers(minimum)},
      {SquaredDifference, run_squared_difference},

      {Square, arithmetic(square)},
      {Neg, on_numbers([](auto x) { return -x; })},
      {Abs,
       on_numbers(on_arrays([](const auto& x) { return x.abs(); }), [](auto x) { return x < 0 ? -x : x; })},
      {Floor, on_floats([](auto x) { return std::floor(x); })},
      {Round, on_numbers([](auto x) { return std::nearbyint(x); }, [](auto x) { return x; })},
      {Exp, on_floats([](auto x) { return std::exp(x); })},
      {Log, on_floats([](auto x) { return std::log(x); })},
      {Sqrt, on_floats([](auto x) { return std::sqrt(x); })},
      {Rsqrt, on_floats([](auto x) { return 1 / std::sqrt(x); })},
      {Reciprocal, on_floats(inverse)},
      {Inv, on_floats(inverse)},

      {Sigmoid, on_floats([](auto x) { return 1 / (1 + std::exp(-x)); })},
      {Tanh, on_floats([](auto x) { return std::tanh(x); })},
      {Relu, on_numbers([](auto x) { return maximum(x, 0); })},
      {Relu6, on_numbers([](auto x) { return minimum(maximum(x, 0), 6); })},
      {LeakyRelu, run_leaky_relu},

      {Cast, run_cast},
      {Equal, predicate([](auto x, auto y) { return x == y; })},
      {NotEqual, predicate([](auto x, auto y) { return x != y; })},
      {Less, predicate([](auto x, auto y) { return x < y; })},
      {LessEqual, predicate([](auto x, auto y) { return x <= y; })},
      {Greater, predicate([](auto x, auto y) { return x > y; })},
      {GreaterEqual, predicate([](auto x, auto y) { return x >= y; })},
      {LogicalAnd, on_booleans([](bool x, bool y) { return x && y; })},
      {LogicalOr, on_booleans([](bool x, bool y) { return x || y; })},
      {LogicalNot, on_booleans([](bool x) { return !x; })},
      {SelectV2, run_select},
  };
}

}  // namespace graft::tf::detail
