// The one place that includes Eigen, and views of a tensor's elements for it.
//
// Results must not depend on where the elements lie. So kernels leave out what Eigen does differently for the
// aligned part of an array: its own `exp`, `log`, `sqrt` and `tanh`, and the `sum` of a plain view.
#pragma once

// g++ 12 warns about its own AVX-512 intrinsics once they are inlined, system header or not.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <Eigen/Core>
#pragma GCC diagnostic pop
#else
#include <Eigen/Core>
#endif

#include <concepts>
#include <cstdint>
#include <numeric>
#include <type_traits>

namespace graft::detail {

template <class T>
concept Scalar = std::is_arithmetic_v<T>;

/// A view that is read only if `T` is const.
template <Scalar T, class Dense, class Stride = Eigen::Stride<0, 0>>
using View = Eigen::Map<std::conditional_t<std::is_const_v<T>, const Dense, Dense>, Eigen::Unaligned, Stride>;

/// Consecutive elements.
template <Scalar T, int Count = Eigen::Dynamic>
using Line = Eigen::Array<std::remove_const_t<T>, 1, Count>;
template <Scalar T, int Count = Eigen::Dynamic>
View<T, Line<T, Count>> line_at(T* start, std::int64_t count = Count) {
  return {start, count};
}

/// As `double`, since a long sum of `float` drifts. The order depends only on the count.
template <std::floating_point T>
double total_of(const T* start, std::int64_t count) {
  constexpr int width = 8;
  Line<double, width> totals = Line<double, width>::Zero();
  for (; count >= width; count -= width, start += width) {
    totals += line_at<const T, width>(start).template cast<double>();
  }
  return std::accumulate(start, start + count, totals.sum());
}

template <Scalar T>
using Matrix = Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A matrix whose rows start `stride` elements apart.
template <Scalar T>
View<T, Matrix<T>, Eigen::OuterStride<>> matrix_at(T* start, std::int64_t rows, std::int64_t columns,
                                                   std::int64_t stride) {
  return {start, rows, columns, Eigen::OuterStride<>(stride)};
}

}  // namespace graft::detail
