// From a quantised operand to integers that are proportional to its reals, and from such integers to a
// quantised result.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/map.hpp"
#include "graft/kernels/tfl/int8/fixed_point.hpp"

namespace graft::tfl::detail::int8 {

using graft::detail::map_elements;

/// TFLite holds scales as `float`, and some kernels compute with them so. Where a kernel here widens one,
/// TFLite's does too: the last bit decides near ties.
inline float scale_of(const Type& type) { return static_cast<float>(type.quantization().scale()); }

inline float scale_of(const Tensor& x) { return scale_of(x.type()); }

/// The scales or the zero points of `x`, in a shape that broadcasts to it.
template <Element T>
Tensor along_quantized_axis(const Tensor& x, const std::vector<T>& list) {
  const Quantization& quantization = x.type().quantization();
  Shape shape;
  if (quantization.is_per_channel()) {
    shape.assign(static_cast<std::size_t>(x.rank() - quantization.axis()), 1);
    shape.front() = std::ssize(list);
  }
  return Tensor::of(shape, list);
}

/// The elements less their zero point, as i64.
inline Tensor centred(const Tensor& x) {
  return map_elements<Wide>(std::minus<>{}, x,
                            along_quantized_axis(x, x.type().quantization().zero_points()));
}

/// The levels that a call's result may take, under its type and its fused activation.
class Levels {
 public:
  explicit Levels(Type type) : type_(std::move(type)), zero_(type_.quantization().zero_point()) {}
  explicit Levels(const Call& call) : Levels(call.result_type()) {
    if (call.op().spec().find_attribute("fused_activation_function") != nullptr) {
      activate(call.attr<Text>("fused_activation_function"));
    }
  }

  [[nodiscard]] float scale() const { return scale_of(type_); }

  [[nodiscard]] Wide lowest() const { return low_; }
  [[nodiscard]] Wide highest() const { return high_; }

  /// The level that is `steps` above the zero point, or the nearest there is.
  [[nodiscard]] Wide above_zero(Wide steps) const { return clamp(zero_ + steps); }

  /// Likewise, for a number of steps that is yet to be rounded and is not NaN.
  [[nodiscard]] Wide nearest(float steps) const {
    return above_zero(std::llround(std::clamp(steps, -0x1p17F, 0x1p17F)));
  }

  [[nodiscard]] Wide clamp(Wide level) const { return graft::detail::clamped(level, low_, high_); }

  /// Keeps only the levels from the one nearest to `low` to the one nearest to `high`.
  void keep(float low, float high) {
    low_ = nearest(low / scale());
    high_ = nearest(high / scale());
  }

  /// The result that holds `levels`.
  [[nodiscard]] Tensor store(const Tensor& levels) const {
    return graft::detail::as_dense(levels, type_.dtype()).reshaped(type_.shape()).with(type_.quantization());
  }

 private:
  void activate(std::string_view name) {
    if (name == "RELU") {
      keep(0, HUGE_VALF);
    } else if (name == "RELU6") {
      keep(0, 6);
    } else if (name == "RELU_N1_TO_1") {
      keep(-1, 1);
    }
  }

  Type type_;
  Wide zero_;
  Wide count_ = two_to(8 * static_cast<int>(byte_width(type_.dtype())));
  Wide low_ = type_.dtype() == DType::u8 ? 0 : -count_ / 2;
  Wide high_ = low_ + count_ - 1;
};

/// The result in which each element is the level that `function` gives for the first operand's, less its
/// zero point.
inline Tensor mapped(const Call& call, const std::function<Wide(Wide)>& function) {
  return Levels(call).store(map_elements<Wide>(function, centred(call.operand(0))));
}

/// The result that stands for `steps` times `multiplier` steps of its own scale.
inline Tensor rescaled(const Call& call, const Levels& levels, const Tensor& steps, Multiplier multiplier) {
  bool& wrapped = call.runtime().wrapped;
  return levels.store(
      map_elements<Wide>([&](Wide x) { return levels.above_zero(multiplier.times(x, wrapped)); }, steps));
}

}  // namespace graft::tfl::detail::int8
