// Kernels for the TensorFlow ops that the layers of a network are made of.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>

#include "graft/dialect/tf/layers.hpp"
#include "graft/kernels/tf/batch_norm.hpp"
#include "graft/kernels/tf/pool.hpp"
#include "graft/kernels/tf/products.hpp"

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

inline Kernels layer_kernels() {
  return {{Conv2D, run_conv2d},
          {DepthwiseConv2dNative, run_depthwise_conv2d},
          {AvgPool, run_avg_pool},
          {MaxPool, run_max_pool},
          {MatMul, run_matmul},
          {BiasAdd, run_bias_add},
          {FusedBatchNorm, run_batch_norm},
          {FusedBatchNormV2, run_batch_norm},
          {FusedBatchNormV3, run_batch_norm},
          {Softmax, run_softmax}};
}

}  // namespace graft::tf::detail
