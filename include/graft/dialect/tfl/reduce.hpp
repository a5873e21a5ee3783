// TFLite's reductions, and the ops that normalise along the last axis.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "graft/dialect/tf/reduce.hpp"
#include "graft/dialect/tfl/elementwise.hpp"

namespace graft::tfl {
namespace detail {

inline Type infer_total(const Signature& op) {
  check_computed(op, 0, numbers);
  return requantized(op, tfd::reduced_type(op, dtypes::numbers));
}

/// Draws the operands of a reduction. Gives the input's type, and how many elements each result stands for.
inline std::pair<Type, double> draw_reduction(Sampler& draw, std::int64_t longest) {
  const Type input =
      draw.operand(0, draw_elements(draw, numbers, draw.integers(draw.pick({4, 4, 3, 2, 1}), 1, longest)));
  Ints axes = draw.permutation(input.rank());
  axes.resize(static_cast<std::size_t>(draw.integer(1, input.rank())));
  for (std::int64_t& axis : axes) {
    axis = tfd::either_sign(draw, axis, input.rank());
  }
  double count = 1;
  for (const std::int64_t axis : draw.ints(1, input.rank() == 4 && draw.one_in(2) ? Ints{1, 2} : axes)) {
    count *= static_cast<double>(input.dim(axis));
  }
  return {input, count};
}

template <bool Averages>
void sample_total(Sampler& draw) {
  const auto [input, count] = draw_reduction(draw, 5);
  if (draw.one_in(3)) {
    draw.attr<Quantization>("quantization", input.quantization());
  } else {
    draw_result(draw, input, Averages ? 0.5 : std::sqrt(count));
  }
}

inline void sample_reduce_prod(Sampler& draw) {
  const auto [input, count] = draw_reduction(draw, 2);
  const double typical =
      input.is_quantized() ? 64 * fineness(input.dtype()) * input.quantization().scale() : 1;
  draw_result(draw, input, std::pow(typical, count - 1));
}

template <const DTypes& Stored>
Type infer_rows(const Signature& op) {
  op.require_rank(0, 1, limits::rank);
  return infer_activation<reals, Stored>(op);
}

inline Type infer_softmax(const Signature& op) {
  if (op.attr<DType>("output_type") != DType::i16 || op.dtype(0) == DType::i16) {
    return infer_rows<levels>(op);
  }
  op.require_rank(0, 1, limits::rank);
  check_computed(op, 0, bytes, bytes);
  require(op.type(0).is_quantized() && !op.attr<Quantization>("quantization").empty(),
          "the input and an int16 result must be quantised");
  return relabelled(op, op.type(0).with(DType::i16).with(op.type(0).quantization()));
}

inline void sample_softmax(Sampler& draw) {
  const Type input = draw.operand(0, draw_elements(draw, reals, draw.shape(1)));
  const bool widens = input.is_quantized() && input.dtype() != DType::i16 && draw.one_in(4);
  draw.attr<DType>("output_type", widens ? DType::i16 : input.dtype());
  draw.attr<Quantization>("quantization",
                          widens ? Quantization(0x1p-16, -32768) : fixed_range(input, 256, -128));
  draw.attr<double>("beta", draw.pick({1.0, 1.0, 0.5, 2.0}));
}

inline void sample_l2_normalization(Sampler& draw) {
  sample_fixed_range<128, 0, bytes>(draw);
  draw_activation(draw);
}

/// A reduction that computes, with quantised numbers too.
template <Name N, Name Axes>
constexpr auto total(graft::detail::DeclarationPart auto sample) {
  return declare<N>(operands<"input", Axes>, attribute<"keep_dims", bool>(false), new_quantization,
                    infer_total, sample);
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
inline constexpr auto mean = detail::total<"tfl.mean", "axis">(&detail::sample_total<true>);
inline constexpr auto sum = detail::total<"tfl.sum", "axes">(&detail::sample_total<false>);
inline constexpr auto reduce_prod = detail::total<"tfl.reduce_prod", "axes">(&detail::sample_reduce_prod);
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

/// Of `beta` times the input, along the last axis. Bytes give int16 if `output_type` is that.
inline constexpr auto softmax = declare<"tfl.softmax">(
    operands<"input">, attribute<"beta", double>(1.0), result_dtype<"output_type">(DType::i8),
    detail::new_quantization, detail::infer_softmax, detail::sample_softmax);
/// Along the last axis.
inline constexpr auto log_softmax =
    declare<"tfl.log_softmax">(operands<"input">, detail::new_quantization, detail::infer_rows<detail::bytes>,
                               detail::sample_fixed_range<16, 127, detail::bytes>);
/// Divides each row by its length; for floats, by 1e-6 if that is more.
inline constexpr auto l2_normalization =
    declare<"tfl.l2_normalization">(operands<"input">, detail::fused_activation, detail::new_quantization,
                                    detail::infer_rows<detail::bytes>, detail::sample_l2_normalization);

namespace detail {

inline Dialect reduce_ops() {
  return Dialect(mean, sum, reduce_prod, reduce_all, reduce_any, reduce_max, reduce_min, arg_max, arg_min,
                 cumsum, softmax, log_softmax, l2_normalization);
}

}  // namespace detail
}  // namespace graft::tfl
