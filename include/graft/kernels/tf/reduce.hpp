// Kernels for TensorFlow's reductions.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include "graft/dialect/tf/reduce.hpp"
#include "graft/kernels/common/reduce.hpp"
#include "graft/kernels/tf/scalar.hpp"

namespace graft::tf::detail {

/// Folds the call's input along its axes, as `T`, into the result's shape.
template <Element T, std::invocable<T, T> Combine>
Tensor fold_axes(const Call& call, T initial, const Combine& combine) {
  return graft::detail::reduce<T>(call.operand(0), call.operand(1).ints(), initial, combine)
      .reshaped(call.result_type().shape());
}

inline Tensor float_sums(const Call& call) {
  return graft::detail::sum_floats(call.operand(0), call.operand(1).ints())
      .reshaped(call.result_type().shape());
}

/// Folds `Wrapping` integers, at 64 bits.
template <std::invocable<Wrapping, Wrapping> Combine>
Tensor fold_integers(const Call& call, std::int64_t initial, const Combine& combine) {
  return fold_axes(call, initial, [&](std::int64_t total, std::int64_t x) {
    return combine(Wrapping(total), Wrapping(x)).report(call.runtime());
  });
}

inline bool has_float_input(const Call& call) { return dtypes::floats.contains(call.operand(0).dtype()); }

inline Tensor wrap_to_result(const Call& call, const Tensor& wide) {
  return graft::detail::narrow(wide, call.result_type().dtype(), call.runtime().wrapped);
}

/// The largest finite value of a type of numbers, or with `lowest` the smallest, as a scalar.
inline Tensor finite_end(DType dtype, bool lowest) {
  return with_element_type(dtype, [&]<Element T>(T) {
    if constexpr (std::same_as<T, Half>) {
      return Tensor::of<T>({}, {Half(lowest ? -65504 : 65504)});
    } else {
      return Tensor::splat(Type(dtype, {}),
                           lowest ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max());
    }
  });
}

// TensorFlow fixes no order for a sum or a product, so it counts as wrapping if it does in any order.

inline Tensor run_sum(const Call& call) {
  if (has_float_input(call)) {
    return wrap_to_result(call, float_sums(call));
  }
  wrap_to_result(call, fold_integers(call, 0, [](auto total, auto x) { return total + maximum(x, 0); }));
  wrap_to_result(call, fold_integers(call, 0, [](auto total, auto x) { return total + minimum(x, 0); }));
  return wrap_to_result(call, fold_integers(call, 0, std::plus<>{}));
}

inline Tensor run_product(const Call& call) {
  if (has_float_input(call)) {
    // In the operand's own range, since an overflow on the way stays in the result.
    return call.operand(0).dtype() == DType::f64
               ? fold_axes(call, 1.0, std::multiplies<>{})
               : wrap_to_result(call, fold_axes(call, 1.0F, std::multiplies<>{}));
  }
  wrap_to_result(call, fold_integers(call, 1, [](auto total, auto x) { return x == 0 ? total : total * x; }));
  return wrap_to_result(call, fold_integers(call, 1, std::multiplies<>{}));
}

/// Integers are summed at 64 bits, so narrower ones do not wrap.
inline Tensor run_mean(const Call& call) {
  using graft::detail::map_elements;
  const std::int64_t count = call.operand(0).size() / std::max<std::int64_t>(call.result_type().size(), 1);
  if (has_float_input(call)) {
    const auto divide = [count](double sum) { return sum / static_cast<double>(count); };
    return wrap_to_result(call, map_elements<double>(divide, float_sums(call)));
  }
  const auto divide = [count](std::int64_t sum) { return count == 0 ? 0 : sum / count; };
  return wrap_to_result(call, map_elements<std::int64_t>(divide, fold_integers(call, 0, std::plus<>{})));
}

template <bool Largest>
Tensor run_extreme(const Call& call) {
  const auto choose = [](auto best, auto x) { return Largest ? maximum(best, x) : minimum(best, x); };
  const DType dtype = call.result_type().dtype();
  const double infinity = std::numeric_limits<double>::infinity();
  return (has_float_input(call) ? fold_axes(call, Largest ? -infinity : infinity, choose)
                                : fold_axes(call, finite_end(dtype, Largest).at<std::int64_t>(0), choose))
      .cast(dtype);
}

/// As in TensorFlow, the search starts from the far finite end of the type, at position 0.
template <Element T>
Tensor find_extremes(const Call& call, bool largest) {
  const Tensor x = graft::detail::widen<T>(call.operand(0));
  const std::size_t axis = normalize_axis(call.operand(1).at<std::int64_t>(0), x.rank());
  const std::int64_t length = x.shape()[axis];
  const std::int64_t stride = graft::detail::strides_of(x.shape())[axis];
  const T start = finite_end(call.operand(0).dtype(), largest).at<T>(0);
  Tensor out = graft::detail::filled<std::int64_t>(call.result_type().shape(), 0);
  std::int64_t* const positions = out.mutable_data<std::int64_t>().data();
  for (std::int64_t i = 0; i < out.size(); ++i) {
    const T* const line = x.data<T>().data() + (i / stride * stride * length) + (i % stride);
    T best = start;
    for (std::int64_t k = 0; k < length; ++k) {
      if (const T next = line[k * stride]; largest ? next > best : next < best) {
        best = next;
        positions[i] = k;
      }
    }
  }
  return wrap_to_result(call, out);
}

template <bool Largest>
Tensor run_arg_extreme(const Call& call) {
  return has_float_input(call) ? find_extremes<double>(call, Largest)
                               : find_extremes<std::int64_t>(call, Largest);
}

/// The running totals along the call's axis, as `T`.
template <Element T>
Tensor scan_axis(const Call& call, T initial, std::invocable<T, T> auto combine) {
  const Shape& shape = call.operand(0).shape();
  const std::size_t axis = normalize_axis(call.operand(1).at<std::int64_t>(0), std::ssize(shape));
  const std::int64_t length = shape[axis];
  const std::int64_t stride = graft::detail::strides_of(shape)[axis];
  const bool exclusive = call.attr<bool>("exclusive");
  const bool reverse = call.attr<bool>("reverse");
  std::vector<T> elements = call.operand(0).to_vector<T>();
  for (std::int64_t i = 0; i * length < std::ssize(elements); ++i) {
    T* const line = elements.data() + (i / stride * stride * length) + (i % stride);
    T total = initial;
    for (std::int64_t k = 0; k < length; ++k) {
      T& element = line[(reverse ? length - 1 - k : k) * stride];
      const T before = total;
      total = combine(total, element);
      element = exclusive ? before : total;
    }
  }
  return wrap_to_result(call, Tensor::of(shape, elements));
}

inline Tensor scan_integers(const Call& call, std::int64_t initial, Wrapping (*combine)(Wrapping, Wrapping)) {
  return scan_axis(call, initial, [&](std::int64_t total, std::int64_t x) {
    return combine(total, x).report(call.runtime());
  });
}

/// Like a sum, it counts as wrapping if it does in any order.
inline Tensor run_cumsum(const Call& call) {
  if (has_float_input(call)) {
    return scan_axis(call, 0.0, std::plus<>{});
  }
  scan_integers(call, 0, [](Wrapping total, Wrapping x) { return total + maximum(x, 0); });
  scan_integers(call, 0, [](Wrapping total, Wrapping x) { return total + minimum(x, 0); });
  return scan_integers(call, 0, [](Wrapping total, Wrapping x) { return total + x; });
}

inline Tensor run_cumprod(const Call& call) {
  if (!has_float_input(call)) {
    return scan_integers(call, 1, [](Wrapping total, Wrapping x) { return total * x; });
  }
  return call.operand(0).dtype() == DType::f64 ? scan_axis(call, 1.0, std::multiplies<>{})
                                               : scan_axis(call, 1.0F, std::multiplies<>{});
}

inline Tensor run_l2_loss(const Call& call) {
  const Tensor x = graft::detail::widen<double>(call.operand(0));
  return Tensor::splat(call.result_type(),
                       graft::detail::line_at(x.data<double>().data(), x.size()).square().sum() / 2);
}

inline Tensor run_log_softmax(const Call& call) {
  return graft::detail::map_rows<double>(call.operand(0), [](auto logits, auto out) {
    out = logits - logits.maxCoeff();
    out -= std::log(out.unaryExpr([](double x) { return std::exp(x); }).sum());
  });
}

inline Kernels reduce_kernels() {
  return {
      {Sum, run_sum},
      {Mean, run_mean},
      {Prod, run_product},
      {Max, run_extreme<true>},
      {Min, run_extreme<false>},
      {All, [](const Call& call) { return fold_axes(call, true, std::logical_and<>{}); }},
      {Any, [](const Call& call) { return fold_axes(call, false, std::logical_or<>{}); }},
      {ArgMax, run_arg_extreme<true>},
      {ArgMin, run_arg_extreme<false>},
      {Cumsum, run_cumsum},
      {Cumprod, run_cumprod},
      {L2Loss, run_l2_loss},
      {LogSoftmax, run_log_softmax},
  };
}

}  // namespace graft::tf::detail
