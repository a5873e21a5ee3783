// Where the operands of TFLite's LSTMs and RNNs are. One description serves all six ops.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "graft/ir/signature.hpp"

namespace graft::tfl::detail::recurrent {

/// An LSTM's gates, in the order of their operands. Without an input gate, it lets in what it forgets.
enum Gate : std::uint8_t { input_gate, forget_gate, cell_gate, output_gate, gate_count };

/// Past the operands of every op, as is anything that is counted from it.
inline constexpr std::size_t nowhere = 100;

/// Where the operands of one direction of an LSTM or an RNN are. Of those that each gate has, it is the
/// first gate's. An RNN has one gate.
struct Layer {
  std::size_t gates = 1;
  std::size_t input = 0;
  std::size_t weights = 1;
  std::size_t state = 4;
  std::size_t norms = nowhere;
  std::size_t intermediates = nowhere;  ///< The sum of each gate, and then the cell's output.
  std::size_t aux_input = nowhere;
  std::size_t aux_weights = nowhere;

  [[nodiscard]] constexpr bool is_lstm() const { return gates == gate_count; }
  [[nodiscard]] constexpr std::size_t recurrent_weights() const { return weights + gates; }
  [[nodiscard]] constexpr std::size_t peephole(std::size_t gate) const {
    return is_lstm() && gate != cell_gate ? weights + 8 + std::min<std::size_t>(gate, 2) : nowhere;
  }
  [[nodiscard]] constexpr std::size_t biases() const { return weights + (is_lstm() ? 11 : 2); }
  [[nodiscard]] constexpr std::size_t projection() const { return is_lstm() ? biases() + gates : nowhere; }
  [[nodiscard]] constexpr std::size_t projection_bias() const { return projection() + 1; }
  /// An RNN has one state for both.
  [[nodiscard]] constexpr std::size_t cell_state() const { return state + (is_lstm() ? 1 : 0); }
  [[nodiscard]] constexpr std::size_t hidden() const { return intermediates + gates; }
};

inline constexpr Layer rnn_layer{};
inline constexpr Layer lstm_layer{.gates = gate_count, .state = 18, .norms = 20, .intermediates = 24};

/// Direction 0 runs forwards, and 1 backwards.
constexpr Layer direction_of(const Layer& kind, std::size_t direction) {
  if (!kind.is_lstm()) {
    return {.weights = 1 + (4 * direction),
            .state = 4 + (4 * direction),
            .aux_input = 9,
            .aux_weights = 10 + direction};
  }
  return {.gates = gate_count,
          .weights = 1 + (17 * direction),
          .state = 35 + (2 * direction),
          .aux_input = 39,
          .aux_weights = 40 + (4 * direction)};
}

inline bool is_absent(const Type& type) { return type.is_static() && type.size() == 0; }

inline bool has(const Signature& op, std::size_t i) {
  return i < op.operand_count() && !is_absent(op.type(i));
}

/// One for each direction. A second input that has no weights of its own is the backward direction's only
/// one.
inline std::vector<Layer> layers_of(const Signature& op) {
  const Layer& kind = op.spec().name.ends_with("lstm") ? lstm_layer : rnn_layer;
  if (op.spec().find_attribute("merge_outputs") == nullptr) {
    return {kind};
  }
  std::vector layers{direction_of(kind, 0), direction_of(kind, 1)};
  if (has(op, layers[0].aux_input) && !has(op, layers[0].aux_weights + kind.gates - 1)) {
    layers[1].input = layers[1].aux_input;
    layers[0].aux_input = layers[1].aux_input = nowhere;
  }
  return layers;
}

/// The input gate is the only one that may be missing.
inline std::size_t first_gate(const Signature& op, const Layer& layer) {
  return layer.is_lstm() && !has(op, layer.weights) ? forget_gate : input_gate;
}

/// Whether the input's first axis is not its batch.
inline bool is_time_major(const Signature& op) {
  return op.spec().find_attribute("time_major") != nullptr && op.attr<bool>("time_major");
}

/// How many bits an integer LSTM's cell has before its point.
inline int cell_integer_bits(const Type& cell) {
  const double bits = 15 + std::log2(cell.quantization().scale());
  if (!(std::abs(bits - std::round(bits)) < 1e-3 && -0.5 < bits && bits < 6.5)) {
    decline("the scale of an LSTM's cell must be a power of two from 2^-15 to 2^-9, but it is ", cell);
  }
  return static_cast<int>(std::lround(bits));
}

struct Sizes {
  std::int64_t batch = 1;
  std::int64_t inputs = 1;
  std::int64_t aux_inputs = 1;
  std::int64_t cells = 1;
  std::int64_t outputs = 1;
};

}  // namespace graft::tfl::detail::recurrent
