// Kernels for quantised sums, means and products.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>

#include "graft/kernels/common/reduce.hpp"
#include "graft/kernels/tfl/int8/levels.hpp"

namespace graft::tfl::detail::int8 {

/// For a mean, the division by the count is folded into the multiplier, and truncates it.
template <bool Averages>
Tensor run_total(const Call& call) {
  const Levels levels(call);
  const Tensor& input = call.operand(0);
  const Tensor sums = graft::detail::reduce<Wide>(centred(input), call.operand(1).ints(), 0, std::plus<>{});
  if (input.size() == 0) {
    return levels.store(sums);
  }
  const Wide count = Averages ? input.size() / sums.size() : 1;
  const Multiplier whole = Multiplier::nearest(double{scale_of(input)} / levels.scale());
  const int shift = std::min({width_of(count) - 1, 32, 31 + whole.exponent});
  return rescaled(call, levels, sums, {whole.fraction * two_to(shift) / count, whole.exponent - shift});
}

/// For int8, the reference kernel is broken in TensorFlow 2.19. This is the default one, which scales in
/// `float`.
inline Tensor run_sum(const Call& call) {
  const Tensor& input = call.operand(0);
  if (input.dtype() != DType::i8 || input.size() == 0) {
    return run_total<false>(call);
  }
  const Levels levels(call);
  const Tensor sums = graft::detail::reduce<Wide>(input, call.operand(1).ints(), 0, std::plus<>{});
  const Wide count = input.size() / sums.size();
  const float ratio = scale_of(input) / levels.scale();
  const float offset =
      static_cast<float>(-input.type().quantization().zero_point()) * ratio * static_cast<float>(count);
  require(std::isfinite(offset), "the scales of the input and the result are too far apart");
  const auto level = [&](Wide sum) {
    return levels.nearest((static_cast<float>(wrap(sum, call.runtime().wrapped)) * ratio) + offset);
  };
  return levels.store(map_elements<Wide>(level, sums));
}

/// Each factor brings an equal part of the change of scale.
inline Tensor run_reduce_prod(const Call& call) {
  constexpr Wide none = INT64_MIN;
  const Levels levels(call);
  const Tensor& input = call.operand(0);
  require(input.size() != 0, "TFLite has no quantised product of no elements");
  const Wide count = input.size() / call.result_type().size();
  const Multiplier each = Multiplier::nearest(
      scale_of(input) / std::pow(double{levels.scale()}, 1.0 / static_cast<double>(count)));
  bool& wrapped = call.runtime().wrapped;
  const auto scaled = [&](Wide x) { return wrap(each.times_wide(x), wrapped); };
  const Tensor products = graft::detail::reduce<Wide>(
      centred(input), call.operand(1).ints(), none,
      [&](Wide so_far, Wide x) { return so_far == none ? x : scaled(so_far * x); });
  return levels.store(map_elements<Wide>([&](Wide x) { return levels.above_zero(scaled(x)); }, products));
}

}  // namespace graft::tfl::detail::int8
