// Kernels for TensorFlow's fake quantisation. The order of the `float` operations decides the ties.
#pragma once

#include <cmath>
#include <cstdint>

#include "graft/dialect/tf/fake_quant.hpp"
#include "graft/kernels/tf/scalar.hpp"

namespace graft::tf::detail {

inline Tensor fake_quantise(const Call& call, const Tensor& lows, const Tensor& highs) {
  const float first = call.attr<bool>("narrow_range") ? 1 : 0;
  const auto last = static_cast<float>((std::int64_t{1} << call.attr<std::int64_t>("num_bits")) - 1);
  const auto quantise = [=](float x, float low, float high) {
    if (low == 0 && high == 0) {
      return 0.0F;
    }
    const float step = (high - low) / (last - first);
    const float zero = std::round(minimum(maximum(first - (low / step), first), last));
    const float bottom = (first - zero) * step;
    const float inside = maximum(minimum(x, (last - zero) * step), bottom);
    const float level = (inside - bottom) * ((last - first) / (high - low));
    return std::floor(level + (first - zero) + 0.5F) * step;
  };
  return graft::detail::map_elements<float>(quantise, call.operand(0), lows, highs);
}

inline Tensor run_fake_quant_args(const Call& call) {
  const Type scalar(DType::f32, {});
  return fake_quantise(call, Tensor::splat(scalar, call.attr<double>("min")),
                       Tensor::splat(scalar, call.attr<double>("max")));
}

inline Tensor run_fake_quant_vars(const Call& call) {
  return fake_quantise(call, call.operand(1), call.operand(2));
}

inline Kernels fake_quant_kernels() {
  return {{FakeQuantWithMinMaxArgs, run_fake_quant_args},
          {FakeQuantWithMinMaxVars, run_fake_quant_vars},
          {FakeQuantWithMinMaxVarsPerChannel, run_fake_quant_vars}};
}

}  // namespace graft::tf::detail
