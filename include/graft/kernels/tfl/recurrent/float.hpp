// Kernels for LSTM, RNN and SVDF on floats.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <string_view>
#include <vector>

#include "graft/kernels/common/copy.hpp"
#include "graft/kernels/tfl/recurrent/steps.hpp"

namespace graft::tfl::detail::recurrent {

using Curve = double (*)(double);

inline Curve activation_of(const Call& call) {
  const Text& name = call.attr<Text>("fused_activation_function");
  if (name == "TANH") {
    return [](double x) { return std::tanh(x); };
  }
  if (name == "RELU") {
    return [](double x) { return std::max(x, 0.0); };
  }
  if (name == "RELU6") {
    return [](double x) { return std::clamp(x, 0.0, 6.0); };
  }
  if (name == "RELU_N1_TO_1") {
    return [](double x) { return std::clamp(x, -1.0, 1.0); };
  }
  if (name == "SIGN_BIT") {
    return [](double x) { return x < 0 ? 1.0 : 0.0; };
  }
  return [](double x) { return x; };
}

class FloatLayer {
 public:
  FloatLayer(const Call& call, Operands<double>& all, const Layer& layer)
      : call_(&call), all_(&all), layer_(layer), activation_(activation_of(call)) {}

  void operator()(Step step) const {
    if (layer_.is_lstm()) {
      advance_cell(step);
      give_output(step);
    } else {
      std::ranges::copy(gate(0, step, activation_), all_->row(layer_.state, step.state_row).begin());
    }
  }

 private:
  static double logistic(double x) { return 1 / (1 + std::exp(-x)); }

  static void standardise(std::vector<double>& sums) {
    const auto count = static_cast<double>(sums.size());
    const double mean = std::accumulate(sums.begin(), sums.end(), 0.0) / count;
    std::ranges::for_each(sums, [&](double& sum) { sum -= mean; });
    const double variance = std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0) / count;
    std::ranges::for_each(sums, [&](double& sum) { sum /= std::sqrt(variance + 1e-8); });
  }

  [[nodiscard]] double clipped(double x, std::string_view attribute) const {
    const double bound = call_->attr<double>(attribute);
    return bound > 0 ? std::clamp(x, -bound, bound) : x;
  }

  [[nodiscard]] std::vector<double> gate(std::size_t which, Step step, Curve curve) const {
    Operands<double>& all = *all_;
    const std::span<const double> last = all.row(layer_.state, step.state_row);
    const std::span<const double> cell = all.row(layer_.cell_state(), step.state_row);
    const std::span<const double> peephole = all[layer_.peephole(which)];
    const std::span<const double> norm = all[layer_.norms + which];
    const std::size_t recurrent = layer_.recurrent_weights() + which;
    const bool is_diagonal = call_->operand(recurrent).rank() == 1;
    std::vector<double> sums(cell.size());
    for (std::size_t k = 0; k < sums.size(); ++k) {
      sums[k] = all.product(layer_.weights + which, k, all.row(layer_.input, step.input_row)) +
                all.product(layer_.aux_weights + which, k, all.row(layer_.aux_input, step.input_row)) +
                (is_diagonal ? all[recurrent][k] * last[k] : all.product(recurrent, k, last)) +
                (peephole.empty() ? 0 : peephole[k] * cell[k]);
    }
    if (!norm.empty()) {
      standardise(sums);
    }
    for (std::size_t k = 0; k < sums.size(); ++k) {
      sums[k] = curve((sums[k] * (norm.empty() ? 1 : norm[k])) + all[layer_.biases() + which][k]);
    }
    return sums;
  }

  void advance_cell(Step step) const {
    const std::vector<double> kept = gate(forget_gate, step, logistic);
    const std::vector<double> offered = gate(cell_gate, step, activation_);
    const std::vector<double> taken =
        (*all_)[layer_.weights].empty() ? std::vector<double>() : gate(input_gate, step, logistic);
    const std::span<double> cell = all_->row(layer_.cell_state(), step.state_row);
    for (std::size_t k = 0; k < cell.size(); ++k) {
      cell[k] =
          clipped((kept[k] * cell[k]) + ((taken.empty() ? 1 - kept[k] : taken[k]) * offered[k]), "cell_clip");
    }
  }

  void give_output(Step step) const {
    std::vector<double> hidden = gate(output_gate, step, logistic);
    const std::span<const double> cell = all_->row(layer_.cell_state(), step.state_row);
    for (std::size_t k = 0; k < cell.size(); ++k) {
      hidden[k] *= activation_(cell[k]);
    }
    const std::span<double> output = all_->row(layer_.state, step.state_row);
    for (std::size_t k = 0; k < output.size(); ++k) {
      output[k] = (*all_)[layer_.projection()].empty()
                      ? hidden[k]
                      : clipped(all_->product(layer_.projection(), k, hidden) +
                                    all_->or_zero(layer_.projection_bias(), k),
                                "proj_clip");
    }
  }

  const Call* call_;
  Operands<double>* all_;
  Layer layer_;
  Curve activation_;
};

inline Tensors run_float_layers(const Call& call) {
  Operands<double> all(call);
  Tensors outputs;
  Tensors states;
  for (const Layer& layer : layers_of(signature_of(call))) {
    outputs.push_back(run_steps(call, all, layer, !outputs.empty(), FloatLayer(call, all, layer)));
    for (std::size_t i = layer.state; i <= layer.cell_state(); ++i) {
      states.push_back(all.updated(i));
    }
  }
  if (outputs.size() + states.size() > call.result_count()) {
    outputs = {graft::detail::concat(outputs, 2)};
  }
  outputs.insert(outputs.end(), states.begin(), states.end());
  return outputs;
}

inline Tensors run_float_svdf(const Call& call) {
  return run_filters<double>(call, 0, 0, std::identity{}, activation_of(call));
}

}  // namespace graft::tfl::detail::recurrent
