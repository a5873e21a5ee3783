// Turns a formula into a kernel, so that an elementwise op takes one line:
//
//   {Sub, arithmetic([](auto x, auto y) { return x - y; })},
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/compute.hpp"
#include "graft/kernels/common/map.hpp"

namespace graft::tf::detail {

using graft::detail::on_arrays;

using Compute = Tensor (*)(const Call&);

/// An integer that wraps at 64 bits, as TensorFlow's do, and remembers having done so.
struct Wrapping {
  std::int64_t value = 0;
  bool wrapped = false;

  Wrapping(std::int64_t exact = 0) : value(exact) {}

  friend Wrapping operator+(Wrapping x, Wrapping y) {
    x.wrapped = __builtin_add_overflow(x.value, y.value, &x.value) || x.wrapped || y.wrapped;
    return x;
  }
  friend Wrapping operator-(Wrapping x, Wrapping y) {
    x.wrapped = __builtin_sub_overflow(x.value, y.value, &x.value) || x.wrapped || y.wrapped;
    return x;
  }
  friend Wrapping operator*(Wrapping x, Wrapping y) {
    x.wrapped = __builtin_mul_overflow(x.value, y.value, &x.value) || x.wrapped || y.wrapped;
    return x;
  }
  friend Wrapping operator-(Wrapping x) { return 0 - x; }
  friend bool operator==(Wrapping x, Wrapping y) { return x.value == y.value; }
  friend std::strong_ordering operator<=>(Wrapping x, Wrapping y) { return x.value <=> y.value; }

  /// The value. Tells the runtime if it wrapped.
  [[nodiscard]] std::int64_t report(Runtime& runtime) const {
    runtime.wrapped = runtime.wrapped || wrapped;
    return value;
  }
};

/// A lambda that captures nothing, and so is known by its type.
template <class Function>
concept Stateless =
    (std::is_empty_v<Function> || requires(Function f) { requires std::is_empty_v<decltype(f.formula)>; }) &&
    std::default_initializable<Function>;

/// The larger operand, or NaN if either is.
inline constexpr auto maximum = []<class T>(T x, std::type_identity_t<T> y) {
  const T larger = x < y ? y : x;
  return graft::detail::is_nan(y) ? y : larger;
};
/// The smaller operand, or NaN if either is.
inline constexpr auto minimum = []<class T>(T x, std::type_identity_t<T> y) {
  const T smaller = y < x ? y : x;
  return graft::detail::is_nan(y) ? y : smaller;
};

/// Applies `function` to the call's one or two operands, converted to `T`.
template <Element T, Element Out, class Function>
  requires std::invocable<Function, T> || std::invocable<Function, T, T>
Tensor map_operands(const Call& call, const Function& function) {
  if constexpr (std::invocable<Function, T>) {
    return graft::detail::map_elements<T, Out>(function, call.operand(0));
  } else {
    return graft::detail::map_elements<T, Out>(function, call.operand(0), call.operand(1));
  }
}

/// Applies `function` to `float`s or `double`s. It may capture attributes, and the operands are spent.
template <std::copy_constructible Function>
Tensor map_floats(const Call& call, const Function& function) {
  const DType dtype = call.result_type().dtype();
  if (dtype == DType::f64) {
    return map_operands<double, double>(call, function);
  }
  if constexpr (std::invocable<Function, float>) {
    return graft::detail::map_in_place<float>(call.runtime(), function, call.operand(0)).cast(dtype);
  } else {
    return graft::detail::map_in_place<float>(call.runtime(), function, call.operand(0), call.operand(1))
        .cast(dtype);
  }
}

/// Applies `function` to `Wrapping` integers, and wraps the result to its type.
template <std::copy_constructible Function>
Tensor map_integers(const Call& call, const Function& function) {
  Runtime& runtime = call.runtime();
  const auto checked = [&]<class... T>(T... x)
    requires std::invocable<Function, std::conditional_t<true, Wrapping, T>...>
  { return Wrapping(function(Wrapping(x)...)).report(runtime); };
  return graft::detail::narrow(map_operands<std::int64_t, std::int64_t>(call, checked),
                               call.result_type().dtype(), runtime.wrapped);
}

/// The kernel of an op on floats.
template <Stateless Function>
Compute on_floats(Function /*function*/) {
  return [](const Call& call) { return map_floats(call, Function{}); };
}

/// The kernel of an op that treats floats and integers differently.
template <Stateless OnFloats, Stateless OnIntegers>
Compute on_numbers(OnFloats /*floats*/, OnIntegers /*integers*/) {
  return [](const Call& call) {
    return dtypes::floats.contains(call.result_type().dtype()) ? map_floats(call, OnFloats{})
                                                               : map_integers(call, OnIntegers{});
  };
}

/// The kernel of an op that one expression gives for both.
template <Stateless Function>
Compute on_numbers(Function function) {
  return on_numbers(function, function);
}

/// The same, where floats come as arrays.
template <Stateless Formula>
Compute arithmetic(Formula formula) {
  return on_numbers(on_arrays(formula), formula);
}

/// The kernel of an op on booleans.
template <Stateless Function>
Compute on_booleans(Function /*function*/) {
  return [](const Call& call) { return map_operands<bool, bool>(call, Function{}); };
}

/// The kernel of an op that asks a question of numbers or booleans.
template <Stateless Function>
Compute predicate(Function /*function*/) {
  return [](const Call& call) {
    return dtypes::floats.contains(call.operand(0).dtype())
               ? map_operands<double, bool>(call, Function{})
               : map_operands<std::int64_t, bool>(call, Function{});
  };
}

}  // namespace graft::tf::detail
