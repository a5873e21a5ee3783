// Kernels for TFLite's own arithmetic on plain numbers, which may also be integers.
//
// Infinity and NaN behave as in TensorFlow. TFLite's kernels and delegates differ from one another there.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>
#include <span>
#include <string_view>

#include "graft/kernels/common/convolution.hpp"
#include "graft/kernels/common/reduce.hpp"
#include "graft/kernels/tfl/borrowed.hpp"
#include "graft/kernels/tfl/window.hpp"

namespace graft::tfl::detail::real {

using graft::detail::map_elements;

/// NaN stays.
inline Tensor clamped(const Tensor& x, std::int64_t low, std::optional<std::int64_t> high) {
  return graft::detail::with_compute_type(x.dtype(), [&]<graft::detail::Computed T>(T) {
    const auto clamp = [&](T element) {
      const T raised = std::max(element, static_cast<T>(low));
      return high ? std::min(raised, static_cast<T>(*high)) : raised;
    };
    return map_elements<T>(clamp, x).cast(x.dtype());
  });
}

inline Tensor activated(const Call& call, const Tensor& x) {
  const Text& name = call.attr<Text>("fused_activation_function");
  if (name == "NONE") {
    return x;
  }
  return name == "RELU" ? clamped(x, 0, {}) : (name == "RELU6" ? clamped(x, 0, 6) : clamped(x, -1, 1));
}

template <const auto& Twin>
Tensor run_as(const Call& call) {
  return run_tf(call, Twin, operands_of(call)).front();
}

template <const auto& Twin>
Tensor run_fused(const Call& call) {
  return activated(call, run_as<Twin>(call));
}

inline Tensor of_reals(const Call& call, double (*function)(double)) {
  return map_elements<double>(function, call.operand(0)).cast(call.result_type().dtype());
}

inline Tensor of_pairs(const Tensor& x, const Tensor& y, double (*function)(double, double)) {
  return map_elements<double>(function, x, y).cast(x.dtype());
}

/// TFLite divides floats as doubles, so 1 holds 0.1 nine times. TensorFlow rounds the quotient to 10 first.
inline Tensor run_floor_div(const Call& call) {
  if (!dtypes::floats.contains(call.result_type().dtype())) {
    return run_as<tf::FloorDiv>(call);
  }
  return of_pairs(call.operand(0), call.operand(1), [](double x, double y) { return std::floor(x / y); });
}

inline Tensor run_prelu(const Call& call) {
  return of_pairs(call.operand(0), call.operand(1),
                  [](double x, double alpha) { return x >= 0 ? x : x * alpha; });
}

inline Tensor run_hard_swish(const Call& call) {
  return of_reals(call, [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; });
}

inline Tensor run_gelu(const Call& call) {
  if (!call.attr<bool>("approximate")) {
    return of_reals(call, [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); });
  }
  return of_reals(call, [](double x) {
    // Half of 1 + tanh, which would cancel below zero.
    return x / (1 + std::exp(-std::sqrt(8 / std::numbers::pi) * (x + (0.044715 * x * x * x))));
  });
}

/// In doubles, where the product with `beta` keeps the differences between large logits.
inline Tensor run_softmax(const Call& call) {
  const double beta = call.attr<double>("beta");
  const Tensor logits = map_elements<double>([beta](double x) { return x * beta; }, call.operand(0));
  return run_tf(call, tf::Softmax, {logits}).front().cast(call.result_type().dtype());
}

/// TFLite adds the step again and again, so each number has the rounding errors of all before it.
inline Tensor run_range(const Call& call) {
  Tensor numbers = run_as<tf::Range>(call);
  if (numbers.dtype() == DType::f32) {
    const std::span<float> all = numbers.mutable_data<float>();
    const auto delta = call.operand(2).at<float>(0);
    for (std::size_t i = 1; i < all.size(); ++i) {
      all[i] = all[i - 1] + delta;
    }
  }
  return numbers;
}

inline Tensor run_l2_normalization(const Call& call) {
  return activated(call, graft::detail::map_rows<double>(call.operand(0), [](auto row, auto out) {
                     out = row / std::max(std::sqrt(row.square().sum()), 1e-6);
                   }));
}

inline Tensor biased(const Call& call, const Tensor& sums) {
  return activated(call, graft::detail::with_float_type(sums.dtype(), [&]<graft::detail::Computed T>(T) {
                     return map_elements<T>(graft::detail::on_arrays(std::plus<>{}), sums,
                                            call.operands().back());
                   }));
}

inline Tensor run_convolution(const Call& call) {
  using graft::detail::WeightLayout;
  const Tensor& image = call.operand(0);
  const Tensor& filter = call.operand(1);
  const Shape& grid = call.result_type().shape();
  const bool is_volume = image.rank() == 5;
  return biased(call, graft::detail::convolve(
                          call.runtime(), image, filter,
                          is_volume ? WeightLayout::spatial_first : WeightLayout::output_first,
                          window_of(call, image.shape(), grid, filter.shape(), is_volume ? 0 : 1), grid));
}

inline Tensor run_depthwise_conv_2d(const Call& call) {
  const Tensor& image = call.operand(0);
  const Tensor& filter = call.operand(1);
  const Shape& grid = call.result_type().shape();
  return biased(call,
                graft::detail::convolve_depthwise(
                    call.runtime(), image,
                    filter.reshaped({filter.dim(1), filter.dim(2), image.dim(3), grid[3] / image.dim(3)}),
                    window_of(call, image.shape(), grid, filter.shape(), 1), grid));
}

inline Tensor run_transpose_conv(const Call& call) {
  using graft::detail::WeightLayout;
  const Tensor& filter = call.operand(1);
  const Tensor& grid = call.operand(2);
  const Shape& image = call.result_type().shape();
  const bool is_volume = grid.rank() == 5;
  return biased(call, graft::detail::convolve_transposed(
                          call.runtime(), grid, filter,
                          is_volume ? WeightLayout::spatial_first : WeightLayout::output_first,
                          window_of(call, image, grid.shape(), filter.shape(), is_volume ? 0 : 1), image));
}

inline Tensor run_fully_connected(const Call& call) {
  const Tensor& filter = call.operand(1);
  const Tensor rows = call.operand(0).reshaped({call.operand(0).size() / filter.dim(1), filter.dim(1)});
  return biased(call, graft::detail::matmul(call.runtime(), rows, filter, true))
      .reshaped(call.result_type().shape());
}

inline Tensor pooled(const Call& call, const OpSpec& twin, const Tensor& image) {
  const auto spatial = [&](std::string_view height, std::string_view width) {
    return Ints{1, call.attr<std::int64_t>(height), call.attr<std::int64_t>(width), 1};
  };
  const Attributes window{{"ksize", spatial("filter_height", "filter_width")},
                          {"strides", spatial("stride_h", "stride_w")}};
  return run_tf(call, twin, {image}, window).front();
}

template <const auto& Twin>
Tensor run_pool(const Call& call) {
  return activated(call, pooled(call, Twin, call.operand(0)));
}

/// Each is for operands and results that are not quantised.
inline Kernels kernels() {
  return {
      {add, run_fused<tf::AddV2>},
      {sub, run_fused<tf::Sub>},
      {mul, run_fused<tf::Mul>},
      {div, run_fused<tf::Div>},
      {floor_div, run_floor_div},
      {dequantize, +[](const Call& call) { return call.operand(0).cast(DType::f32); }},

      {relu, +[](const Call& call) { return clamped(call.operand(0), 0, {}); }},
      {relu6, +[](const Call& call) { return clamped(call.operand(0), 0, 6); }},
      {relu_n1_to_1, +[](const Call& call) { return clamped(call.operand(0), -1, 1); }},
      {relu_0_to_1, +[](const Call& call) { return clamped(call.operand(0), 0, 1); }},
      {leaky_relu, run_as<tf::LeakyRelu>},
      {prelu, run_prelu},
      {hard_swish, run_hard_swish},
      {logistic, run_as<tf::Sigmoid>},
      {tanh, run_as<tf::Tanh>},
      {gelu, run_gelu},

      {mean, run_as<tf::Mean>},
      {range, run_range},
      {softmax, run_softmax},
      {l2_normalization, run_l2_normalization},

      {conv_2d, run_convolution},
      {conv_3d, run_convolution},
      {depthwise_conv_2d, run_depthwise_conv_2d},
      {transpose_conv, run_transpose_conv},
      {conv_3d_transpose, run_transpose_conv},
      {fully_connected, run_fully_connected},
      {batch_matmul, run_as<tf::BatchMatMulV2>},
      {resize_bilinear, run_as<tf::ResizeBilinear>},
      {average_pool_2d, run_pool<tf::AvgPool>},
      {max_pool_2d, run_pool<tf::MaxPool>},
  };
}

}  // namespace graft::tfl::detail::real
