// TensorFlow's divisions, bit operations, special functions and the gradients of activations.
#pragma once

#include "graft/dialect/tf/elementwise.hpp"

namespace graft::tf {
namespace detail {

inline Type infer_division(const Signature& op) {
  Type type = infer_binary<dtypes::numbers>(op);
  if (const Tensor* divisor = op.constant(1);
      divisor != nullptr && dtypes::integers.contains(type.dtype()) && type.size() != 0) {
    const Tensor nonzero =
        (divisor->is_uniform() ? Tensor::of<double>({}, {divisor->at<double>(0)}) : *divisor)
            .cast(DType::boolean);
    for (const bool element : nonzero.data<bool>()) {
      require(element, "integer division by zero");
    }
  }
  return type;
}

/// A zero among integer divisors is an error, so most draws leave it out.
inline void sample_division(Sampler& draw) {
  const Type type = draw_tensor(draw, 0, dtypes::numbers);
  std::optional<Range> range;
  if (dtypes::integers.contains(type.dtype()) && !draw.one_in(3)) {
    range = draw.one_in(2) ? Range{-9, -1} : Range{1, 9};
  }
  draw.operand(1, type.with(draw.related(type.shape())), range);
}

inline void sample_power(Sampler& draw) {
  const Type type = draw_tensor(draw, 0, signed_numbers);
  const bool whole = dtypes::integers.contains(type.dtype());
  if (draw.is_free(1) && !draw.one_in(3)) {
    draw.operand(1, type.with(draw.related(type.shape())),
                 whole ? std::optional(Range{0, 12}) : std::nullopt);
  } else {
    draw.constant(1, Tensor::splat(type.with(Shape{}), draw.integer(whole ? 0 : -4, 7)));
  }
}

template <const DTypes& Allowed>
Type infer_alike(const Signature& op) {
  op.require_dtype(0, Allowed);
  return common_type(op);
}

template <const DTypes& Allowed>
void sample_alike(Sampler& draw) {
  draw.operand(1, draw_tensor(draw, 0, Allowed));
}

inline Type infer_approximate_equal(const Signature& op) {
  return infer_alike<dtypes::floats>(op).with(DType::boolean);
}

inline Type infer_float_test(const Signature& op) {
  return infer_unary<dtypes::floats>(op).with(DType::boolean);
}

inline Type infer_clip(const Signature& op) {
  op.require_dtype(0, dtypes::numbers);
  for (const std::size_t bound : {1U, 2U}) {
    op.require_same_dtype(bound, 0);
    if (rank_of(op.type(bound)) != 0) {
      merge_operand(op, bound, op.type(0));
    }
  }
  return op.type(0);
}

inline void sample_clip(Sampler& draw) {
  const Type type = draw_tensor(draw, 0, dtypes::numbers);
  for (const std::size_t bound : {1U, 2U}) {
    draw.operand(bound, draw.one_in(3) ? type : type.with(Shape{}));
  }
}

inline Type infer_row_select(const Signature& op) {
  op.require_dtype(0, DType::boolean);
  Type type = merge_operand(op, 2, op.type(1));
  if (rank_of(op.type(0)) > 0 && type.is_ranked()) {
    const bool picks_rows = op.type(0).rank() == 1 && type.rank() > 1;
    merge_operand(op, 0, Type(DType::boolean, picks_rows ? Shape{type.shape()[0]} : type.shape()));
  }
  return type;
}

inline void sample_row_select(Sampler& draw) {
  const Type type = draw.operand(2, draw_tensor(draw, 1, dtypes::all, 1));
  draw.operand(0, Type(DType::boolean, draw.pick({type.shape(), Shape{type.dim(0)}, Shape{}})));
}

inline Types infer_assert(const Signature& op) {
  op.require_dtype(0, DType::boolean);
  require(!op.type(0).is_static() || op.type(0).size() == 1, "the condition must be a scalar, but is ",
          op.type(0));
  return {};
}

template <Name N>
constexpr auto division(Trait traits = Trait::steps) {
  return declare<N>(operands<"x", "y">, fact::divisor<"y">, Trait::elementwise | traits, infer_division,
                    sample_division);
}

template <Name N>
constexpr auto float_test() {
  return declare<N>(operands<"x">, Trait::elementwise, infer_float_test, sample_unary<dtypes::floats>);
}

/// An op on two operands of one type, which do not broadcast.
template <Name N, const DTypes& Allowed, Name First = "gradients", Name Second = "features">
constexpr auto alike(Trait traits = Trait::none) {
  return declare<N>(operands<First, Second>, traits, infer_alike<Allowed>, sample_alike<Allowed>);
}

/// Floats need a positive base, and integers an exponent that is small and not negative.
inline std::optional<Range> power_base(Op op) {
  return dtypes::floats.contains(op.operand(0).dtype()) ? graft::detail::above_zero(op) : std::nullopt;
}

inline std::optional<Range> power_exponent(Op op) {
  return dtypes::floats.contains(op.operand(0).dtype()) ? std::nullopt : std::optional(Range{0, 7});
}

}  // namespace detail

/// These two give their operand back.
inline constexpr auto Snapshot = detail::identity<"tf.Snapshot">();
inline constexpr auto PreventGradient = declare<"tf.PreventGradient">(
    operands<"input">, attribute<"message", Text>(""), Trait::elementwise | Trait::copies,
    detail::infer_identity, detail::sample_unary<dtypes::all>);
/// TOSA cannot stop a run, so this counts as pure: with no results it is dead code, and lowering drops it.
inline constexpr auto Assert = declare<"tf.Assert">(
    operands<"condition", "data...">, attribute<"summarize", std::int64_t>(3), detail::infer_assert);

/// Truncates the quotient of integers, and not that of floats.
inline constexpr auto Div = detail::division<"tf.Div">(Trait::none);
/// These round every quotient: towards zero, and down.
inline constexpr auto TruncateDiv = detail::division<"tf.TruncateDiv">();
inline constexpr auto FloorDiv = detail::division<"tf.FloorDiv">();
/// The remainders of `Mod` and `TruncateMod` have the dividend's sign, and that of `FloorMod` the divisor's.
inline constexpr auto Mod = detail::division<"tf.Mod">();
inline constexpr auto TruncateMod = detail::division<"tf.TruncateMod">();
inline constexpr auto FloorMod = detail::division<"tf.FloorMod">();
/// These two give zero where `y` is zero.
inline constexpr auto DivNoNan = detail::binary<"tf.DivNoNan", dtypes::floats>();
inline constexpr auto MulNoNan = detail::binary<"tf.MulNoNan", dtypes::floats>();
/// A negative integer exponent is an error.
inline constexpr auto Pow =
    declare<"tf.Pow">(operands<"x", "y">, fact::defined_within<"x">(detail::power_base),
                      fact::defined_within<"y">(detail::power_exponent), Trait::elementwise,
                      detail::infer_binary<detail::signed_numbers>, detail::sample_power);

/// Operations on the bits of integers.
inline constexpr auto Invert = detail::unary<"tf.Invert", dtypes::integers>();
inline constexpr auto BitwiseAnd = detail::binary<"tf.BitwiseAnd", dtypes::integers>(Trait::commutative);
inline constexpr auto BitwiseOr = detail::binary<"tf.BitwiseOr", dtypes::integers>(Trait::commutative);
inline constexpr auto BitwiseXor = detail::binary<"tf.BitwiseXor", dtypes::integers>(Trait::commutative);
/// Shifts clamp their count to lie between zero and the width less one.
inline constexpr auto LeftShift = detail::binary<"tf.LeftShift", dtypes::integers>(Trait::shifts);
inline constexpr auto RightShift = detail::binary<"tf.RightShift", dtypes::integers>(Trait::shifts);

/// Functions of each element.
inline constexpr auto Ceil = detail::unary<"tf.Ceil", dtypes::floats>(Trait::steps);
inline constexpr auto Rint = detail::unary<"tf.Rint", dtypes::floats>(Trait::steps);
inline constexpr auto Sign = detail::unary<"tf.Sign", detail::signed_numbers>(Trait::steps);
inline constexpr auto Sin = detail::unary<"tf.Sin", dtypes::floats>();
inline constexpr auto Cos = detail::unary<"tf.Cos", dtypes::floats>();
inline constexpr auto Erf = detail::unary<"tf.Erf", dtypes::floats>();
inline constexpr auto Erfc = detail::unary<"tf.Erfc", dtypes::floats>();
inline constexpr auto Expm1 = detail::unary<"tf.Expm1", dtypes::floats>();
inline constexpr auto Log1p =
    detail::unary<"tf.Log1p", dtypes::floats>(fact::defined_within<"x">(graft::detail::above_zero));

/// The angle of the point (x, y), from -pi to pi. The signs of zeros count.
inline constexpr auto Atan2 =
    declare<"tf.Atan2">(operands<"y", "x">, Trait::elementwise, detail::infer_binary<dtypes::floats>,
                        detail::sample_binary<dtypes::floats>);

/// Smooth activations.
inline constexpr auto Elu = detail::unary<"tf.Elu", dtypes::floats, "features">();
inline constexpr auto Selu = detail::unary<"tf.Selu", dtypes::floats, "features">();
inline constexpr auto Softplus = detail::unary<"tf.Softplus", dtypes::floats, "features">();
inline constexpr auto Softsign = detail::unary<"tf.Softsign", dtypes::floats, "features">();

/// The gradients of activations. Their operands do not broadcast.
inline constexpr auto SigmoidGrad = detail::alike<"tf.SigmoidGrad", dtypes::floats, "y", "dy">();
inline constexpr auto TanhGrad = detail::alike<"tf.TanhGrad", dtypes::floats, "y", "dy">();
inline constexpr auto ReluGrad = detail::alike<"tf.ReluGrad", dtypes::numbers>(Trait::steps);
inline constexpr auto Relu6Grad = detail::alike<"tf.Relu6Grad", dtypes::numbers>(Trait::steps);
inline constexpr auto SoftplusGrad = detail::alike<"tf.SoftplusGrad", dtypes::floats>();
inline constexpr auto SoftsignGrad = detail::alike<"tf.SoftsignGrad", dtypes::floats>();

/// Tests of each float.
inline constexpr auto IsNan = detail::float_test<"tf.IsNan">();
inline constexpr auto IsInf = detail::float_test<"tf.IsInf">();
inline constexpr auto IsFinite = detail::float_test<"tf.IsFinite">();
/// Whether the operands, which have one shape, are less than `tolerance` apart.
inline constexpr auto ApproximateEqual =
    declare<"tf.ApproximateEqual">(operands<"x", "y">, attribute<"tolerance", double>(1e-5F),
                                   detail::infer_approximate_equal, detail::sample_alike<dtypes::floats>);

/// A bound is a scalar or has the shape of `t`. The lower one wins where they cross, and NaN is no bound.
inline constexpr auto ClipByValue = declare<"tf.ClipByValue">(
    operands<"t", "clip_value_min", "clip_value_max">, detail::infer_clip, detail::sample_clip);
/// The condition is a scalar, has the shape of `t`, or is a vector that picks whole rows.
inline constexpr auto Select = declare<"tf.Select">(operands<"condition", "t", "e">, fact::moves<"t", "e">,
                                                    detail::infer_row_select, detail::sample_row_select);

namespace detail {

inline Dialect math_ops() {
  return Dialect(Snapshot, PreventGradient, Assert, Div, TruncateDiv, FloorDiv, Mod, TruncateMod, FloorMod,
                 DivNoNan, MulNoNan, Pow, Invert, BitwiseAnd, BitwiseOr, BitwiseXor, LeftShift, RightShift,
                 Ceil, Rint, Sign, Sin, Cos, Erf, Erfc, Expm1, Log1p, Atan2, Elu, Selu, Softplus, Softsign,
                 SigmoidGrad, TanhGrad, ReluGrad, Relu6Grad, SoftplusGrad, SoftsignGrad, IsNan, IsInf,
                 IsFinite, ApproximateEqual, ClipByValue, Select);
}

}  // namespace detail
}  // namespace graft::tf
