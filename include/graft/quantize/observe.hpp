// Runs the samples through a float graph, and keeps a few numbers for each value.
#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graft/dialect/quant.hpp"
#include "graft/dialect/tfl/reduce.hpp"
#include "graft/dialect/tosa/nn.hpp"
#include "graft/ir/views.hpp"
#include "graft/quantize/samples.hpp"
#include "graft/rules/quantize/scheme.hpp"

namespace graft::detail::ptq {

/// The samples, and what it takes to run them.
struct Bench {
  const SampleCalls& samples;
  const Kernels& kernels;
  const std::function<void(std::string_view, std::int64_t, std::int64_t)>& progress;

  template <std::invocable<const Tensors&> Take>
  void for_calls(const Graph& graph, std::string_view activity, std::int64_t count, const Take& take) const {
    for (std::int64_t call = 0; call < count; ++call) {
      if (progress) {
        progress(activity, call, count);
      }
      take(checked_inputs(graph, samples, call));
    }
  }

  /// Shows `see` each f32 value of each call, but for constants.
  template <std::invocable<Value, const Tensor&> See>
  void run(const Graph& graph, std::string_view activity, const See& see) const {
    Interpreter interpreter(kernels);
    interpreter.on_result = [&](Value value, const Tensor& elements) {
      if (value.dtype() == DType::f32 && value.constant() == nullptr && elements.size() > 0) {
        see(value, elements.dense());
      }
    };
    for_calls(graph, activity, samples.count, [&](const Tensors& inputs) { interpreter.run(graph, inputs); });
  }
};

inline bool is_layer(Op op) {
  return (op.is(tosa::conv2d) || op.is(tosa::depthwise_conv2d) || op.is(tosa::transpose_conv2d)) &&
         op.result().dtype() == DType::f32 && op.operand(1).constant() != nullptr &&
         op.operand(2).constant() != nullptr;
}

/// The mean of each position along the last axis.
class ChannelMeans {
 public:
  void add(const Tensor& floats) {
    const std::span<const float> elements = floats.data<float>();
    sums_.resize(static_cast<std::size_t>(floats.dim(-1)));
    for (std::size_t row = 0; row < elements.size(); row += sums_.size(), ++rows_) {
      for (std::size_t k = 0; k < sums_.size(); ++k) {
        sums_[k] += elements[row + k];
      }
    }
  }

  [[nodiscard]] bool empty() const { return rows_ == 0; }
  [[nodiscard]] double operator[](std::size_t position) const {
    return sums_[position % sums_.size()] / static_cast<double>(rows_);
  }

 private:
  std::vector<double> sums_;
  std::int64_t rows_ = 0;
};

struct Observation {
  Range range = no_numbers;
  ChannelMeans means{};         // If a layer reads it.
  double least_peak = endless;  // If a softmax reads it: the least of its rows' largest elements.
};

/// By the id of each value that some call computed.
using Observations = std::unordered_map<Id, Observation>;

/// A row that lies wholly under a mask does not count: it is padding.
inline double least_peak_of(const Tensor& floats) {
  const std::span<const float> elements = floats.data<float>();
  const auto length = static_cast<std::size_t>(floats.dim(-1));
  constexpr double masked = -5000;
  double least = endless;
  for (std::size_t row = 0; row < elements.size(); row += length) {
    const double peak = std::ranges::max(elements.subspan(row, length));
    least = peak < masked ? least : std::min(least, peak);
  }
  return least;
}

inline Observations observe(const Graph& graph, const Bench& bench) {
  Observations all;
  bench.run(graph, "finding ranges", [&](Value value, const Tensor& elements) {
    Observation& seen = all[value.id()];
    seen.range = hull(seen.range, range_of_elements(elements));
    if (std::ranges::any_of(views::users(value), is_layer)) {
      seen.means.add(elements);
    }
    if (std::ranges::any_of(views::users(value), [](Op user) { return user.is(tfl::softmax); })) {
      seen.least_peak = std::min(seen.least_peak, least_peak_of(elements));
    }
  });
  return all;
}

}  // namespace graft::detail::ptq
