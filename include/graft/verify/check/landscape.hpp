// Finite differences in f64: the slope of the weighted sum of an op's results, as one operand moves.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "graft/passes/gradients/apply.hpp"
#include "graft/verify/check/floats.hpp"
#include "graft/verify/precise.hpp"

namespace graft::detail {

class Landscape {
 public:
  using Reals = std::vector<double>;

  struct Slope {
    double value = 0;
    double doubt = 0;  // How far off it may be. Large at a kink, and not finite where the op is undefined.
  };

  /// The float operands are f64. There is a tensor of weights for each result.
  Landscape(PreciseRun& runner, Op op, Tensors operands, const Tensors& weights)
      : runner_(runner),
        op_(op),
        operands_(std::move(operands)),
        weights_(floats_of(weights)),
        centre_(floats_of(runner.evaluate(op, operands_))) {
    for (std::size_t at = 0; at < centre_.size(); ++at) {
      scale_ += attention(at) * (1 + std::fabs(centre_[at]));
    }
  }

  /// The size of the terms of the sum, and at least that of the weights.
  [[nodiscard]] double scale() const { return scale_; }

  /// f16 if the op has any, and else f32.
  [[nodiscard]] DType coarsest() const {
    const auto is_f16 = [](Value value) { return value.dtype() == DType::f16; };
    return std::ranges::any_of(op_.operands(), is_f16) || std::ranges::any_of(op_.results(), is_f16)
               ? DType::f16
               : DType::f32;
  }

  /// Where an element of the results is smooth, central differences over two lengths agree, and so do its
  /// curvatures. Some kernels round to f32 whatever they are given, and need a longer step.
  Slope slope(std::size_t operand, const Reals& direction, double stretch) {
    constexpr double far = 1 + std::numbers::phi;  // With a simple ratio, stairs could pass for a ramp.
    const double fine = stretch * 0x1p-20;
    const Tensors probe = moved(operand, direction, fine);
    const bool is_rounded = has_rounded(probe);
    const double step = is_rounded ? stretch * 0x1p-10 : fine;
    const Reals ahead = floats_of(is_rounded ? moved(operand, direction, step) : probe);
    const Reals behind = floats_of(moved(operand, direction, -step));
    const Reals far_ahead = floats_of(moved(operand, direction, far * step));
    const Reals far_behind = floats_of(moved(operand, direction, -far * step));
    double rise = 0;
    double roughness = 0;
    for (std::size_t at = 0; at < centre_.size(); ++at) {
      const double central = (ahead[at] - behind[at]) / 2;
      const double bend = ahead[at] + behind[at] - (2 * centre_[at]);
      const double far_central = (far_ahead[at] - far_behind[at]) / (2 * far);
      const double far_bend = (far_ahead[at] + far_behind[at] - (2 * centre_[at])) / (far * far);
      rise += weights_[at] * central;
      roughness += attention(at) * (std::fabs(central - far_central) + std::fabs(bend - far_bend));
    }
    const double rounding = float_format(is_rounded ? coarsest() : DType::f64).epsilon();
    return {rise / step, ((8 * roughness) + (2 * rounding * scale_)) / step};
  }

 private:
  /// A kink counts even where its weight is zero, as a rule may give NaN there.
  [[nodiscard]] double attention(std::size_t at) const { return std::max(std::fabs(weights_[at]), 0.5); }

  /// The elements of those tensors that stand for float results, in one list.
  [[nodiscard]] Reals floats_of(const Tensors& tensors) const {
    Reals all;
    for (std::size_t k = 0; k < tensors.size(); ++k) {
      const Reals own = is_real(op_.result(k).type()) ? tensors[k].to_vector<double>() : Reals();
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  }

  static bool has_rounded(const Tensors& results) {
    return std::ranges::any_of(results, [](const Tensor& result) {
      return is_real(result.type()) && std::ranges::all_of(result.to_vector<double>(), [](double number) {
               return convert<float>(number) == number;
             });
    });
  }

  Tensors moved(std::size_t operand, const Reals& direction, double distance) {
    Tensors operands = operands_;
    Reals elements = operands[operand].to_vector<double>();
    for (std::size_t at = 0; at < elements.size(); ++at) {
      elements[at] += distance * direction[at];
    }
    operands[operand] = Tensor::of(operands[operand].shape(), elements);
    return runner_.evaluate(op_, operands);
  }

  PreciseRun& runner_;
  Op op_;
  Tensors operands_;
  Reals weights_;
  Reals centre_;
  double scale_ = 0;
};

}  // namespace graft::detail
