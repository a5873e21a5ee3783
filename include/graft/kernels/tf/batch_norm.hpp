// The kernel for TensorFlow's fused batch normalisation.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>

#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/map.hpp"
#include "graft/kernels/common/reduce.hpp"

namespace graft::tf::detail {

/// A vector, shaped to broadcast along the channels of operand 0.
inline Tensor along_channels(const Call& call, const Tensor& vector) {
  Ints shape(call.operand(0).shape().size(), 1);
  (call.attr<Text>("data_format").starts_with("NC") ? shape[1] : shape.back()) = vector.size();
  return vector.reshaped(shape);
}

/// A mean and a variance for each channel.
struct Moments {
  Tensor mean;
  Tensor variance;
};

inline Moments batch_moments(const Call& call, double count) {
  using graft::detail::map_elements;
  const Tensor& x = call.operand(0);
  Ints axes{0};
  for (std::int64_t i = 2; i < x.rank(); ++i) {
    axes.push_back(call.attr<Text>("data_format").starts_with("NC") ? i : i - 1);
  }
  const auto average = [&](const Tensor& elements) {
    const Tensor sums = graft::detail::sum_floats(elements, axes);
    return map_elements<double>([count](double sum) { return sum / count; }, sums).cast(DType::f32);
  };
  const Tensor mean = average(x);
  const Tensor variance = average(map_elements<float>(
      graft::detail::on_arrays([](auto a, auto m) { return (a - m).square(); }), x, mean));
  return {mean.reshaped({mean.size()}), variance.reshaped({mean.size()})};
}

/// The stored moments, moved towards the batch's.
inline Moments running_moments(const Call& call, const Moments& batch, double count) {
  using graft::detail::map_elements;
  const double correction = count / std::max(count - 1, 1.0);
  const Tensor unbiased = map_elements<double>([=](double v) { return v * correction; }, batch.variance);
  const double factor = call.attr<double>("exponential_avg_factor");
  const auto blend = [factor](const Tensor& stored, const Tensor& fresh) {
    const auto mix = [factor](double old, double now) { return ((1 - factor) * old) + (factor * now); };
    return (factor == 1 ? fresh : map_elements<double>(mix, stored, fresh)).cast(DType::f32);
  };
  return {blend(call.operand(3), batch.mean), blend(call.operand(4), unbiased)};
}

inline Tensor batch_normalized(const Call& call, const Moments& moments) {
  using graft::detail::map_elements, graft::detail::on_arrays;
  const auto epsilon = static_cast<float>(call.attr<double>("epsilon"));
  const Tensor factor =
      map_elements<float>([=](float v, float scale) { return scale / std::sqrt(v + epsilon); },
                          moments.variance, call.operand(1));
  const Tensor scaled = graft::detail::map_in_place<float>(
      call.runtime(), on_arrays([](auto x, auto mean, auto by) { return (x - mean) * by; }), call.operand(0),
      along_channels(call, moments.mean), along_channels(call, factor));
  return graft::detail::map_in_place<float>(call.runtime(), on_arrays(std::plus<>{}), scaled,
                                            along_channels(call, call.operand(2)))
      .cast(call.operand(0).dtype());
}

inline Tensors run_batch_norm(const Call& call) {
  Moments used{call.operand(3), call.operand(4)};
  Moments running = used;
  if (call.attr<bool>("is_training")) {
    const std::int64_t count = call.operand(0).size() / std::max<std::int64_t>(call.operand(1).size(), 1);
    used = batch_moments(call, static_cast<double>(count));
    running = running_moments(call, used, static_cast<double>(count));
  }
  Tensors results{batch_normalized(call, used), running.mean, running.variance, used.mean, used.variance};
  results.resize(call.result_count(), Tensor::of<float>({}, {0}));
  return results;
}

}  // namespace graft::tf::detail
