// TFLite's elementwise ops, and those that quantise and dequantise.
#pragma once

#include "graft/dialect/tf/math.hpp"
#include "graft/dialect/tfl/common.hpp"

namespace graft::tfl {
namespace detail {

template <const DTypes& Allowed>
Type infer_activation(const Signature& op) {
  check_computed(op, 0, Allowed);
  return requantized(op, op.type(0));
}

template <const DTypes& Allowed>
void sample_activation(Sampler& draw) {
  const Type input = draw.operand(0, draw_elements(draw, Allowed, draw.shape()));
  if (draw.one_in(3)) {
    draw.attr<Quantization>("quantization", input.quantization());
  } else {
    draw_result(draw, input);
  }
}

/// For an op whose int8 result has the scale 1 / `Steps`.
template <int Steps, int ZeroPoint>
void sample_fixed_range(Sampler& draw) {
  const Type input = draw.operand(0, draw_elements(draw, reals, draw.shape(1)));
  draw.attr<Quantization>("quantization",
                          input.is_quantized() ? Quantization(1.0 / Steps, ZeroPoint) : Quantization());
}

template <const DTypes& Allowed>
Type infer_arithmetic(const Signature& op) {
  check_computed(op, 0, Allowed);
  check_computed(op, 1, Allowed);
  op.require_same_dtype(1, 0);
  return requantized(op, tfd::broadcast_operands(op, op.type(0)));
}

template <bool Multiplies>
void sample_arithmetic(Sampler& draw) {
  const std::size_t first = draw.is_free(0) && (!draw.is_free(1) || draw.one_in(3)) ? 1 : 0;
  const Type type = draw.operand(first, draw_elements(draw, numbers, draw.shape()));
  const Type other = draw.operand(1 - first, draw_partner(draw, type));
  draw_activation(draw);
  draw_result(draw, type, Multiplies && other.is_quantized() ? 100 * other.quantization().scale() : 2);
}

inline void sample_div(Sampler& draw) {
  sample_plain<tfd::sample_division, numbers>(draw);
  draw_activation(draw);
}

inline void sample_prelu(Sampler& draw) {
  const Type input = draw.operand(0, draw_elements(draw, reals, draw.shape(1)));
  const Type alpha = input.with(draw.related(input.shape()));
  draw.operand(1, input.is_quantized() ? alpha.with(draw_quantization(draw, 0.003)) : alpha);
  draw_result(draw, input);
}

/// Fails unless operands `i` and `j` have one scale and zero point, so that their integers compare.
inline void check_same_quantization(const Signature& op, std::size_t i, std::size_t j) {
  if (op.type(i).quantization() != op.type(j).quantization()) {
    decline(op.describe_operand(i), " and ", op.describe_operand(j),
            " are quantised differently, which is not supported");
  }
}

inline Type infer_extreme(const Signature& op) {
  check_same_quantization(op, 0, 1);
  return moving<tfd::infer_binary<dtypes::numbers>>(op);
}

/// The edges of an int8 model may be uint8.
inline constexpr DTypes bytes = DType::i8 | DType::u8;

inline void check_quantized_bytes(const Type& type) {
  if (!bytes.contains(type.dtype())) {
    decline("only int8 and uint8 are supported, not ", type.element());
  }
}

inline Type infer_quantize(const Signature& op) {
  const Type& input = op.type(0);
  if (!input.is_quantized() || input.dtype() != DType::u8 || input.quantization().is_per_channel()) {
    check_computed(op, 0, reals);
  }
  const auto& quantization = op.attr<Quantization>("quantization");
  require(!quantization.empty(), "the result must be quantised");
  const Type result = op.type(0).with(op.attr<DType>("output_type")).with(quantization);
  check_quantized_bytes(result);
  return requantized(op, result);
}

inline Type draw_bytes(Sampler& draw, const Shape& shape) {
  const Quantization drawn = draw_quantization(draw, 0.02);
  return draw.one_in(4) ? Type(DType::u8, shape).with(Quantization(drawn.scale(), drawn.zero_point() + 128))
                        : Type(DType::i8, shape).with(drawn);
}

inline void sample_quantize(Sampler& draw) {
  const Type real(DType::f32, draw.shape());
  const Type stored = draw_bytes(draw, real.shape());
  draw.operand(0, draw.one_in(2) ? stored : real);
  const Type* wanted = draw.wanted();
  const Type drawn = draw.one_in(4) ? stored : draw_bytes(draw, {});
  const Type result = wanted != nullptr && wanted->is_quantized() ? *wanted : drawn;
  draw.attr<DType>("output_type", result.dtype());
  draw.attr<Quantization>("quantization", result.quantization());
}

inline Type infer_dequantize(const Signature& op) {
  if (op.type(0).is_quantized()) {
    check_quantized_bytes(op.type(0));
  }
  require(op.type(0).is_quantized() || op.dtype(0) == DType::f16, op.describe_operand(0),
          " must be quantised or f16, but is ", op.type(0).element());
  return op.type(0).with(DType::f32);
}

inline void sample_dequantize(Sampler& draw) {
  if (draw.wanted() != nullptr && draw.wanted()->is_quantized()) {
    draw.operand(0, *draw.wanted());
    return;
  }
  const Type half(DType::f16, draw.shape());
  draw.operand(0, draw.one_in(4) ? half : draw_bytes(draw, half.shape()));
}

inline Type infer_cast(const Signature& op) {
  check_plain(op);
  op.require_dtype(0, tfd::castables);
  return op.type(0).with(tfd::dtype_attribute(op, "output_type", tfd::castables));
}

inline void sample_cast(Sampler& draw) {
  draw.attr<DType>("output_type", draw.dtype(comparables));
  tfd::draw_tensor(draw, 0, draw.pick({DType::f32, DType::i32, DType::boolean, DType::u8, DType::i64}));
}

/// An op on one operand, which may be quantised.
template <Name N, const DTypes& Allowed>
constexpr auto activation(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<"x">, new_quantization, Trait::elementwise, infer_activation<Allowed>,
                    sample_activation<Allowed>, more...);
}

template <Name N, bool Multiplies>
constexpr auto arithmetic(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<"lhs", "rhs">, fused_activation, new_quantization, Trait::elementwise,
                    tfd::or_complex<infer_arithmetic<numbers>>, sample_arithmetic<Multiplies>, more...);
}

template <Name N, const DTypes& Allowed>
constexpr auto unary(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<"x">, Trait::elementwise, plain<tfd::infer_unary<Allowed>>,
                    tfd::sample_unary<Allowed>, more...);
}

template <Name N, const DTypes& Allowed>
constexpr auto binary(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<"lhs", "rhs">, Trait::elementwise, plain<tfd::infer_binary<Allowed>>,
                    tfd::sample_binary<Allowed>, more...);
}

template <Name N, const DTypes& Allowed>
constexpr auto comparison(Trait traits = Trait::none) {
  return declare<N>(operands<"lhs", "rhs">, Trait::elementwise | traits,
                    plain<tfd::infer_comparison<Allowed>>, tfd::sample_binary<Allowed>);
}

template <Name N>
constexpr auto division() {
  return declare<N>(operands<"lhs", "rhs">, fact::divisor<"rhs">, Trait::steps, Trait::elementwise,
                    plain<tfd::infer_division>, sample_plain<tfd::sample_division, numbers>);
}

template <Name N>
constexpr auto extreme() {
  return declare<N>(operands<"lhs", "rhs">, Trait::elementwise | Trait::commutative, infer_extreme,
                    sample_moving<tfd::sample_binary<dtypes::numbers>, numbers>);
}

}  // namespace detail

/// Arithmetic that broadcasts, and may have a fused activation.
inline constexpr auto add =
    detail::arithmetic<"tfl.add", false>(Trait::commutative, fact::adds<"lhs", "rhs">);
inline constexpr auto sub = detail::arithmetic<"tfl.sub", false>(fact::adds<"lhs">, fact::subtracts<"rhs">);
inline constexpr auto mul =
    detail::arithmetic<"tfl.mul", true>(Trait::commutative, fact::multiplies<"lhs", "rhs">);
/// Truncates the quotient of integers.
inline constexpr auto div =
    declare<"tfl.div">(operands<"lhs", "rhs">, fact::divisor<"rhs">, detail::fused_activation,
                       Trait::elementwise, detail::plain<tf::detail::infer_division>, detail::sample_div);
/// Arithmetic that broadcasts, on plain numbers only.
inline constexpr auto floor_div = detail::division<"tfl.floor_div">();
inline constexpr auto floor_mod = detail::division<"tfl.floor_mod">();
inline constexpr auto pow = detail::binary<"tfl.pow", detail::numbers>(
    detail::sample_plain<tf::detail::sample_power, detail::numbers>,
    fact::defined_within<"lhs">(tf::detail::power_base),
    fact::defined_within<"rhs">(tf::detail::power_exponent));
inline constexpr auto squared_difference =
    detail::binary<"tfl.squared_difference", detail::numbers>(Trait::commutative);
/// Quantised operands must have one scale and zero point.
inline constexpr auto maximum = detail::extreme<"tfl.maximum">();
inline constexpr auto minimum = detail::extreme<"tfl.minimum">();
/// The sum of operands that have one shape.
inline constexpr auto add_n = declare<"tfl.add_n">(
    operands<"inputs...">, fact::adds<"inputs">, Trait::elementwise, detail::plain<tf::detail::infer_add_n>,
    detail::sample_plain<tf::detail::sample_add_n, detail::numbers>);

/// Activations. All but `elu` also take int8.
inline constexpr auto relu = detail::activation<"tfl.relu", detail::numbers>();
inline constexpr auto relu6 = detail::activation<"tfl.relu6", detail::numbers>();
inline constexpr auto relu_n1_to_1 = detail::activation<"tfl.relu_n1_to_1", detail::numbers>();
inline constexpr auto relu_0_to_1 = detail::activation<"tfl.relu_0_to_1", detail::numbers>();
inline constexpr auto leaky_relu =
    detail::activation<"tfl.leaky_relu", detail::reals>(attribute<"alpha", double>);
inline constexpr auto hard_swish = detail::activation<"tfl.hard_swish", detail::reals>();
inline constexpr auto logistic =
    detail::activation<"tfl.logistic", detail::reals>(detail::sample_fixed_range<256, -128>);
inline constexpr auto tanh =
    detail::activation<"tfl.tanh", detail::reals>(detail::sample_fixed_range<128, 0>);
/// `alpha`, which broadcasts, times what is negative.
inline constexpr auto prelu =
    declare<"tfl.prelu">(operands<"input", "alpha">, detail::new_quantization, Trait::elementwise,
                         detail::infer_arithmetic<detail::reals>, detail::sample_prelu);
/// For f32 only.
inline constexpr auto elu = detail::unary<"tfl.elu", detail::reals>();
/// With `approximate`, the form with tanh in place of erf.
inline constexpr auto gelu =
    detail::activation<"tfl.gelu", detail::reals>(attribute<"approximate", bool>(false));

/// Functions of each plain number.
inline constexpr auto abs = detail::unary<"tfl.abs", detail::numbers>();
inline constexpr auto neg = detail::unary<"tfl.neg", detail::numbers>(fact::subtracts<"x">);
inline constexpr auto sign = detail::unary<"tfl.sign", detail::numbers>(Trait::steps);
inline constexpr auto square = detail::unary<"tfl.square", detail::numbers>();
inline constexpr auto ceil = detail::unary<"tfl.ceil", detail::reals>(Trait::steps);
inline constexpr auto floor = detail::unary<"tfl.floor", detail::reals>(Trait::steps);
/// Ties go to the even neighbour.
inline constexpr auto round = detail::unary<"tfl.round", detail::reals>(Trait::steps);
/// Functions of each float.
inline constexpr auto exp = detail::unary<"tfl.exp", detail::reals>();
inline constexpr auto log = detail::unary<"tfl.log", detail::reals>(fact::positive<"x">);
inline constexpr auto sqrt = detail::unary<"tfl.sqrt", detail::reals>(fact::positive<"x">);
inline constexpr auto rsqrt = detail::unary<"tfl.rsqrt", detail::reals>(fact::positive<"x">);
inline constexpr auto sin = detail::unary<"tfl.sin", detail::reals>();
inline constexpr auto cos = detail::unary<"tfl.cos", detail::reals>();

/// Comparisons and logic, which broadcast and give booleans.
inline constexpr auto equal = detail::comparison<"tfl.equal", detail::comparables>(Trait::commutative);
inline constexpr auto not_equal =
    detail::comparison<"tfl.not_equal", detail::comparables>(Trait::commutative);
inline constexpr auto less = detail::comparison<"tfl.less", detail::numbers>();
inline constexpr auto less_equal = detail::comparison<"tfl.less_equal", detail::numbers>();
inline constexpr auto greater = detail::comparison<"tfl.greater", detail::numbers>();
inline constexpr auto greater_equal = detail::comparison<"tfl.greater_equal", detail::numbers>();
inline constexpr auto logical_and = detail::binary<"tfl.logical_and", detail::booleans>(Trait::commutative);
inline constexpr auto logical_or = detail::binary<"tfl.logical_or", detail::booleans>(Trait::commutative);
inline constexpr auto logical_not = detail::unary<"tfl.logical_not", detail::booleans>();
/// The condition is a scalar, has the shape of `x`, or is a vector that picks whole rows.
inline constexpr auto select = declare<"tfl.select">(
    operands<"condition", "x", "y">, fact::moves<"x", "y">, detail::plain<tf::detail::infer_row_select>,
    detail::sample_plain<tf::detail::sample_row_select, detail::comparables>);
/// `x` where the condition holds, and else `y`. All three broadcast.
inline constexpr auto select_v2 =
    declare<"tfl.select_v2">(operands<"condition", "x", "y">, fact::moves<"x", "y">, Trait::elementwise,
                             detail::plain<tf::detail::infer_select>,
                             detail::sample_plain<tf::detail::sample_select, detail::comparables>);

/// Converts plain numbers as `tf::Cast` does.
inline constexpr auto cast =
    declare<"tfl.cast">(operands<"input">, fact::converts<"input">, result_dtype<"output_type">,
                        Trait::elementwise, detail::infer_cast, detail::sample_cast);
/// To int8 or uint8, from f32 or from either of those.
inline constexpr auto quantize = declare<"tfl.quantize">(
    operands<"input">, fact::converts<"input">, result_dtype<"output_type">(DType::i8),
    detail::new_quantization, Trait::elementwise, detail::infer_quantize, detail::sample_quantize);
/// To f32, from int8, uint8 or f16. Weights may have a scale for each channel, so it is not elementwise.
inline constexpr auto dequantize = declare<"tfl.dequantize">(
    operands<"input">, fact::converts<"input">, detail::infer_dequantize, detail::sample_dequantize);

namespace detail {

inline Dialect elementwise_ops() {
  return Dialect(add, sub, mul, div, floor_div, floor_mod, pow, squared_difference, maximum, minimum, add_n,
                 relu, relu6, relu_n1_to_1, relu_0_to_1, leaky_relu, hard_swish, logistic, tanh, prelu, elu,
                 gelu, abs, neg, sign, square, ceil, floor, round, exp, log, sqrt, rsqrt, sin, cos, equal,
                 not_equal, less, less_equal, greater, greater_equal, logical_and, logical_or, logical_not,
                 select, select_v2, cast, quantize, dequantize);
}

}  // namespace detail
}  // namespace graft::tfl
