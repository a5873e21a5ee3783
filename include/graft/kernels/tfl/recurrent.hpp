// Kernels for TFLite's layers with state.
#pragma once

#include "graft/dialect/tfl/recurrent.hpp"
#include "graft/kernels/tfl/recurrent/float.hpp"
#include "graft/kernels/tfl/recurrent/integer.hpp"

namespace graft::tfl::detail::recurrent {

inline Tensors run_layers(const Call& call) {
  return call.result_type().is_quantized() ? run_integer_lstm(call) : run_float_layers(call);
}

inline Tensors run_svdf(const Call& call) {
  return call.result_type().is_quantized() ? run_integer_svdf(call) : run_float_svdf(call);
}

inline Kernels kernels() {
  return {{rnn, run_layers},
          {unidirectional_sequence_rnn, run_layers},
          {bidirectional_sequence_rnn, run_layers},
          {lstm, run_layers},
          {unidirectional_sequence_lstm, run_layers},
          {bidirectional_sequence_lstm, run_layers},
          {svdf, run_svdf},
          {gate_curves, run_gate_curves},
          {gate_norm, run_gate_norm}};
}

}  // namespace graft::tfl::detail::recurrent
