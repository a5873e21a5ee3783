// Lowers Einsum. One of two operands is a batched matrix product between Einsums of one operand, and one
// of those is a diagonal, a sum and a transposition.
#pragma once

#include <algorithm>
#include <string>

#include "graft/rules/lower/layout.hpp"

namespace graft::rules::detail {

using tf::detail::axis_labels;
using tf::detail::Equation;

inline bool has_label(const std::string& term, char label) { return term.find(label) != std::string::npos; }

/// A term with only the first of each label.
inline std::string distinct_labels(const std::string& term) {
  std::string distinct;
  for (const char label : term) {
    distinct.append(has_label(distinct, label) ? 0 : 1, label);
  }
  return distinct;
}

/// The text of an equation with one input.
inline Text unary_equation(const std::string& input, const std::string& output) {
  Text text;
  for (const char label : str(input, "->", output)) {
    text.append(label == '.' ? 3 : 1, label);
  }
  return text;
}

/// The first axis that has a label, or the rank if none has.
inline std::int64_t axis_labelled(const Ints& labels, std::int64_t label) {
  return std::ranges::find(labels, label) - labels.begin();
}

// ---- Two operands

/// The part that each letter plays in the matrix product. One that plays none is summed beforehand.
struct Contraction {
  Equation equation;
  std::string batch = ".";
  std::string rows;
  std::string inner;
  std::string columns;

  explicit Contraction(Op op) : equation(op.attr<Text>("equation")) {
    for (const char label : distinct_labels(equation.inputs[0] + equation.inputs[1])) {
      const bool left = has_label(equation.inputs[0], label);
      const bool right = has_label(equation.inputs[1], label);
      const bool kept = has_label(equation.output, label);
      if (label != '.' && left && right) {
        (kept ? batch : inner) += label;
      } else if (label != '.' && kept) {
        (left ? rows : columns) += label;
      }
    }
  }
};

/// The equation that orders the axes of operand 0 or 1 as the product needs them.
inline constexpr auto factor_equation = function<"factor_equation">([](Op op, std::int64_t side) {
  const Contraction parts(op);
  return side == 0 ? unary_equation(parts.equation.inputs[0], parts.batch + parts.rows + parts.inner)
                   : unary_equation(parts.equation.inputs[1], parts.batch + parts.inner + parts.columns);
});

/// The shape of that ordered operand as a batch of matrices.
inline constexpr auto factor_shape = function<"factor_shape">([](Op op, std::int64_t side, Value ordered) {
  const Contraction parts(op);
  const Shape& sizes = ordered.shape();
  const auto columns = sizes.end() - std::ssize(side == 0 ? parts.inner : parts.columns);
  const auto rows = columns - std::ssize(side == 0 ? parts.rows : parts.inner);
  Ints shape(sizes.begin(), rows);
  shape.insert(shape.end(), {element_count({rows, columns}), element_count({columns, sizes.end()})});
  return shape;
});

/// The shape of the product, with an axis for each label again.
inline constexpr auto product_shape = function<"product_shape">([](Op op) -> Ints {
  const Contraction parts(op);
  tf::detail::LabelSizes sizes;
  sizes.add(parts.equation.output, op.result().shape());
  return sizes.shape_of(parts.batch + parts.rows + parts.columns);
});

inline constexpr auto product_equation = function<"product_equation">([](Op op) {
  const Contraction parts(op);
  return unary_equation(parts.batch + parts.rows + parts.columns, parts.equation.output);
});

constexpr auto einsum_of(Term auto value, Term auto equation) {
  return tf::Einsum(value, attr<"equation"> = equation);
}

constexpr auto as_factor(Term auto value, int side) {
  const auto ordered = einsum_of(value, factor_equation(result, side));
  return tosa::reshape(ordered, factor_shape(result, side, ordered));
}

// ---- One operand

/// The term of an Einsum's first operand, or of its result.
inline std::string term_of(Op op, Value v) {
  const Equation equation(op.attr<Text>("equation"));
  return v == op.result() ? equation.output : equation.inputs[0];
}

inline Ints labels_of(Op op, Value v) { return axis_labels(term_of(op, v), v.rank()); }

inline constexpr auto repeats_a_label = function<"repeats_a_label">(
    [](Op op, Value v) { return distinct_labels(term_of(op, v)) != term_of(op, v); });

/// The equation without the repeats in the term of `v`.
inline constexpr auto without_repeats = function<"without_repeats">([](Op op, Value v) {
  const Equation equation(op.attr<Text>("equation"));
  return v == op.result() ? unary_equation(equation.inputs[0], distinct_labels(equation.output))
                          : unary_equation(distinct_labels(equation.inputs[0]), equation.output);
});

/// The shape of the diagonal of `v`. Axes that repeat a label are dropped, or kept with size 1.
inline constexpr auto diagonal_shape = function<"diagonal_shape">([](Op op, Value v, bool keeps_rank) {
  const Ints labels = labels_of(op, v);
  Ints shape;
  for (std::int64_t k = 0; k < v.rank(); ++k) {
    if (axis_labelled(labels, labels[static_cast<std::size_t>(k)]) == k) {
      shape.push_back(v.dim(k));
    } else if (keeps_rank) {
      shape.push_back(1);
    }
  }
  return shape;
});

/// Whether each element of `v` is on its diagonal.
inline Tensor diagonal_of(Op op, Value v) {
  const Ints labels = labels_of(op, v);
  Tensor mask = new_table(op, Type(DType::boolean, v.shape()));
  Ints index(labels.size());
  for (bool& on_diagonal : mask.mutable_data<bool>()) {
    on_diagonal = true;
    for (std::size_t k = 0; k < index.size(); ++k) {
      on_diagonal =
          on_diagonal && index[k] == index[static_cast<std::size_t>(axis_labelled(labels, labels[k]))];
    }
    for (std::size_t k = index.size(); k-- > 0;) {
      if (++index[k] < v.shape()[k]) {
        break;
      }
      index[k] = 0;
    }
  }
  return mask;
}

inline constexpr auto diagonal_mask =
    function<"diagonal_mask">([](Op op) { return diagonal_of(op, op.result()); });

/// The row-major positions of the operand's diagonal, as the indices of a gather.
inline constexpr auto diagonal_positions = function<"diagonal_positions">([](Op op) {
  const Tensor mask = diagonal_of(op, op.operand(0));
  Ints positions;
  std::int64_t position = 0;
  for (const bool on_diagonal : mask.data<bool>()) {
    positions.insert(positions.end(), on_diagonal ? 1 : 0, position++);
  }
  return Tensor::of({1, std::ssize(positions)}, positions).cast(DType::i32);
});

/// The axes of the operand whose labels the result lacks.
inline constexpr auto summed_axes = function<"summed_axes">([](Op op) {
  const Ints input = labels_of(op, op.operand(0));
  const Ints output = labels_of(op, op.result());
  Ints summed;
  for (const std::int64_t label : input) {
    if (axis_labelled(output, label) == std::ssize(output)) {
      summed.push_back(axis_labelled(input, label));
    }
  }
  return summed;
});

/// The permutation that gives the other axes the result's order.
inline constexpr auto output_order = function<"output_order">([](Op op) {
  Ints input = labels_of(op, op.operand(0));
  Ints output = labels_of(op, op.result());
  std::erase_if(input,
                [&](std::int64_t label) { return axis_labelled(output, label) == std::ssize(output); });
  for (std::int64_t& label : output) {
    label = axis_labelled(input, label);
  }
  return output;
});

inline constexpr auto einsums = rule_table(
    rule<"einsum-as-matmul">(
        tf::Einsum(x, y) >>
        einsum_of(tosa::reshape(tf::BatchMatMulV2(as_factor(x, 0), as_factor(y, 1)), product_shape(result)),
                  product_equation(result)))
        // A label that is summed before the product takes an infinite factor once, not once for each term.
        .exact_if(Assumption::finite),
    rule<"einsum-read-diagonal">(
        tf::Einsum(x) >> einsum_of(tosa::reshape(tosa::gather(tosa::reshape(x, ints(1, size_of(x), 1)),
                                                              diagonal_positions(result)),
                                                 diagonal_shape(result, x, false)),
                                   without_repeats(result, x)))
        .when(repeats_a_label(result, x)),
    rule<"einsum-write-diagonal">(tf::Einsum(x) >>
                                  tosa::select(diagonal_mask(result),
                                               tosa::reshape(einsum_of(x, without_repeats(result, result)),
                                                             diagonal_shape(result, result, true)),
                                               filled(ints(), 0, dtype_of(x))))
        .when(repeats_a_label(result, result))
        .priority(-1),
    rule<"einsum">(tf::Einsum(x) >> tf::Transpose(tf::Sum(x, summed_axes(result)), output_order(result)))
        .when(!repeats_a_label(result, x) && !repeats_a_label(result, result)));

}  // namespace graft::rules::detail
