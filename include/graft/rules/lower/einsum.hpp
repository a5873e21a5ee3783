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

// `left` and `right` are the equations that order each operand's axes for the matrix product, and `product`
// takes that to the result. The numbers count the letters that play each part in it.
GRAFT_RECORD(Contraction, (Text, left), (Text, right), (Text, product), (std::int64_t, rows),
             (std::int64_t, inner), (std::int64_t, columns));

/// A letter that plays no part is summed beforehand.
inline constexpr auto contraction = extractor<"contraction">([](const Text& text) {
  const Equation equation(text);
  require(equation.inputs.size() == 2, "a contraction has two inputs");
  std::string batch = ".";
  std::string rows;
  std::string inner;
  std::string columns;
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
  return Contraction{.left = unary_equation(equation.inputs[0], batch + rows + inner),
                     .right = unary_equation(equation.inputs[1], batch + inner + columns),
                     .product = unary_equation(batch + rows + columns, equation.output),
                     .rows = std::ssize(rows),
                     .inner = std::ssize(inner),
                     .columns = std::ssize(columns)};
});

/// The shape of a value as a batch of matrices, whose rows and columns each merge so many of its last axes.
inline constexpr auto matrices_shape =
    function<"matrices_shape">([](Value v, std::int64_t row_axes, std::int64_t column_axes) {
      require(row_axes >= 0 && column_axes >= 0 && row_axes <= v.rank() - column_axes, v.type(),
              " has too few axes");
      const Shape& sizes = v.shape();
      const auto columns = sizes.end() - column_axes;
      const auto rows = columns - row_axes;
      Ints shape(sizes.begin(), rows);
      shape.insert(shape.end(), {element_count({rows, columns}), element_count({columns, sizes.end()})});
      return shape;
    });

/// The shape from which an equation that sums nothing gives `output`.
inline constexpr auto shape_before = function<"shape_before">([](const Text& text, Value output) -> Ints {
  const Equation equation(text);
  tf::detail::LabelSizes sizes;
  sizes.add(equation.output, output.shape());
  return sizes.shape_of(equation.inputs[0]);
});

// ---- One operand

GRAFT_RECORD(EinsumTerms, (Text, input), (Text, output));

inline constexpr auto einsum_terms = extractor<"einsum_terms">([](const Text& text) {
  const Equation equation(text);
  return EinsumTerms{.input = equation.inputs[0], .output = equation.output};
});

inline constexpr auto equation_of =
    function<"equation_of">([](const Text& from, const Text& to) { return unary_equation(from, to); });

inline constexpr auto without_repeats =
    function<"without_repeats">([](const Text& term) -> Text { return distinct_labels(term); });

/// The shape of the diagonal of `v`. Axes that repeat a label are dropped, or kept with size 1.
inline constexpr auto diagonal_shape =
    function<"diagonal_shape">([](Value v, const Text& term, bool keeps_rank) {
      const Ints labels = axis_labels(term, v.rank());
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
inline Tensor diagonal_of(Value v, const Text& term) {
  const Ints labels = axis_labels(term, v.rank());
  Tensor mask = new_table(v, Type(DType::boolean, v.shape()));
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
    function<"diagonal_mask">([](Value v, const Text& term) { return diagonal_of(v, term); });

/// The row-major positions of the diagonal, as the indices of a gather.
inline constexpr auto diagonal_positions = function<"diagonal_positions">([](Value v, const Text& term) {
  const Tensor mask = diagonal_of(v, term);
  Ints positions;
  std::int64_t position = 0;
  for (const bool on_diagonal : mask.data<bool>()) {
    positions.insert(positions.end(), on_diagonal ? 1 : 0, position++);
  }
  return Tensor::of({1, std::ssize(positions)}, positions).cast(DType::i32);
});

/// A number for the label of each axis.
inline constexpr auto labels_of =
    function<"labels_of">([](Value v, const Text& term) { return axis_labels(term, v.rank()); });

/// The axes of the input whose labels the output lacks.
inline constexpr auto summed_axes = function<"summed_axes">([](const Ints& input, const Ints& output) {
  Ints lacking;
  for (const std::int64_t label : input) {
    if (axis_labelled(output, label) == std::ssize(output)) {
      lacking.push_back(axis_labelled(input, label));
    }
  }
  return lacking;
});

/// The permutation that gives the other axes the output's order.
inline constexpr auto output_order = function<"output_order">([](Ints input, Ints output) {
  std::erase_if(input,
                [&](std::int64_t label) { return axis_labelled(output, label) == std::ssize(output); });
  for (std::int64_t& label : output) {
    label = axis_labelled(input, label);
  }
  return output;
});

// clang-format off
inline constexpr auto plan = record<"plan", Contraction>;
inline constexpr auto e = record<"e", EinsumTerms>;

inline constexpr auto einsum_of = phrase<"einsum_of">(x, equation)(
    tf::Einsum(x, attr<"equation"> = equation));

inline constexpr auto as_matrices = phrase<"as_matrices">(x, rows, columns)(
    tosa::reshape(x, matrices_shape(x, rows, columns)));

inline constexpr auto repeats_a_label = phrase<"repeats_a_label">(x)(without_repeats(x) != x);

inline constexpr auto einsums = rule_table(
    // A label that is summed before the product takes an infinite factor once, not once for each term.
    rule<"einsum-as-matmul">(tf::Einsum(x, y, attr<"equation"> = _.as(contraction(plan)))
        >> let(z = tf::BatchMatMulV2(as_matrices(einsum_of(x, plan.left), plan.rows, plan.inner),
                                     as_matrices(einsum_of(y, plan.right), plan.inner, plan.columns)),
               einsum_of(tosa::reshape(z, shape_before(plan.product, result)), plan.product)))
        .exact_if(Assumption::finite),
    rule<"einsum-read-diagonal">(einsum_of(x, _.as(einsum_terms(e)))
        >> let(z = tosa::gather(tosa::reshape(x, ints(1, size_of(x), 1)), diagonal_positions(x, e.input)),
               einsum_of(tosa::reshape(z, diagonal_shape(x, e.input, false)),
                         equation_of(without_repeats(e.input), e.output))))
        .when(repeats_a_label(e.input)),
    rule<"einsum-write-diagonal">(einsum_of(x, _.as(einsum_terms(e)))
        >> tosa::select(diagonal_mask(result, e.output),
                        tosa::reshape(einsum_of(x, equation_of(e.input, without_repeats(e.output))),
                                      diagonal_shape(result, e.output, true)),
                        scalar_zero(dtype_of(x))))
        .when(repeats_a_label(e.output))
        .priority(-1),
    rule<"einsum">(einsum_of(x, _.as(einsum_terms(e)))
        >> let(p = labels_of(x, e.input),
               q = labels_of(result, e.output),
               tf::Transpose(tf::Sum(x, summed_axes(p, q)), output_order(p, q))))
        .when(!repeats_a_label(e.input) && !repeats_a_label(e.output)));
// clang-format on

}  // namespace graft::rules::detail
