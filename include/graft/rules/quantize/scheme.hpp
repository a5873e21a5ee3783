// The arithmetic of TFLite's integer scheme: scales for ranges, and levels for numbers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "graft/ir/sampler.hpp"
#include "graft/ir/tensor.hpp"

namespace graft::detail::ptq {

inline constexpr double endless = std::numeric_limits<double>::infinity();
inline constexpr Range all_numbers{-endless, endless};
inline constexpr Range no_numbers{endless, -endless};

inline Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
inline bool is_bounded(Range range) { return std::isfinite(range.low) && std::isfinite(range.high); }

/// What saturating at the ends of `bounds` leaves of a range.
inline Range held_within(Range range, Range bounds) {
  const auto held = [&](double end) { return std::min(std::max(end, bounds.low), bounds.high); };
  return {held(range.low), held(range.high)};
}

/// All numbers, if one is NaN.
inline Range range_of_elements(const Tensor& floats) {
  float low = std::numeric_limits<float>::infinity();
  float high = -low;
  bool has_nan = false;
  for (const float element : floats.data<float>()) {
    low = std::min(low, element);
    high = std::max(high, element);
    has_nan |= std::isnan(element);
  }
  return has_nan ? all_numbers : Range{low, high};
}

inline double last_level(DType stored) { return stored == DType::i8 ? INT8_MAX : INT16_MAX; }

/// A scale that a file could hold. Numbers that are all zero may have any.
inline double usable_scale(double step) { return step < 1e-30 ? 0x1p-16 : static_cast<float>(step); }

/// Zero is always a level: any of int8, and the middle one of int16.
inline Quantization quantization_for(Range range, DType stored) {
  const auto [low, high] = hull(range, {0, 0});
  if (!is_bounded({low, high})) {
    decline("numbers from ", low, " to ", high, " cannot be quantised");
  }
  if (stored == DType::i16) {
    return {usable_scale(std::max(-low, high) / INT16_MAX), 0};
  }
  const double scale = usable_scale((high - low) / UINT8_MAX);
  return {scale, std::clamp<std::int64_t>(std::lround(INT8_MIN - (low / scale)), INT8_MIN, INT8_MAX)};
}

/// The numbers that the first and the last level stand for.
inline Range range_of_levels(const Quantization& levels, DType stored) {
  const double first = stored == DType::u8 ? 0 : -last_level(stored) - 1;
  const double last = stored == DType::u8 ? UINT8_MAX : last_level(stored);
  const auto zero = static_cast<double>(levels.zero_point());
  return {(first - zero) * levels.scale(), (last - zero) * levels.scale()};
}

/// The nearest level, or the zero point for NaN.
inline double nearest_level(double number, const Quantization& levels, DType stored) {
  const double steps = std::isnan(number) ? 0 : std::round(number / levels.scale());
  return std::clamp(steps + static_cast<double>(levels.zero_point()), -last_level(stored) - 1,
                    last_level(stored));
}

inline Tensor to_levels(const Tensor& numbers, const Quantization& levels, DType stored) {
  std::vector<double> elements = numbers.to_vector<double>();
  for (double& element : elements) {
    element = nearest_level(element, levels, stored);
  }
  return Tensor::of(numbers.shape(), elements).cast(stored).with(levels);
}

/// Which output channel each weight of a filter belongs to. They lie along its first axis or its last.
struct Channels {
  std::size_t count;
  std::size_t run;  // So many weights in a row share a channel.

  Channels(const Tensor& weights, std::int64_t channels, bool are_last)
      : count(static_cast<std::size_t>(channels)),
        run(are_last ? 1 : static_cast<std::size_t>(weights.size() / std::max<std::int64_t>(channels, 1))) {
    require(count > 0 && run > 0, "the filter is empty");
  }

  [[nodiscard]] std::size_t of(std::size_t position) const { return position / run % count; }
};

/// The largest weight becomes 127, unless all of them lie on a coarser grid, as training with FakeQuant
/// leaves them.
inline double weight_step(std::span<const float> weights) {
  double largest = 0;
  for (const float weight : weights) {
    require(std::isfinite(weight), "a weight is ", weight);
    largest = std::max<double>(largest, std::fabs(weight));
  }
  for (int level = INT8_MAX; level > 0 && largest > 0; --level) {
    const double step = largest / level;
    const auto is_on_grid = [step](float weight) {
      return std::fabs(std::remainder(weight / step, 1.0)) < 1e-4;
    };
    if (std::ranges::all_of(weights, is_on_grid)) {
      return usable_scale(step);
    }
  }
  return usable_scale(largest / INT8_MAX);
}

inline std::vector<double> weight_steps(std::span<const float> weights, Channels channels) {
  std::vector<std::vector<float>> by_channel(channels.count);
  for (std::size_t k = 0; k < weights.size(); ++k) {
    by_channel[channels.of(k)].push_back(weights[k]);
  }
  std::vector<double> steps(channels.count);
  std::ranges::transform(by_channel, steps.begin(), weight_step);
  return steps;
}

}  // namespace graft::detail::ptq
