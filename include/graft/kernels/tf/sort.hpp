// Kernels for the TensorFlow ops that order elements, or search among ordered ones.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "graft/dialect/tf/sort.hpp"
#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/compute.hpp"

namespace graft::tf::detail {

template <Element T>
Tensors top_k_as(const Call& call) {
  const std::vector<T> elements = call.operand(0).to_vector<T>();
  const auto length = static_cast<std::size_t>(call.operand(0).dim(-1));
  const Shape& shape = call.result_type().shape();
  std::vector<T> values;
  Ints indices;
  Ints order(elements.empty() ? 0 : length);
  for (std::size_t start = 0; start < elements.size(); start += length) {
    const auto element = [&](std::int64_t k) { return elements[start + static_cast<std::size_t>(k)]; };
    const auto merit = [&](std::int64_t k) {
      return std::pair(graft::detail::is_nan(element(k)) ? -std::numeric_limits<T>::infinity() : element(k),
                       -k);
    };
    std::iota(order.begin(), order.end(), 0);
    const auto last = order.begin() + shape.back();
    std::partial_sort(order.begin(), last, order.end(),
                      [&](std::int64_t one, std::int64_t other) { return merit(other) < merit(one); });
    indices.insert(indices.end(), order.begin(), last);
    std::transform(order.begin(), last, std::back_inserter(values), element);
  }
  return {Tensor::of(shape, values).cast(call.result_type(0).dtype()),
          Tensor::of(shape, indices).cast(call.result_type(1).dtype())};
}

inline Tensors run_top_k(const Call& call) {
  return dtypes::floats.contains(call.operand(0).dtype()) ? top_k_as<double>(call)
                                                          : top_k_as<std::int64_t>(call);
}

/// Where each value would go in its row of `sorted`. Both have as many rows.
template <Element T>
Tensor insertion_points(const Call& call, const Tensor& sorted, const Tensor& values) {
  const std::vector<T> table = sorted.to_vector<T>();
  const bool is_lower = call.op().is(LowerBound);
  Ints points;
  std::span<const T> row;
  for (const T value : values.to_vector<T>()) {
    if (const std::int64_t done = std::ssize(points); done % values.dim(1) == 0) {
      row = {table.data() + (done / values.dim(1) * sorted.dim(1)), static_cast<std::size_t>(sorted.dim(1))};
      require(std::is_sorted(row.begin(), row.end()), "row ", done / values.dim(1), " is not sorted");
    }
    const auto found = is_lower ? std::lower_bound(row.begin(), row.end(), value)
                                : std::upper_bound(row.begin(), row.end(), value);
    points.push_back(found - row.begin());
  }
  return Tensor::of(call.result_type().shape(), points).cast(call.result_type().dtype());
}

inline Tensor run_bound(const Call& call) {
  return dtypes::floats.contains(call.operand(0).dtype())
             ? insertion_points<double>(call, call.operand(0), call.operand(1))
             : insertion_points<std::int64_t>(call, call.operand(0), call.operand(1));
}

/// An integer is rounded to f32 first, as C++ compares it with one.
inline Tensor run_bucketize(const Call& call) {
  const auto as_row = [](const Tensor& x) { return x.reshaped({1, x.size()}); };
  const Tensor& input = call.operand(0);
  return insertion_points<double>(call, as_row(call.attr<Tensor>("boundaries")),
                                  as_row(input.dtype() == DType::f64 ? input : input.cast(DType::f32)));
}

inline Kernels sorting_kernels() {
  return {{TopKV2, run_top_k}, {LowerBound, run_bound}, {UpperBound, run_bound}, {Bucketize, run_bucketize}};
}

}  // namespace graft::tf::detail
