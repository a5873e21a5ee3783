// Kernels for LSTM and SVDF on integers, which give the bits of TFLite's.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>
#include <vector>

#include "graft/kernels/tfl/recurrent/curves.hpp"
#include "graft/kernels/tfl/recurrent/steps.hpp"

namespace graft::tfl::detail::recurrent {

inline float scale_at(const Call& call, std::size_t i) {
  return static_cast<float>(call.operand(i).type().quantization().scale());
}

inline Wide zero_at(const Call& call, std::size_t i) {
  return call.operand(i).type().quantization().zero_point();
}

/// From a product of two operands to steps of that size.
inline Multiplier product_multiplier(const Call& call, std::size_t left, std::size_t right, float step) {
  return Multiplier::nearest(scale_at(call, left) * scale_at(call, right) / step);
}

inline void normalise(std::span<Wide> sums, std::span<const Wide> coefficients, float scale,
                      std::span<const Wide> biases, bool& wrapped) {
  const Wide count = std::ssize(sums);
  const Wide mean = std::accumulate(sums.begin(), sums.end(), Wide{0}) * 1024 / count;
  const Wide squares = std::inner_product(sums.begin(), sums.end(), sums.begin(), Wide{0});
  const Wide variance = ((squares * (two_to(20) / count)) - (mean * mean)) / two_to(20);
  const Multiplier inverse =
      int8::inverse_root(variance >= 1 ? variance : static_cast<Wide>(std::min(10000 * scale, 0x1p31F)));
  Multiplier to_gate = Multiplier::nearest(scale);
  to_gate.exponent += 12;
  for (std::size_t k = 0; k < sums.size(); ++k) {
    const Wide product = int8::wrap(inverse.times((1024 * sums[k]) - mean) * coefficients[k], wrapped);
    sums[k] = saturate(to_gate.times(shift_right(int8::wrap(product + biases[k], wrapped), 10), wrapped), 16);
  }
}

/// Inputs, weights and outputs have 8 bits. Gates and the cell have 16.
class IntegerLstm {
 public:
  IntegerLstm(const Call& call, Operands<Wide>& all)
      : call_(&call),
        all_(&all),
        wrapped_(&call.runtime().wrapped),
        cell_bits_(cell_integer_bits(call.operand(layer.cell_state()).type())),
        cell_bound_(bound("cell_clip", call.operand(layer.cell_state()).type(), INT16_MAX)),
        output_bound_(bound("proj_clip", call.result_type(), INT8_MAX)),
        time_major_(is_time_major(signature_of(call)) || call.operand(0).rank() == 2) {}

  void operator()(Step step) const {
    advance_cell(step);
    give_output(step);
  }

 private:
  static constexpr const Layer& layer = lstm_layer;

  [[nodiscard]] Wide bound(std::string_view clip, const Type& type, float most) const {
    const float steps =
        static_cast<float>(call_->attr<double>(clip)) / static_cast<float>(type.quantization().scale());
    return steps > 0 ? static_cast<Wide>(std::min(steps, most)) : 0;
  }

  static Wide clipped(Wide x, Wide bound) { return bound > 0 ? std::clamp(x, -bound, bound) : x; }

  /// TFLite takes the rows of the cell to be as long as those of the output, here alone. So with a
  /// projection, some cells get another's weight and some none.
  void add_peephole(std::size_t which, Step step, float unit, std::vector<Wide>& sums) const {
    const std::span<const Wide> weights = (*all_)[layer.peephole(which)];
    const std::span<const Wide> cell = all_->row(layer.cell_state(), step.state_row);
    const std::size_t outputs = all_->row(layer.state, 0).size();
    const std::size_t first = time_major_ ? step.state_row * cell.size() : 0;
    const std::size_t end = time_major_ ? (*all_)[layer.state].size() : outputs;
    const auto multiplier = Multiplier::nearest(static_cast<float>(
        std::ldexp(double{scale_at(*call_, layer.peephole(which))}, cell_bits_ - 15) / unit));
    for (std::size_t k = 0; k < cell.size() && first + k < end; ++k) {
      sums[k] = saturate(sums[k] + multiplier.times(weights[(first + k) % outputs] * cell[k], *wrapped_), 16);
    }
  }

  /// With 15 fractional bits.
  [[nodiscard]] std::vector<Wide> gate(std::size_t which, Step step) const {
    Operands<Wide>& all = *all_;
    const bool normalises = !all[layer.norms + which].empty();
    const float unit = normalises ? scale_at(*call_, layer.intermediates + which) : 0x1p-12F;
    std::vector<Wide> sums(all[layer.biases() + which].size());
    const auto add_products = [&](std::size_t weights, std::size_t source, std::size_t row,
                                  std::size_t bias) {
      const Multiplier multiplier = product_multiplier(*call_, weights, source, unit);
      for (std::size_t k = 0; k < sums.size(); ++k) {
        const Wide total =
            all.product(weights, k, all.row(source, row), zero_at(*call_, source)) + all.or_zero(bias, k);
        sums[k] = saturate(sums[k] + multiplier.times(total, *wrapped_), 16);
      }
    };
    add_products(layer.weights + which, layer.input, step.input_row,
                 normalises ? nowhere : layer.biases() + which);
    add_products(layer.recurrent_weights() + which, layer.state, step.state_row, nowhere);
    if (!all[layer.peephole(which)].empty()) {
      add_peephole(which, step, unit, sums);
    }
    if (normalises) {
      normalise(sums, all[layer.norms + which], scale_at(*call_, layer.norms + which),
                all[layer.biases() + which], *wrapped_);
    }
    for (Wide& sum : sums) {
      sum = which == cell_gate ? tanh16(sum, 3) : logistic16(sum);
    }
    return sums;
  }

  void advance_cell(Step step) const {
    const std::vector<Wide> kept = gate(forget_gate, step);
    const std::vector<Wide> offered = gate(cell_gate, step);
    const std::vector<Wide> taken =
        (*all_)[layer.weights].empty() ? std::vector<Wide>() : gate(input_gate, step);
    const std::span<Wide> cell = all_->row(layer.cell_state(), step.state_row);
    for (std::size_t k = 0; k < cell.size(); ++k) {
      const Wide added =
          shift_right((taken.empty() ? INT16_MAX - kept[k] : taken[k]) * offered[k], 15 + cell_bits_);
      cell[k] = clipped(saturate(shift_right(kept[k] * cell[k], 15) + added, 16), cell_bound_);
    }
  }

  /// Before a projection, TFLite gives the zero point of the cell's output the other sign.
  void give_output(Step step) const {
    const bool projects = !(*all_)[layer.projection()].empty();
    const Wide zero = zero_at(*call_, layer.hidden()) * (projects ? -1 : 1);
    const auto to_hidden =
        Multiplier::nearest(static_cast<float>(0x1p-30 / scale_at(*call_, layer.hidden())));
    const std::span<const Wide> cell = all_->row(layer.cell_state(), step.state_row);
    std::vector<Wide> hidden = gate(output_gate, step);
    for (std::size_t k = 0; k < cell.size(); ++k) {
      hidden[k] = saturate(to_hidden.times(hidden[k] * tanh16(cell[k], cell_bits_), *wrapped_) + zero, 8);
    }
    const std::span<Wide> output = all_->row(layer.state, step.state_row);
    if (!projects) {
      std::ranges::copy(hidden, output.begin());
      return;
    }
    const Multiplier to_output =
        product_multiplier(*call_, layer.projection(), layer.hidden(), scale_at(*call_, layer.state));
    for (std::size_t k = 0; k < output.size(); ++k) {
      const Wide total =
          all_->product(layer.projection(), k, hidden, zero) + all_->or_zero(layer.projection_bias(), k);
      output[k] = clipped(saturate(to_output.times(total, *wrapped_) + zero_at(*call_, layer.state), 8),
                          output_bound_);
    }
  }

  const Call* call_;
  Operands<Wide>* all_;
  bool* wrapped_;
  int cell_bits_;
  Wide cell_bound_;
  Wide output_bound_;
  bool time_major_;
};

inline Tensors run_integer_lstm(const Call& call) {
  Operands<Wide> all(call);
  const Tensor outputs = run_steps(call, all, lstm_layer, false, IntegerLstm(call, all));
  return {outputs, all.updated(lstm_layer.state), all.updated(lstm_layer.cell_state())};
}

inline Tensors run_gate_curves(const Call& call) {
  const auto bits = static_cast<int>(call.attr<std::int64_t>("integer_bits"));
  Ints gates = call.operand(0).ints();
  Ints cells = call.operand(1).ints();
  std::ranges::transform(gates, gates.begin(), logistic16);
  std::ranges::transform(cells, cells.begin(), [&](Wide x) { return tanh16(x, bits); });
  return {Operands<Wide>::tensor_of(call.result_type(0), gates),
          Operands<Wide>::tensor_of(call.result_type(1), cells)};
}

inline Tensor run_gate_norm(const Call& call) {
  Operands<Wide> all(call);
  for (std::size_t row = 0; row * all[1].size() < all[0].size(); ++row) {
    normalise(all.row(0, row), all[1], scale_at(call, 1), all[2], call.runtime().wrapped);
  }
  return all.updated(0);
}

/// A state of 8 bits is TFLite Micro's. One of 16 has no zero point.
inline Tensors run_integer_svdf(const Call& call) {
  const bool is_narrow = call.operand(4).dtype() == DType::i8;
  const Wide state_zero = is_narrow ? zero_at(call, 4) : 0;
  const Quantization& result = call.result_type().quantization();
  const Multiplier to_state = product_multiplier(call, 0, 1, scale_at(call, 4));
  const Multiplier to_result = product_multiplier(call, 4, 2, static_cast<float>(result.scale()));
  bool& wrapped = call.runtime().wrapped;
  return run_filters<Wide>(
      call, zero_at(call, 0), state_zero,
      [&](Wide product) {
        return saturate(to_state.times(product, wrapped) + state_zero, is_narrow ? 8 : 16);
      },
      [&](Wide total) { return saturate(to_result.times(total, wrapped) + result.zero_point(), 8); });
}

}  // namespace graft::tfl::detail::recurrent
