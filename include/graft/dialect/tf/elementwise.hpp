// TensorFlow's elementwise ops. Most take one line: a form, a name and the element types allowed.
#pragma once

#include <optional>

#include "graft/dialect/tf/operands.hpp"

namespace graft::tf {
namespace detail {

/// The elements of `type` in the shape that all the operands broadcast to.
inline Type broadcast_operands(const Signature& op, const Type& type) {
  if (!op.is_ranked()) {
    return type.without_shape();
  }
  Shape shape = op.shape(0);
  for (std::size_t i = 1; i < op.operand_count(); ++i) {
    std::optional<Shape> wider = broadcast(shape, op.shape(i));
    if (!wider) {
      fail(op.describe_operand(i), " is ", op.type(i), ", which does not broadcast with ",
           op.type(0).with(shape));
    }
    shape = *std::move(wider);
  }
  return type.with(std::move(shape));
}

template <const DTypes& Allowed>
Type infer_unary(const Signature& op) {
  op.require_dtype(0, Allowed);
  return op.type(0);
}

template <const DTypes& Allowed>
Type infer_binary(const Signature& op) {
  op.require_dtype(0, Allowed);
  op.require_same_dtype(1, 0);
  return op.type(0) == op.type(1) ? op.type(0) : broadcast_operands(op, op.type(0));
}

template <const DTypes& Allowed>
Type infer_comparison(const Signature& op) {
  return infer_binary<Allowed>(op).with(DType::boolean);
}

/// For an op on one operand, or two that broadcast, which may also be complex.
template <auto Infer>
Type or_complex(const Signature& op) {
  if (op.dtype(0) != DType::complex64) {
    return Infer(op);
  }
  op.require_same_dtype(op.operand_count() - 1, 0);
  return broadcast_operands(op, op.type(0));
}

inline Type infer_equality(const Signature& op) {
  // TensorFlow then answers with one scalar, which is no elementwise result.
  if (!op.attr<bool>("incompatible_shape_error") && op.is_ranked() && !broadcast(op.shape(0), op.shape(1))) {
    decline("comparing ", op.type(0), " with ", op.type(1), ", which do not broadcast, is not supported");
  }
  return infer_comparison<dtypes::all>(op);
}

inline Type infer_identity(const Signature& op) { return op.type(0); }

inline Types infer_identity_n(const Signature& op) {
  require(op.operand_count() > 0, "takes at least 1 operand");
  Types types;
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    types.push_back(op.type(i));
  }
  return types;
}

inline Type infer_add_n(const Signature& op) {
  Type type = common_type(op);
  op.require_dtype(0, dtypes::numbers);
  return type;
}

inline constexpr DTypes castables = dtypes::all | DType::complex64;

inline Type infer_cast(const Signature& op) {
  return infer_unary<castables>(op).with(dtype_attribute(op, "DstT", castables));
}

inline Type infer_select(const Signature& op) {
  op.require_dtype(0, DType::boolean);
  op.require_same_dtype(2, 1);
  return broadcast_operands(op, op.type(1));
}

template <const DTypes& Allowed>
void sample_unary(Sampler& draw) {
  draw_tensor(draw, 0, Allowed);
}

/// Draws operands `first` and `first + 1` so that they broadcast, and returns the leading one's type.
inline Type draw_pair(Sampler& draw, std::size_t first, DTypes allowed) {
  // When both are free either may lead, so that each is sometimes the smaller.
  const bool swap = draw.is_free(first) && (!draw.is_free(first + 1) || draw.one_in(3));
  Type type = draw_tensor(draw, swap ? first + 1 : first, allowed);
  draw.operand(swap ? first : first + 1, type.with(draw.related(type.shape())));
  return type;
}

template <const DTypes& Allowed>
void sample_binary(Sampler& draw) {
  draw_pair(draw, 0, Allowed);
}

inline void sample_identity_n(Sampler& draw) {
  const std::size_t count = draw_list_length(draw, 1);
  for (std::size_t i = 0; i < count; ++i) {
    draw_tensor(draw, i);
  }
}

inline void sample_add_n(Sampler& draw) { draw_alike(draw, dtypes::numbers); }

inline void sample_cast(Sampler& draw) {
  if (draw.attr<DType>("DstT", draw.dtype()) == DType::complex64 && draw.one_in(2)) {
    draw.attr<DType>("DstT", castables[draw.integer(0, castables.size() - 1)]);
    draw_tensor(draw, 0, complexes);
    return;
  }
  const DType source = draw.pick({DType::f32, DType::i32, DType::boolean, DType::f16, DType::i8, DType::u8,
                                  DType::i16, DType::i64, DType::f64});
  draw_tensor(draw, 0, source);
}

inline void sample_select(Sampler& draw) {
  const Type type = draw_pair(draw, 1, dtypes::all);
  draw.operand(0, Type(DType::boolean, draw.related(type.shape())));
}

/// An op whose result has the type of its one operand.
template <Name N, const DTypes& Allowed, Name Operand = "x">
constexpr auto unary(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<Operand>, Trait::elementwise, infer_unary<Allowed>, sample_unary<Allowed>,
                    more...);
}

/// An op on two operands of one element type that broadcast.
template <Name N, const DTypes& Allowed>
constexpr auto binary(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<"x", "y">, Trait::elementwise, infer_binary<Allowed>, sample_binary<Allowed>,
                    more...);
}

/// As `unary` and `binary`, for the ops that also take complex numbers.
template <Name N, const DTypes& Allowed>
constexpr auto unary_or_complex(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<"x">, Trait::elementwise, or_complex<infer_unary<Allowed>>,
                    sample_unary<Allowed>, more...);
}

template <Name N, const DTypes& Allowed>
constexpr auto binary_or_complex(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<"x", "y">, Trait::elementwise, or_complex<infer_binary<Allowed>>,
                    sample_binary<Allowed>, more...);
}

template <Name N>
constexpr auto ordering() {
  return declare<N>(operands<"x", "y">, Trait::elementwise, infer_comparison<dtypes::numbers>,
                    sample_binary<dtypes::numbers>);
}

template <Name N>
constexpr auto equality() {
  return declare<N>(operands<"x", "y">, attribute<"incompatible_shape_error", bool>(true),
                    Trait::elementwise | Trait::commutative, infer_equality, sample_binary<dtypes::all>);
}

/// An op that hands on its operand, whatever the type.
template <Name N>
constexpr auto identity() {
  return declare<N>(operands<"input">, Trait::elementwise | Trait::copies, infer_identity,
                    sample_unary<dtypes::all>);
}

}  // namespace detail

/// These give their operands back.
inline constexpr auto Identity = detail::identity<"tf.Identity">();
inline constexpr auto StopGradient = detail::identity<"tf.StopGradient">();
inline constexpr auto IdentityN = declare<"tf.IdentityN">(
    operands<"input...">, Trait::copies, detail::infer_identity_n, detail::sample_identity_n);

/// Arithmetic, with NumPy's broadcasting. Integers wrap.
inline constexpr auto Add =
    detail::binary_or_complex<"tf.Add", dtypes::numbers>(Trait::commutative, fact::adds<"x", "y">);
inline constexpr auto AddV2 =
    detail::binary_or_complex<"tf.AddV2", dtypes::numbers>(Trait::commutative, fact::adds<"x", "y">);
inline constexpr auto Sub =
    detail::binary_or_complex<"tf.Sub", dtypes::numbers>(fact::adds<"x">, fact::subtracts<"y">);
inline constexpr auto Mul =
    detail::binary_or_complex<"tf.Mul", dtypes::numbers>(Trait::commutative, fact::multiplies<"x", "y">);
inline constexpr auto RealDiv = detail::binary_or_complex<"tf.RealDiv", dtypes::floats>(fact::divisor<"y">);
inline constexpr auto Maximum = detail::binary<"tf.Maximum", dtypes::numbers>(Trait::commutative);
inline constexpr auto Minimum = detail::binary<"tf.Minimum", dtypes::numbers>(Trait::commutative);
inline constexpr auto SquaredDifference =
    detail::binary_or_complex<"tf.SquaredDifference", detail::floats_and_indices>(Trait::commutative);
/// Its operands have one shape: they do not broadcast.
inline constexpr auto AddN =
    declare<"tf.AddN">(operands<"inputs...">, fact::adds<"inputs">, Trait::elementwise, detail::infer_add_n,
                       detail::sample_add_n);

/// Functions of each element.
inline constexpr auto Square = detail::unary<"tf.Square", dtypes::numbers>();
inline constexpr auto Neg = detail::unary_or_complex<"tf.Neg", detail::signed_numbers>(fact::subtracts<"x">);
inline constexpr auto Abs = detail::unary<"tf.Abs", detail::signed_numbers>();
inline constexpr auto Floor = detail::unary<"tf.Floor", dtypes::floats>(Trait::steps);
/// Ties go to the even neighbour. Integers are refused: TensorFlow 2.18's kernel turns them all into zero.
inline constexpr auto Round = detail::unary<"tf.Round", dtypes::numbers>(Trait::steps);
/// Functions of each float.
inline constexpr auto Exp = detail::unary_or_complex<"tf.Exp", dtypes::floats>();
inline constexpr auto Log = detail::unary<"tf.Log", dtypes::floats>(fact::positive<"x">);
inline constexpr auto Sqrt = detail::unary<"tf.Sqrt", dtypes::floats>(fact::positive<"x">);
inline constexpr auto Rsqrt = detail::unary<"tf.Rsqrt", dtypes::floats>(fact::positive<"x">);
inline constexpr auto Reciprocal = detail::unary<"tf.Reciprocal", dtypes::floats>(fact::divisor<"x">);
/// The old name of `Reciprocal`.
inline constexpr auto Inv = detail::unary<"tf.Inv", dtypes::floats>(fact::divisor<"x">);

/// Activations.
inline constexpr auto Sigmoid = detail::unary<"tf.Sigmoid", dtypes::floats>();
inline constexpr auto Tanh = detail::unary<"tf.Tanh", dtypes::floats>();
inline constexpr auto Relu = detail::unary<"tf.Relu", dtypes::numbers, "features">();
inline constexpr auto Relu6 = detail::unary<"tf.Relu6", dtypes::numbers, "features">();
/// `alpha` times what is negative.
inline constexpr auto LeakyRelu =
    detail::unary<"tf.LeakyRelu", dtypes::floats, "features">(attribute<"alpha", double>(0.2F));

/// With `Truncate`, a float loses the mantissa bits that a narrower float lacks, instead of rounding.
inline constexpr auto Cast = declare<"tf.Cast">(operands<"x">, fact::converts<"x">, result_dtype<"DstT">,
                                                attribute<"Truncate", bool>(false), Trait::elementwise,
                                                detail::infer_cast, detail::sample_cast);

/// Comparisons, which broadcast and give booleans.
inline constexpr auto Equal = detail::equality<"tf.Equal">();
inline constexpr auto NotEqual = detail::equality<"tf.NotEqual">();
inline constexpr auto Less = detail::ordering<"tf.Less">();
inline constexpr auto LessEqual = detail::ordering<"tf.LessEqual">();
inline constexpr auto Greater = detail::ordering<"tf.Greater">();
inline constexpr auto GreaterEqual = detail::ordering<"tf.GreaterEqual">();

/// Logic on booleans. The binary ops broadcast.
inline constexpr auto LogicalAnd = detail::binary<"tf.LogicalAnd", detail::booleans>(Trait::commutative);
inline constexpr auto LogicalOr = detail::binary<"tf.LogicalOr", detail::booleans>(Trait::commutative);
inline constexpr auto LogicalNot = detail::unary<"tf.LogicalNot", detail::booleans>();
/// `t` where the condition holds, and else `e`. All three broadcast.
inline constexpr auto SelectV2 =
    declare<"tf.SelectV2">(operands<"condition", "t", "e">, fact::moves<"t", "e">, Trait::elementwise,
                           detail::infer_select, detail::sample_select);

namespace detail {

inline Dialect elementwise_ops() {
  return Dialect(Identity, StopGradient, IdentityN, Add, AddV2, Sub, Mul, RealDiv, Maximum, Minimum,
                 SquaredDifference, AddN, Square, Neg, Abs, Floor, Round, Exp, Log, Sqrt, Rsqrt, Reciprocal,
                 Inv, Sigmoid, Tanh, Relu, Relu6, LeakyRelu, Cast, Equal, NotEqual, Less, LessEqual, Greater,
                 GreaterEqual, LogicalAnd, LogicalOr, LogicalNot, SelectV2);
}

}  // namespace detail
}  // namespace graft::tf
