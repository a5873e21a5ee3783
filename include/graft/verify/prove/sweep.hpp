// Runs both sides of a case on the kernels, for every input that it has.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>

#include "graft/verify/compare.hpp"
#include "graft/verify/prove/cases.hpp"
#include "graft/verify/prove/judgement.hpp"

namespace graft::detail {

inline std::int64_t bits_in(DType dtype) {
  return dtype == DType::boolean ? 1 : 8 * static_cast<std::int64_t>(byte_width(dtype));
}

/// How many bits tell a case's inputs. A real attribute has too many, as each value needs a graph of its own.
inline std::int64_t input_bits(const Case& left) {
  std::int64_t bits = 0;
  for (const Unknown& unknown : left.unknowns) {
    bits += unknown.operand ? bits_in(unknown.dtype) : 64;
  }
  return bits;
}

/// The largest error of a result, in units of its last place.
struct Worst {
  double ulps = 0;
  std::string where{};
  /// Whether some error is past the allowance for rounding, and passed only as cancellation.
  bool is_gross = false;

  void merge(const Worst& other) {
    const bool has_gross = is_gross || other.is_gross;
    *this = other.ulps > ulps ? other : *this;
    is_gross = has_gross;
  }
};

/// Serves one thread.
class Sweep {
 public:
  /// It runs `length` inputs at a time. Both sides must be there.
  Sweep(const CaseRecipe& recipe, std::int64_t length)
      : recipe_(recipe),
        length_(length),
        left_(recipe.left(length)),
        trial_(recipe.rule(), recipe.kernels()),
        interpreter_(recipe.kernels(), 1) {
    Outcome unused{};
    right_ = recipe.right(left_, unused);
  }

  /// For the inputs whose bits are the numbers from `first` up to, and without, `last`.
  Judgement run(std::uint64_t first, std::uint64_t last) {
    for (std::uint64_t start = first; start < last && verdict_.kind == Judgement::Kind::holds;
         start += static_cast<std::uint64_t>(length_)) {
      inputs_ = inputs_from(start);
      run_inputs();
    }
    return verdict_;
  }

  /// Whether a few random inputs already show the two sides to differ, if only by rounding.
  bool differs_at_random() {
    bool differs = false;
    for (std::int64_t flavour = 0; flavour < flavour_count && right_ && !differs; ++flavour) {
      ElementSource elements(0, static_cast<Flavour>(flavour), recipe_.assumed());
      inputs_.clear();
      for (const Value argument : left_.example.graph.main().arguments()) {
        inputs_.push_back(elements.draw(argument.type(), {}));
      }
      const std::optional<Tensor> expected = result_of(left_.example.graph);
      const std::optional<Tensor> actual = result_of(*right_);
      differs = expected && actual && dtypes::floats.contains(expected->dtype()) &&
                !compare(*expected, *actual, 0).agrees();
    }
    return differs;
  }

  [[nodiscard]] const Worst& worst() const { return worst_; }

 private:
  /// What the vectors leave in doubt is decided one input at a time, which is slow.
  static constexpr std::int64_t most_replays = 5'000;

  [[nodiscard]] Tensors inputs_from(std::uint64_t start) const {
    Tensors inputs;
    std::int64_t shift = 0;
    for (const Unknown& unknown : left_.unknowns) {
      Tensor& input = inputs.emplace_back(Tensor::uninitialized(Type(unknown.dtype, {length_})));
      const std::uint64_t mask = (std::uint64_t{1} << bits_in(unknown.dtype)) - 1;
      with_element_type(unknown.dtype, [&]<Element T>(T) {
        std::byte* const bytes = input.mutable_bytes().data();
        for (std::size_t i = 0; i < static_cast<std::size_t>(length_); ++i) {
          const std::uint64_t bits = ((start + i) >> shift) & mask;
          std::memcpy(bytes + (i * sizeof(T)), &bits, sizeof(T));
        }
      });
      shift += bits_in(unknown.dtype);
    }
    return inputs;
  }

  std::optional<Tensor> result_of(const Graph& graph) {
    try {
      return interpreter_.run(graph, inputs_).front();
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  void run_inputs() {
    const std::optional<Tensor> expected = result_of(left_.example.graph);
    const std::optional<Tensor> actual = right_ ? result_of(*right_) : std::nullopt;
    if (!expected || !actual || expected->dtype() == DType::complex64) {
      for (std::int64_t at = 0; at < length_; ++at) {
        replay(at);
      }
    } else if (*expected == *actual) {
      return;
    } else if (dtypes::floats.contains(expected->dtype())) {
      compare_floats(*expected, *actual);
    } else {
      for (std::int64_t at = 0; at < length_; ++at) {
        if (expected->at<std::int64_t>(at % expected->size()) !=
            actual->at<std::int64_t>(at % actual->size())) {
          replay(at);
        }
      }
    }
  }

  void compare_floats(const Tensor& expected, const Tensor& actual) {
    const FloatFormat format = float_format(expected.dtype());
    const double floor = least_measured(expected.dtype(), recipe_.assumed());
    const double epsilon = format.epsilon();
    const bool is_exact = !has_op(left_.example.graph, rounds) && recipe_.rule().options().within < 0;
    const double allowed = is_exact ? 0 : allowed_ulps(expected.dtype(), recipe_.rule().options());
    const Tensor wanted = expected.cast(DType::f64);
    const Tensor got = actual.cast(DType::f64);
    const std::span<const double> others = got.data<double>();
    for (std::size_t at = 0; const double x : wanted.data<double>()) {
      const double y = others[at++];
      const double size = std::max(std::fabs(x), floor);
      // A last place is at least half of this, so most elements are passed over here.
      if (x == y || std::fabs(x - y) <= worst_.ulps * size * epsilon / 2 ||
          (std::isnan(x) && std::isnan(y))) {
        continue;
      }
      const auto position = static_cast<std::int64_t>(at - 1);
      const double ulps = std::fabs(x - y) / format.ulp(size);
      if (!(ulps <= worst_.ulps) && is_assumed(position) && (ulps <= allowed || replay(position))) {
        // Rounding may take the largest number to infinity.
        const double error = std::fabs(std::clamp(x, -format.largest(), format.largest()) -
                                       std::clamp(y, -format.largest(), format.largest())) /
                             format.ulp(size);
        worst_.merge(
            {error, str("in ", expected.dtype(), ", at ", inputs_at(position)), error > 2 * allowed});
      }
    }
  }

  [[nodiscard]] bool is_assumed(std::int64_t position) const {
    const ElementSource source(0, Flavour::plain, recipe_.assumed());
    return std::ranges::all_of(inputs_, [&](const Tensor& input) {
      const auto x = input.at<double>(position);
      return !dtypes::floats.contains(input.dtype()) ||
             std::bit_cast<std::uint64_t>(source.as_assumed(x, input.dtype())) ==
                 std::bit_cast<std::uint64_t>(x);
    });
  }

  [[nodiscard]] std::string inputs_at(std::int64_t position) const {
    std::string out;
    for (const Tensor& input : inputs_) {
      out += str(out.empty() ? "" : " and ", element_text(input, position));
    }
    return out;
  }

  /// Whether the two sides are compared there, and agree.
  bool replay(std::int64_t position) {
    if (verdict_.kind != Judgement::Kind::holds || !is_assumed(position)) {
      return false;
    }
    Tensors witness;
    for (const Tensor& input : inputs_) {
      const std::size_t width = byte_width(input.dtype());
      witness.push_back(
          Tensor::from_bytes(Type(input.dtype(), {1}),
                             input.bytes().subspan(static_cast<std::size_t>(position) * width, width)));
    }
    const Outcome outcome = recipe_.replay(witness, trial_);
    if (outcome.kind == Outcome::Kind::wrong) {
      verdict_ = {Judgement::Kind::refuted, outcome.reason};
    } else if (++replays_ > most_replays ||
               (outcome.kind != Outcome::Kind::agrees && outcome.kind != Outcome::Kind::skipped)) {
      // A guard that keeps the rule from firing on a vector may let it fire on another shape.
      verdict_ = {};
    }
    return outcome.kind == Outcome::Kind::agrees;
  }

  const CaseRecipe& recipe_;
  std::int64_t length_;
  Case left_;
  std::optional<Graph> right_;
  Trial trial_;
  Interpreter interpreter_;
  Tensors inputs_;
  Judgement verdict_{Judgement::Kind::holds};
  Worst worst_;
  std::int64_t replays_ = 0;
};

}  // namespace graft::detail
