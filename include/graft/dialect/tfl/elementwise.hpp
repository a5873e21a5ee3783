// TFLite's elementwise ops, and those that quantise and dequantise.
#pragma once

#include "graft/dialect/tf/math.hpp"
#include "graft/dialect/tfl/common.hpp"

namespace graft::tfl {
namespace detail {

template <const DTypes& Allowed, const DTypes& Stored = levels>
Type infer_activation(const Signature& op) {
  check_computed(op, 0, Allowed, Stored);
  return requantized(op, op.type(0));
}

template <const DTypes& Allowed, const DTypes& Stored = levels>
void sample_activation(Sampler& draw) {
  const Type input = draw.operand(0, draw_elements(draw, Allowed, draw.shape(), Stored));
  if (draw.one_in(3)) {
    draw.attr<Quantization>("quantization", input.quantization());
  } else {
    draw_result(draw, input);
  }
}

/// The quantisation of a result whose range is fixed: that of int8, or the same for uint8, or 2^-15.
inline Quantization fixed_range(const Type& input, double steps, std::int64_t zero_point) {
  if (!input.is_quantized()) {
    return {};
  }
  return input.dtype() == DType::i16
             ? Quantization(0x1p-15, 0)
             : Quantization(1 / steps, zero_point + (input.dtype() == DType::u8 ? 128 : 0));
}

/// For an op whose int8 result has the scale 1 / `Steps`.
template <int Steps, int ZeroPoint, const DTypes& Stored = levels>
void sample_fixed_range(Sampler& draw) {
  Type proposed = draw_elements(draw, reals, draw.shape(1), Stored);
  if (proposed.is_quantized() && draw.one_in(4)) {
    proposed = proposed.with(Quantization(draw.pick({0x1p-3, 0x1p-4}) / fineness(proposed.dtype()), 0));
  }
  draw.attr<Quantization>("quantization", fixed_range(draw.operand(0, proposed), Steps, ZeroPoint));
}

template <const DTypes& Allowed, const DTypes& Stored = levels>
Type infer_arithmetic(const Signature& op) {
  check_pair(op, Allowed, Stored);
  return requantized(op, tfd::broadcast_operands(op, op.type(0)));
}

/// Draws two operands that broadcast, and gives their types.
inline std::pair<Type, Type> draw_operands(Sampler& draw, DTypes allowed, DTypes stored = levels) {
  const std::size_t first = draw.is_free(0) && (!draw.is_free(1) || draw.one_in(3)) ? 1 : 0;
  Type type = draw.operand(first, draw_elements(draw, allowed, draw.shape(), stored));
  Type other = draw.operand(1 - first, draw_partner(draw, type));
  return {std::move(type), std::move(other)};
}

inline void sample_sum(Sampler& draw) {
  draw_activation(draw);
  if (draw.wanted() == nullptr && draw.one_in(8)) {
    const Type coarse = Type(DType::i16, draw.shape()).with(Quantization(0x1p-12, 0));
    const std::size_t first = draw.one_in(2) ? 1 : 0;
    draw.operand(first, coarse);
    draw.operand(1 - first, coarse.with(Quantization(draw.pick({0x1p-12, 0x1p-13, 0x1p-15}), 0)));
    draw.attr<Quantization>("quantization", coarse.quantization());
    return;
  }
  draw_result(draw, draw_operands(draw, numbers).first, 2);
}

template <const DTypes& Stored>
void sample_product(Sampler& draw) {
  const auto [type, other] = draw_operands(draw, numbers, Stored);
  draw_result(draw, type,
              other.is_quantized() ? 100 * fineness(other.dtype()) * other.quantization().scale() : 1);
}

inline void sample_mul(Sampler& draw) {
  sample_product<levels>(draw);
  draw_activation(draw);
}

inline Type infer_div(const Signature& op) {
  return op.type(0).is_quantized() ? infer_arithmetic<numbers>(op)
                                   : requantized(op, plain<tfd::infer_division>(op));
}

inline void sample_div(Sampler& draw) {
  draw_activation(draw);
  const Type drawn = draw_elements(draw, numbers, draw.shape());
  if (!drawn.is_quantized()) {
    sample_plain<tfd::sample_division, numbers>(draw);
    return;
  }
  const Type dividend = draw.operand(0, drawn);
  draw.operand(1, draw_partner(draw, dividend));
  draw_result(draw, dividend);
}

/// The slopes of int16 are int8, as weights are.
inline Type infer_prelu(const Signature& op) {
  if (op.dtype(0) != DType::i16 || op.dtype(1) != DType::i8) {
    return infer_arithmetic<reals>(op);
  }
  check_computed(op, 0, reals);
  check_computed(op, 1, reals);
  return requantized(op, tfd::broadcast_operands(op, op.type(0)));
}

inline void sample_prelu(Sampler& draw) {
  const Type input = draw.operand(0, draw_elements(draw, reals, draw.shape(1)));
  const Type alpha(input.dtype() == DType::i16 ? DType::i8 : input.dtype(), draw.related(input.shape()));
  draw.operand(1, input.is_quantized() ? alpha.with(draw_quantization(draw, 0.003, alpha.dtype())) : alpha);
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

template <const DTypes& Allowed>
Type infer_comparison(const Signature& op) {
  check_pair(op, Allowed);
  if (op.dtype(0) == DType::i16) {
    check_same_quantization(op, 0, 1);  // TFLite's versions differ in what they make of two scales.
  }
  return tfd::broadcast_operands(op, op.type(0)).with(DType::boolean);
}

template <const DTypes& Allowed>
void sample_comparison(Sampler& draw) {
  const Type type = draw.operand(0, draw_elements(draw, Allowed, draw.shape()));
  const bool is_alike = type.dtype() == DType::i16 || draw.one_in(2);
  draw.operand(1, is_alike ? type.with(draw.related(type.shape())) : draw_partner(draw, type));
}

template <auto Infer>
Type infer_choice(const Signature& op) {
  check_same_quantization(op, 1, 2);
  return moving<Infer>(op);
}

inline void check_stored_as(const Type& type, DTypes stored) {
  if (!stored.contains(type.dtype())) {
    decline("only ", stored, " is supported, not ", type.element());
  }
}

inline Type infer_quantize(const Signature& op) {
  check_scheme(op, 0);
  const bool is_real = !op.type(0).is_quantized();
  if (is_real) {
    op.require_dtype(0, reals);
  }
  const auto& quantization = op.attr<Quantization>("quantization");
  require(!quantization.empty(), "the result must be quantised");
  const Type result = op.type(0).with(op.attr<DType>("output_type")).with(quantization);
  check_stored_as(result, is_real ? levels : levels | DType::i32);
  return relabelled(op, result);
}

/// Here int16 may have a zero point too.
inline Type draw_levels(Sampler& draw, const Shape& shape) {
  const DType dtype = draw.pick({DType::i8, DType::i8, DType::u8, DType::i16});
  const Quantization drawn = draw_quantization(draw, 0.02 / fineness(dtype), dtype);
  const bool is_shifted = dtype == DType::i16 && draw.one_in(3);
  return Type(dtype, shape).with(is_shifted ? Quantization(drawn.scale(), draw.pick({-32768, 300})) : drawn);
}

inline void sample_quantize(Sampler& draw) {
  const Type real(DType::f32, draw.shape());
  const Type stored = draw_levels(draw, real.shape());
  draw.operand(0, draw.one_in(2) ? stored : real);
  const Type* wanted = draw.wanted();
  Type drawn = draw.one_in(4) ? stored : draw_levels(draw, {});
  if (bytes.contains(stored.dtype()) && draw.one_in(3)) {
    drawn = with_other_sign(stored);
  }
  const Type result = wanted != nullptr && wanted->is_quantized() ? *wanted : drawn;
  draw.attr<DType>("output_type", result.dtype());
  draw.attr<Quantization>("quantization", result.quantization());
}

inline Type infer_dequantize(const Signature& op) {
  if (op.type(0).is_quantized()) {
    check_stored_as(op.type(0), levels);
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
  draw.operand(0, draw.one_in(4) ? half : draw_levels(draw, half.shape()));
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
template <Name N, const DTypes& Allowed, const DTypes& Stored = levels>
constexpr auto activation(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<"x">, new_quantization, Trait::elementwise, infer_activation<Allowed, Stored>,
                    sample_activation<Allowed, Stored>, more...);
}

template <Name N>
constexpr auto arithmetic(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<"lhs", "rhs">, fused_activation, new_quantization, Trait::elementwise, more...);
}

template <Name N>
constexpr auto sum_or_difference(graft::detail::DeclarationPart auto... more) {
  return arithmetic<N>(attribute<"pot_scale_int16", bool>(false), tfd::or_complex<infer_arithmetic<numbers>>,
                       sample_sum, more...);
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
  return declare<N>(operands<"lhs", "rhs">, Trait::elementwise | traits, infer_comparison<Allowed>,
                    sample_comparison<Allowed>);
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

/// These broadcast, and may have a fused activation. With `pot_scale_int16`, int16 terms whose scales are all
/// powers of two are rounded one by one.
inline constexpr auto add =
    detail::sum_or_difference<"tfl.add">(Trait::commutative, fact::adds<"lhs", "rhs">);
inline constexpr auto sub = detail::sum_or_difference<"tfl.sub">(fact::adds<"lhs">, fact::subtracts<"rhs">);
/// It broadcasts, and may have a fused activation.
inline constexpr auto mul =
    detail::arithmetic<"tfl.mul">(tf::detail::or_complex<detail::infer_arithmetic<detail::numbers>>,
                                  detail::sample_mul, Trait::commutative, fact::multiplies<"lhs", "rhs">);
/// Truncates the quotient of plain integers.
inline constexpr auto div =
    detail::arithmetic<"tfl.div">(fact::divisor<"rhs">, detail::infer_div, detail::sample_div);
/// It broadcasts. Quantised operands are bytes.
inline constexpr auto squared_difference = declare<"tfl.squared_difference">(
    operands<"lhs", "rhs">, detail::new_quantization, Trait::elementwise | Trait::commutative,
    detail::infer_arithmetic<detail::numbers, detail::bytes>, detail::sample_product<detail::bytes>);
/// Arithmetic that broadcasts, on plain numbers only.
inline constexpr auto floor_div = detail::division<"tfl.floor_div">();
inline constexpr auto floor_mod = detail::division<"tfl.floor_mod">();
inline constexpr auto pow = detail::binary<"tfl.pow", detail::numbers>(
    detail::sample_plain<tf::detail::sample_power, detail::numbers>,
    fact::defined_within<"lhs">(tf::detail::power_base),
    fact::defined_within<"rhs">(tf::detail::power_exponent));
/// Quantised operands must have one scale and zero point.
inline constexpr auto maximum = detail::extreme<"tfl.maximum">();
inline constexpr auto minimum = detail::extreme<"tfl.minimum">();
/// The sum of operands that have one shape.
inline constexpr auto add_n = declare<"tfl.add_n">(
    operands<"inputs...">, fact::adds<"inputs">, Trait::elementwise, detail::plain<tf::detail::infer_add_n>,
    detail::sample_plain<tf::detail::sample_add_n, detail::numbers>);

/// Activations, of plain or quantised numbers.
inline constexpr auto relu = detail::activation<"tfl.relu", detail::numbers>();
inline constexpr auto relu6 = detail::activation<"tfl.relu6", detail::numbers>();
inline constexpr auto relu_n1_to_1 = detail::activation<"tfl.relu_n1_to_1", detail::numbers>();
inline constexpr auto relu_0_to_1 = detail::activation<"tfl.relu_0_to_1", detail::numbers>();
inline constexpr auto leaky_relu =
    detail::activation<"tfl.leaky_relu", detail::reals>(attribute<"alpha", double>);
inline constexpr auto hard_swish = detail::activation<"tfl.hard_swish", detail::reals, detail::bytes>();
inline constexpr auto logistic =
    detail::activation<"tfl.logistic", detail::reals>(detail::sample_fixed_range<256, -128>);
inline constexpr auto tanh =
    detail::activation<"tfl.tanh", detail::reals>(detail::sample_fixed_range<128, 0>);
/// `alpha`, which broadcasts, times what is negative.
inline constexpr auto prelu =
    declare<"tfl.prelu">(operands<"input", "alpha">, detail::new_quantization, Trait::elementwise,
                         detail::infer_prelu, detail::sample_prelu);
/// Quantised operands are bytes.
inline constexpr auto elu = detail::activation<"tfl.elu", detail::reals, detail::bytes>();
/// With `approximate`, the form with tanh in place of erf.
inline constexpr auto gelu =
    detail::activation<"tfl.gelu", detail::reals>(attribute<"approximate", bool>(false));

/// Functions of each plain number.
inline constexpr auto neg = detail::unary<"tfl.neg", detail::numbers>(fact::subtracts<"x">);
inline constexpr auto sign = detail::unary<"tfl.sign", detail::numbers>(Trait::steps);
inline constexpr auto square = detail::unary<"tfl.square", detail::numbers>();
inline constexpr auto ceil = detail::unary<"tfl.ceil", detail::reals>(Trait::steps);
inline constexpr auto floor = detail::unary<"tfl.floor", detail::reals>(Trait::steps);
/// Ties go to the even neighbour.
inline constexpr auto round = detail::unary<"tfl.round", detail::reals>(Trait::steps);
/// Functions of each plain or quantised number.
inline constexpr auto abs = detail::activation<"tfl.abs", detail::numbers>();
inline constexpr auto exp = detail::activation<"tfl.exp", detail::reals>();
inline constexpr auto log = detail::activation<"tfl.log", detail::reals>(fact::positive<"x">);
inline constexpr auto sqrt = detail::activation<"tfl.sqrt", detail::reals>(fact::positive<"x">);
inline constexpr auto rsqrt = detail::activation<"tfl.rsqrt", detail::reals>(fact::positive<"x">);
/// Functions of each float.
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
inline constexpr auto select = declare<"tfl.select">(operands<"condition", "x", "y">, fact::moves<"x", "y">,
                                                     detail::infer_choice<tf::detail::infer_row_select>,
                                                     detail::sample_moving<tf::detail::sample_row_select>);
/// `x` where the condition holds, and else `y`. All three broadcast.
inline constexpr auto select_v2 = declare<"tfl.select_v2">(
    operands<"condition", "x", "y">, fact::moves<"x", "y">, Trait::elementwise,
    detail::infer_choice<tf::detail::infer_select>, detail::sample_moving<tf::detail::sample_select>);

/// Converts plain numbers as `tf::Cast` does.
inline constexpr auto cast =
    declare<"tfl.cast">(operands<"input">, fact::converts<"input">, result_dtype<"output_type">,
                        Trait::elementwise, detail::infer_cast, detail::sample_cast);
/// To int8, uint8 or int16 from f32; or among those and int32.
inline constexpr auto quantize = declare<"tfl.quantize">(
    operands<"input">, fact::converts<"input">, result_dtype<"output_type">(DType::i8),
    detail::new_quantization, Trait::elementwise, detail::infer_quantize, detail::sample_quantize);
/// To f32, from int8, uint8, int16 or f16. Weights may have a scale for each channel, so it is not
/// elementwise.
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
