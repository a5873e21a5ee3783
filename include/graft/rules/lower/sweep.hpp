// Where the windows of a convolution or a pool lie, and what TOSA's ops need to have them there.
#pragma once

#include <algorithm>
#include <vector>

#include "graft/dialect/tosa/validate.hpp"
#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// The windows of a convolution or a pool along one spatial axis.
struct Sweep {
  std::int64_t size;   ///< Of the image.
  std::int64_t count;  ///< Of the windows.
  std::int64_t taps;
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t before = 0;  ///< The padding in front.

  /// From the start of the first window to the end of the last.
  [[nodiscard]] std::int64_t covered() const { return ((count - 1) * stride) + ((taps - 1) * dilation) + 1; }

  /// The padding in front under "SAME", where an odd element goes behind.
  [[nodiscard]] std::int64_t centring() const { return std::max<std::int64_t>(covered() - size, 0) / 2; }
};

using Sweeps = std::vector<Sweep>;

inline Ints list_of(const Sweeps& sweeps, std::int64_t Sweep::* member) {
  Ints list;
  for (const Sweep& sweep : sweeps) {
    list.push_back(sweep.*member);
  }
  return list;
}

/// A gradient has the windows of its convolution.
inline Sweeps sweeps_of(Op op) {
  require(op.spec().dialect() == "tf", op.name(), " has none of TensorFlow's windows");
  const bool is_pool = op.operand_count() == 1;
  const bool is_gradient = op.is(tf::Conv2DBackpropInput) || op.is(tf::Conv3DBackpropInputV2);
  const Shape& image = (is_gradient ? op.result() : operand_of(op, 0)).shape();
  const Shape& grid = (is_gradient ? operand_of(op, 2) : op.result()).shape();
  const auto& padding = op.attr<Text>("padding");
  Sweeps sweeps;
  const std::size_t front = op.attr<Text>("data_format").starts_with("NC") ? 2 : 1;
  for (std::size_t k = front; k + 2 < image.size() + front; ++k) {
    Sweep sweep{image[k], grid[k], is_pool ? op.attr<Ints>("ksize")[k] : operand_of(op, 1).shape()[k - front],
                op.attr<Ints>("strides")[k], is_pool ? 1 : op.attr<Ints>("dilations")[k]};
    if (padding == "SAME") {
      sweep.before = sweep.centring();
    } else if (padding == "EXPLICIT") {
      sweep.before = op.attr<Ints>("explicit_paddings")[2 * k];
    }
    sweeps.push_back(sweep);
  }
  return sweeps;
}

// TOSA's attributes, and the shape of the part of the input that some window covers.
GRAFT_RECORD(Window, (Ints, kernel), (Ints, stride), (Ints, dilation), (Ints, pad), (Ints, input));

/// TOSA wants the windows to end exactly where the padded input does. TensorFlow lets a remainder go
/// unused, so that is taken from the trailing padding, and then from the input.
inline Window fit_windows(Value image, const Sweeps& sweeps) {
  Window fit{.kernel = list_of(sweeps, &Sweep::taps),
             .stride = list_of(sweeps, &Sweep::stride),
             .dilation = list_of(sweeps, &Sweep::dilation),
             .input = image.shape()};
  std::size_t k = 0;
  for (const Sweep& sweep : sweeps) {
    const std::int64_t covered = sweep.covered();
    const std::int64_t before = sweep.before;
    ++k;
    if (covered <= before) {
      decline("the windows cover only padding");
    }
    fit.input[k] = std::min(fit.input[k], covered - before);
    fit.pad.insert(fit.pad.end(), {before, covered - before - fit.input[k]});
    if (std::max({sweep.taps * sweep.dilation, sweep.stride, before, fit.pad.back()}) > tosa::level::kernel) {
      decline("TOSA's level 8K allows no window, stride or padding above ", tosa::level::kernel);
    }
  }
  return fit;
}

// TOSA can crop less than a kernel from each side of a transposed convolution, by `pad`. A slice takes the
// rest, from `start` along each spatial axis.
GRAFT_RECORD(Cropping, (Ints, stride), (Ints, pad), (Ints, start));

inline Cropping crop_windows(const Sweeps& sweeps) {
  Cropping crop{.stride = list_of(sweeps, &Sweep::stride)};
  for (const Sweep& sweep : sweeps) {
    crop.pad.push_back(std::max(-sweep.before, 1 - sweep.taps));
    crop.pad.push_back(std::max(sweep.before + sweep.size - sweep.covered(), 1 - sweep.taps));
    crop.start.push_back(std::max<std::int64_t>(sweep.before + 1 - sweep.taps, 0));
  }
  return crop;
}

/// The padding that makes a transposed convolution a plain one, once its input has zeros between the pixels.
inline constexpr auto overhang_of = function<"overhang_of">([](Op op) {
  Ints pad;
  for (const Sweep& sweep : sweeps_of(op)) {
    pad.push_back(((sweep.taps - 1) * sweep.dilation) - sweep.before);
    pad.push_back(sweep.before + sweep.size - 1 - ((sweep.count - 1) * sweep.stride));
  }
  return pad;
});

inline constexpr auto window_of =
    extractor<"window_of">([](Op op) { return fit_windows(operand_of(op, 0), sweeps_of(op)); });
inline constexpr auto cropping_of =
    extractor<"cropping_of">([](Op op) { return crop_windows(sweeps_of(op)); });

inline constexpr auto g = record<"g", Window>;
inline constexpr auto t = record<"t", Cropping>;

}  // namespace graft::rules::detail
