// Kernels for quantised convolutions, matrix products and pools.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "graft/kernels/common/convolution.hpp"
#include "graft/kernels/tfl/borrowed.hpp"
#include "graft/kernels/tfl/int8/levels.hpp"
#include "graft/kernels/tfl/window.hpp"

namespace graft::tfl::detail::int8 {

/// Whether TFLite heeds the filter's zero point. It then also multiplies the two scales in `float`.
inline bool is_asymmetric(const Call& call) {
  const Tensor& filter = call.operand(1);
  return filter.dtype() == DType::u8 ||
         (call.op().is(fully_connected) && filter.type().quantization().scales().size() == 1);
}

/// The filter, which is operand 1, less its zero point.
inline Tensor filter_of(const Call& call) {
  const Ints& zeros = call.operand(1).type().quantization().zero_points();
  if (std::all_of(zeros.begin(), zeros.end(), [](Wide zero) { return zero == 0; })) {
    return call.operand(1).with({});
  }
  if (!is_asymmetric(call)) {
    decline("int8 weights with a zero point other than 0 are not supported");
  }
  return centred(call.operand(1));
}

/// For each channel, or for all: from the steps of a product of `input` and a weight to those of the result.
struct Factors {
  Ints fractions;
  Ints exponents;

  Factors(const Call& call, const Tensor& input) {
    const bool in_floats = is_asymmetric(call);
    const float from = scale_of(input);
    const float to = scale_of(call.result_type());
    const std::vector<double>& scales = call.operand(1).type().quantization().scales();
    fractions.reserve(scales.size());
    exponents.reserve(scales.size());
    for (const double wide : scales) {
      const auto scale = static_cast<float>(wide);
      const auto nearest = Multiplier::nearest((in_floats ? from * scale : double{from} * scale) / to);
      fractions.push_back(nearest.fraction);
      exponents.push_back(nearest.exponent);
    }
  }
};

/// Adds the bias, which is the last operand, to `sums` of products, and brings each channel to the result's
/// scale.
inline Tensor finish_layer(const Call& call, const Factors& factors, const Tensor& sums) {
  const Levels levels(call);
  const auto& [fractions, exponents] = factors;
  const Tensor totals = map_elements<Wide>([](Wide sum, Wide bias) { return sum + saturate(bias, 56); }, sums,
                                           call.operands().back());
  const Tensor by_fraction = Tensor::of({std::ssize(fractions)}, fractions);
  const Tensor by_exponent = Tensor::of({std::ssize(exponents)}, exponents);
  const double peak = graft::detail::peak_of(totals);
  const auto cannot_wrap = [peak](Wide exponent) {
    return peak < static_cast<double>(two_to(31) >> std::clamp<Wide>(exponent, 0, 32));
  };
  const bool is_wide = call.operands().back().dtype() == DType::i64;
  if (is_wide && peak > 0x1p47) {
    fail(Error::Kind::overflow, "a sum overflows 48 bits");
  }
  if (!is_wide && std::all_of(exponents.begin(), exponents.end(), cannot_wrap)) {
    const auto rescale = [levels](Wide total, Wide fraction, Wide exponent) {
      return levels.above_zero(Multiplier{fraction, static_cast<int>(exponent)}.times(total));
    };
    return levels.store(map_elements<Wide>(rescale, totals, by_fraction, by_exponent));
  }
  const auto rescale = [&](Wide total, Wide fraction, Wide exponent) {
    const Multiplier multiplier{fraction, static_cast<int>(exponent)};
    return levels.above_zero(is_wide ? multiplier.times_wide(total)
                                     : multiplier.times(total, call.runtime().wrapped));
  };
  return levels.store(map_elements<Wide>(rescale, totals, by_fraction, by_exponent));
}

/// The same for int8, with the bias in `totals` and factors below 1. In 32 bits but for the product, it is
/// twice as fast for a whole network.
inline Tensor finish_small_layer(const Call& call, const Factors& factors, const Tensor& totals) {
  using std::int32_t;
  const Levels levels(call);
  const auto zero = static_cast<int32_t>(call.result_type().quantization().zero_point());
  const auto rescale = [zero, low = static_cast<int32_t>(levels.lowest()),
                        high = static_cast<int32_t>(levels.highest())](int32_t total, int32_t fraction,
                                                                       int32_t exponent) {
    const auto product = static_cast<int32_t>(((Wide{total} * fraction) + two_to(30)) >> 31);
    return static_cast<std::int8_t>(
        std::min(std::max(zero + shift_right<int32_t>(product, -exponent), low), high));
  };
  const Shape channels{std::ssize(factors.fractions)};
  return levels.store(graft::detail::map_in_place<int32_t, std::int8_t>(
      call.runtime(), rescale, totals, Tensor::of(channels, factors.fractions),
      Tensor::of(channels, factors.exponents)));
}

/// `convolve` gives the sums of products, for the input less its zero point.
template <std::invocable<const Tensor&> Convolve>
Tensor run_windows(const Call& call, const Tensor& filter, const Convolve& convolve) {
  const Tensor& input = call.operand(0);
  const Tensor& bias = call.operand(2);
  const Factors factors(call, input);
  if (input.dtype() != DType::i8 || std::ranges::max(factors.exponents) > 0 ||
      !graft::detail::fits_32_bits(input, filter, filter.size() / std::max<Wide>(bias.size(), 1), bias)) {
    return finish_layer(call, factors, convolve(centred(input)));
  }
  const Tensor sums =
      convolve(graft::detail::centred_floats(input, input.type().quantization().zero_point()));
  return finish_small_layer(call, factors,
                            graft::detail::biased_sums(call.runtime(), sums, bias.with(Quantization())));
}

inline Tensor run_conv_2d(const Call& call) {
  const Tensor filter = filter_of(call);
  const Shape& shape = call.result_type().shape();
  const auto window = window_of(call, call.operand(0).shape(), shape, filter.shape(), 1);
  return run_windows(call, filter, [&](const Tensor& image) {
    return graft::detail::convolve(call.runtime(), image, filter, graft::detail::WeightLayout::output_first,
                                   window, shape);
  });
}

inline Tensor run_depthwise_conv_2d(const Call& call) {
  const Tensor& input = call.operand(0);
  const Tensor filter = filter_of(call);
  const Shape& shape = call.result_type().shape();
  const auto window = window_of(call, input.shape(), shape, filter.shape(), 1);
  const Wide repeats = filter.dim(3) / std::max<Wide>(input.dim(3), 1);
  const Tensor by_channel = filter.reshaped({filter.dim(1), filter.dim(2), input.dim(3), repeats});
  return run_windows(call, filter, [&](const Tensor& image) {
    return graft::detail::convolve_depthwise(call.runtime(), image, by_channel, window, shape);
  });
}

inline Tensor run_transpose_conv(const Call& call) {
  const Tensor& input = call.operand(2);
  const Tensor filter = filter_of(call);
  const Shape& shape = call.result_type().shape();
  const auto window = window_of(call, shape, input.shape(), filter.shape(), 1);
  return finish_layer(
      call, Factors(call, input),
      graft::detail::convolve_transposed(call.runtime(), centred(input), filter,
                                         graft::detail::WeightLayout::output_first, window, shape));
}

inline Tensor run_fully_connected(const Call& call) {
  const Tensor& input = call.operand(0);
  const Tensor& filter = call.operand(1);
  const Tensor rows = centred(input).reshaped({input.size() / filter.dim(1), filter.dim(1)});
  return finish_layer(call, Factors(call, input),
                      graft::detail::matmul(call.runtime(), rows, filter_of(call), true));
}

inline Tensor run_batch_matmul(const Call& call) {
  const Levels levels(call);
  const Tensor& x = call.operand(0);
  const Tensor& y = call.operand(1);
  const Tensor sums = run_tf(call, tf::BatchMatMulV2, {centred(x), centred(y)}).front();
  const Multiplier ratio = Multiplier::nearest(double{scale_of(x) * scale_of(y)} / levels.scale());
  if (x.dtype() != DType::i16) {
    return rescaled(call, levels, sums, ratio);
  }
  if (graft::detail::peak_of(sums) > 0x1p47) {
    fail(Error::Kind::overflow, "a sum overflows 48 bits");
  }
  return levels.store(
      map_elements<Wide>([&](Wide sum) { return levels.above_zero(ratio.times_wide(sum)); }, sums));
}

/// Pools work on the stored levels, and never rescale.
inline graft::detail::Window pool_window(const Call& call) {
  return window_of(call, call.operand(0).shape(), call.result_type().shape(),
                   {call.attr<std::int64_t>("filter_height"), call.attr<std::int64_t>("filter_width")}, 0);
}

inline Tensor run_average_pool_2d(const Call& call) {
  const Levels levels(call);
  const Tensor& input = call.operand(0);
  const graft::detail::Window window = pool_window(call);
  const Tensor sums =
      graft::detail::pool<Wide>(call.runtime(), input, window, call.result_type().shape(), 0, std::plus<>{});
  if (sums.size() == 0) {
    return levels.store(sums);
  }
  const auto average = [&](Wide sum, Wide count) { return levels.clamp(rounded_quotient(sum, count)); };
  return levels.store(map_elements<Wide>(
      average, sums, graft::detail::pool_counts(call.runtime(), input.shape(), window, sums.shape())));
}

inline Tensor run_max_pool_2d(const Call& call) {
  const Levels levels(call);
  const auto larger = [&](Wide best, Wide level) { return std::max(best, levels.clamp(level)); };
  return levels.store(graft::detail::pool<Wide>(call.runtime(), call.operand(0), pool_window(call),
                                                call.result_type().shape(), INT16_MIN, larger));
}

}  // namespace graft::tfl::detail::int8
