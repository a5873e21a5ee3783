// What the lowerings of recurrent layers share. A sequence is seen as an image whose rows or columns are its
// steps, so one convolution weighs all steps at once and nothing is transposed.
#pragma once

#include <cstddef>
#include <cstdint>

#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::recurrent {

using int8::single;
using tfl::detail::recurrent::is_absent;
using tfl::detail::recurrent::Layer;
using tfl::detail::recurrent::lstm_layer;
using tflite::fused;

/// An LSTM's gates, and the positions of its operands. Of those that each gate has, it is the first gate's.
namespace at {
inline constexpr std::int64_t input_gate = tfl::detail::recurrent::input_gate;
inline constexpr std::int64_t forget_gate = tfl::detail::recurrent::forget_gate;
inline constexpr std::int64_t cell_gate = tfl::detail::recurrent::cell_gate;
inline constexpr std::int64_t output_gate = tfl::detail::recurrent::output_gate;
inline constexpr std::int64_t gate_count = lstm_layer.gates;

inline constexpr std::int64_t weights = lstm_layer.weights;
inline constexpr std::int64_t recurrent_weights = lstm_layer.recurrent_weights();
inline constexpr std::int64_t biases = lstm_layer.biases();
inline constexpr std::int64_t projection = lstm_layer.projection();
inline constexpr std::int64_t projection_bias = lstm_layer.projection_bias();
inline constexpr std::int64_t state = lstm_layer.state;
inline constexpr std::int64_t cell = lstm_layer.cell_state();
inline constexpr std::int64_t norms = lstm_layer.norms;
inline constexpr std::int64_t intermediates = lstm_layer.intermediates;
inline constexpr std::int64_t hidden = lstm_layer.hidden();
}  // namespace at

inline Value operand(Op op, std::int64_t position) {
  return operand_of(op, static_cast<std::size_t>(position));
}

inline bool has(Op op, std::int64_t position) {
  return static_cast<std::size_t>(position) < op.operand_count() && !is_absent(operand(op, position).type());
}

inline constexpr auto operand_at =
    function<"operand_at">([](Op op, std::int64_t position) { return operand(op, position); });
inline constexpr auto has_operand =
    function<"has_operand">([](Op op, std::int64_t position) { return has(op, position); });

inline std::int64_t peephole(std::int64_t which) {
  return static_cast<std::int64_t>(lstm_layer.peephole(static_cast<std::size_t>(which)));
}

inline constexpr auto peephole_position =
    function<"peephole_position">([](std::int64_t which) { return peephole(which); });

/// The axis of `as_image` along which the steps of a layer lie.
inline constexpr auto time_axis = function<"time_axis">([](Op op) -> std::int64_t {
  return op.spec().find_attribute("time_major") == nullptr || op.attr<bool>("time_major") ? 1 : 2;
});

// clang-format off
inline constexpr auto as_image = phrase<"as_image">(x)(
    tosa::reshape(stored(x), if_else(rank_of(x) == 2, ints(1, 1, shape_of(x)), ints(1, shape_of(x)))));

/// A state, in the shape of one step of an image.
inline constexpr auto as_step = phrase<"as_step">(x)(
    tosa::reshape(stored(x), if_else(time_axis(result) == 1, ints(1, 1, shape_of(x)),
                                     ints(1, dim_of(x, 0), 1, dim_of(x, 1)))));

/// Gives `x` the shape and the quantisation of `y`.
inline constexpr auto in_form_of = phrase<"in_form_of">(x, y)(
    quantized_like(y, tosa::reshape(x, shape_of(y))));

inline constexpr auto steps_of = phrase<"steps_of">(x)(range_of(0, dim_of(x, time_axis(result))));
inline constexpr auto step_at = phrase<"step_at">(x, i)(slice_along(x, time_axis(result), i, 1));
inline constexpr auto as_sequence = phrase<"as_sequence">(ys)(
    in_form_of(tosa::concat(ys, attr<"axis"> = time_axis(result)), result));

inline constexpr auto as_filter = phrase<"as_filter">(x)(
    let(w = x, tosa::reshape(stored(w), ints(dim_of(w, 0), 1, 1, dim_of(w, -1)))));

/// The channels of `x`, whose zero point is `p`, times a filter.
inline constexpr auto weighed = phrase<"weighed">(x, p, w, bias)(
    tosa::conv2d(x, w, bias, single(p, dtype_of(w)), attr<"pad"> = ints(0, 0, 0, 0),
                 attr<"stride"> = ints(1, 1), attr<"local_bound"> = is_float(w)));

inline constexpr auto zero_biases = phrase<"zero_biases">(w)(
    filled(ints(dim_of(w, 0)), 0, if_else(is_float(w), DType::f32, DType::i32)));

// ---- LSTM

inline constexpr auto any_lstm = phrase<"any_lstm">(x, activation, high, reach)(
    one_of(tfl::lstm, tfl::unidirectional_sequence_lstm)(
        x, many(_), fused = activation, attr<"cell_clip"> = high, attr<"proj_clip"> = reach));

inline constexpr auto has_input_gate = phrase<"has_input_gate">()(has_operand(result, at::weights));
inline constexpr auto has_norms = phrase<"has_norms">()(has_operand(result, at::norms + at::forget_gate));

inline constexpr auto gates_before = phrase<"gates_before">(last)(
    range_of(if_else(has_input_gate(), 0, 1), last));

/// The operands of all gates from that position on, one after another.
inline constexpr auto of_all_gates = phrase<"of_all_gates">(first)(
    tosa::concat(each(gate.in(gates_before(at::gate_count)), stored(operand_at(result, first + gate))),
                 attr<"axis"> = 0));

/// The input's part in each gate at each step. Where there are norms, the biases come after those.
inline constexpr auto gate_inputs = phrase<"gate_inputs">(x, p)(
    let(w = as_filter(of_all_gates(at::weights)),
        weighed(as_image(x), p, w, if_else(has_norms(), zero_biases(w), of_all_gates(at::biases)))));

/// The channels of one gate, which are as many as those of the cell.
inline constexpr auto gate_part = phrase<"gate_part">(total, gate, cell)(
    slice_along(total, 3, dim_of(total, 3) - ((at::gate_count - gate) * dim_of(cell, 3)), dim_of(cell, 3)));

inline constexpr auto projection_of = phrase<"projection_of">(x, p, w)(
    weighed(x, p, w, if_else(has_operand(result, at::projection_bias),
                             stored(operand_at(result, at::projection_bias)), zero_biases(w))));

inline constexpr auto within_bound = phrase<"within_bound">(x, reach)(
    let(z = x, high = reach, if_else(high > 0, clamped(z, -high, high), z)));

inline constexpr auto first_states = phrase<"first_states">()(
    results(as_step(operand_at(result, at::state)), as_step(operand_at(result, at::cell))));

/// From the output and the cell after each step.
inline constexpr auto lstm_results = phrase<"lstm_results">(xs)(
    let(ys = xs,
        results(as_sequence(each(i.in(range_of(0, length_of(ys) / 2)), item_of(ys, 2 * i))),
                in_form_of(ys[-2], operand_at(result, at::state)),
                in_form_of(ys[-1], operand_at(result, at::cell)))));

// ---- SVDF

/// For each filter, its memory in `x` without the oldest product, and with the new one in `y`.
inline constexpr auto remembered = phrase<"remembered">(x, y, w)(
    let(z = tosa::reshape(stored(x), ints(dim_of(x, 0), shape_of(w))),
        tosa::concat(slice_along(z, 2, 1, dim_of(w, 1) - 1), tosa::reshape(y, with_item(shape_of(z), 2, 1)),
                     attr<"axis"> = 2)));

/// The products of each unit's filters, along a last axis.
inline constexpr auto by_unit = phrase<"by_unit">(x)(
    let(z = x, tosa::reshape(z, ints(shape_of(result), size_of(z) / size_of(result)))));

inline constexpr auto unit_sums = phrase<"unit_sums">(x)(as_result(tosa::reduce_sum(x, attr<"axis"> = 2)));

inline constexpr auto bias_or_zero = phrase<"bias_or_zero">(bias, dtype)(
    if_else(size_of(bias) == 0, filled(ints(1), 0, dtype), stored(bias)));
// clang-format on

}  // namespace graft::rules::detail::recurrent
