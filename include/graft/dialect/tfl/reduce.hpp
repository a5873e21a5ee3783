// TFLite's reductions, and the ops that normalise along the last axis.
#pragma once

#include <algorithm>

#include "graft/dialect/tf/reduce.hpp"
#include "graft/dialect/tfl/elementwise.hpp"

namespace graft::tfl {
namespace detail {

inline Type infer_mean(const Signature& op) {
  check_computed(op, 0, numbers);
  return requantized(op, tfd::reduced_type(op, dtypes::numbers));
}

inline void sample_mean(Sampler& draw) {
  const Type input =
      draw.operand(0, draw_elements(draw, numbers, draw.integers(draw.pick({4, 4, 3, 2, 1}), 1, 5)));
  Ints axes = draw.permutation(input.rank());
  axes.resize(static_cast<std::size_t>(draw.integer(1, input.rank())));
  for (std::int64_t& axis : axes) {
    axis = tfd::either_sign(draw, axis, input.rank());
  }
  draw.ints(1, input.rank() == 4 && draw.one_in(2) ? Ints{1, 2} : axes);
  if (draw.one_in(3)) {
    draw.attr<Quantization>("quantization", input.quantization());
  } else {
    draw_result(draw, input, 0.5);
  }
}

inline Type infer_softmax(const Signature& op) {
  op.require_rank(0, 1, limits::rank);
  return infer_activation<reals>(op);
}

inline void sample_softmax(Sampler& draw) {
  sample_fixed_range<256, -128>(draw);
  draw.attr<double>("beta", draw.pick({1.0, 1.0, 0.5, 2.0}));
}

inline void sample_l2_normalization(Sampler& draw) {
  tfd::draw_tensor(draw, 0, reals, 1);
  draw_activation(draw);
}

template <Name N, const DTypes& Allowed>
constexpr auto reduction() {
  return declare<N>(operands<"input", "axes">, attribute<"keep_dims", bool>(false),
                    plain<tfd::infer_reduction<Allowed>>, tfd::sample_reduction<Allowed>);
}

/// A reduction that picks one of the elements.
template <Name N>
constexpr auto extreme_reduction() {
  return declare<N>(operands<"input", "axes">, attribute<"keep_dims", bool>(false),
                    moving<tfd::infer_reduction<dtypes::numbers>>,
                    sample_moving<tfd::sample_reduction<dtypes::numbers>, numbers>);
}

template <Name N>
constexpr auto arg_reduction() {
  return declare<N>(operands<"input", "dim">, result_dtype<"output_type">(DType::i64),
                    moving<tfd::infer_arg_reduction<dtypes::indices>>,
                    sample_moving<tfd::sample_arg_reduction<dtypes::indices>, numbers>);
}

}  // namespace detail

/// Reductions along the axes listed, which stay with size 1 if `keep_dims`.
inline constexpr auto mean =
    declare<"tfl.mean">(operands<"input", "axis">, attribute<"keep_dims", bool>(false),
                        detail::new_quantization, detail::infer_mean, detail::sample_mean);
inline constexpr auto sum = detail::reduction<"tfl.sum", detail::numbers>();
inline constexpr auto reduce_prod = detail::reduction<"tfl.reduce_prod", detail::numbers>();
inline constexpr auto reduce_all = detail::reduction<"tfl.reduce_all", detail::booleans>();
inline constexpr auto reduce_any = detail::reduction<"tfl.reduce_any", detail::booleans>();
inline constexpr auto reduce_max = detail::extreme_reduction<"tfl.reduce_max">();
inline constexpr auto reduce_min = detail::extreme_reduction<"tfl.reduce_min">();
/// The position of the first extreme along an axis.
inline constexpr auto arg_max = detail::arg_reduction<"tfl.arg_max">();
inline constexpr auto arg_min = detail::arg_reduction<"tfl.arg_min">();

/// Running sums, as in `tf::Cumsum`.
inline constexpr auto cumsum = declare<"tfl.cumsum">(
    operands<"input", "axis">, attribute<"exclusive", bool>(false), attribute<"reverse", bool>(false),
    detail::plain<tf::detail::infer_scan>, detail::sample_plain<tf::detail::sample_scan, detail::numbers>);

/// Of `beta` times the input, along the last axis.
inline constexpr auto softmax =
    declare<"tfl.softmax">(operands<"input">, attribute<"beta", double>(1.0), detail::new_quantization,
                           detail::infer_softmax, detail::sample_softmax);
/// Along the last axis.
inline constexpr auto log_softmax =
    declare<"tfl.log_softmax">(operands<"input">, detail::plain<tf::detail::infer_log_softmax>,
                               detail::sample_plain<tf::detail::sample_float_rows, detail::reals>);
/// Divides each row by its length, or by 1e-6 if that is more.
inline constexpr auto l2_normalization = declare<"tfl.l2_normalization">(
    operands<"input">, detail::fused_activation, detail::plain<tf::detail::infer_log_softmax>,
    detail::sample_l2_normalization);

namespace detail {

inline Dialect reduce_ops() {
  return Dialect(mean, sum, reduce_prod, reduce_all, reduce_any, reduce_max, reduce_min, arg_max, arg_min,
                 cumsum, softmax, log_softmax, l2_normalization);
}

}  // namespace detail
}  // namespace graft::tfl
