// TensorFlow's fused batch normalisation.
#pragma once

#include <cstdint>

#include "graft/dialect/tf/window.hpp"

namespace graft::tf {
namespace detail {

/// The rank and the channel axis that a batch norm's `data_format` stands for.
struct NormFormat {
  std::int64_t rank;
  std::size_t channels;
};

inline NormFormat norm_format(const Text& name, bool allows_volumes = true) {
  if (allows_volumes && (name == "NDHWC" || name == "NCDHW")) {
    return {5, name == "NCDHW" ? 1U : 4U};
  }
  return {4, ImageFormat(name).channels};
}

template <int Version>
inline constexpr DTypes normalized_types = Version == 1 ? DTypes(DType::f32) : DType::f16 | DType::f32;

template <int Version>
Types infer_batch_norm(const Signature& op) {
  op.require_dtype(0, normalized_types<Version>);
  const NormFormat format = norm_format(op.attr<Text>("data_format"), Version == 3);
  Shape shape = sizes_at_rank(op, 0, format.rank);
  std::int64_t& channels = shape[format.channels];
  const bool ignores_stored = op.attr<bool>("is_training") && op.attr<double>("exponential_avg_factor") == 1;
  for (std::size_t i = 1; i < 5; ++i) {
    op.require_dtype(i, DType::f32);
    const std::int64_t size = sizes_at_rank(op, i, 1)[0];
    if (i < 3 || !ignores_stored) {
      channels = agreed_size(op, "the number of channels", 0, channels, i, size);
    }
  }
  Types types(5, Type(DType::f32, {channels}));
  types[0] = op.type(0).with(shape);
  if (Version == 3) {
    types.emplace_back(DType::f32, Shape{});
  }
  return types;
}

template <int Version>
void sample_batch_norm(Sampler& draw) {
  const Text name =
      Version == 3 && draw.one_in(5) ? draw.pick({"NDHWC", "NCDHW"}) : draw.pick({"NHWC", "NHWC", "NCHW"});
  const NormFormat format = norm_format(draw.attr<Text>("data_format", name));
  const DType dtype = draw.dtype(normalized_types<Version>);
  const Type x = draw.operand(0, Type(dtype, draw.shape(format.rank, format.rank)));
  const Type vector(DType::f32, {x.dim(static_cast<std::int64_t>(format.channels))});
  draw.attr<double>("epsilon", draw.pick({1e-3F, 1e-4F, 0.5F}));
  const bool training = draw.attr<bool>("is_training", draw.one_in(2));
  const double factor = draw.attr<double>("exponential_avg_factor", draw.pick({1.0, 1.0, 0.25}));
  const Type stored = training && factor == 1 && draw.one_in(4) ? Type(DType::f32, {0}) : vector;
  draw.operand(1, vector);
  draw.operand(2, vector);
  draw.operand(3, stored);
  draw.operand(4, stored, Range{0, 4});
}

template <Name N, int Version>
constexpr auto declare_batch_norm() {
  return declare<N>(operands<"x", "scale", "offset", "mean", "variance">, fact::positive<"variance">,
                    attribute<"epsilon", double>(1e-4F), attribute<"exponential_avg_factor", double>(1.0),
                    detail::data_format("NHWC"), attribute<"is_training", bool>(true),
                    infer_batch_norm<Version>, sample_batch_norm<Version>);
}

}  // namespace detail

/// The results are `y`, the running mean and variance, and the mean and variance that normalised `x`.
/// In training, the last two are the batch's, and the running ones move towards them by
/// `exponential_avg_factor`, the variance with Bessel's correction. If that factor is 1, the operands
/// `mean` and `variance` are ignored and may be empty. Outside training, both pairs are those operands.
inline constexpr auto FusedBatchNorm = detail::declare_batch_norm<"tf.FusedBatchNorm", 1>();
/// Also takes an `x` of f16.
inline constexpr auto FusedBatchNormV2 = detail::declare_batch_norm<"tf.FusedBatchNormV2", 2>();
/// Also takes an `x` of rank 5, and has a sixth result, which is a scalar 0.
inline constexpr auto FusedBatchNormV3 = detail::declare_batch_norm<"tf.FusedBatchNormV3", 3>();

namespace detail {

inline Dialect batch_norm_ops() { return Dialect(FusedBatchNorm, FusedBatchNormV2, FusedBatchNormV3); }

}  // namespace detail
}  // namespace graft::tf
