// Small quantised graphs.
#pragma once

#include <cstdint>
#include <vector>

#include "graft/dialect/tfl.hpp"

namespace quantized_test {

template <std::invocable<graft::Builder&, const graft::Values&> Body>
graft::Graph function_of(const graft::Types& types, const Body& body) {
  graft::Graph graph;
  graft::Builder b(graph);
  graft::Values inputs;
  for (const graft::Type& type : types) {
    inputs.push_back(b.argument(type));
  }
  b.set_results({body(b, inputs)});
  return graph;
}

inline graft::Type levels(const graft::Shape& shape, double scale, std::int64_t zero_point) {
  return graft::Type(graft::DType::i8, shape)
      .with(graft::Quantization(static_cast<float>(scale), zero_point));
}

/// None is zero.
inline graft::Tensor weights(const graft::Shape& shape) {
  std::vector<std::int8_t> all(static_cast<std::size_t>(graft::element_count(shape)));
  for (int k = 0; std::int8_t& each : all) {
    each = static_cast<std::int8_t>((2 * (7 * k++ % 31)) - 31);
  }
  return graft::Tensor::of<std::int8_t>(shape, all).with(graft::Quantization(0.0078125, 0));
}

inline graft::Tensor bias_for(graft::Value input, const graft::Tensor& filter) {
  const double scale = input.type().quantization().scale() * filter.type().quantization().scale();
  return graft::Tensor::splat(graft::Type(graft::DType::i32, {filter.dim(0)}), 40)
      .with(graft::Quantization(scale, 0));
}

inline graft::Value convolved(graft::Builder& b, graft::Value input, const graft::Tensor& filter,
                              int stride = 1) {
  using graft::attr;
  return graft::tfl::conv_2d(b, input, filter, bias_for(input, filter), attr<"padding"> = "VALID",
                             attr<"stride_h"> = stride, attr<"stride_w"> = stride,
                             attr<"quantization"> = graft::Quantization(0.125, -5));
}

inline graft::Graph sum_of_scales(double left, double right) {
  return function_of(
      {levels({4, 8}, left, -3), levels({4, 8}, right, 9)}, [](graft::Builder& b, const graft::Values& in) {
        return graft::tfl::add(b, in[0], in[1], graft::attr<"quantization"> = graft::Quantization(0.07F, 1));
      });
}

}  // namespace quantized_test
