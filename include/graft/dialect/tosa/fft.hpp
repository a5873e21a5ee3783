// TOSA's Fourier transforms, from its `fft` extension. They give the real parts, then the imaginary ones.
#pragma once

#include "graft/dialect/tosa/nn.hpp"

namespace graft::tosa {
namespace detail {

inline Types infer_fft2d(const Signature& op) {
  check_dtype(op, 0, floats);
  const Type real(op.dtype(0), sizes_of(op, 0, 3));
  check_type(op, 1, real);
  const Type both = merge(real, op.type(1)).value_or(real);
  return {both, both};
}

inline Types infer_rfft2d(const Signature& op) {
  check_dtype(op, 0, floats);
  Shape shape = sizes_of(op, 0, 3);
  require(shape[2] != 0, "an empty axis has no spectrum");
  shape[2] = shape[2] == dynamic ? dynamic : (shape[2] / 2) + 1;
  const Type half(op.dtype(0), std::move(shape));
  return {half, half};
}

template <std::size_t Operands>
void sample_fft(Sampler& sampler) {
  const Type planes(DType::f32, {sampler.integer(1, 2), sampler.pick({1, 2, 4}), sampler.pick({1, 2, 4, 8})});
  for (std::size_t i = 0; i < Operands; ++i) {
    sampler.operand(i, planes);
  }
}

}  // namespace detail

/// Transforms each plane of [N, H, W]. The inverse does not divide by their size.
inline constexpr auto fft2d =
    declare<"tosa.fft2d">(operands<"input_real", "input_imag">, attribute<"inverse", bool>,
                          detail::local_bound, detail::infer_fft2d, detail::sample_fft<2>);

/// The first W / 2 + 1 columns of the transform of real planes.
inline constexpr auto rfft2d = declare<"tosa.rfft2d">(operands<"input_real">, detail::local_bound,
                                                      detail::infer_rfft2d, detail::sample_fft<1>);

namespace detail {

inline Dialect fft_ops() { return Dialect(fft2d, rfft2d); }

}  // namespace detail
}  // namespace graft::tosa
