// Lowers LSTM and SVDF on integers, to the bits of TFLite's kernels.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "graft/rules/tfl/int8/arithmetic.hpp"
#include "graft/rules/tfl/recurrent/curves.hpp"
#include "graft/rules/tfl/recurrent/sequence.hpp"

namespace graft::rules::detail::recurrent {

using fixed::Factor;
using int8::listed;
using int8::scale;

/// The size of the steps in which a gate's terms are added.
inline float gate_unit(Op op, Int which) {
  return has(op, at::norms + at::forget_gate) ? scale(operand(op, at::intermediates + which)) : 0x1p-12F;
}

/// For each channel of each gate, the factor of the input's products, or else of the last output's.
inline constexpr auto gate_factors = function<"gate_factors">([](Op op, bool of_input) {
  Ints all;
  for (Int which = has(op, at::weights) ? 0 : 1; which < at::gate_count; ++which) {
    const Value weights = operand(op, (of_input ? at::weights : at::recurrent_weights) + which);
    const Factor one =
        Factor::of(scale(weights) * scale(operand(op, of_input ? 0 : at::state)) / gate_unit(op, which));
    op.result().storage()->budget.spend_on_table(weights.dim(0));
    for (Int channel = 0; channel < weights.dim(0); ++channel) {
      all.insert(all.end(), {one.multiplier, one.shift});
    }
  }
  return all;
});

/// Of those that are added to the input's products. One that is only known at run time may be of any size.
inline constexpr auto largest_gate_bias = function<"largest_gate_bias">([](Op op) {
  double largest = 0;
  for (Int which = 0; which < at::gate_count && !has(op, at::norms + at::forget_gate); ++which) {
    const Tensor* elements = operand(op, at::biases + which).constant();
    largest = std::max(largest, elements != nullptr ? largest_magnitude(*elements) : INT32_MAX);
  }
  return static_cast<Int>(std::min(largest, 0x1p31));
});

inline int cell_bits(Op op) {
  return tfl::detail::recurrent::cell_integer_bits(operand(op, at::cell).type());
}

inline constexpr auto cell_bits_of = function<"cell_bits_of">([](Op op) { return Int{cell_bits(op)}; });

inline constexpr auto peephole_factor = function<"peephole_factor">([](Op op, Int which) {
  const double step = std::ldexp(double{scale(operand(op, peephole(which)))}, cell_bits(op) - 15);
  return listed(Factor::of(static_cast<float>(step / gate_unit(op, which))));
});

inline constexpr auto hidden_factor = function<"hidden_factor">(
    [](Value hidden) { return listed(Factor::of(static_cast<float>(0x1p-30 / scale(hidden)))); });

/// A clip in whole steps of a value.
inline constexpr auto clip_level = function<"clip_level">([](double clip, Value v) -> double {
  const float most = v.dtype() == DType::i8 ? INT8_MAX : INT16_MAX;
  return std::trunc(std::min(static_cast<float>(clip) / scale(v), most));
});

/// Whether the sum of an SVDF's unit could leave 32 bits, for some state.
inline constexpr auto unit_may_overflow = function<"unit_may_overflow">([](Op op) {
  const Value weights = operand(op, 2);
  const Int terms = weights.size() / std::max<Int>(op.result(0).dim(1), 1);
  const auto largest = [](Value v, double otherwise) {
    return v.constant() != nullptr ? largest_magnitude(*v.constant()) : otherwise;
  };
  const double product = largest(weights, 0x1p15) * (weights.dtype() == DType::i8 ? int8::span : 0x1p15);
  const bool overflows = (static_cast<double>(terms) * product) + largest(operand(op, 3), 0x1p31) > INT32_MAX;
  if (overflows && terms > INT16_MAX) {
    decline("a sum of ", terms, " products could overflow even in halves");
  }
  return overflows;
});

// clang-format off
/// Of bytes with a filter or a matrix.
inline constexpr auto largest_sum = phrase<"largest_sum">(w)(dim_of(w, -1) * (int8::span * 128));

/// An i32 of up to `largest` in size, times the factors, around the zero point `q`.
inline constexpr auto scaled_into = phrase<"scaled_into">(x, factor, largest, q, dtype)(
    let(z = x, factors = factor, p = single(q, dtype), int8::scaled_total(z, factors, largest, p, dtype)));

/// `x / 2^bits`, with halves away from zero, in one op. The multiplier changes no `x` below 2^30.
inline constexpr auto rounded_outwards = phrase<"rounded_outwards">(x, bits)(
    tosa::rescale(x, single(INT32_MAX, DType::i32), single(31 + bits, DType::i8),
                  attr<"rounding_mode"> = "DOUBLE_ROUND", attr<"to"> = DType::i32));

inline constexpr auto short_sum = phrase<"short_sum">(x, y)(int8::saturated_to(tosa::add(x, y), DType::i16));

/// A peephole's weight for each cell. TFLite takes the cell's rows to be as long as the output's, which
/// shows if there is a projection. It does so in the whole batch if that is the inner axis.
inline constexpr auto peephole_weights = phrase<"peephole_weights">(w, cell)(
    let(n = dim_of(result, -1),
        rows = dim_of(cell, 2),
        if_else(n == size_of(w), stored(w),
                tosa::reshape(tosa::pad(tosa::tile(slice_along(stored(w), 0, 0, n), ints(rows)),
                                        ints(0, rows * (size_of(w) - n))),
                              ints(rows, size_of(w))))));

/// What a gate's curve is given, with 12 fractional bits.
inline constexpr auto integer_gate = phrase<"integer_gate">(total, gate, cell)(
    let(y = gate_part(total, gate, cell),
        i = peephole_position(gate),
        z = if_else(has_operand(result, i),
                    let(w = operand_at(result, i),
                        short_sum(scaled_into(wide_product(cell, peephole_weights(w, cell)),
                                              peephole_factor(result, gate), INT32_MAX, 0, DType::i32),
                                  as_i32(y))),
                    y),
        if_else(has_norms(),
                tfl::gate_norm(z, operand_at(result, at::norms + gate),
                               stored(operand_at(result, at::biases + gate))),
                z)));

inline constexpr auto next_integer_cell = phrase<"next_integer_cell">(total, cell)(
    let(n = dim_of(cell, 3),
        xs = each(gate.in(gates_before(at::output_gate)), integer_gate(total, gate, cell)),
        x = if_else(has_input_gate(), tosa::concat(xs[0], xs[1], attr<"axis"> = 3), xs[0]),
        ys = results_of(tfl::gate_curves(x, xs[-1], attr<"integer_bits"> = 3)),
        y = ys[0],
        kept = slice_along(y, 3, dim_of(x, 3) - n, n),
        taken = if_else(has_input_gate(), slice_along(y, 3, 0, n), tosa::sub(INT16_MAX, kept)),
        short_sum(rounded_outwards(tosa::mul(kept, as_i32(cell)), 15),
                  rounded_outwards(tosa::mul(taken, ys[1]), 15 + cell_bits_of(result)))));

/// The output gate times the tanh of the cell, in bytes around the zero point `q`.
inline constexpr auto integer_hidden = phrase<"integer_hidden">(total, cell, q)(
    let(ys = results_of(tfl::gate_curves(integer_gate(total, at::output_gate, cell), cell,
                                         attr<"integer_bits"> = cell_bits_of(result))),
        scaled_into(tosa::mul(ys[0], ys[1]), hidden_factor(operand_at(result, at::hidden)), INT32_MAX, q,
                    DType::i8)));

inline constexpr auto integer_projection = phrase<"integer_projection">(x, q, w)(
    let(d = operand_at(result, at::state),
        scaled_into(projection_of(x, q, w),
                    int8::product_factor(operand_at(result, at::projection),
                                         operand_at(result, at::hidden), d),
                    INT32_MAX, zero_point_of(d), DType::i8)));

/// The gates' totals, from the input's part `x` and the last output `y`, whose zero point is `p`.
inline constexpr auto with_feedback = phrase<"with_feedback">(x, y, p, w, factors)(
    short_sum(as_i32(x),
              scaled_into(weighed(y, p, w, zero_biases(w)), factors, largest_sum(w), 0, DType::i32)));

inline constexpr auto upper_half = phrase<"upper_half">(x)(tosa::arithmetic_right_shift(x, 16));
inline constexpr auto lower_half = phrase<"lower_half">(x)(
    tosa::logical_right_shift(tosa::logical_left_shift(x, 16), 16));

/// The low 32 bits of each unit's sum, which are what TFLite keeps. TOSA's sums may not overflow.
inline constexpr auto wrapped_sums = phrase<"wrapped_sums">(x, bias)(
    let(low = tosa::add(unit_sums(lower_half(x)), lower_half(bias)),
        high = tosa::add(tosa::add(unit_sums(upper_half(x)), upper_half(bias)), upper_half(low)),
        tosa::add(tosa::logical_left_shift(high, 16), lower_half(low))));

inline constexpr auto integer_layers = rule_table(
    // Before a projection, TFLite gives the zero point of the cell's output the other sign.
    rule<"int8-lstm">(any_lstm(x, _, high, reach)
        >> let(z = scaled_into(gate_inputs(x, zero_point_of(x)), gate_factors(result, true),
                               largest_sum(x) + largest_gate_bias(result), 0, DType::i16),
               feedback = as_filter(of_all_gates(at::recurrent_weights)),
               factors = gate_factors(result, false),
               w = as_filter(operand_at(result, at::projection)),
               p = zero_point_of(operand_at(result, at::state)),
               q = zero_point_of(operand_at(result, at::hidden)) * if_else(size_of(w) == 0, 1, -1),
               lstm_results(scan(ys.from(first_states()), step.in(steps_of(z)),
                   let(total = with_feedback(step_at(z, step), ys[0], p, feedback, factors),
                       c = ys[1],
                       cell = within_bound(next_integer_cell(total, c),
                                           clip_level(high, operand_at(result, at::cell))),
                       y = integer_hidden(total, cell, q),
                       results(if_else(size_of(w) == 0, y,
                                       within_bound(integer_projection(y, q, w), clip_level(reach, result))),
                               cell))))))
        .when(is_quantized(x)),

    // A state of 16 bits has no zero point.
    rule<"int8-svdf">(tfl::svdf(x, w, c, bias, d)
        >> let(p = if_else(dtype_of(d) == DType::i8, zero_point_of(d), 0),
               y = scaled_into(weighed(as_image(x), zero_point_of(x), as_filter(w), zero_biases(w)),
                               int8::product_factor(x, w, d), largest_sum(w), p, dtype_of(d)),
               z = remembered(d, y, c),
               taps = by_unit(if_else(p == 0, wide_product(z, stored(c)),
                                      tosa::mul(tosa::sub(as_i32(z), p), as_i32(stored(c))))),
               base = as_i32(bias_or_zero(bias, DType::i32)),
               total = if_else(unit_may_overflow(result), wrapped_sums(taps, base),
                               tosa::add(unit_sums(taps), base)),
               results(like_result(int8::fitted(total, int8::product_factor(d, c, result), INT32_MAX)),
                       in_form_of(z, d))))
        .when(is_quantized(x)));
// clang-format on

}  // namespace graft::rules::detail::recurrent
