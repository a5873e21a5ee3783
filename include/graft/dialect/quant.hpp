// The one op that crosses between quantised values and the plain integers that store them.
#pragma once

#include "graft/pattern/declare.hpp"

namespace graft::quant {
namespace detail {

inline Type infer_scast(const Signature& op) {
  return op.type(0).with(op.attr<Quantization>("quantization"));
}

inline void sample_scast(Sampler& sampler) {
  const auto draw = [&] {
    return sampler.one_in(2) ? Quantization()
                             : Quantization(sampler.pick({1.0, 0.25}), sampler.integer(0, 2));
  };
  sampler.operand(0, Type(DType::i8, sampler.shape()).with(draw()));
  sampler.attr<Quantization>("quantization", draw());
}

}  // namespace detail

/// The same bytes under another quantisation, or none.
inline constexpr auto scast =
    declare<"quant.scast">(operands<"input">, result_quantization<"quantization">, Trait::copies,
                           detail::infer_scast, detail::sample_scast);

}  // namespace graft::quant
