// TensorFlow's ops that make and take apart complex numbers, and its Fourier transforms.
#pragma once

#include <optional>

#include "graft/dialect/tf/elementwise.hpp"

namespace graft::tf {
namespace detail {

/// The f32 that a complex64 is made of. TensorFlow also has complex128.
inline void check_part(const Signature& op, std::size_t i) {
  if (op.dtype(i) == DType::f64) {
    decline("complex numbers of f64 are not supported");
  }
  op.require_dtype(i, DType::f32);
}

inline Type infer_complex(const Signature& op) {
  check_part(op, 0);
  op.require_same_dtype(1, 0);
  return broadcast_operands(op, op.type(0).with(DType::complex64));
}

inline void sample_complex(Sampler& draw) { draw_pair(draw, 0, DType::f32); }

inline Type infer_part(const Signature& op) { return infer_unary<complexes>(op).with(DType::f32); }

template <Name N>
constexpr auto part() {
  return declare<N>(operands<"input">, Trait::elementwise, infer_part, sample_unary<complexes>);
}

template <std::int64_t Axes>
Type infer_fft(const Signature& op) {
  op.require_rank(0, Axes, limits::rank);
  return infer_unary<complexes>(op);
}

/// Only `Axes` lengths are given by an operand. Along the last, a spectrum keeps the half that tells all.
template <std::int64_t Axes, bool Inverse>
Type infer_real_fft(const Signature& op) {
  if (Inverse) {
    op.require_dtype(0, complexes);
  } else {
    check_part(op, 0);
  }
  op.require_rank(0, Axes, limits::rank);
  const std::optional<Ints> lengths = known_vector(op, 1, Axes);
  Type result = op.type(0).with(Inverse ? DType::f32 : DType::complex64);
  if (lengths && *std::min_element(lengths->begin(), lengths->end()) < 1) {
    decline("a transform of the lengths ", *lengths, " is not supported");
  }
  if (!result.is_ranked()) {
    return result;
  }
  Shape shape = result.shape();
  const Ints sizes = lengths.value_or(Ints(Axes, dynamic));
  std::copy(sizes.begin(), sizes.end(), shape.end() - Axes);
  shape.back() = lengths && !Inverse ? (shape.back() / 2) + 1 : shape.back();
  return result.with(std::move(shape));
}

/// Mostly short, and powers of two.
inline Ints draw_fft_lengths(Sampler& draw, std::int64_t count) {
  if (count == 1 && draw.one_in(24)) {
    return {draw.pick({1025, 1152})};
  }
  Ints lengths;
  while (std::ssize(lengths) < count) {
    lengths.push_back(draw.one_in(3) ? draw.integer(1, 7) : draw.pick({1, 2, 4, 8}));
  }
  return lengths;
}

template <std::int64_t Axes, DType Input>
void sample_fft(Sampler& draw) {
  Shape shape = draw.integers(draw.integer(0, 2), 1, 3);
  const Ints lengths = draw_fft_lengths(draw, Axes);
  shape.insert(shape.end(), lengths.begin(), lengths.end());
  draw.operand(0, Type(Input, shape));
}

template <std::int64_t Axes, DType Input>
void sample_real_fft(Sampler& draw) {
  sample_fft<Axes, Input>(draw);
  draw.ints(1, draw_fft_lengths(draw, Axes));
}

template <Name N, std::int64_t Axes>
constexpr auto fft() {
  return declare<N>(operands<"input">, infer_fft<Axes>, sample_fft<Axes, DType::complex64>);
}

template <Name N, std::int64_t Axes, bool Inverse>
constexpr auto real_fft() {
  return declare<N>(operands<"input", "fft_length">, infer_real_fft<Axes, Inverse>,
                    sample_real_fft<Axes, (Inverse ? DType::complex64 : DType::f32)>);
}

}  // namespace detail

/// Complex numbers from their parts, which broadcast.
inline constexpr auto Complex = declare<"tf.Complex">(operands<"real", "imag">, Trait::elementwise,
                                                      detail::infer_complex, detail::sample_complex);
/// The parts of each complex number, its magnitude and its conjugate.
inline constexpr auto Real = detail::part<"tf.Real">();
inline constexpr auto Imag = detail::part<"tf.Imag">();
inline constexpr auto ComplexAbs = detail::part<"tf.ComplexAbs">();
inline constexpr auto Conj = detail::unary<"tf.Conj", detail::complexes, "input">();

/// Discrete Fourier transforms along the last axis, or the last two. An inverse divides by the length.
inline constexpr auto FFT = detail::fft<"tf.FFT", 1>();
inline constexpr auto IFFT = detail::fft<"tf.IFFT", 1>();
inline constexpr auto FFT2D = detail::fft<"tf.FFT2D", 2>();
inline constexpr auto IFFT2D = detail::fft<"tf.IFFT2D", 2>();

/// The same for a real signal of the lengths `fft_length`. The input is cut or padded with zeros to fit.
inline constexpr auto RFFT = detail::real_fft<"tf.RFFT", 1, false>();
inline constexpr auto IRFFT = detail::real_fft<"tf.IRFFT", 1, true>();
inline constexpr auto RFFT2D = detail::real_fft<"tf.RFFT2D", 2, false>();
inline constexpr auto IRFFT2D = detail::real_fft<"tf.IRFFT2D", 2, true>();

namespace detail {

inline Dialect signal_ops() {
  return Dialect(Complex, Real, Imag, ComplexAbs, Conj, FFT, IFFT, FFT2D, IFFT2D, RFFT, IRFFT, RFFT2D,
                 IRFFT2D);
}

}  // namespace detail
}  // namespace graft::tf
