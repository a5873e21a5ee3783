// TensorFlow's Einsum, and the syntax of its equations.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graft/dialect/tf/window.hpp"

namespace graft::tf {
namespace detail {

/// The terms of an equation such as `...ij,jk->...ik`, each with its ellipsis shortened to one dot.
struct Equation {
  std::vector<std::string> inputs;
  std::string output;

  explicit Equation(std::string_view text) {
    const std::size_t arrow = text.find("->");
    require(arrow != std::string_view::npos, "the equation ", graft::detail::quote(text), " has no '->'");
    const std::string_view left = text.substr(0, arrow);
    const std::size_t comma = left.find(',');
    inputs.push_back(read_term(left.substr(0, comma)));
    if (comma != std::string_view::npos) {
      inputs.push_back(read_term(left.substr(comma + 1)));
    }
    output = read_term(text.substr(arrow + 2));
  }

 private:
  static std::string read_term(std::string_view text) {
    std::string term(text);
    const std::size_t dots = term.find("...");
    if (dots != std::string::npos) {
      term.erase(dots, 2);
    }
    for (std::size_t i = 0; i < term.size(); ++i) {
      if (i != dots && (term[i] < 'a' || 'z' < term[i]) && (term[i] < 'A' || 'Z' < term[i])) {
        fail("the term ", graft::detail::quote(text), " must be letters and at most one '...'");
      }
    }
    return term;
  }
};

/// How many axes a term names by letters.
inline std::int64_t letter_count(const std::string& term) {
  return std::ssize(term) - std::ranges::count(term, '.');
}

/// A label for each axis of a tensor: its letter, or else its place in the ellipsis, which ends at -1.
inline Ints axis_labels(const std::string& term, std::int64_t rank) {
  Ints labels;
  for (const char letter : term) {
    if (letter != '.') {
      labels.push_back(letter);
      continue;
    }
    for (std::int64_t place = letter_count(term) - rank; place < 0; ++place) {
      labels.push_back(place);
    }
  }
  if (std::ssize(labels) != rank) {
    fail("the equation names ", labels.size(), " axes of a tensor of rank ", rank);
  }
  return labels;
}

/// The sizes that ranked operands give to the letters and to the ellipsis.
class LabelSizes {
 public:
  void add(const std::string& term, const Shape& shape) {
    const Ints labels = axis_labels(term, std::ssize(shape));
    Shape unnamed;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (labels[axis] < 0) {
        unnamed.push_back(shape[axis]);
        continue;
      }
      std::int64_t& size = letters_[static_cast<std::size_t>(labels[axis])];
      require(size < 0 || shape[axis] == dynamic || size == shape[axis], "label '",
              static_cast<char>(labels[axis]), "' stands for both ", size, " and ", shape[axis]);
      size = std::max(size, shape[axis]);
    }
    std::optional<Shape> joint = broadcast(ellipsis_, unnamed);
    if (!joint) {
      fail("the ellipses stand for ", ellipsis_, " and ", unnamed, ", which do not broadcast");
    }
    ellipsis_ = *std::move(joint);
  }

  [[nodiscard]] Shape shape_of(const std::string& term) const {
    require(ellipsis_.empty() || letter_count(term) < std::ssize(term),
            "the output needs an ellipsis for the sizes ", ellipsis_);
    Shape shape;
    for (const char letter : term) {
      if (letter == '.') {
        shape.insert(shape.end(), ellipsis_.begin(), ellipsis_.end());
      } else {
        shape.push_back(letters_[static_cast<std::size_t>(letter)]);
        require(shape.back() != unseen, "label '", letter, "' is in the output, but in no input");
      }
    }
    return shape;
  }

 private:
  static constexpr std::int64_t unseen = dynamic - 1;

  Ints letters_ = Ints('z' + 1, unseen);
  Shape ellipsis_;
};

inline Type infer_einsum(const Signature& op) {
  const Equation equation(op.attr<Text>("equation"));
  require(equation.inputs.size() == op.operand_count(), "the equation has ", equation.inputs.size(),
          " inputs, but the op has ", op.operand_count());
  op.require_dtype(0, floats_and_indices);
  op.require_same_dtype(op.operand_count() - 1, 0);
  if (!op.is_ranked()) {
    return op.type(0).without_shape();
  }
  LabelSizes sizes;
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    sizes.add(equation.inputs[i], op.shape(i));
  }
  return op.type(0).with(sizes.shape_of(equation.output));
}

/// Up to three of the letters, which seldom repeat.
inline std::string draw_term(Sampler& draw, const std::string& letters) {
  std::string term;
  for (std::int64_t count = letters.empty() ? 0 : draw.integer(0, 3); count > 0; --count) {
    const char letter = letters[static_cast<std::size_t>(draw.integer(0, std::ssize(letters) - 1))];
    if (term.find(letter) == std::string::npos || draw.one_in(3)) {
      term += letter;
    }
  }
  return term;
}

inline void sample_einsum(Sampler& draw) {
  const std::size_t count = draw.list_length(static_cast<std::size_t>(draw.integer(1, 2)));
  const DType dtype = draw.dtype(floats_and_indices);
  const Ints sizes = draw.integers(4, 1, 3);
  const Shape batch = draw.integers(draw.integer(0, 2), 1, 3);
  std::string inputs;
  std::string used;
  for (std::size_t i = 0; i < count; ++i) {
    std::string term = draw_term(draw, "abcd");
    used += term;
    Shape shape;
    for (const char letter : term) {
      shape.push_back(sizes[static_cast<std::size_t>(letter - 'a')]);
    }
    if (draw.one_in(3)) {
      const std::int64_t at = draw.integer(0, std::ssize(term));
      const Shape unnamed = draw.related(batch);
      shape.insert(shape.begin() + at, unnamed.begin(), unnamed.end());
      term.insert(static_cast<std::size_t>(at), "...");
    }
    draw.operand(i, Type(dtype, shape));
    inputs += str(i == 0 ? "" : ",", term);
  }
  std::string output = draw_term(draw, used);
  if (inputs.find('.') != std::string::npos) {
    output.insert(static_cast<std::size_t>(draw.integer(0, std::ssize(output))), "...");
  }
  draw.attr<Text>("equation", str(inputs, "->", output));
}

}  // namespace detail

/// Takes one operand or two. A letter that repeats reads a diagonal in an input, and writes one in the
/// output. Only the axes of an ellipsis broadcast.
inline constexpr auto Einsum = declare<"tf.Einsum">(operands<"inputs...">, attribute<"equation", Text>,
                                                    detail::infer_einsum, detail::sample_einsum);

namespace detail {

inline Dialect einsum_ops() { return Dialect(Einsum); }

}  // namespace detail
}  // namespace graft::tf
