// Lowers LSTM, RNN and SVDF on floats, with a copy of the cell for each step.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "graft/rules/lower/reduce.hpp"
#include "graft/rules/tfl/recurrent/sequence.hpp"

namespace graft::rules::detail::recurrent {

/// The operands with which a one-way op does one direction of a bidirectional one. A second input joins the
/// first, and its weights join the first's.
inline constexpr auto one_way_operands =
    function<"one_way_operands">([](Builder& builder, Op op, std::int64_t direction) {
      require(op.is(tfl::bidirectional_sequence_lstm) || op.is(tfl::bidirectional_sequence_rnn), op.name(),
              " has one direction");
      const Values all = op.operands();
      const Layer layer = tfl::detail::recurrent::layers_of(
          Signature(op.spec(), all, op.attributes()))[normalize_axis(direction, 2)];
      const auto joined = [&](std::size_t own, std::size_t aux, std::int64_t last_axis) -> Value {
        const bool has_both =
            has(op, static_cast<std::int64_t>(layer.aux_input)) && !is_absent(all[own].type());
        return has_both ? tosa::concat(builder, all[own], all[aux], attr<"axis"> = last_axis) : all[own];
      };
      const Value input = joined(layer.input, layer.aux_input, 2);
      Values out{direction == 0
                     ? input
                     : tosa::reverse(builder, input, attr<"axis"> = op.attr<bool>("time_major") ? 0 : 1)};
      for (std::size_t k = 0; k < layer.gates; ++k) {
        out.push_back(joined(layer.weights + k, layer.aux_weights + k, 1));
      }
      const std::size_t last_weight = layer.is_lstm() ? layer.projection_bias() : layer.biases();
      out.insert(out.end(), &all[layer.recurrent_weights()], &all[last_weight] + 1);
      out.insert(out.end(), &all[layer.state], &all[layer.cell_state()] + 1);
      if (layer.is_lstm()) {
        out.insert(out.end(), layer.gates, builder.constant(Tensor::of<float>({0}, {})));  // It has no norms.
      }
      return out;
    });

// clang-format off
inline constexpr auto cell_activation = phrase<"cell_activation">(x, activation)(
    let(z = x,
        if_else(activation == "TANH", tosa::tanh(z),
        if_else(activation == "RELU", tfl::relu(z),
        if_else(activation == "RELU6", tfl::relu6(z),
        if_else(activation == "RELU_N1_TO_1", tfl::relu_n1_to_1(z),
        if_else(activation == "SIGN_BIT", as_f32(tosa::greater(0, z)), z)))))));

inline constexpr auto mean_last = phrase<"mean_last">(x)(tosa::mul(sum_last(x), 1.0 / dim_of(x, -1)));

/// The mean is taken off twice, as its own rounding is large beside a small spread.
inline constexpr auto standardised = phrase<"standardised">(x)(
    let(y = tosa::sub(x, mean_last(x)),
        z = tosa::sub(y, mean_last(y)),
        tosa::mul(z, tosa::rsqrt(tosa::add(mean_last(tosa::mul(z, z)), 1e-8)))));

/// What a gate's activation is given.
inline constexpr auto float_gate = phrase<"float_gate">(total, gate, cell)(
    let(y = gate_part(total, gate, cell),
        i = peephole_position(gate),
        z = if_else(has_operand(result, i), tosa::add(y, tosa::mul(cell, operand_at(result, i))), y),
        if_else(has_norms(),
                tosa::add(tosa::mul(standardised(z), operand_at(result, at::norms + gate)),
                          operand_at(result, at::biases + gate)),
                z)));

inline constexpr auto next_float_cell = phrase<"next_float_cell">(total, cell, activation)(
    let(xs = each(gate.in(gates_before(at::output_gate)), float_gate(total, gate, cell)),
        kept = tosa::sigmoid(xs[-2]),
        // 1 - kept would cancel.
        taken = tosa::sigmoid(if_else(has_input_gate(), xs[0], tosa::negate(xs[-2]))),
        tosa::add(tosa::mul(kept, cell), tosa::mul(taken, cell_activation(xs[-1], activation)))));

/// The last output's part in each gate. The weights are a filter, or the diagonals of the gates' matrices.
inline constexpr auto fed_back = phrase<"fed_back">(y, w)(
    if_else(rank_of(w) == 1, tosa::mul(tosa::tile(y, ints(1, 1, 1, size_of(w) / dim_of(y, 3))), w),
            weighed(y, 0, w, zero_biases(w))));

inline constexpr auto states_of = phrase<"states_of">(ys)(
    each(i.in(range_of(1, length_of(ys))), item_of(ys, i)));

inline constexpr auto float_layers = rule_table(
    rule<"tfl-bidirectional">(first_op(many(_), attr<"merge_outputs"> = keep, attr<"time_major"> = first)
        >> let(xs = results_of(second_op(each(x.in(one_way_operands(result, 0)), x), attrs_of(result))),
               ys = results_of(second_op(each(x.in(one_way_operands(result, 1)), x), attrs_of(result))),
               y = tosa::reverse(ys[0], attr<"axis"> = if_else(first, 0, 1)),
               results(if_else(keep, tosa::concat(xs[0], y, attr<"axis"> = 2), results(xs[0], y)),
                       states_of(xs), states_of(ys))))
        .for_pairs(
            paired<"tfl-bidirectional-rnn">(tfl::bidirectional_sequence_rnn,
                                            tfl::unidirectional_sequence_rnn),
            paired<"tfl-bidirectional-lstm">(tfl::bidirectional_sequence_lstm,
                                             tfl::unidirectional_sequence_lstm)),

    rule<"tfl-rnn">(one_of(tfl::rnn, tfl::unidirectional_sequence_rnn)(x, w, c, bias, d, fused = activation)
        >> let(z = weighed(as_image(x), 0, as_filter(w), bias),
               feedback = as_filter(c),
               ys = scan(y.from(as_step(d)), step.in(steps_of(z)),
                         cell_activation(tosa::add(step_at(z, step), fed_back(y, feedback)), activation)),
               results(as_sequence(ys), in_form_of(ys[-1], d))))
        .exact_if(Assumption::mid_range),

    rule<"tfl-lstm">(any_lstm(x, activation, high, reach)
        >> let(z = gate_inputs(x, 0),
               c = of_all_gates(at::recurrent_weights),
               feedback = if_else(rank_of(c) == 1, c, as_filter(c)),
               w = as_filter(operand_at(result, at::projection)),
               lstm_results(scan(ys.from(first_states()), step.in(steps_of(z)),
                   let(total = tosa::add(step_at(z, step), fed_back(ys[0], feedback)),
                       cell = within_bound(next_float_cell(total, ys[1], activation), high),
                       y = tosa::mul(tosa::sigmoid(float_gate(total, at::output_gate, cell)),
                                     cell_activation(cell, activation)),
                       results(if_else(size_of(w) == 0, y, within_bound(projection_of(y, 0, w), reach)),
                               cell))))))
        .when(is_float(x))
        .exact_if(Assumption::mid_range),

    rule<"tfl-svdf">(tfl::svdf(x, w, c, bias, d, fused = activation)
        >> let(z = remembered(d, weighed(as_image(x), 0, as_filter(w), zero_biases(w)), c),
               total = tosa::add(unit_sums(by_unit(tosa::mul(z, c))), bias_or_zero(bias, DType::f32)),
               results(cell_activation(total, activation), in_form_of(z, d))))
        .when(is_float(x))
        .exact_if(Assumption::mid_range));
// clang-format on

}  // namespace graft::rules::detail::recurrent
