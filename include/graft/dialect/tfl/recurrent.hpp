// TFLite's layers with state: LSTM, RNN and SVDF.
//
// An optional operand that a file leaves out is an empty tensor. After its outputs, each op gives the new
// values of its states. Matrices of weights are `[outputs, inputs]`.
#pragma once

#include <cstdint>

#include "graft/dialect/tfl/recurrent/infer.hpp"
#include "graft/dialect/tfl/recurrent/sample.hpp"

namespace graft::tfl {
namespace detail::recurrent {

inline constexpr auto time_major = attribute<"time_major", bool>(false);
inline constexpr auto merge_outputs = attribute<"merge_outputs", bool>(false);
inline constexpr auto cell_clip = attribute<"cell_clip", double>(0.0);
inline constexpr auto proj_clip = attribute<"proj_clip", double>(0.0);
/// It only bears on hybrid ops.
inline constexpr auto asymmetric = attribute<"asymmetric_quantize_inputs", bool>(false);

template <Name N>
constexpr auto declare_rnn(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<"input", "weights", "recurrent_weights", "bias", "hidden_state">,
                    fused_activation, asymmetric, infer_layers, more...);
}

template <Name N>
constexpr auto declare_lstm(graft::detail::DeclarationPart auto... more) {
  return declare<N>(
      operands<"input", "input_to_input_weights", "input_to_forget_weights", "input_to_cell_weights",
               "input_to_output_weights", "recurrent_to_input_weights", "recurrent_to_forget_weights",
               "recurrent_to_cell_weights", "recurrent_to_output_weights", "cell_to_input_weights",
               "cell_to_forget_weights", "cell_to_output_weights", "input_gate_bias", "forget_gate_bias",
               "cell_bias", "output_gate_bias", "projection_weights", "projection_bias", "output_state",
               "cell_state", "input_layer_norm_coefficients", "forget_layer_norm_coefficients",
               "cell_layer_norm_coefficients", "output_layer_norm_coefficients", "intermediates...">,
      fused_activation, cell_clip, proj_clip, asymmetric, new_quantization, infer_layers, more...);
}

}  // namespace detail::recurrent

/// One step on `[batch, inputs]`: the activation of a sum of the input's and the state's products.
inline constexpr auto rnn = detail::recurrent::declare_rnn<"tfl.rnn">(
    detail::recurrent::sample_one_way<detail::recurrent::rnn_layer, false>);
/// The same for each step of `[batch, steps, inputs]`, or of `[steps, batch, inputs]` if `time_major`.
inline constexpr auto unidirectional_sequence_rnn =
    detail::recurrent::declare_rnn<"tfl.unidirectional_sequence_rnn">(
        detail::recurrent::time_major, detail::recurrent::sample_one_way<detail::recurrent::rnn_layer, true>);
/// One such layer forwards and one backwards. Their outputs are two results, or one if `merge_outputs`. Both
/// also take `aux_input` if they have weights for it; if not, it is the input of the second.
inline constexpr auto bidirectional_sequence_rnn = declare<"tfl.bidirectional_sequence_rnn">(
    operands<"input", "fw_weights", "fw_recurrent_weights", "fw_bias", "fw_hidden_state", "bw_weights",
             "bw_recurrent_weights", "bw_bias", "bw_hidden_state", "aux_input", "fw_aux_weights",
             "bw_aux_weights">,
    detail::fused_activation, detail::recurrent::time_major, detail::recurrent::merge_outputs,
    detail::recurrent::asymmetric, detail::recurrent::infer_layers,
    detail::recurrent::sample_both_ways<detail::recurrent::rnn_layer>);

/// One step on `[batch, inputs]`. In integers it has five `intermediates`, empty tensors that give the
/// quantisation of each gate's sum and of the cell's output. A clip of 0 is none.
inline constexpr auto lstm = detail::recurrent::declare_lstm<"tfl.lstm">(
    detail::recurrent::sample_one_way<detail::recurrent::lstm_layer, false>);
/// These two are to `lstm` what the sequences above are to `rnn`.
inline constexpr auto unidirectional_sequence_lstm =
    detail::recurrent::declare_lstm<"tfl.unidirectional_sequence_lstm">(
        detail::recurrent::time_major,
        detail::recurrent::sample_one_way<detail::recurrent::lstm_layer, true>);
inline constexpr auto bidirectional_sequence_lstm = declare<"tfl.bidirectional_sequence_lstm">(
    operands<
        "input", "fw_input_to_input_weights", "fw_input_to_forget_weights", "fw_input_to_cell_weights",
        "fw_input_to_output_weights", "fw_recurrent_to_input_weights", "fw_recurrent_to_forget_weights",
        "fw_recurrent_to_cell_weights", "fw_recurrent_to_output_weights", "fw_cell_to_input_weights",
        "fw_cell_to_forget_weights", "fw_cell_to_output_weights", "fw_input_gate_bias", "fw_forget_gate_bias",
        "fw_cell_bias", "fw_output_gate_bias", "fw_projection_weights", "fw_projection_bias",
        "bw_input_to_input_weights", "bw_input_to_forget_weights", "bw_input_to_cell_weights",
        "bw_input_to_output_weights", "bw_recurrent_to_input_weights", "bw_recurrent_to_forget_weights",
        "bw_recurrent_to_cell_weights", "bw_recurrent_to_output_weights", "bw_cell_to_input_weights",
        "bw_cell_to_forget_weights", "bw_cell_to_output_weights", "bw_input_gate_bias", "bw_forget_gate_bias",
        "bw_cell_bias", "bw_output_gate_bias", "bw_projection_weights", "bw_projection_bias",
        "fw_output_state", "fw_cell_state", "bw_output_state", "bw_cell_state", "aux_input",
        "fw_aux_input_to_input_weights", "fw_aux_input_to_forget_weights", "fw_aux_input_to_cell_weights",
        "fw_aux_input_to_output_weights", "bw_aux_input_to_input_weights", "bw_aux_input_to_forget_weights",
        "bw_aux_input_to_cell_weights", "bw_aux_input_to_output_weights">,
    detail::fused_activation, detail::recurrent::cell_clip, detail::recurrent::proj_clip,
    detail::recurrent::time_major, detail::recurrent::merge_outputs, detail::recurrent::asymmetric,
    detail::recurrent::infer_layers, detail::recurrent::sample_both_ways<detail::recurrent::lstm_layer>);

/// Each filter keeps its last few products with the input in the state, and weighs them by their age. An
/// output is the sum of `rank` filters. In integers, TFLite leaves the activation to the range of the result.
inline constexpr auto svdf = declare<"tfl.svdf">(
    operands<"input", "feature_weights", "time_weights", "bias", "activation_state">,
    attribute<"rank", std::int64_t>, detail::fused_activation, detail::recurrent::asymmetric,
    detail::new_quantization, detail::recurrent::infer_svdf, detail::recurrent::sample_svdf);

/// These two are no builtins, but parts of the integer LSTM that have rules of their own. They take plain i16
/// of rank 4. The first gives the logistic function of `x`, which has 3 bits before its point, and the tanh
/// of `y`, which has `integer_bits`, both as i32 with 15 fractional bits. The second is the layer norm.
inline constexpr auto gate_curves =
    declare<"tfl.gate_curves">(operands<"x", "y">, attribute<"integer_bits", std::int64_t>,
                               detail::recurrent::infer_gate_curves, detail::recurrent::sample_gate_curves);
inline constexpr auto gate_norm =
    declare<"tfl.gate_norm">(operands<"x", "coefficients", "offsets">, detail::recurrent::infer_gate_norm,
                             detail::recurrent::sample_gate_norm);

namespace detail {

inline Dialect recurrent_ops() {
  return Dialect(rnn, unidirectional_sequence_rnn, bidirectional_sequence_rnn, lstm,
                 unidirectional_sequence_lstm, bidirectional_sequence_lstm, svdf, gate_curves, gate_norm);
}

}  // namespace detail
}  // namespace graft::tfl
