// TFLite's ops on bits and shapes, and the arithmetic that it has only for floats.
#pragma once

#include <cstdint>

#include "graft/dialect/tf/bitcast.hpp"
#include "graft/dialect/tf/elementwise.hpp"
#include "graft/dialect/tf/fake_quant.hpp"
#include "graft/dialect/tf/generate.hpp"
#include "graft/dialect/tf/image.hpp"
#include "graft/dialect/tfl/layers.hpp"

namespace graft::tfl {
namespace detail {

template <Name N, const DTypes& Allowed>
constexpr auto plain_pair(Trait traits = Trait::none) {
  return declare<N>(operands<"lhs", "rhs">, Trait::elementwise | traits, plain<tfd::infer_binary<Allowed>>,
                    tfd::sample_binary<Allowed>);
}

inline Type infer_local_norm(const Signature& op) {
  op.require_dtype(0, reals);
  return tfd::infer_lrn(op.with({{"depth_radius", op.attr<std::int64_t>("radius")}}));
}

inline void sample_local_norm(Sampler& draw) {
  draw.operand(0, Type(DType::f32, draw.shape(4, 4)));
  draw.attr<std::int64_t>("radius", draw.integer(0, 3));
  draw.attr<double>("bias", draw.pick({1.0, 2.0}));
  draw.attr<double>("alpha", draw.pick({1.0, 0.25}));
  draw.attr<double>("beta", draw.pick({0.5, 0.75}));
}

inline Type infer_fake_quant(const Signature& op) {
  if (op.attr<bool>("narrow_range")) {
    decline("TFLite does not run it with a narrow range");
  }
  return tfd::infer_fake_quant_args(op);
}

inline void sample_fake_quant(Sampler& draw) {
  tfd::sample_fake_quant_args(draw);
  draw.attr<bool>("narrow_range", false);
}

}  // namespace detail

/// As TensorFlow's ops of like names.
inline constexpr auto atan2 = detail::plain_pair<"tfl.atan2", detail::reals>();
inline constexpr auto bitwise_xor =
    detail::plain_pair<"tfl.bitwise_xor", dtypes::integers>(Trait::commutative);
inline constexpr auto right_shift = detail::plain_pair<"tfl.right_shift", dtypes::integers>(Trait::shifts);
inline constexpr auto bitcast = declare<"tfl.bitcast">(
    operands<"input">, fact::defined_within<"input">(tf::detail::finite_patterns), result_dtype<"type">,
    detail::plain<tf::detail::infer_bitcast>, tf::detail::sample_bitcast);
inline constexpr auto rank = declare<"tfl.rank">(operands<"input">, Trait::types_only, tf::detail::infer_rank,
                                                 detail::sample_moving<tf::detail::sample_one_tensor>);
inline constexpr auto broadcast_args = declare<"tfl.broadcast_args">(
    operands<"s0", "s1">, fact::defined_within<"s0", "s1">(tf::detail::any_fit),
    detail::plain<tf::detail::infer_broadcast_args>, tf::detail::sample_broadcast_args);

/// StableHLO's arithmetic, as far as TFLite has kernels for it.
inline constexpr auto stablehlo_add = detail::plain_pair<"tfl.stablehlo_add", dtypes::numbers>();
inline constexpr auto stablehlo_multiply = detail::plain_pair<"tfl.stablehlo_multiply", dtypes::numbers>();
inline constexpr auto stablehlo_maximum = detail::plain_pair<"tfl.stablehlo_maximum", dtypes::numbers>();
inline constexpr auto stablehlo_minimum = detail::plain_pair<"tfl.stablehlo_minimum", dtypes::numbers>();

/// `tf::LRN`, as in TFLite's optimised kernel. Its reference kernel leaves the last channel out of each
/// window.
inline constexpr auto local_response_normalization = declare<"tfl.local_response_normalization">(
    operands<"input">, attribute<"radius", std::int64_t>, attribute<"bias", double>,
    attribute<"alpha", double>, attribute<"beta", double>, detail::infer_local_norm,
    detail::sample_local_norm);

/// The root of the mean square of each window, padding aside.
inline constexpr auto l2_pool_2d = detail::windowed<"tfl.l2_pool_2d", "input">(
    attribute<"filter_height", std::int64_t>, attribute<"filter_width", std::int64_t>,
    detail::new_quantization, detail::plain<detail::infer_pool>,
    detail::sample_plain<detail::sample_pool, detail::reals>);

/// `tf::FakeQuantWithMinMaxArgs`, but it counts levels from the bottom of the range, so ties fall otherwise.
inline constexpr auto fake_quant = declare<"tfl.fake_quant">(
    operands<"input">, Trait::steps, attribute<"min", double>, attribute<"max", double>,
    attribute<"num_bits", std::int64_t>, attribute<"narrow_range", bool>(false), detail::infer_fake_quant,
    detail::sample_fake_quant);

namespace detail {

inline Dialect unquantized_ops() {
  return Dialect(atan2, bitwise_xor, right_shift, bitcast, tfl::rank, broadcast_args,
                 local_response_normalization, l2_pool_2d, fake_quant, stablehlo_add, stablehlo_multiply,
                 stablehlo_maximum, stablehlo_minimum);
}

}  // namespace detail
}  // namespace graft::tfl
