// One tile of a matrix product, on one thread.
#pragma once

#include <cstdint>

#include "graft/kernels/common/eigen.hpp"
#include "graft/kernels/common/float_product.hpp"

namespace graft::detail {

template <Scalar T>
void multiply_as(const Product& p) {
  const std::int64_t depth = p.taps * p.channels;
  Matrix<T> rows(p.rows, depth);
  for (std::int64_t run = 0; run < p.taps * p.rows; ++run) {
    line_at(&rows(run % p.rows, run / p.rows * p.channels), p.channels) =
        line_at(static_cast<const T*>(p.left[run]), p.channels);
  }
  const T* const right = static_cast<const T*>(p.right);
  const Matrix<T> columns = p.right_is_transposed
                                ? Matrix<T>(matrix_at(right, p.columns, depth, p.right_stride))
                                : Matrix<T>(matrix_at(right, depth, p.columns, p.right_stride).transpose());
  // Eigen's blocked product would add seconds to every build, for types that networks seldom run in.
  matrix_at(static_cast<T*>(p.out), p.rows, p.columns, p.out_stride) =
      rows.lazyProduct(columns.transpose()) +
      line_at(static_cast<const T*>(p.bias), p.columns).matrix().replicate(p.rows, 1);
}

/// `dtype` is f32, f64 or i64, which wraps. No size may be 0.
[[gnu::noinline]] inline void multiply(DType dtype, const Product& product) {
  switch (dtype) {
    case DType::f32: FloatProduct(product).run(); break;
    case DType::f64: multiply_as<double>(product); break;
    default: multiply_as<std::uint64_t>(product); break;
  }
}

}  // namespace graft::detail
