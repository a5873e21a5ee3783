// Kernels for the TFLite ops that compute what a TensorFlow op does. They run that op's kernel.
#pragma once

#include <cstdint>
#include <utility>

#include "graft/dialect/tfl.hpp"
#include "graft/kernels/common/map.hpp"
#include "graft/kernels/tf.hpp"

namespace graft::tfl::detail {

/// Runs a TensorFlow op on the operands' storage. It takes the call's attributes of the same names, and
/// `more`.
[[gnu::noinline]] inline Tensors run_tf(const Call& call, const OpSpec& spec, Tensors stored,
                                        const Attributes& more = {}) {
  static const Kernels table = tf::kernels();
  Attributes attributes = call.op().attributes();
  std::erase_if(attributes,
                [&](const NamedAttribute& own) { return spec.find_attribute(own.name) == nullptr; });
  attributes.insert(attributes.end(), more.begin(), more.end());
  Graph scratch;
  Builder builder(scratch);
  Values constants;
  for (Tensor& operand : stored) {
    operand = operand.with(Quantization());
    constants.push_back(builder.constant(operand));
  }
  try {
    return table.evaluate(builder.create(spec, constants, std::move(attributes)), std::move(stored),
                          call.runtime());
  } catch (const Error& error) {
    // The place to report is the caller's op.
    fail(error.kind(), error.cause());
  }
}

inline Tensors operands_of(const Call& call) { return {call.operands().begin(), call.operands().end()}; }

/// Gives plain results the quantisation of the call's own.
inline Tensors as_results(const Call& call, Tensors results) {
  for (Tensor& result : results) {
    result = result.with(call.result_type().quantization());
  }
  return results;
}

/// An op that is TensorFlow's, or that is so on the integers which store its operands.
template <const auto& Twin>
Tensors same_as(const Call& call) {
  return as_results(call, run_tf(call, Twin, operands_of(call)));
}

template <const auto& Twin>
Tensors run_split(const Call& call) {
  return as_results(
      call, run_tf(call, Twin, operands_of(call), {{"num_split", call.attr<std::int64_t>("num_splits")}}));
}

/// An op that pads with zero. Quantised elements are moved so that zero is stored as zero, and back.
template <const auto& Twin>
Tensors run_padding(const Call& call) {
  if (!call.result_type().is_quantized()) {
    return same_as<Twin>(call);
  }
  const auto moved = [](const Tensor& x, std::int64_t by) {
    return graft::detail::map_elements<std::int64_t>([by](std::int64_t element) { return element + by; }, x);
  };
  const std::int64_t zero = call.result_type().quantization().zero_point();
  Tensors centred = operands_of(call);
  centred.front() = moved(centred.front().with(Quantization()), -zero);
  return as_results(call,
                    {moved(run_tf(call, Twin, centred).front(), zero).cast(call.result_type().dtype())});
}

/// An op whose attribute `axis` is the last operand of TensorFlow's.
template <const auto& Twin>
Tensors run_along_axis(const Call& call) {
  Tensors all = operands_of(call);
  all.push_back(Tensor::of<std::int64_t>({}, {call.attr<std::int64_t>("axis")}));
  return as_results(call, run_tf(call, Twin, all));
}

inline Tensors run_embedding_lookup(const Call& call) {
  return as_results(call, run_tf(call, tf::Gather, {call.operand(1), call.operand(0)}));
}

inline Tensors run_cast(const Call& call) {
  return run_tf(call, tf::Cast, operands_of(call), {{"DstT", call.result_type().dtype()}});
}

inline Kernels borrowed_kernels() {
  return {
      {floor_mod, same_as<tf::FloorMod>},
      {pow, same_as<tf::Pow>},
      {squared_difference, same_as<tf::SquaredDifference>},
      {maximum, same_as<tf::Maximum>},
      {minimum, same_as<tf::Minimum>},
      {add_n, same_as<tf::AddN>},
      {elu, same_as<tf::Elu>},
      {abs, same_as<tf::Abs>},
      {neg, same_as<tf::Neg>},
      {sign, same_as<tf::Sign>},
      {square, same_as<tf::Square>},
      {ceil, same_as<tf::Ceil>},
      {floor, same_as<tf::Floor>},
      {round, same_as<tf::Round>},
      {exp, same_as<tf::Exp>},
      {log, same_as<tf::Log>},
      {sqrt, same_as<tf::Sqrt>},
      {rsqrt, same_as<tf::Rsqrt>},
      {sin, same_as<tf::Sin>},
      {cos, same_as<tf::Cos>},
      {cast, run_cast},

      {tfl::real, same_as<tf::Real>},
      {imag, same_as<tf::Imag>},
      {complex_abs, same_as<tf::ComplexAbs>},
      {rfft2d, same_as<tf::RFFT2D>},

      {equal, same_as<tf::Equal>},
      {not_equal, same_as<tf::NotEqual>},
      {less, same_as<tf::Less>},
      {less_equal, same_as<tf::LessEqual>},
      {greater, same_as<tf::Greater>},
      {greater_equal, same_as<tf::GreaterEqual>},
      {logical_and, same_as<tf::LogicalAnd>},
      {logical_or, same_as<tf::LogicalOr>},
      {logical_not, same_as<tf::LogicalNot>},
      {select, same_as<tf::Select>},
      {select_v2, same_as<tf::SelectV2>},

      {sum, same_as<tf::Sum>},
      {reduce_prod, same_as<tf::Prod>},
      {reduce_all, same_as<tf::All>},
      {reduce_any, same_as<tf::Any>},
      {reduce_max, same_as<tf::Max>},
      {reduce_min, same_as<tf::Min>},
      {arg_max, same_as<tf::ArgMax>},
      {arg_min, same_as<tf::ArgMin>},
      {cumsum, same_as<tf::Cumsum>},
      {log_softmax, same_as<tf::LogSoftmax>},

      {reshape, same_as<tf::Reshape>},
      {squeeze, same_as<tf::Squeeze>},
      {expand_dims, same_as<tf::ExpandDims>},
      {broadcast_to, same_as<tf::BroadcastTo>},
      {transpose, same_as<tf::Transpose>},
      {slice, same_as<tf::Slice>},
      {strided_slice, same_as<tf::StridedSlice>},
      {tile, same_as<tf::Tile>},
      {reverse_v2, same_as<tf::ReverseV2>},
      {pad, run_padding<tf::Pad>},
      {padv2, same_as<tf::PadV2>},
      {mirror_pad, same_as<tf::MirrorPad>},
      {space_to_batch_nd, run_padding<tf::SpaceToBatchND>},
      {batch_to_space_nd, same_as<tf::BatchToSpaceND>},
      {space_to_depth, same_as<tf::SpaceToDepth>},
      {depth_to_space, same_as<tf::DepthToSpace>},
      {pack, same_as<tf::Pack>},
      {unpack, same_as<tf::Unpack>},
      {split, run_split<tf::Split>},
      {split_v, run_split<tf::SplitV>},
      {concatenation, run_along_axis<tf::ConcatV2>},
      {gather, run_along_axis<tf::GatherV2>},
      {gather_nd, same_as<tf::GatherNd>},
      {embedding_lookup, run_embedding_lookup},
      {resize_nearest_neighbor, same_as<tf::ResizeNearestNeighbor>},

      {one_hot, same_as<tf::OneHot>},
      {fill, same_as<tf::Fill>},
      {shape, same_as<tf::Shape>},
      {zeros_like, same_as<tf::ZerosLike>},
  };
}

}  // namespace graft::tfl::detail
