// Kernels for TensorFlow's ops on complex numbers.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>

#include "graft/dialect/tf/signal.hpp"
#include "graft/kernels/common/copy.hpp"
#include "graft/kernels/common/fourier.hpp"
#include "graft/kernels/tf/elementwise.hpp"

namespace graft::tf::detail {

using graft::detail::complex_part;
using Number = std::complex<double>;

inline Tensor spread_operand(const Call& call, std::size_t i) {
  return graft::detail::broadcast_to(call.operand(i), call.result_type().shape());
}

/// With one operand, `function` gets each element twice. A result that is not complex is the real part.
inline Tensor map_complex(const Call& call, Number (*function)(Number, Number)) {
  graft::detail::Complexes left = graft::detail::complexes_of(spread_operand(call, 0));
  const auto right = graft::detail::complexes_of(spread_operand(call, call.operands().size() - 1));
  std::transform(left.begin(), left.end(), right.begin(), left.begin(), function);
  const Tensor result = graft::detail::complex_tensor(call.result_type().shape(), left);
  return call.result_type().dtype() == DType::complex64 ? result : complex_part(result, 0);
}

template <Number (*Function)(Number, Number)>
Tensor on_complex(const Call& call) {
  return map_complex(call, Function);
}

namespace number {
inline Number sum(Number x, Number y) { return x + y; }
inline Number difference(Number x, Number y) { return x - y; }
inline Number product(Number x, Number y) { return x * y; }
inline Number quotient(Number x, Number y) { return x / y; }
inline Number squared_distance(Number x, Number y) { return std::conj(x - y) * (x - y); }
inline Number negative(Number x, Number /*same*/) { return -x; }
inline Number exponential(Number x, Number /*same*/) { return std::exp(x); }
inline Number conjugate(Number x, Number /*same*/) { return std::conj(x); }
inline Number magnitude(Number x, Number /*same*/) { return std::abs(x); }
}  // namespace number

/// To any other type, only the real part counts.
inline Tensor run_cast_of_complex(const Call& call) {
  if (call.result_type().dtype() == DType::complex64) {
    return call.operand(0);
  }
  const Tensor real = complex_part(call.operand(0), 0);
  return run_cast(Call(call.op(), {&real, 1}, {&call.result_type(), 1}, call.runtime()));
}

inline Kernels complex_arithmetic() {
  return {
      {Add, on_complex<number::sum>},
      {AddV2, on_complex<number::sum>},
      {Sub, on_complex<number::difference>},
      {Mul, on_complex<number::product>},
      {RealDiv, on_complex<number::quotient>},
      {SquaredDifference, on_complex<number::squared_distance>},
      {Neg, on_complex<number::negative>},
      {Exp, on_complex<number::exponential>},
      {Cast, run_cast_of_complex},
  };
}

inline Tensor run_real_or_complex(const Call& call) {
  static const Kernels for_reals = elementwise_kernels();
  static const Kernels for_complex = complex_arithmetic();
  const bool is_complex = call.operand(0).dtype() == DType::complex64;
  return (is_complex ? for_complex : for_reals).find(call.op().spec())->one(call);
}

inline Tensor run_complex(const Call& call) {
  return graft::detail::complex_from_parts(spread_operand(call, 0), spread_operand(call, 1));
}

template <std::size_t Index>
Tensor run_part(const Call& call) {
  return complex_part(call.operand(0), Index);
}

/// `x` cut or padded with zeros at the end of each axis.
inline Tensor resized(const Tensor& x, const Shape& shape) {
  const Ints origin(shape.size());
  Shape kept = shape;
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    kept[axis] = std::min(kept[axis], x.shape()[axis]);
  }
  return graft::detail::pad(graft::detail::slice(x, origin, kept), origin, shape, Tensor::of<float>({}, {0}));
}

inline Tensor transformed(const Call& call, const Tensor& x, std::int64_t axes, bool inverse) {
  const auto count = static_cast<double>(element_count({x.shape().end() - axes, x.shape().end()}));
  return graft::detail::fourier_transform(x, axes, inverse, inverse ? 1 / count : 1, call.runtime());
}

template <std::int64_t Axes, bool Inverse>
Tensor run_fft(const Call& call) {
  return transformed(call, call.operand(0), Axes, Inverse);
}

inline Tensor run_rfft(const Call& call) {
  const Ints lengths = call.operand(1).ints();
  Shape shape = call.result_type().shape();
  shape.back() = lengths.back();
  const Tensor whole = transformed(call, resized(call.operand(0), shape), std::ssize(lengths), false);
  return resized(whole, call.result_type().shape());
}

/// The spectrum of a real signal has the conjugate of each element at the opposite frequencies.
inline Tensor run_irfft(const Call& call) {
  const Shape& shape = call.result_type().shape();
  const std::int64_t axes = call.operand(1).size();
  const auto width = static_cast<std::size_t>(shape.back());
  const auto height = static_cast<std::size_t>(axes == 2 ? shape[shape.size() - 2] : 1);
  graft::detail::Complexes whole = graft::detail::complexes_of(resized(call.operand(0), shape));
  for (std::size_t row = 0; row < whole.size() / width; ++row) {
    const std::size_t opposite = (row / height * height) + ((height - (row % height)) % height);
    for (std::size_t k = (width / 2) + 1; k < width; ++k) {
      whole[(row * width) + k] = std::conj(whole[(opposite * width) + width - k]);
    }
  }
  return complex_part(transformed(call, graft::detail::complex_tensor(shape, whole), axes, true), 0);
}

/// These take the place of the elementwise kernels whose ops also have a complex form.
inline Kernels signal_kernels() {
  Kernels all{
      {Complex, run_complex},
      {Real, run_part<0>},
      {Imag, run_part<1>},
      {ComplexAbs, on_complex<number::magnitude>},
      {Conj, on_complex<number::conjugate>},
      {FFT, run_fft<1, false>},
      {IFFT, run_fft<1, true>},
      {FFT2D, run_fft<2, false>},
      {IFFT2D, run_fft<2, true>},
      {RFFT, run_rfft},
      {RFFT2D, run_rfft},
      {IRFFT, run_irfft},
      {IRFFT2D, run_irfft},
  };
  for (const OpSpec* op : complex_arithmetic().ops()) {
    all = std::move(all) + Kernels{{*op, run_real_or_complex}};
  }
  return all;
}

}  // namespace graft::tf::detail
