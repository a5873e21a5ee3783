// Kernels for TOSA's Fourier transforms.
#pragma once

#include "graft/dialect/tosa/fft.hpp"
#include "graft/kernels/common/copy.hpp"
#include "graft/kernels/common/fourier.hpp"

namespace graft::tosa::detail {

/// Both results, which may leave out the last columns.
inline Tensors transform_planes(const Call& call, const Tensor& planes, bool inverse) {
  const Type& type = call.result_type();
  const Tensor spectrum = graft::detail::slice(
      graft::detail::fourier_transform(planes, 2, inverse, 1, call.runtime()), {0, 0, 0}, type.shape());
  return {graft::detail::complex_part(spectrum, 0).cast(type.dtype()),
          graft::detail::complex_part(spectrum, 1).cast(type.dtype())};
}

inline Tensors run_fft2d(const Call& call) {
  const Tensor planes = graft::detail::complex_from_parts(call.operand(0), call.operand(1));
  return transform_planes(call, planes, call.attr<bool>("inverse"));
}

inline Tensors run_rfft2d(const Call& call) { return transform_planes(call, call.operand(0), false); }

inline Kernels fft_kernels() { return {{fft2d, run_fft2d}, {rfft2d, run_rfft2d}}; }

}  // namespace graft::tosa::detail
