// Rounds the weights of each layer to int8's grid, and corrects its bias for the shift that this causes.
#pragma once

#include <cmath>
#include <vector>

#include "graft/ir/clone.hpp"
#include "graft/quantize/observe.hpp"

namespace graft::detail::ptq {

/// They stay floats. The rule that quantises the layer finds the same grid in them.
inline Tensor rounded_weights(Op layer) {
  const Tensor& filter = *layer.operand(1).constant();
  std::vector<float> weights = filter.to_vector<float>();
  const Channels channels(filter, layer.result().dim(-1), layer.is(tosa::depthwise_conv2d));
  const std::vector<double> steps = weight_steps(weights, channels);
  for (std::size_t k = 0; k < weights.size(); ++k) {
    const double step = steps[channels.of(k)];
    weights[k] = static_cast<float>(std::round(weights[k] / step) * step);
  }
  return Tensor::of(filter.shape(), weights);
}

/// A layer is linear, so what rounding takes from its mean result is its result for the mean input and the
/// errors.
inline Tensor corrected_bias(Op layer, const Tensor& rounded, const ChannelMeans& means,
                             const Kernels& kernels) {
  std::vector<float> image(static_cast<std::size_t>(layer.operand(0).size()));
  for (std::size_t k = 0; k < image.size(); ++k) {
    image[k] = static_cast<float>(means[k]);
  }
  std::vector<float> errors = layer.operand(1).constant()->to_vector<float>();
  std::ranges::transform(errors, rounded.data<float>(), errors.begin(), std::minus());
  Tensors operands{Tensor::of(layer.operand(0).shape(), image), Tensor::of(rounded.shape(), errors)};
  for (std::size_t k = 2; k < layer.operand_count(); ++k) {
    operands.push_back(*layer.operand(k).constant());
  }
  Runtime runtime;
  ChannelMeans shifted;
  shifted.add(kernels.evaluate(layer, operands, runtime)[0].dense());
  std::vector<float> bias(static_cast<std::size_t>(layer.result().dim(-1)));
  for (std::size_t k = 0; k < bias.size(); ++k) {
    bias[k] = static_cast<float>(shifted[k]);
  }
  return Tensor::of({std::ssize(bias)}, bias);
}

/// Only where both ends of the layer have a range, and it so will be quantised.
inline void round_weights(Graph& graph, const Observations& seen, const Kernels& kernels) {
  for (const Op layer : views::all_ops(graph)) {
    if (!is_layer(layer) || !layer.operand(0).op().is(quantfork::stats) || !layer.result().has_one_use() ||
        !layer.result().first_use().user().is(quantfork::stats) ||
        !is_bounded(range_of_elements(*layer.operand(1).constant()))) {
      continue;
    }
    auto input = seen.find(layer.operand(0).id());
    input = input != seen.end() ? input : seen.find(layer.operand(0).op().operand(0).id());
    if (input != seen.end() && !input->second.means.empty()) {
      Builder builder = builder_at(layer);
      const Tensor rounded = rounded_weights(layer);
      layer.use(2).set(builder.constant(corrected_bias(layer, rounded, input->second.means, kernels)));
      layer.use(1).set(builder.constant(rounded));
    }
  }
}

}  // namespace graft::detail::ptq
