// Int8 kernels for convolutions, matrix products, pools and resizing.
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

/// The filter, which is operand 1. TFLite's kernels refuse or ignore a zero point there.
inline const Tensor& symmetric_filter(const Call& call) {
  const Ints& zeros = call.operand(1).type().quantization().zero_points();
  if (std::any_of(zeros.begin(), zeros.end(), [](Wide zero) { return zero != 0; })) {
    decline("int8 weights with a zero point other than 0 are not supported");
  }
  return call.operand(1);
}

/// Adds the bias, which is the last operand, to `sums` of products of `input` and the filter, and brings each
/// channel to the result's scale.
inline Tensor finish_layer(const Call& call, const Tensor& input, const Tensor& sums) {
  const Levels levels(call);
  Ints fractions;
  Ints exponents;
  for (const double scale : call.operand(1).type().quantization().scales()) {
    const auto nearest =
        Multiplier::nearest(double{scale_of(input)} * static_cast<float>(scale) / levels.scale());
    fractions.push_back(nearest.fraction);
    exponents.push_back(nearest.exponent);
  }
  const Tensor totals = map_elements<Wide>(std::plus<>{}, sums, call.operands().back());
  const Tensor by_fraction = Tensor::of({std::ssize(fractions)}, fractions);
  const Tensor by_exponent = Tensor::of({std::ssize(exponents)}, exponents);
  const double peak = graft::detail::peak_of(totals);
  const auto cannot_wrap = [peak](Wide exponent) {
    return peak < static_cast<double>(two_to(31) >> std::max<Wide>(exponent, 0));
  };
  if (std::all_of(exponents.begin(), exponents.end(), cannot_wrap)) {
    const auto rescale = [levels](Wide total, Wide fraction, Wide exponent) {
      return levels.above_zero(Multiplier{fraction, static_cast<int>(exponent)}.times(total));
    };
    return levels.store(map_elements<Wide>(rescale, totals, by_fraction, by_exponent));
  }
  const auto rescale = [&](Wide total, Wide fraction, Wide exponent) {
    return levels.above_zero(
        Multiplier{fraction, static_cast<int>(exponent)}.times(total, call.runtime().wrapped));
  };
  return levels.store(map_elements<Wide>(rescale, totals, by_fraction, by_exponent));
}

inline Tensor run_conv_2d(const Call& call) {
  const Tensor& input = call.operand(0);
  const Tensor& filter = symmetric_filter(call);
  const Shape& shape = call.result_type().shape();
  const auto window = window_of(call, input.shape(), shape, filter.shape(), 1);
  return finish_layer(call, input,
                      graft::detail::convolve(call.runtime(), centred(input), filter,
                                              graft::detail::WeightLayout::output_first, window, shape));
}

inline Tensor run_depthwise_conv_2d(const Call& call) {
  const Tensor& input = call.operand(0);
  const Tensor filter = symmetric_filter(call).with({});
  const Shape& shape = call.result_type().shape();
  const auto window = window_of(call, input.shape(), shape, filter.shape(), 1);
  const Wide repeats = filter.dim(3) / std::max<Wide>(input.dim(3), 1);
  const Tensor by_channel = filter.reshaped({filter.dim(1), filter.dim(2), input.dim(3), repeats});
  return finish_layer(
      call, input,
      graft::detail::convolve_depthwise(call.runtime(), centred(input), by_channel, window, shape));
}

inline Tensor run_transpose_conv(const Call& call) {
  const Tensor& input = call.operand(2);
  const Tensor& filter = symmetric_filter(call);
  const Shape& shape = call.result_type().shape();
  const auto window = window_of(call, shape, input.shape(), filter.shape(), 1);
  return finish_layer(
      call, input,
      graft::detail::convolve_transposed(call.runtime(), centred(input), filter,
                                         graft::detail::WeightLayout::output_first, window, shape));
}

inline Tensor run_fully_connected(const Call& call) {
  const Tensor& input = call.operand(0);
  const Tensor& filter = call.operand(1);
  const Tensor rows = centred(input).reshaped({input.size() / filter.dim(1), filter.dim(1)});
  if (filter.type().quantization().scales().size() > 1) {
    return finish_layer(call, input,
                        graft::detail::matmul(call.runtime(), rows, symmetric_filter(call), true));
  }
  // With one scale, TFLite honours the filter's zero point, and multiplies the scales in `float`.
  const Levels levels(call);
  const Tensor sums = graft::detail::matmul(call.runtime(), rows, centred(filter), true);
  return rescaled(call, levels, map_elements<Wide>(std::plus<>{}, sums, call.operand(2)),
                  Multiplier::nearest(double{scale_of(input) * scale_of(filter)} / levels.scale()));
}

inline Tensor run_batch_matmul(const Call& call) {
  const Levels levels(call);
  const Tensor& x = call.operand(0);
  const Tensor& y = call.operand(1);
  return rescaled(call, levels, run_tf(call, tf::BatchMatMulV2, {centred(x), centred(y)}).front(),
                  Multiplier::nearest(double{scale_of(x) * scale_of(y)} / levels.scale()));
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
                                                call.result_type().shape(), INT8_MIN, larger));
}

/// Resizes one axis of an i64 image, with positions and weights in 1024ths of a pixel.
inline Tensor blended(const Call& call, const Tensor& image, std::int64_t axis) {
  constexpr Wide unit = 1024;
  const Wide from = image.dim(axis);
  const Wide to = call.result_type().dim(axis);
  const Wide ends = call.attr<bool>("align_corners") && to > 1 ? 1 : 0;
  const Wide step = rounded_quotient(unit * (from - ends), to - ends);
  const Wide start = call.attr<bool>("half_pixel_centers") ? (step / 2) - (unit / 2) : 0;
  const Wide depth = axis == 1 ? image.dim(2) * image.dim(3) : image.dim(3);
  Tensor out = Tensor::uninitialized(tfd::with_size(image.type(), static_cast<std::size_t>(axis), to));
  const std::span<const Wide> pixels = image.data<Wide>();
  Wide index = 0;
  for (Wide& blend : out.mutable_data<Wide>()) {
    const Wide position = std::max<Wide>(start + (index / depth % to * step), 0);
    const auto at = [&](Wide pixel) {
      const Wide line = index / depth / to;
      return pixels[static_cast<std::size_t>((((line * from) + std::min(pixel, from - 1)) * depth) +
                                             (index % depth))];
    };
    blend =
        (at(position / unit) * (unit - (position % unit))) + (at((position / unit) + 1) * (position % unit));
    ++index;
  }
  return out;
}

inline Tensor run_resize_bilinear(const Call& call) {
  const Tensor blends = blended(call, blended(call, call.operand(0).cast(DType::i64), 1), 2);
  return Levels(call).store(map_elements<Wide>([](Wide blend) { return shift_right(blend, 20); }, blends));
}

}  // namespace graft::tfl::detail::int8
