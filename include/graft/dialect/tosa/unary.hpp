// TOSA's elementwise ops of one tensor, casts and rescaling among them.
#pragma once

#include "graft/dialect/tosa/common.hpp"

namespace graft::tosa {
namespace detail {

template <const DTypes& Allowed>
Type infer_unary(const Signature& op) {
  check_dtype(op, 0, Allowed);
  return op.type(0);
}

template <const DTypes& Allowed>
void sample_unary(Sampler& sampler) {
  sampler.operand(0, Type(sampler.dtype(Allowed), sample_shape(sampler)));
}

template <Name N, const DTypes& Allowed, Name Operand = "input1">
constexpr auto unary(graft::detail::DeclarationPart auto... more) {
  return declare<N>(operands<Operand>, Trait::elementwise, &infer_unary<Allowed>, &sample_unary<Allowed>,
                    more...);
}

inline Type infer_identity(const Signature& op) {
  check_dtype(op, 0, anything | DType::i48);
  return op.type(0);
}

inline Type infer_negate(const Signature& op) {
  check_dtype(op, 0, numbers);
  check_single(op, 1, op.dtype(0));
  check_single(op, 2, op.dtype(0));
  return op.type(0);
}

inline void sample_negate(Sampler& sampler) {
  const DType dtype = sampler.operand(0, Type(sampler.dtype(numbers), sample_shape(sampler))).dtype();
  for (const std::size_t zero_point : {1U, 2U}) {
    sampler.ints(zero_point, {dtype == DType::i8 ? sampler.integer(0, 3) : 0}, dtype);
  }
}

inline void complete_zero_points(Builder& builder, Draft& draft) {
  complete_single(builder, draft, 1, draft.operands[0].dtype());
  complete_single(builder, draft, 2, draft.operands[0].dtype());
}

inline Type infer_clamp(const Signature& op) {
  check_dtype(op, 0, numbers);
  check_nan_mode(op);
  const double low = op.attr<double>("min_val");
  const double high = op.attr<double>("max_val");
  require(low <= high, "the bounds ", low, " and ", high, " are not in order");
  if (integers.contains(op.dtype(0))) {
    const Range range = integer_range(op.dtype(0));
    require(range.low <= low && high <= range.high && low == std::floor(low) && high == std::floor(high),
            "the bounds ", low, " and ", high, " must be values of ", op.dtype(0));
  }
  return op.type(0);
}

/// Lets a rule write an open end as infinity, whatever the type.
inline void complete_clamp(Builder& /*builder*/, Draft& draft) {
  const DType dtype = draft.operands[0].dtype();
  const double* given_low = drafted<double>(draft, "min_val");
  const double* given_high = drafted<double>(draft, "max_val");
  if (integers.contains(dtype) && given_low != nullptr && given_high != nullptr) {
    const double low = std::max(*given_low, integer_range(dtype).low);
    const double high = std::min(*given_high, integer_range(dtype).high);
    draft.attributes.push_back({"min_val", low});
    draft.attributes.push_back({"max_val", high});
  }
}

inline void sample_clamp(Sampler& sampler) {
  const Type input = sampler.operand(0, Type(sampler.dtype(numbers), sample_shape(sampler)));
  const std::int64_t lowest = sampler.integer(input.dtype() == DType::u8 ? 0 : -4, 4);
  const double low = sampler.attr<double>("min_val", static_cast<double>(lowest));
  sampler.attr<double>("max_val", low + static_cast<double>(sampler.integer(0, 6)));
  sample_nan_mode(sampler);
}

inline Type infer_cast(const Signature& op) {
  check_dtype(op, 0, anything);
  const DType to = op.attr<DType>("to");
  refuse_f64(to);
  // TOSA has no cast to i48, but that of a constant bias is folded.
  if (!(anything | DType::i48).contains(to)) {
    decline("TOSA cannot cast to ", to);
  }
  return op.type(0).with(to);
}

inline void sample_cast(Sampler& sampler) {
  const DType from = sampler.pick(
      {DType::f32, DType::i32, DType::boolean, DType::i8, DType::u8, DType::i16, DType::i64, DType::f16});
  sampler.operand(0, Type(from, sample_shape(sampler)));
  sampler.attr<DType>("to", sampler.dtype(anything));
}

inline Type infer_table(const Signature& op) {
  check_dtype(op, 0, DType::i8 | DType::i16);
  const bool direct = op.dtype(0) == DType::i8;
  check_type(op, 1, Type(op.dtype(0), {direct ? 256 : 513}));
  return op.type(0).with(direct ? DType::i8 : DType::i32);
}

inline void sample_table(Sampler& sampler) {
  const DType dtype =
      sampler.operand(0, Type(sampler.dtype(DType::i8 | DType::i16), sample_shape(sampler))).dtype();
  sampler.operand(1, Type(dtype, {dtype == DType::i8 ? 256 : 513}), Range{-128, 127});
}

inline void check_rescale_modes(const Signature& op) {
  const Text& rounding = op.attr<Text>("rounding_mode");
  if (rounding != "SINGLE_ROUND" && rounding != "DOUBLE_ROUND" && rounding != "INEXACT_ROUND") {
    fail("there is no rounding mode ", graft::detail::quote(rounding));
  }
  require(op.attr<bool>("scale32") || rounding != "DOUBLE_ROUND", "double rounding needs scale32");
  require(!op.attr<bool>("scale32") || op.dtype(0) != DType::i48, "i48 cannot be rescaled with scale32");
  const bool from_unsigned = op.attr<bool>("input_unsigned");
  const bool to_unsigned = op.attr<bool>("output_unsigned");
  require(!(from_unsigned && to_unsigned), "the input and the output cannot both be unsigned");
  require(!(from_unsigned || to_unsigned) ||
              std::max(byte_width(op.dtype(0)), byte_width(op.attr<DType>("to"))) <= 2,
          "unsigned values can only be rescaled between 8 and 16 bits");
}

inline Type infer_rescale(const Signature& op) {
  check_dtype(op, 0, integers | DType::i48);
  const DType to = op.attr<DType>("to");
  require(integers.contains(to), "the result must be ", integers, ", but is ", to);
  check_rescale_modes(op);
  std::int64_t channels = 1;
  if (op.attr<bool>("per_channel")) {
    op.require_rank(0, 1, limits::rank);
    channels = op.type(0).is_ranked() ? op.shape(0).back() : dynamic;
  }
  check_type(op, 1, Type(op.attr<bool>("scale32") ? DType::i32 : DType::i16, {channels}));
  check_type(op, 2, Type(DType::i8, {channels}));
  check_single(op, 3, op.dtype(0));
  check_single(op, 4, to);
  return op.type(0).with(to);
}

inline void complete_rescale(Builder& builder, Draft& draft) {
  const DType* to = drafted<DType>(draft, "to");
  if (to == nullptr) {
    fail("attribute 'to' is missing");
  }
  draft.operands[1] = with_rank(builder, draft.operands[1], 1);
  draft.operands[2] = with_rank(builder, draft.operands[2], 1);
  complete_single(builder, draft, 3, draft.operands[0].dtype());
  complete_single(builder, draft, 4, *to);
}

inline void sample_rescale(Sampler& sampler) {
  const DTypes allowed = DType::i8 | DType::i16 | DType::i32;
  const Type input = sampler.operand(0, Type(sampler.dtype(allowed), sampler.shape(1)), Range{-128, 127});
  const std::int64_t channels = sampler.attr<bool>("per_channel", sampler.one_in(2)) ? input.dim(-1) : 1;
  sampler.ints(1, sampler.integers(channels, 1 << 30, INT32_MAX));
  sampler.ints(2, sampler.integers(channels, 28, 36), DType::i8);
  const DType to = sampler.attr<DType>("to", sampler.dtype(allowed));
  sampler.ints(3, {input.dtype() == DType::i8 ? sampler.integer(-3, 3) : 0}, input.dtype());
  sampler.ints(4, {to == DType::i8 ? sampler.integer(-3, 3) : 0}, to);
  sampler.attr<bool>("scale32", true);
  sampler.attr<Text>("rounding_mode", sampler.pick({"SINGLE_ROUND", "DOUBLE_ROUND"}));
  sampler.attr<bool>("input_unsigned", false);
  sampler.attr<bool>("output_unsigned", false);
}

}  // namespace detail

/// Functions of each element, whose type they keep.
inline constexpr auto ceil = detail::unary<"tosa.ceil", detail::floats>(Trait::steps);
inline constexpr auto cos = detail::unary<"tosa.cos", detail::floats>();
inline constexpr auto exp = detail::unary<"tosa.exp", detail::floats>();
inline constexpr auto floor = detail::unary<"tosa.floor", detail::floats>(Trait::steps);
inline constexpr auto log = detail::unary<"tosa.log", detail::floats>(fact::positive<"input1">);
inline constexpr auto reciprocal = detail::unary<"tosa.reciprocal", detail::floats>(fact::divisor<"input1">);
inline constexpr auto rsqrt = detail::unary<"tosa.rsqrt", detail::floats>(fact::positive<"input1">);
inline constexpr auto sin = detail::unary<"tosa.sin", detail::floats>();
inline constexpr auto erf = detail::unary<"tosa.erf", detail::floats, "input">();
inline constexpr auto sigmoid = detail::unary<"tosa.sigmoid", detail::floats, "input">();
inline constexpr auto tanh = detail::unary<"tosa.tanh", detail::floats, "input">();
inline constexpr auto abs = detail::unary<"tosa.abs", detail::numbers>(Trait::grows);
inline constexpr auto bitwise_not = detail::unary<"tosa.bitwise_not", detail::integers>(Trait::signless);
inline constexpr auto clz = detail::unary<"tosa.clz", detail::integers>(Trait::counts_bits);
inline constexpr auto logical_not = detail::unary<"tosa.logical_not", detail::booleans>();
inline constexpr auto identity =
    declare<"tosa.identity">(operands<"input1">, Trait::elementwise | Trait::copies | Trait::signless,
                             detail::infer_identity, &detail::sample_unary<detail::anything>);

/// Saturates in i8 and i16.
inline constexpr auto negate =
    declare<"tosa.negate">(operands<"input1", "input1_zp?", "output_zp?">, fact::subtracts<"input1">,
                           Trait::elementwise | Trait::grows, detail::infer_negate,
                           detail::complete_zero_points, detail::sample_negate);

/// Holds elements between two bounds. The builder takes infinity for the end of any type.
inline constexpr auto clamp = declare<"tosa.clamp">(
    operands<"input">, attribute<"min_val", double>, attribute<"max_val", double>, detail::nan_mode,
    Trait::elementwise, detail::infer_clamp, detail::complete_clamp, detail::sample_clamp);

/// Floats round to the nearest even integer and saturate; integers wrap.
inline constexpr auto cast =
    declare<"tosa.cast">(operands<"input">, fact::converts<"input">, result_dtype<"to">, Trait::elementwise,
                         detail::infer_cast, detail::sample_cast);

/// Looks i8 up in 256 entries, or interpolates i16 between 513 to give i32.
inline constexpr auto table = declare<"tosa.table">(operands<"input1", "table">, Trait::looks_up,
                                                    detail::infer_table, detail::sample_table);

/// Multiplies integers by `multiplier / 2^shift`, between two zero points, and saturates.
inline constexpr auto rescale = declare<"tosa.rescale">(
    operands<"input", "multiplier", "shift", "input_zp?", "output_zp?">, attribute<"scale32", bool>(true),
    attribute<"rounding_mode", Text>.among(texts<"SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND">)(
        "SINGLE_ROUND"),
    attribute<"per_channel", bool>(false), attribute<"input_unsigned", bool>(false),
    attribute<"output_unsigned", bool>(false), result_dtype<"to">, Trait::counts_bits | Trait::by_channel,
    detail::infer_rescale, detail::complete_rescale, detail::sample_rescale);

namespace detail {

inline Dialect unary_ops() {
  return Dialect(ceil, cos, exp, floor, log, reciprocal, rsqrt, sin, erf, sigmoid, tanh, abs, bitwise_not,
                 clz, logical_not, identity, negate, clamp, cast, table, rescale);
}

}  // namespace detail
}  // namespace graft::tosa
