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
      return graft::detail::map_in_place<T>(call.runtime(), std::plus<>{}, value, bias).cast(value.dtype());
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

template <std::floating_point T>
Tensor softmax_as(const Tensor& logits) {
  const Tensor input = graft::detail::widen<T>(logits);
  Tensor out = Tensor::uninitialized(input.type());
  const T* const elements = input.data<T>().data();
  T* const shares = out.mutable_data<T>().data();
  const std::int64_t length = input.dim(-1);
  for (std::int64_t first = 0; first < input.size(); first += length) {
    // A NaN need not win here: it reaches its whole row through the sum.
    const T peak = *std::max_element(elements + first, elements + first + length);
    double sum = 0;
    for (std::int64_t i = first; i < first + length; ++i) {
      // Masked logits are common, and `exp` is slow to report that it underflows.
      shares[i] = elements[i] - peak < -1024 ? 0 : std::exp(elements[i] - peak);
      sum += shares[i];
    }
    for (std::int64_t i = first; i < first + length; ++i) {
      shares[i] /= static_cast<T>(sum);
    }
  }
  return out.cast(logits.dtype());
}

inline Tensor run_softmax(const Call& call) {
  const Tensor& logits = call.operand(0);
  return logits.dtype() == DType::f64 ? softmax_as<double>(logits) : softmax_as<float>(logits);
}

inline Tensor run_lrn(const Call& call) {
  const Tensor& input = call.operand(0);
  const std::int64_t channels = input.dim(3);
  const std::int64_t radius = call.attr<std::int64_t>("depth_radius");
  const double bias = call.attr<double>("bias");
  const double alpha = call.attr<double>("alpha");
  const double beta = call.attr<double>("beta");
  call.runtime().announce(input.size(), 16 * std::min(radius, channels));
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
