// Kernels for the TensorFlow ops that the layers of a network are made of.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>

#include "graft/dialect/tf/layers.hpp"
#include "graft/kernels/tf/batch_norm.hpp"
#include "graft/kernels/tf/pool.hpp"
#include "graft/kernels/tf/products.hpp"
#include "graft/kernels/tf/resize.hpp"

namespace graft::tf::detail {

inline Tensor run_bias_add(const Call& call) {
  const Tensor& value = call.operand(0);
  const Tensor bias = along_channels(call, call.operand(1));
  if (dtypes::floats.contains(value.dtype())) {
    return graft::detail::with_float_type(value.dtype(), [&]<std::floating_point T>(T) {
      return graft::detail::map_in_place<T>(call.runtime(), on_arrays(std::plus<>{}), value, bias)
          .cast(value.dtype());
    });
  }
  bool& wrapped = call.runtime().wrapped;
  const auto add = [&wrapped](std::int64_t x, std::int64_t y) {
    std::int64_t sum = 0;
    wrapped = __builtin_add_overflow(x, y, &sum) || wrapped;
    return sum;
  };
  return graft::detail::narrow(graft::detail::map_elements<std::int64_t>(add, value, bias), value.dtype(),
                               wrapped);
}

/// A NaN need not be the peak: it reaches its whole row through the sum.
inline Tensor run_softmax(const Call& call) {
  return graft::detail::with_float_type(call.operand(0).dtype(), [&]<std::floating_point T>(T) {
    // Masked logits are common, and `exp` is slow to report that it underflows.
    const auto exp = [](T x) -> T { return x < -1024 ? 0 : std::exp(x); };
    return graft::detail::map_rows<T>(call.operand(0), [&](auto logits, auto shares) {
      shares = (logits - logits.maxCoeff()).unaryExpr(exp);
      shares /= static_cast<T>(graft::detail::total_of(shares.data(), shares.size()));
    });
  });
}

inline Tensor run_lrn(const Call& call) {
  const Tensor& input = call.operand(0);
  const std::int64_t channels = input.dim(3);
  const std::int64_t radius = call.attr<std::int64_t>("depth_radius");
  const double bias = call.attr<double>("bias");
  const double alpha = call.attr<double>("alpha");
  const double beta = call.attr<double>("beta");
  call.runtime().announce(input.size(), 16 * std::min(radius, channels));
  return graft::detail::map_rows<float>(input, [&](auto pixel, auto scaled) {
    for (std::int64_t k = 0; k < channels; ++k) {
      const std::int64_t before = std::min(radius, k);
      const float squares =
          pixel.segment(k - before, before + 1 + std::min(radius, channels - 1 - k)).square().sum();
      scaled[k] =
          pixel[k] * std::pow(static_cast<float>(bias + (alpha * squares)), static_cast<float>(-beta));
    }
  });
}

inline Kernels layer_kernels() {
  return {{Conv2D, run_convolution},
          {Conv3D, run_convolution},
          {Conv2DBackpropInput, run_backprop_input},
          {Conv3DBackpropInputV2, run_backprop_input},
          {DepthwiseConv2dNative, run_depthwise_conv2d},
          {AvgPool, run_avg_pool},
          {MaxPool, run_max_pool},
          {MaxPoolV2, run_max_pool},
          {ResizeBilinear, run_resize_bilinear},
          {ResizeNearestNeighbor, run_resize_nearest},
          {LRN, run_lrn},
          {MatMul, run_matmul},
          {BatchMatMul, run_batch_matmul},
          {BatchMatMulV2, run_batch_matmul},
          {BatchMatMulV3, run_batch_matmul},
          {Einsum, run_einsum},
          {BiasAdd, run_bias_add},
          {FusedBatchNorm, run_batch_norm},
          {FusedBatchNormV2, run_batch_norm},
          {FusedBatchNormV3, run_batch_norm},
          {Softmax, run_softmax}};
}

}  // namespace graft::tf::detail
