// Kernels for the TensorFlow ops that the layers of a network are made of.
#pragma once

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
      return graft::detail::map_arrays<T>([](auto x, auto y) { return x + y; }, value, bias)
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

inline Tensor run_softmax(const Call& call) {
  using graft::detail::map_elements, graft::detail::reduce;
  const Tensor& logits = call.operand(0);
  // A NaN need not win here: it reaches its whole row through the sum.
  const Tensor peaks =
      reduce<double>(logits, {-1}, -HUGE_VAL, [](double a, double b) { return std::max(a, b); });
  const Tensor powers =
      map_elements<double>([](double x, double peak) { return std::exp(x - peak); }, logits, peaks);
  const Tensor sums = reduce<double>(powers, {-1}, 0, std::plus<>{});
  return map_elements<double>(std::divides<>{}, powers, sums).cast(logits.dtype());
}

inline Tensor run_lrn(const Call& call) {
  const Tensor& input = call.operand(0);
  const std::int64_t channels = input.dim(3);
  const std::int64_t radius = call.attr<std::int64_t>("depth_radius");
  const double bias = call.attr<double>("bias");
  const double alpha = call.attr<double>("alpha");
  const double beta = call.attr<double>("beta");
  const Tensor wide = graft::detail::widen<float>(input);
  Tensor out = Tensor::uninitialized(wide.type());
  const float* const elements = wide.data<float>().data();
  float* const scaled = out.mutable_data<float>().data();
  for (std::int64_t i = 0; i < input.size(); ++i) {
    const std::int64_t channel = i % channels;
    float squares = 0;
    for (std::int64_t k = -std::min(radius, channel); k <= radius && channel + k < channels; ++k) {
      squares += elements[i + k] * elements[i + k];
    }
    scaled[i] =
        elements[i] * std::pow(static_cast<float>(bias + (alpha * squares)), static_cast<float>(-beta));
  }
  return out.cast(input.dtype());
}

inline Kernels layer_kernels() {
  return {{Conv2D, run_convolution},
          {Conv3D, run_convolution},
          {Conv2DBackpropInput, run_conv2d_backprop_input},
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
