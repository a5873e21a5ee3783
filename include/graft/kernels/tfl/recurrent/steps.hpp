// What the kernels of recurrent layers share: operands as plain vectors, and the walk along a sequence.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graft/dialect/tfl/recurrent/layer.hpp"
#include "graft/ir/kernel.hpp"

namespace graft::tfl::detail::recurrent {

inline Signature signature_of(const Call& call) {
  return {call.op().spec(), call.operands(), call.op().attributes()};
}

/// A copy of each operand of a call, in which states are updated.
template <Element T>
class Operands {
 public:
  explicit Operands(const Call& call) : call_(&call) {
    for (const Tensor& operand : call.operands()) {
      all_.push_back(operand.to_vector<T>());
    }
  }

  /// Empty if the op has no such operand.
  std::span<T> operator[](std::size_t i) { return i < all_.size() ? all_[i] : std::span<T>(); }

  /// Rows lie along the last axis.
  std::span<T> row(std::size_t i, std::size_t index) {
    const auto length = (*this)[i].empty() ? 0 : static_cast<std::size_t>(call_->operand(i).dim(-1));
    return (*this)[i].subspan(index * length, length);
  }

  /// A row of the matrix `i` times a vector, from each of whose elements `zero` is taken.
  T product(std::size_t i, std::size_t index, std::span<const T> vector, T zero = 0) {
    const std::span<const T> weights = row(i, index);
    T sum = 0;
    for (std::size_t k = 0; k < vector.size(); ++k) {
      sum += weights[k] * (vector[k] - zero);
    }
    return sum;
  }

  /// An element of an operand that is all zeros if it is left out.
  T or_zero(std::size_t i, std::size_t index) { return (*this)[i].empty() ? 0 : (*this)[i][index]; }

  [[nodiscard]] Tensor updated(std::size_t i) const { return tensor_of(call_->operand(i).type(), all_[i]); }

  static Tensor tensor_of(const Type& type, const std::vector<T>& elements) {
    return Tensor::of(type.shape(), elements).cast(type.dtype()).with(type.quantization());
  }

 private:
  const Call* call_;
  std::vector<std::vector<T>> all_;
};

/// One step of one sequence of the batch.
struct Step {
  std::size_t input_row;
  std::size_t state_row;
};

/// Calls `advance` for each step, in order, and gives the output state after each.
template <Element T, std::invocable<Step> Advance>
Tensor run_steps(const Call& call, Operands<T>& all, const Layer& layer, bool backwards,
                 const Advance& advance) {
  const Tensor& state = call.operand(layer.state);
  Shape shape = call.operand(0).shape();
  shape.back() = state.dim(1);
  const auto batch = static_cast<std::size_t>(state.dim(0));
  const auto steps = static_cast<std::size_t>(element_count(shape) / state.size());
  const bool by_time = is_time_major(signature_of(call));
  std::vector<T> outputs(static_cast<std::size_t>(element_count(shape)));
  for (std::size_t sequence = 0; sequence < batch; ++sequence) {
    for (std::size_t k = 0; k < steps; ++k) {
      const std::size_t time = backwards ? steps - 1 - k : k;
      const std::size_t row = by_time ? (time * batch) + sequence : (sequence * steps) + time;
      advance(Step{row, sequence});
      const std::span<const T> output = all.row(layer.state, sequence);
      std::copy(output.begin(), output.end(), &outputs[row * output.size()]);
    }
  }
  return Operands<T>::tensor_of(call.result_type().with(shape), outputs);
}

/// SVDF: each filter remembers what `feature` makes of its product with the input. `output` is given the
/// total of each unit.
template <Element T, std::invocable<T> Feature, std::invocable<T> Output>
Tensors run_filters(const Call& call, T input_zero, T state_zero, const Feature& feature,
                    const Output& output) {
  Operands<T> all(call);
  const auto rank = static_cast<std::size_t>(call.attr<std::int64_t>("rank"));
  const auto units = static_cast<std::size_t>(call.result_type().dim(1));
  const auto depth = static_cast<std::size_t>(call.operand(2).dim(1));
  std::vector<T> outputs(static_cast<std::size_t>(call.result_type().size()));
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    T total = all.or_zero(3, k % units);
    for (std::size_t filter = k % units * rank; filter < ((k % units) + 1) * rank; ++filter) {
      const std::span<T> memory = all.row(4, k / units).subspan(filter * depth, depth);
      std::copy(memory.begin() + 1, memory.end(), memory.begin());
      memory.back() = feature(all.product(1, filter, all.row(0, k / units), input_zero));
      total += all.product(2, filter, memory, state_zero);
    }
    outputs[k] = output(total);
  }
  return {Operands<T>::tensor_of(call.result_type(), outputs), all.updated(4)};
}

}  // namespace graft::tfl::detail::recurrent
