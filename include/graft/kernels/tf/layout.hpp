// Kernels for the TensorFlow ops that only move elements. Inference has worked out most of the sizes.
#pragma once

#include <cstdint>
#include <utility>

#include "graft/dialect/tf/layout.hpp"
#include "graft/dialect/tf/rearrange.hpp"
#include "graft/dialect/tf/shape.hpp"
#include "graft/dialect/tf/slice.hpp"
#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/copy.hpp"

namespace graft::tf::detail {

inline Tensor run_reshape(const Call& call) { return call.operand(0).reshaped(call.result_type().shape()); }

inline Tensor run_broadcast_to(const Call& call) {
  const Tensor& x = call.operand(0);
  const Shape& shape = call.result_type().shape();
  if (x.size() == call.result_type().size()) {
    return x.reshaped(shape);
  }
  return x.size() == 1 ? x.repeated(shape) : graft::detail::broadcast_to(x, shape);
}

inline Tensor run_fill(const Call& call) { return call.operand(1).repeated(call.result_type().shape()); }

inline Tensor run_transpose(const Call& call) {
  return graft::detail::transpose(call.operand(0), call.operand(1).ints());
}

inline Tensor run_pad(const Call& call) {
  const Tensor& x = call.operand(0);
  Ints before;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    before.push_back(call.operand(1).at<std::int64_t>(2 * axis));
  }
  const Tensor fill = call.operands().size() == 3 ? call.operand(2) : Tensor::of<std::int64_t>({}, {0});
  return graft::detail::pad(x, before, call.result_type().shape(), fill);
}

inline Tensor run_concat(const Call& call) {
  const std::size_t axis =
      normalize_axis(call.operands().back().at<std::int64_t>(0), call.result_type().rank());
  return graft::detail::concat(call.operands().first(call.operands().size() - 1), axis);
}

inline Tensor run_pack(const Call& call) {
  const std::size_t axis = normalize_axis(call.attr<std::int64_t>("axis"), call.result_type().rank());
  const Type layer = with_size(call.result_type(), axis, 1);
  Tensors parts;
  for (const Tensor& operand : call.operands()) {
    parts.push_back(operand.reshaped(layer.shape()));
  }
  return graft::detail::concat(parts, axis);
}

/// Cuts `x` along an axis into equal parts, one for each result and in its shape.
inline Tensors equal_parts(const Call& call, const Tensor& x, std::int64_t signed_axis) {
  const std::size_t axis = normalize_axis(signed_axis, x.rank());
  Shape shape = x.shape();
  shape[axis] /= std::max<std::int64_t>(static_cast<std::int64_t>(call.result_count()), 1);
  Tensors parts;
  for (Ints begin(shape.size(), 0); parts.size() < call.result_count(); begin[axis] += shape[axis]) {
    parts.push_back(graft::detail::slice(x, begin, shape).reshaped(call.result_type().shape()));
  }
  return parts;
}

inline Tensors run_unpack(const Call& call) {
  return equal_parts(call, call.operand(0), call.attr<std::int64_t>("axis"));
}

inline Tensors run_split(const Call& call) {
  return equal_parts(call, call.operand(1), call.operand(0).at<std::int64_t>(0));
}

inline Tensors run_split_v(const Call& call) {
  const Tensor& x = call.operand(0);
  const std::size_t axis = normalize_axis(call.operand(2).at<std::int64_t>(0), x.rank());
  Tensors parts;
  for (Ints begin(x.shape().size(), 0); parts.size() < call.result_count();
       begin[axis] += parts.back().shape()[axis]) {
    parts.push_back(graft::detail::slice(x, begin, call.result_type(parts.size()).shape()));
  }
  return parts;
}

inline Tensor run_tile(const Call& call) {
  return graft::detail::tile(call.operand(0), call.operand(1).ints());
}

inline Tensor run_reverse(const Call& call) {
  return graft::detail::reverse(call.operand(0), call.operand(1).ints());
}

inline Tensor run_slice(const Call& call) {
  return graft::detail::slice(call.operand(0), call.operand(1).ints(), call.result_type().shape());
}

inline Tensor run_strided_slice(const Call& call) {
  const Signature op(call.op().spec(), call.operands(), call.op().attributes());
  const StridedWindow window(op, call.operand(1).size());
  Ints begin;
  Ints steps;
  Shape counts;
  for (const Progression& axis : window.axes) {
    begin.push_back(axis.start);
    steps.push_back(axis.step);
    counts.push_back(axis.count);
  }
  return graft::detail::slice(call.operand(0), begin, counts, steps).reshaped(window.shape);
}

/// Element (n, h * block + i, w * block + j, c) of the wide tensor is (n, h, w, (i * block + j) * C + c) of
/// the deep one. This places the box [N, H, block, W, block, C] in each, and copies one to the other.
template <bool ToSpace>
Tensor run_blocks(const Call& call) {
  const Tensor& x = call.operand(0);
  Tensor out = Tensor::uninitialized(call.result_type());
  const std::int64_t block = call.attr<std::int64_t>("block_size");
  const auto as_nhwc = [&](Ints list) {
    return call.attr<Text>("data_format") == "NHWC" ? list : Ints{list[0], list[2], list[3], list[1]};
  };
  const Shape& deep_shape = ToSpace ? x.shape() : out.shape();
  const Shape sizes = as_nhwc(deep_shape);
  const std::int64_t channels = sizes[3] / (block * block);
  const Ints d = as_nhwc(graft::detail::strides_of(deep_shape));
  const Ints w = as_nhwc(graft::detail::strides_of(ToSpace ? out.shape() : x.shape()));
  const graft::detail::Placement deep{{d[0], d[1], block * channels * d[3], d[2], channels * d[3], d[3]}};
  const graft::detail::Placement wide{{w[0], block * w[1], w[1], block * w[2], w[2], w[3]}};
  graft::detail::copy_strided({sizes[0], sizes[1], block, sizes[2], block, channels}, x,
                              ToSpace ? deep : wide, out, ToSpace ? wide : deep);
  return out;
}

inline Kernels layout_kernels() {
  return {
      {Reshape, run_reshape},
      {Squeeze, run_reshape},
      {ExpandDims, run_reshape},
      {BroadcastTo, run_broadcast_to},
      {Fill, run_fill},
      {Transpose, run_transpose},
      {Pad, run_pad},
      {PadV2, run_pad},
      {ConcatV2, run_concat},
      {Pack, run_pack},
      {Unpack, run_unpack},
      {Split, run_split},
      {SplitV, run_split_v},
      {Tile, run_tile},
      {ReverseV2, run_reverse},
      {Slice, run_slice},
      {StridedSlice, run_strided_slice},
      {DepthToSpace, run_blocks<true>},
      {SpaceToDepth, run_blocks<false>},
  };
}

}  // namespace graft::tf::detail
