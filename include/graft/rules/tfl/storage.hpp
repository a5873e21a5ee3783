// Phrases that take a lowering from quantised values to plain integers and back, and the rules that cancel
// the casts between two lowered ops.
#pragma once

#include "graft/dialect/quant.hpp"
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

/// The plain integers of a quantised value. Any other value stays as it is.
inline constexpr auto stored =
    function<"stored">([](Builder& builder, Value value) { return reinterpreted(builder, value, {}); });

inline constexpr auto quantized_like =
    function<"quantized_like">([](Builder& builder, Value model, Value value) {
      return reinterpreted(builder, value, model.type().quantization());
    });

// clang-format off
/// Gives plain integers the quantisation of the value being replaced, if that has one.
inline constexpr auto like_result = phrase<"like_result">(x)(quantized_like(result, x));

inline constexpr auto storage_casts = rule_table(
    rule<"join-storage-casts">(quant::scast(quant::scast(x)) >> like_result(x)));
// clang-format on

}  // namespace graft::rules::detail
