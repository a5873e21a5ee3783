// Kernels for TFLite's ops on bits and shapes, and for the arithmetic that it has only for floats.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "graft/kernels/tfl/float.hpp"

namespace graft::tfl::detail {

inline Tensors run_local_norm(const Call& call) {
  return run_tf(call, tf::LRN, operands_of(call), {{"depth_radius", call.attr<std::int64_t>("radius")}});
}

inline Tensor run_l2_pool(const Call& call) {
  const Tensor squares = run_tf(call, tf::Square, operands_of(call)).front();
  return real::activated(call, run_tf(call, tf::Sqrt, {real::pooled(call, tf::AvgPool, squares)}).front());
}

/// The order of the `float` operations decides the ties. NaN gives the bottom of the range.
inline Tensor run_fake_quant(const Call& call) {
  const auto least = static_cast<float>(call.attr<double>("min"));
  const auto last = static_cast<float>((std::int64_t{1} << call.attr<std::int64_t>("num_bits")) - 1);
  const float step = (static_cast<float>(call.attr<double>("max")) - least) / last;
  const float zero = std::round(std::clamp(-least / step, 0.0F, last));
  const auto quantise = [step, bottom = -zero * step, top = (last - zero) * step](float x) {
    return (std::round((std::min(top, std::max(bottom, x)) - bottom) * (1 / step)) * step) + bottom;
  };
  return graft::detail::map_elements<float>(quantise, call.operand(0));
}

inline Kernels unquantized_kernels() {
  return {
      {atan2, same_as<tf::Atan2>},
      {bitwise_xor, same_as<tf::BitwiseXor>},
      {right_shift, same_as<tf::RightShift>},
      {bitcast, same_as<tf::Bitcast>},
      {rank, same_as<tf::Rank>},
      {broadcast_args, same_as<tf::BroadcastArgs>},
      {stablehlo_add, same_as<tf::AddV2>},
      {stablehlo_multiply, same_as<tf::Mul>},
      {stablehlo_maximum, same_as<tf::Maximum>},
      {stablehlo_minimum, same_as<tf::Minimum>},
      {local_response_normalization, run_local_norm},
      {l2_pool_2d, run_l2_pool},
      {fake_quant, run_fake_quant},
  };
}

}  // namespace graft::tfl::detail
