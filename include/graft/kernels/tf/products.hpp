// Kernels for the TensorFlow ops that sum products: convolutions and matrix products.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <map>

#include "graft/dialect/tf/einsum.hpp"
#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/convolution.hpp"
#include "graft/kernels/common/map.hpp"
#include "graft/kernels/tf/image.hpp"

namespace graft::tf::detail {

inline Tensor magnitudes_of(const Tensor& x) {
  return graft::detail::map_elements<double>([](double element) { return std::fabs(element); }, x);
}

/// Runs `compute(x, y)`, which sums products, and gives its result the op's type. The order of the
/// sum is open, so integers count as wrapped once the magnitudes of its terms add up to too much.
template <std::invocable<Tensor, Tensor> Compute>
Tensor sum_products(const Call& call, const Tensor& x, const Tensor& y, const Compute& compute) {
  const DType dtype = call.result_type().dtype();
  if (dtypes::integers.contains(dtype)) {
    const double bound = std::ldexp(1.0, (8 * static_cast<int>(byte_width(dtype))) - 1);
    const Tensor worst = compute(magnitudes_of(x), magnitudes_of(y));
    for (const double sum : worst.data<double>()) {
      call.runtime().wrapped = call.runtime().wrapped || sum >= bound;
    }
  }
  return compute(x, y).cast(dtype);
}

inline graft::detail::Window filter_window(const Call& call, const ImageCall& image) {
  return image.window(image.channels_last(call.operand(0).shape()), image.result_shape(),
                      call.operand(1).shape(), image.list("strides"), image.list("dilations"));
}

inline Tensor run_convolution(const Call& call) {
  const ImageCall image(call);
  const graft::detail::Window window = filter_window(call, image);
  const auto convolve = [&](const Tensor& x, const Tensor& filter) {
    return graft::detail::convolve(call.runtime(), x, filter, graft::detail::WeightLayout::spatial_first,
                                   window, image.result_shape());
  };
  return image.result(sum_products(call, image.input(), call.operand(1), convolve));
}

inline Tensor run_depthwise_conv2d(const Call& call) {
  const ImageCall image(call);
  return image.result(graft::detail::convolve_depthwise(call.runtime(), image.input(), call.operand(1),
                                                        filter_window(call, image), image.result_shape()));
}

inline Tensor run_backprop_input(const Call& call) {
  using graft::detail::slice;
  const ImageCall image(call);
  const Tensor& filter = call.operand(1);
  const Tensor gradient = image.input(2);
  Shape shape = image.result_shape();
  const graft::detail::Window window =
      image.window(shape, gradient.shape(), filter.shape(), image.list("strides"), image.list("dilations"));
  const std::int64_t groups = std::exchange(shape.back(), filter.dim(-2)) / filter.dim(-2);
  const auto share = [groups](const Tensor& whole, std::int64_t group) {
    Ints start(whole.shape().size(), 0);
    Shape size = whole.shape();
    size.back() /= groups;
    start.back() = group * size.back();
    return slice(whole, start, size);
  };
  Tensors parts;
  for (std::int64_t group = 0; group < groups; ++group) {
    parts.push_back(
        graft::detail::convolve_transposed(call.runtime(), share(gradient, group), share(filter, group),
                                           graft::detail::WeightLayout::spatial_first, window, shape));
  }
  return image.result(graft::detail::concat(parts, shape.size() - 1));
}

/// Operand `i` of a batched product, with the result's batch and element type and any adjoint taken.
inline Tensor batch_of_matrices(const Call& call, std::size_t i, bool adjoint) {
  const Tensor& x = call.operand(i);
  Shape shape = call.result_type().shape();
  Ints strides = graft::detail::broadcast_strides(x.shape(), shape.size());
  std::copy(x.shape().end() - 2, x.shape().end(), shape.end() - 2);
  if (adjoint) {
    std::iter_swap(shape.end() - 2, shape.end() - 1);
    std::iter_swap(strides.end() - 2, strides.end() - 1);
  }
  call.runtime().announce(element_count(shape), 64);
  const bool is_ready = !adjoint && shape == x.shape();
  return (is_ready ? x : graft::detail::read_strided(x, shape, {strides})).cast(call.result_type().dtype());
}

inline Tensor run_batch_matmul(const Call& call) {
  const auto multiply = [&](const Tensor& x, const Tensor& y) {
    return graft::detail::matmul(call.runtime(), x, y);
  };
  return sum_products(call, batch_of_matrices(call, 0, call.attr<bool>("adj_x")),
                      batch_of_matrices(call, 1, call.attr<bool>("adj_y")), multiply);
}

/// A loop for each label, which steps through the two operands and the result.
inline graft::detail::LoopNest einsum_loops(const Equation& equation, const std::array<Shape, 3>& shapes) {
  const std::array terms{equation.inputs[0], equation.inputs.size() == 2 ? equation.inputs[1] : "",
                         equation.output};
  std::map<std::int64_t, graft::detail::Loop> loops;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Shape& shape = shapes.at(i);
    const Ints labels = axis_labels(terms.at(i), std::ssize(shape));
    const Ints strides = graft::detail::broadcast_strides(shape, shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      graft::detail::Loop& loop = loops[labels[axis]];
      loop.count = shape[axis] == 1 ? loop.count : shape[axis];
      loop.steps.at(i) += strides[axis];
    }
  }
  Shape counts;
  std::vector<Ints> steps(shapes.size());
  for (const auto& [label, loop] : loops) {
    counts.push_back(loop.count);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      steps[i].push_back(loop.steps.at(i));
    }
  }
  return {counts, steps};
}

/// The loops of an einsum that make up one axis of a batch of matrix products.
using EinsumAxis = std::vector<graft::detail::Loop>;

/// The elements of one of an einsum's three tensors, in the order of some axes.
struct EinsumView {
  Shape matrices;
  Shape shape;
  graft::detail::Placement placement;

  EinsumView(std::size_t tensor, std::initializer_list<const EinsumAxis*> axes) {
    for (const EinsumAxis* axis : axes) {
      matrices.push_back(1);
      for (const graft::detail::Loop& loop : *axis) {
        matrices.back() *= loop.count;
        shape.push_back(loop.count);
        placement.strides.push_back(loop.steps.at(tensor));
      }
    }
  }

  [[nodiscard]] Tensor read(const Tensor& x) const {
    return graft::detail::read_strided(x, shape, placement).reshaped(matrices);
  }
};

/// A batch of matrix products. What part a label takes in it follows from the tensors that it moves in.
inline Tensor contract(const Call& call, const Tensor& x, const Tensor& y) {
  const Shape& shape = call.result_type().shape();
  Tensor out = graft::detail::zeros(graft::detail::compute_type(x.dtype()), shape);
  if (x.size() == 0 || y.size() == 0) {
    return out;
  }
  const graft::detail::LoopNest nest =
      einsum_loops(Equation(call.attr<Text>("equation")), {x.shape(), y.shape(), shape});
  EinsumAxis batch;
  EinsumAxis rows;
  EinsumAxis columns;
  EinsumAxis depth;
  for (const graft::detail::Loop& loop : nest.loops()) {
    EinsumAxis& kept = loop.steps[1] == 0 ? rows : (loop.steps[0] == 0 ? columns : batch);
    (loop.steps[2] == 0 ? depth : kept).push_back(loop);
  }
  const Tensor products =
      graft::detail::matmul(call.runtime(), EinsumView(0, {&batch, &rows, &depth}).read(x),
                            EinsumView(1, {&batch, &depth, &columns}).read(y));
  const EinsumView result(2, {&batch, &rows, &columns});
  graft::detail::copy_strided(result.shape, products, {graft::detail::strides_of(result.shape)}, out,
                              result.placement);
  return out;
}

inline Tensor run_einsum(const Call& call) {
  const Tensor& x = call.operand(0);
  return sum_products(call, x,
                      call.operands().size() == 2 ? call.operand(1) : Tensor::splat(Type(x.dtype(), {}), 1),
                      [&](const Tensor& left, const Tensor& right) { return contract(call, left, right); });
}

inline Tensor run_matmul(const Call& call) {
  const auto multiply = [&](const Tensor& a, const Tensor& b) {
    return graft::detail::matmul(call.runtime(), a, b, call.attr<bool>("transpose_b"));
  };
  const Tensor& a = call.operand(0);
  return sum_products(call, call.attr<bool>("transpose_a") ? graft::detail::transpose(a, {1, 0}) : a,
                      call.operand(1), multiply);
}

}  // namespace graft::tf::detail
