// Kernels for TOSA's convolutions, pools, matrix product and resizing.
#pragma once

#include <bit>
#include <functional>

#include "graft/dialect/tosa/nn.hpp"
#include "graft/kernels/common/convolution.hpp"
#include "graft/kernels/common/map.hpp"
#include "graft/kernels/tosa/layout.hpp"

namespace graft::tosa::detail {

/// Operand `i` less its zero point, so that padding with zeros is right.
inline Tensor centred(const Call& call, std::size_t i, std::size_t zero_point_at) {
  const Int zero = zero_point(call, zero_point_at);
  return zero == 0 ? call.operand(i)
                   : loops::map_elements<Int>([zero](Int x) { return x - zero; }, call.operand(i));
}

inline loops::Window window_of(const Call& call, const Ints& kernel, const Ints& dilation,
                               const Ints& padding) {
  const Ints& stride = call.attr<Ints>("stride");
  loops::Window window;
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    window.push_back(
        {.size = kernel[i], .stride = stride[i], .dilation = dilation[i], .padding = padding[2 * i]});
  }
  return window;
}

/// The convolution, plus `bias` if there is one.
inline Tensor sum_windows(const Call& call, const Tensor& input, const Tensor& weight, const Tensor* bias) {
  const Shape& shape = call.result_type().shape();
  const auto first = weight.shape().begin() + (call.op().is(depthwise_conv2d) ? 0 : 1);
  const Ints kernel(first, first + (weight.rank() - 2));
  if (call.op().is(transpose_conv2d)) {
    const Ints& added = call.attr<Ints>("out_pad");
    const loops::Window window =
        window_of(call, kernel, {1, 1}, {-added[0], -added[1], -added[2], -added[3]});
    return loops::convolve_transposed(call.runtime(), input, weight, loops::WeightLayout::output_first,
                                      window, shape);
  }
  const loops::Window window = window_of(call, kernel, call.attr<Ints>("dilation"), call.attr<Ints>("pad"));
  return call.op().is(depthwise_conv2d)
             ? loops::convolve_depthwise(call.runtime(), input, weight, window, shape, bias)
             : loops::convolve(call.runtime(), input, weight, loops::WeightLayout::output_first, window,
                               shape, bias);
}

inline Tensor run_convolution(const Call& call) {
  const Tensor& bias = call.operand(2);
  const Tensor weight = centred(call, 1, 4);
  const Int channels = call.result_type().dim(-1);
  if (floats.contains(bias.dtype()) && !call.op().is(transpose_conv2d) && bias.size() == channels &&
      call.operand(0).size() != 0 && weight.size() != 0) {
    return sum_windows(call, centred(call, 0, 3), weight, &bias).cast(call.result_type().dtype());
  }
  if (loops::fits_32_bits(call.operand(0), weight, weight.size() / std::max<Int>(channels, 1), bias)) {
    const Tensor input = loops::centred_floats(call.operand(0), zero_point(call, 3));
    return loops::biased_sums(call.runtime(), sum_windows(call, input, weight, nullptr), bias);
  }
  return compute(call, [&]<loops::Computed T>(T) {
    const auto biased = [math = Checked(call)](T sum, T offset) { return math.sum(sum, offset); };
    return loops::map_elements<T>(biased, sum_windows(call, centred(call, 0, 3), weight, nullptr), bias);
  });
}

inline Tensor run_matmul(const Call& call) {
  return compute(call, [&]<loops::Computed T>(T) {
    Tensor product = loops::matmul(call.runtime(), centred(call, 0, 2), centred(call, 1, 3));
    if constexpr (std::integral<T>) {
      return loops::map_elements<T>([math = Checked(call)](T sum) { return math.checked(sum); }, product);
    } else {
      return product;
    }
  });
}

inline loops::Window pool_window(const Call& call) {
  return window_of(call, call.attr<Ints>("kernel"), {1, 1}, call.attr<Ints>("pad"));
}

inline Tensor run_max_pool(const Call& call) {
  return compute(call, [&]<loops::Computed T>(T) {
    const Extremum<T, true> pick(call);
    return loops::pool<T>(call.runtime(), call.operand(0), pool_window(call), call.result_type().shape(),
                          pick.neutral(call), pick);
  });
}

/// The factor, a little over `1 / count`, by which TOSA averages integers.
inline Scale averaging_scale(Int count) {
  require(count > 0, "a window holds only padding");
  const Int bits = 64 - std::countl_zero(static_cast<std::uint64_t>(count - 1));
  return {(((Int{1} << 30) + 1) << bits) / count, 30 + bits};
}

inline Tensor run_avg_pool(const Call& call) {
  const loops::Window window = pool_window(call);
  const Type& type = call.result_type();
  const Tensor input = centred(call, 0, 1);
  const Int output_zero = zero_point(call, 2);
  const Tensor counts = loops::pool_counts(call.runtime(), input.shape(), window, type.shape());
  if (floats.contains(type.dtype())) {
    const Tensor sums = loops::pool<double>(call.runtime(), input, window, type.shape(), 0, std::plus<>());
    return loops::map_elements<double>(std::divides<>(), sums, counts).cast(type.dtype());
  }
  const auto total = [](Int sum, Int x) { return loops::multiply_add<Int>(sum, x, 1); };
  const auto average = [&, math = Checked(call)](Int sum, Int count) {
    return math.saturated(averaging_scale(count).times32(sum, false) + output_zero);
  };
  return loops::map_elements<Int>(
             average, loops::pool<Int>(call.runtime(), input, window, type.shape(), 0, total), counts)
      .cast(type.dtype());
}

/// A place between two input pixels along one axis: `fraction / unit` of the way from `low` to `high`.
struct Between {
  Int low;
  Int high;
  Int fraction;
  Int unit;

  [[nodiscard]] Int nearest() const { return 2 * fraction >= unit ? high : low; }

  /// The weight of `high`, or else of `low`. Integer weights are left multiplied by `unit`.
  template <loops::Computed T>
  [[nodiscard]] T weight(bool of_high) const {
    return static_cast<T>(of_high ? fraction : unit - fraction) / static_cast<T>(std::integral<T> ? 1 : unit);
  }
};

/// Where each of the result's pixels lies in the input, along axis 1 or 2.
inline std::vector<Between> resize_sources(const Call& call, Int axis) {
  const auto up = call.operand(1).at<Int>((2 * axis) - 2);
  const auto down = call.operand(1).at<Int>((2 * axis) - 1);
  const auto offset = call.operand(2).at<Int>(axis - 1);
  const Int last = call.operand(0).dim(axis) - 1;
  std::vector<Between> sources;
  for (Int i = 0; i < call.result_type().dim(axis); ++i) {
    // The offset is at least `-up`, so adding `up` makes the division round down.
    const Int shifted = (i * down) + offset + up;
    const Int next = shifted / up;
    sources.push_back({std::clamp<Int>(next - 1, 0, last), std::min(next, last), shifted % up, up});
  }
  return sources;
}

/// Calls `visit` with each of the result's pixels, the first pixel of its input image, and its place there.
inline void for_each_resized(const Call& call,
                             loops::FunctionRef<Int, Int, const Between&, const Between&> visit) {
  const std::vector<Between> rows = resize_sources(call, 1);
  const std::vector<Between> columns = resize_sources(call, 2);
  const Shape& input = call.operand(0).shape();
  Int pixel = 0;
  for (Int n = 0; n < input[0] && input[3] != 0; ++n) {
    for (const Between& y : rows) {
      for (const Between& x : columns) {
        visit(pixel++, n * input[1] * input[2], y, x);
      }
    }
  }
}

template <loops::Computed T>
Tensor resize_bilinear(const Call& call) {
  const Tensor input = loops::widen<T>(call.operand(0));
  const Int width = input.dim(2);
  const Int channels = input.dim(3);
  Tensor out = loops::filled(call.result_type().shape(), T{});
  const T* const elements = input.data<T>().data();
  T* const sums = out.mutable_data<T>().data();
  for_each_resized(call, [&](Int pixel, Int image, const Between& y, const Between& x) {
    for (const bool below : {false, true}) {
      for (const bool right : {false, true}) {
        const Int corner = image + ((below ? y.high : y.low) * width) + (right ? x.high : x.low);
        const T weight = y.weight<T>(below) * x.weight<T>(right);
        for (Int c = 0; c < channels; ++c) {
          T& sum = sums[(pixel * channels) + c];
          sum = loops::multiply_add(sum, elements[(corner * channels) + c], weight);
        }
      }
    }
  });
  return loops::narrow(out, call.result_type().dtype(), call.runtime().wrapped);
}

inline Tensor run_resize(const Call& call) {
  if (call.attr<Text>("mode") == "BILINEAR") {
    return compute(call, [&]<loops::Computed T>(T) { return resize_bilinear<T>(call); });
  }
  const Int width = call.operand(0).dim(2);
  Tensor out = Tensor::uninitialized(call.result_type());
  for_each_resized(call, [&](Int pixel, Int image, const Between& y, const Between& x) {
    copy_row(call.operand(0), image + (y.nearest() * width) + x.nearest(), out, pixel);
  });
  return out;
}

inline Kernels nn_kernels() {
  return {
      {conv2d, run_convolution},           {conv3d, run_convolution}, {depthwise_conv2d, run_convolution},
      {transpose_conv2d, run_convolution}, {matmul, run_matmul},      {max_pool2d, run_max_pool},
      {avg_pool2d, run_avg_pool},          {resize, run_resize},
  };
}

}  // namespace graft::tosa::detail
