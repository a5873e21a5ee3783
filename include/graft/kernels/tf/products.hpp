// Kernels for the TensorFlow ops that sum products: convolutions and matrix products.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>

#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/convolution.hpp"
#include "graft/kernels/common/map.hpp"
#include "graft/kernels/tf/image.hpp"

namespace graft::tf::detail {

inline Tensor magnitudes_of(const Tensor& x) {
  return graft::detail::map_elements<double>([](double element) { return std::fabs(element); }, x);
}

/// Runs `compute(T{}, x, y)`, which sums products, and gives its result the op's type. The order of the
/// sum is open, so integers count as wrapped once the magnitudes of its terms add up to too much.
template <std::invocable<float, Tensor, Tensor> Compute>
Tensor sum_products(const Call& call, const Tensor& x, const Tensor& y, const Compute& compute) {
  const DType dtype = call.result_type().dtype();
  if (dtypes::integers.contains(dtype)) {
    const double bound = std::ldexp(1.0, (8 * static_cast<int>(byte_width(dtype))) - 1);
    const Tensor worst = compute(double{}, magnitudes_of(x), magnitudes_of(y));
    for (const double sum : worst.data<double>()) {
      call.runtime().wrapped = call.runtime().wrapped || sum >= bound;
    }
  }
  return graft::detail::with_compute_type(dtype, [&](auto zero) { return compute(zero, x, y); }).cast(dtype);
}

inline graft::detail::Window filter_window(const Call& call, const ImageCall& image) {
  const Tensor& filter = call.operand(1);
  return image.window({1, filter.dim(0), filter.dim(1), 1}, image.list("dilations"));
}

inline Tensor run_conv2d(const Call& call) {
  const ImageCall image(call);
  const graft::detail::Window window = filter_window(call, image);
  const auto convolve = [&]<graft::detail::Computed T>(T, const Tensor& x, const Tensor& filter) {
    return graft::detail::convolve<T>(x, filter, graft::detail::WeightLayout::spatial_first, window,
                                      image.result_shape());
  };
  return image.result(sum_products(call, image.input(), call.operand(1), convolve));
}

inline Tensor run_depthwise_conv2d(const Call& call) {
  const ImageCall image(call);
  return image.result(graft::detail::with_float_type(call.operand(0).dtype(), [&]<std::floating_point T>(T) {
    return graft::detail::convolve_depthwise<T>(image.input(), call.operand(1), filter_window(call, image),
                                                image.result_shape());
  }));
}

inline Tensor run_matmul(const Call& call) {
  const auto multiply = [&]<graft::detail::Computed T>(T, const Tensor& a, const Tensor& b) {
    return graft::detail::matmul<T>(a, b, call.attr<bool>("transpose_b"));
  };
  const Tensor& a = call.operand(0);
  return sum_products(call, call.attr<bool>("transpose_a") ? graft::detail::transpose(a, {1, 0}) : a,
                      call.operand(1), multiply);
}

}  // namespace graft::tf::detail
