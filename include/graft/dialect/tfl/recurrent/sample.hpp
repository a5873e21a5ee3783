// Draws TFLite's LSTMs, RNNs and SVDF, in floats or in integers with scales like those of a trained model.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>

#include "graft/dialect/tfl/common.hpp"
#include "graft/dialect/tfl/recurrent/layer.hpp"

namespace graft::tfl::detail::recurrent {

class OperandDraw {
 public:
  OperandDraw(Sampler& draw, bool in_integers) : draw_(&draw), in_integers_(in_integers) {}

  /// Floats, or integers that are `stored` and have up to so many `bits`.
  void operand(std::size_t i, Shape shape, DType stored, int bits, const Quantization& quantization = {}) {
    const double bound = in_integers_ ? std::ldexp(1, bits - 1) : 2;
    const Type type(in_integers_ ? stored : DType::f32, std::move(shape));
    draw_->operand(i, in_integers_ ? type.with(quantization) : type, Range{-bound, bound - 1});
    drawn_.insert(i);
  }

  void activations(std::size_t i, Shape shape, double scale) {
    operand(i, std::move(shape), DType::i8, 8, draw_quantization(*draw_, scale));
  }

  void weights(std::size_t i, Shape shape, double scale, int bits = 8) {
    operand(i, std::move(shape), bits == 8 ? DType::i8 : DType::i16, bits, {draw_scale(*draw_, scale), 0});
  }

  void leave_out_the_rest(std::size_t count) const {
    for (std::size_t i = 0; i < count; ++i) {
      if (!drawn_.contains(i)) {
        draw_->constant(i, Tensor::of<float>({0}, {}));
      }
    }
  }

 private:
  Sampler* draw_;
  bool in_integers_;
  std::set<std::size_t> drawn_;
};

inline void draw_layer(Sampler& draw, OperandDraw& all, const Layer& layer, Sizes sizes, bool in_integers) {
  const auto sometimes = [&] { return layer.is_lstm() && draw.one_in(3); };
  const bool projects = sometimes();
  const bool peeps = sometimes();
  const bool normalises = layer.norms != nowhere && sometimes();
  const bool is_diagonal = layer.norms != nowhere && !in_integers && !projects && sometimes();
  sizes.cells = draw.integer(1, 5);
  sizes.outputs = projects ? draw.integer(1, 4) : sizes.cells;
  all.activations(layer.state, {sizes.batch, sizes.outputs}, 0.008);
  if (layer.is_lstm()) {
    const Quantization fixed_point(std::ldexp(1, static_cast<int>(draw.integer(-15, -9))), 0);
    all.operand(layer.cell_state(), {sizes.batch, sizes.cells}, DType::i16, draw.pick({12, 16}), fixed_point);
  }
  for (std::size_t gate = sometimes() ? 1 : 0; gate < layer.gates; ++gate) {
    all.weights(layer.weights + gate, {sizes.cells, sizes.inputs}, draw.pick({0.004, 0.03}));
    all.weights(layer.recurrent_weights() + gate,
                is_diagonal ? Shape{sizes.cells} : Shape{sizes.cells, sizes.outputs},
                draw.pick({0.01, 0.06}));
    all.operand(layer.biases() + gate, {sizes.cells}, DType::i32, normalises ? 24 : 13);
    if (peeps && gate != cell_gate) {
      all.weights(layer.peephole(gate), {sizes.cells}, 2e-5, 16);
    }
    if (normalises) {
      all.weights(layer.norms + gate, {sizes.cells}, 5e-5, 16);
    }
    if (sizes.aux_inputs != 0) {
      all.weights(layer.aux_weights + gate, {sizes.cells, sizes.aux_inputs}, 1);
    }
  }
  if (projects) {
    all.weights(layer.projection(), {sizes.outputs, sizes.cells}, 0.005);
  }
  if (projects && draw.one_in(2)) {
    all.operand(layer.projection_bias(), {sizes.outputs}, DType::i32, 13);
  }
}

inline void draw_recurrent_activation(Sampler& draw) {
  draw.attr<Text>("fused_activation_function",
                  draw.pick({"TANH", "TANH", "RELU", "RELU6", "RELU_N1_TO_1", "SIGN_BIT", "NONE"}));
}

inline void draw_clips(Sampler& draw) {
  draw.attr<double>("cell_clip", draw.pick({0.0, 10.0, 0.75}));
  draw.attr<double>("proj_clip", draw.pick({0.0, 0.0, 0.5}));
}

inline Shape draw_sequence(Sampler& draw, std::int64_t batch, std::int64_t inputs) {
  const std::int64_t steps = draw.integer(1, 3);
  return draw.attr<bool>("time_major", draw.one_in(2)) ? Shape{steps, batch, inputs}
                                                       : Shape{batch, steps, inputs};
}

template <const Layer& Kind, bool Sequence>
void sample_one_way(Sampler& draw) {
  const bool in_integers = Kind.is_lstm() && draw.one_in(2);
  const std::size_t intermediates = draw.list_length(in_integers ? Kind.gates + 1 : 0);
  OperandDraw all(draw, in_integers);
  const Sizes sizes{.batch = draw.integer(1, 2), .inputs = draw.integer(1, 4), .aux_inputs = 0};
  all.activations(
      0, Sequence ? draw_sequence(draw, sizes.batch, sizes.inputs) : Shape{sizes.batch, sizes.inputs}, 0.02);
  draw_layer(draw, all, Kind, sizes, in_integers);
  draw_recurrent_activation(draw);
  all.leave_out_the_rest(Kind.is_lstm() ? Kind.intermediates : Kind.state);
  if (Kind.is_lstm()) {
    draw_clips(draw);
    draw.attr<Quantization>("quantization", in_integers ? draw_quantization(draw, 0.008) : Quantization());
  }
  for (std::size_t k = 0; k < intermediates; ++k) {
    const Quantization quantization = draw_quantization(draw, k < Kind.gates ? 0.0003 : 0.008);
    draw.constant(Kind.intermediates + k, Tensor::of<std::int8_t>({0}, {}).with(quantization));
  }
}

template <const Layer& Kind>
void sample_both_ways(Sampler& draw) {
  OperandDraw all(draw, false);
  const Sizes sizes{
      .batch = draw.integer(1, 2), .inputs = draw.integer(1, 4), .aux_inputs = draw.pick({0, 0, 1, 3})};
  const Layer backward = direction_of(Kind, 1);
  Shape shape = draw_sequence(draw, sizes.batch, sizes.inputs);
  all.activations(0, shape, 1);
  if (sizes.aux_inputs != 0 || draw.one_in(2)) {
    shape.back() = sizes.aux_inputs != 0 ? sizes.aux_inputs : sizes.inputs;
    all.activations(backward.aux_input, shape, 1);
  }
  draw_layer(draw, all, direction_of(Kind, 0), sizes, false);
  draw_layer(draw, all, backward, sizes, false);
  draw_recurrent_activation(draw);
  if (Kind.is_lstm()) {
    draw_clips(draw);
  }
  all.leave_out_the_rest(backward.aux_weights + Kind.gates);
}

inline void sample_svdf(Sampler& draw) {
  const bool in_integers = draw.one_in(2);
  OperandDraw all(draw, in_integers);
  const std::int64_t units = draw.integer(1, 3);
  const std::int64_t filters = units * draw.attr<std::int64_t>("rank", draw.integer(1, 2));
  const Shape input = draw.integers(2, 1, 3);
  const std::int64_t memory = draw.integer(1, 4);
  all.activations(0, input, 0.02);
  all.weights(1, {filters, input[1]}, 0.01);
  if (draw.one_in(3)) {
    all.weights(2, {filters, memory}, 0.005);
    all.activations(4, {input[0], filters * memory}, 0.02);
  } else {
    const int bits = draw.pick({12, 16});  // Sums of the latter overflow.
    all.weights(2, {filters, memory}, std::ldexp(1, 1 - bits), bits);
    all.weights(4, {input[0], filters * memory}, 0.0001, 16);
  }
  if (!draw.one_in(3)) {
    all.operand(3, {units}, DType::i32, 16);
  }
  all.leave_out_the_rest(4);
  draw_recurrent_activation(draw);
  draw.attr<Quantization>("quantization", in_integers ? draw_quantization(draw, 0.04) : Quantization());
}

/// Enough elements for a check to meet nearly all of the 65,536.
inline void sample_gate_curves(Sampler& draw) {
  OperandDraw all(draw, true);
  const std::int64_t rows = draw.integer(1, 32);
  all.operand(0, {1, rows, 1, draw.integer(1, 64)}, DType::i16, draw.pick({16, 16, 4}));
  all.operand(1, {1, rows, 1, draw.integer(1, 64)}, DType::i16, draw.pick({16, 12, 4}));
  draw.attr<std::int64_t>("integer_bits", draw.integer(0, 6));
}

inline void sample_gate_norm(Sampler& draw) {
  OperandDraw all(draw, true);
  const std::int64_t cells = draw.pick({draw.integer(1, 8), draw.integer(1, 200)});
  all.operand(0, {1, 1, draw.integer(1, 8), cells}, DType::i16, static_cast<int>(draw.integer(1, 16)));
  all.weights(1, {cells}, draw.pick({5e-5, 1e-3}), 16);
  all.operand(2, {cells}, DType::i32, 24);
}

}  // namespace graft::tfl::detail::recurrent
