// Checks the operands of TFLite's LSTMs, RNNs and SVDF, and gives the types of their results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "graft/dialect/tfl/layers.hpp"
#include "graft/dialect/tfl/recurrent/layer.hpp"

namespace graft::tfl::detail::recurrent {

/// Checks operand `i`, which holds `stored` integers if the op's input is quantised, and else floats.
inline void expect(const Signature& op, std::size_t i, DType stored, const Shape& shape) {
  const bool in_integers = op.type(0).is_quantized();
  require(has(op, i), op.describe_operand(i), " is missing or empty");
  if (op.type(i).is_quantized() != in_integers && stored != DType::i32) {
    decline("only one of the input and ", op.describe_operand(i), " is quantised");
  }
  if (op.type(i).quantization().is_per_channel() || op.dtype(i) != (in_integers ? stored : DType::f32)) {
    decline(op.describe_operand(i), " is ", op.type(i), ", but only ", in_integers ? stored : DType::f32,
            in_integers ? " with one scale" : "", " is supported there");
  }
  tfd::merge_operand(op, i, Type(op.dtype(i), shape).with(op.type(i).quantization()));
}

inline void expect_if_present(const Signature& op, std::size_t i, DType stored, const Shape& shape) {
  if (has(op, i)) {
    expect(op, i, stored, shape);
  }
}

inline Sizes sizes_of(const Signature& op, const Layer& layer, std::int64_t rank) {
  const Shape state = tfd::sizes_at_rank(op, layer.state, 2);
  return {.batch = state[0],
          .inputs = tfd::sizes_at_rank(op, layer.input, rank).back(),
          .aux_inputs = has(op, layer.aux_input) ? tfd::sizes_at_rank(op, layer.aux_input, rank).back() : 0,
          .cells = tfd::sizes_at_rank(op, layer.cell_state(), 2)[1],
          .outputs = state[1]};
}

inline void check_gate(const Signature& op, const Layer& layer, std::size_t gate, const Sizes& sizes) {
  const Type& model = op.type(layer.recurrent_weights() + layer.gates - 1);
  const bool is_diagonal = layer.is_lstm() && !model.is_quantized() && model.is_ranked() && model.rank() == 1;
  expect(op, layer.weights + gate, DType::i8, {sizes.cells, sizes.inputs});
  expect(op, layer.recurrent_weights() + gate, DType::i8,
         is_diagonal ? Shape{sizes.outputs} : Shape{sizes.cells, sizes.outputs});
  require(!is_diagonal || sizes.cells == sizes.outputs, "diagonal weights need an output for each cell");
  expect(op, layer.biases() + gate, DType::i32, {sizes.cells});
  expect_if_present(op, layer.peephole(gate), DType::i16, {sizes.cells});
  if (has(op, layer.norms + gate) || has(op, layer.norms + forget_gate)) {
    expect(op, layer.norms + gate, DType::i16, {sizes.cells});
    expect(op, layer.norms + forget_gate, DType::i16, {sizes.cells});
  }
  if (has(op, layer.aux_input)) {
    expect(op, layer.aux_weights + gate, DType::i8, {sizes.cells, sizes.aux_inputs});
  }
}

inline void check_integer_lstm(const Signature& op, const Layer& layer, const Sizes& sizes) {
  if (layer.intermediates == nowhere) {
    decline("TFLite has no integer kernel for this op");
  }
  if (op.operand_count() != layer.hidden() + 1) {
    decline("only the integer LSTM with 5 intermediates (8x8->16) is supported, but this has ",
            op.operand_count() - layer.intermediates);
  }
  const std::size_t first = has(op, layer.norms + forget_gate) ? first_gate(op, layer) : layer.gates;
  for (std::size_t i = layer.intermediates + first; i <= layer.hidden(); ++i) {
    require(op.type(i).is_quantized() && !op.type(i).quantization().is_per_channel(), op.describe_operand(i),
            " must have one scale, but is ", op.type(i));
  }
  cell_integer_bits(op.type(layer.cell_state()));
  for (std::size_t gate = 0; gate < layer.gates; ++gate) {
    if (has(op, layer.peephole(gate)) && sizes.outputs > sizes.cells) {
      decline("TFLite reads past the peephole weights of an integer LSTM that has more outputs than cells");
    }
  }
}

/// Gives the shape of the layer's output.
inline Shape check_layer(const Signature& op, const Layer& layer) {
  const std::int64_t rank = op.spec().find_attribute("time_major") != nullptr ? 3 : 2;
  const Sizes sizes = sizes_of(op, layer, rank);
  Shape shape = tfd::sizes_at_rank(op, 0, rank);
  std::int64_t& batch = shape[is_time_major(op) ? 1 : 0];
  batch = tfd::agreed_size(op, "the size of the batch", 0, batch, layer.state, sizes.batch);
  shape.back() = dynamic;
  expect(op, layer.input, DType::i8, shape);
  expect_if_present(op, layer.aux_input, DType::i8, shape);
  expect(op, layer.state, DType::i8, {batch, sizes.outputs});
  if (layer.is_lstm()) {
    expect(op, layer.cell_state(), DType::i16, {batch, sizes.cells});
  }
  for (std::size_t gate = first_gate(op, layer); gate < layer.gates; ++gate) {
    check_gate(op, layer, gate, sizes);
  }
  if (has(op, layer.projection())) {
    expect(op, layer.projection(), DType::i8, {sizes.outputs, sizes.cells});
    expect_if_present(op, layer.projection_bias(), DType::i32, {sizes.outputs});
  } else {
    tfd::agreed_size(op, "the number of cells", layer.state, sizes.outputs, layer.cell_state(), sizes.cells);
  }
  if (op.type(0).is_quantized()) {
    check_integer_lstm(op, layer, sizes);
  } else if (layer.is_lstm() && op.attr<Text>("fused_activation_function") == "NONE") {
    decline("an LSTM needs an activation: without one, TFLite computes with what is left in its buffers");
  }
  shape.back() = sizes.outputs;
  return shape;
}

inline Type output_type(const Signature& op, Shape shape) {
  Type type = op.type(0).with(std::move(shape));
  if (!type.is_quantized()) {
    return type;
  }
  const auto& given = op.attr<Quantization>("quantization");
  require(!given.empty() && !given.is_per_channel(), "the result of a quantised input must have one scale");
  return type.with(given);
}

inline Types infer_layers(const Signature& op) {
  Types outputs;
  Types states;
  for (const Layer& layer : layers_of(op)) {
    outputs.push_back(output_type(op, check_layer(op, layer)));
    for (std::size_t i = layer.state; i <= layer.cell_state(); ++i) {
      states.push_back(op.type(i));
    }
  }
  if (outputs.size() == 2 && op.attr<bool>("merge_outputs")) {
    const std::int64_t forward = outputs[0].dim(2);
    const std::int64_t backward = outputs[1].dim(2);
    outputs = {tfd::with_size(outputs[0], 2,
                              forward == dynamic || backward == dynamic ? dynamic : forward + backward)};
  }
  outputs.insert(outputs.end(), states.begin(), states.end());
  return outputs;
}

inline Types infer_svdf(const Signature& op) {
  const Shape input = tfd::sizes_at_rank(op, 0, 2);
  const Shape memory = tfd::sizes_at_rank(op, 2, 2);
  const std::int64_t rank = positive(op, "rank");
  const bool is_known = op.type(2).is_static();
  require(!is_known || memory[0] % rank == 0, "cannot share ", memory[0], " filters among units of rank ",
          rank);
  const std::int64_t units = is_known ? memory[0] / rank : dynamic;
  const DType remembered = op.dtype(4) == DType::i8 ? DType::i8 : DType::i16;
  expect(op, 0, DType::i8, input);
  expect(op, 1, DType::i8, {memory[0], input[1]});
  expect(op, 2, remembered, memory);
  expect_if_present(op, 3, DType::i32, {units});
  expect(op, 4, remembered, {input[0], is_known ? op.type(2).size() : dynamic});
  return {output_type(op, {input[0], units}), op.type(4)};
}

inline Types infer_gate_curves(const Signature& op) {
  const std::int64_t bits = op.attr<std::int64_t>("integer_bits");
  require(0 <= bits && bits <= 6, "attribute 'integer_bits' must be from 0 to 6, but is ", bits);
  check_plain(op);
  op.require_dtype(0, DType::i16);
  Shape rows = tfd::sizes_at_rank(op, 0, 4);
  rows.back() = dynamic;
  return {op.type(0).with(DType::i32), tfd::merge_operand(op, 1, Type(DType::i16, rows)).with(DType::i32)};
}

inline Type infer_gate_norm(const Signature& op) {
  const Shape cells{tfd::sizes_at_rank(op, 0, 4).back()};
  const Quantization& coefficients = op.type(1).quantization();
  require(!coefficients.empty() && !coefficients.is_per_channel(), op.describe_operand(1),
          " must have one scale");
  tfd::merge_operand(op, 1, Type(DType::i16, cells).with(coefficients));
  tfd::merge_operand(op, 2, Type(DType::i32, cells));
  return tfd::merge_operand(op, 0, Type(DType::i16, Shape(4, dynamic)));
}

}  // namespace graft::tfl::detail::recurrent
