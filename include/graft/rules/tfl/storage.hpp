// Phrases that take a lowering from quantised values to plain integers and back, and the rules that cancel
// the casts between two lowered ops.
#pragma once

#include "graft/dialect/tfl.hpp"
#include "graft/rules/common.hpp"

namespace graft::rules::detail {

inline Value reinterpreted(Builder& builder, Value value, const Quantization& quantization) {
  if (value.type().quantization() == quantization) {
    return value;
  }
  if (const Tensor* elements = value.constant()) {
    return builder.constant(elements->with(quantization));
  }
  return quant::scast(builder, value, attr<"quantization"> = quantization);
}

inline bool is_unsigned_level(const Type& type) { return type.dtype() == DType::u8 && type.is_quantized(); }

/// The type in which rules hold a value. They see uint8 as int8, with everything 128 lower.
inline Type signed_view(const Type& type) {
  return is_unsigned_level(type) ? tfl::detail::with_other_sign(type) : type;
}

/// The same numbers in the other kind of byte.
inline Value with_other_sign(Builder& builder, Value value) {
  const Type type = tfl::detail::with_other_sign(value.type());
  if (const Tensor* elements = value.constant()) {
    Tensor flipped = Tensor::from_bytes(type, elements->dense().bytes());
    for (std::byte& bits : flipped.mutable_bytes()) {
      bits ^= std::byte{0x80};
    }
    return builder.constant(std::move(flipped));
  }
  return tfl::quantize(builder, value, attr<"output_type"> = type.dtype(),
                       attr<"quantization"> = type.quantization());
}

/// The plain integers of a quantised value, as they are stored. Any other value stays as it is.
inline constexpr auto bits_of =
    function<"bits_of">([](Builder& builder, Value value) { return reinterpreted(builder, value, {}); });

/// Undoes `bits_of`.
inline constexpr auto quantized_like =
    function<"quantized_like">([](Builder& builder, Value model, Value value) {
      return reinterpreted(builder, value, model.type().quantization());
    });

/// As `bits_of`, but uint8 becomes int8, so that one rule serves both.
inline constexpr auto stored = function<"stored">([](Builder& builder, Value value) {
  return reinterpreted(builder, is_unsigned_level(value.type()) ? with_other_sign(builder, value) : value,
                       {});
});

/// Undoes `stored`.
inline constexpr auto restored_like =
    function<"restored_like">([](Builder& builder, Value model, Value value) {
      const Value seen = reinterpreted(builder, value, signed_view(model.type()).quantization());
      return is_unsigned_level(model.type()) ? with_other_sign(builder, seen) : seen;
    });

/// The element type, the quantisation and the zero point of `stored(v)`.
inline constexpr auto level_quantization = function<"level_quantization">(
    [](Value v) -> Quantization { return signed_view(v.type()).quantization(); });
inline constexpr auto level_type =
    function<"level_type">([](Value v) { return signed_view(v.type()).dtype(); });
inline constexpr auto zero_level =
    function<"zero_level">([](Value v) { return signed_view(v.type()).quantization().zero_point(); });

/// Whether two values store the same numbers, as int8 and as uint8.
inline constexpr auto differ_in_sign = function<"differ_in_sign">([](Value left, Value right) {
  return left.dtype() != right.dtype() && left.type().is_quantized() &&
         signed_view(left.type()).without_shape() == signed_view(right.type()).without_shape();
});

// clang-format off
/// Gives plain integers the quantisation of the value being replaced, if that has one.
inline constexpr auto like_result = phrase<"like_result">(x)(restored_like(result, x));

inline constexpr auto storage_casts = rule_table(
    rule<"join-storage-casts">(quant::scast(quant::scast(x)) >> quantized_like(result, x)).lasting(1),
    rule<"join-sign-changes">(tfl::quantize(tfl::quantize(x).as(y))
        >> if_else(dtype_of(x) == dtype_of(result) && quantization_of(x) == quantization_of(result), x,
                   like(result)(x)))
        .when(is_quantized(x) && (differ_in_sign(x, y) || differ_in_sign(y, result)))
        .priority(1),
    rule<"drop-stats">(quantfork::stats(x) >> x));
// clang-format on

}  // namespace graft::rules::detail
