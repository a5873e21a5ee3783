// The op that crosses between quantised values and the plain integers that store them, and the op that notes
// a range for the quantiser.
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

namespace graft::quantfork {
namespace detail {

inline Type infer_stats(const Signature& op) {
  op.require_dtype(0, dtypes::floats);
  const auto& ends = op.attr<Tensor>("layerStats");
  require(
      ends.size() == 2 && dtypes::floats.contains(ends.dtype()) && ends.at<double>(0) <= ends.at<double>(1),
      "attribute 'layerStats' must be a least and a largest number, but is ", ends);
  return op.type(0);
}

inline void sample_stats(Sampler& sampler) {
  sampler.operand(0, Type(sampler.dtype(dtypes::floats), sampler.shape()));
  sampler.attr<Tensor>("layerStats", Tensor::of<float>({2}, {sampler.pick({-1.0F, 0.0F}), 2.0F}));
}

}  // namespace detail

/// Gives its operand. `layerStats` holds the two ends of the range that it should be quantised to.
inline constexpr auto stats = declare<"quantfork.stats">(operands<"arg">, attribute<"layerStats", Tensor>,
                                                         detail::infer_stats, detail::sample_stats);

}  // namespace graft::quantfork
