// Lowers Fourier transforms: to TOSA's where it has one of that size, and else to products with matrices.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "graft/dialect/tosa/validate.hpp"
#include "graft/rules/lower/complex.hpp"

namespace graft::rules::detail {

/// The number of axes that an op transforms.
inline constexpr auto fourier_axes = function<"fourier_axes">([](Op op) -> std::int64_t {
  return op.is(tf::FFT2D) || op.is(tf::IFFT2D) || op.is(tf::RFFT2D) || op.is(tf::IRFFT2D) ? 2 : 1;
});

inline constexpr auto is_inverse_fft =
    function<"is_inverse_fft">([](Op op) { return op.is(tf::IFFT) || op.is(tf::IFFT2D); });

inline constexpr auto are_fft_lengths = function<"are_fft_lengths">([](const Ints& lengths) {
  return std::ranges::all_of(lengths, [](std::int64_t each) {
    return tosa::detail::is_fft_length(each) && each <= tosa::level::kernel;
  });
});

/// The number of rows as which to view a line that is too long for one matrix. It is 1 for a short line, and
/// for one whose length is prime.
inline constexpr auto fft_rows = function<"fft_rows">([](std::int64_t period) {
  constexpr std::int64_t longest_product = 1024;
  require(period <= limits::elements, "there is no transform of the length ", period);
  auto divisor = period > longest_product ? static_cast<std::int64_t>(std::sqrt(period)) : 1;
  while (period % divisor != 0) {
    --divisor;
  }
  return divisor;
});

/// The sizes of a value's last axes.
inline constexpr auto last_sizes = function<"last_sizes">([](Value v, std::int64_t axes_taken) {
  require(axes_taken >= 0, "cannot take ", axes_taken, " axes");
  require_rank(v, axes_taken);
  return Ints(v.shape().end() - axes_taken, v.shape().end());
});

/// A value's shape, with other sizes for its last axes.
inline constexpr auto ending_in = function<"ending_in">([](Value v, const Ints& ending) {
  require_rank(v, std::ssize(ending));
  Ints shape = v.shape();
  std::copy(ending.rbegin(), ending.rend(), shape.rbegin());
  return shape;
});

/// The paddings that give a value that shape by adding to the end of each axis.
inline constexpr auto padding_up_to = function<"padding_up_to">([](Value v, const Ints& shape) {
  require_length(shape, v.rank());
  Ints amounts;
  for (std::size_t k = 0; k < shape.size(); ++k) {
    amounts.insert(amounts.end(), {0, std::max(shape[k], v.shape()[k]) - v.shape()[k]});
  }
  return Tensor::of({v.rank(), 2}, amounts);
});

/// The first rows and columns of one part of the matrix that transforms rows of that length.
inline Tensor fourier_matrix(Value owner, const Ints& shape, std::int64_t period, double (*part)(double)) {
  require_length(shape, 2);
  require(0 < period && period <= limits::elements, "there is no transform of the length ", period);
  Tensor entries = new_table(owner, Type(DType::f32, shape));
  std::int64_t at = 0;
  for (float& entry : entries.mutable_data<float>()) {
    const auto turns = static_cast<double>((at / shape[1]) * (at % shape[1]) % period);
    entry = static_cast<float>(part(-2 * std::numbers::pi * turns / static_cast<double>(period)));
    ++at;
  }
  return entries;
}

inline constexpr auto fourier_cosines =
    function<"fourier_cosines">([](Value owner, const Ints& shape, std::int64_t period) {
      return fourier_matrix(owner, shape, period, [](double angle) { return std::cos(angle); });
    });
inline constexpr auto fourier_sines =
    function<"fourier_sines">([](Value owner, const Ints& shape, std::int64_t period) {
      return fourier_matrix(owner, shape, period, [](double angle) { return std::sin(angle); });
    });

/// For each frequency in half of a real signal's spectrum, how often it occurs in the whole.
inline constexpr auto frequency_counts = function<"frequency_counts">([](Value signal) {
  const std::int64_t period = signal.dim(-1);
  Tensor counts = new_table(signal, Type(DType::f32, {(period / 2) + 1}));
  std::int64_t frequency = 0;
  for (float& each : counts.mutable_data<float>()) {
    each = frequency == 0 || 2 * frequency == period ? 1 : 2;
    ++frequency;
  }
  return counts;
});

// clang-format off
/// `x` with its last axes cut, or padded with zeros, to `sizes`.
inline constexpr auto fitted_to = phrase<"fitted_to">(x, sizes)(
    let(box = ending_in(x, sizes),
        y = tf::Slice(x, per_axis(x, 0, 0, 0), ints(each(p.in(shape_of(x)), q.in(box), min(p, q)))),
        tf::Pad(y, padding_up_to(y, box))));

/// `x` as TOSA's [N, H, W], where the last `n` axes are transformed.
inline constexpr auto as_planes = phrase<"as_planes">(x, n)(
    tosa::reshape(x, ints(size_before(x, rank_of(x) - n), if_else(n == 2, dim_of(x, -2), 1), dim_of(x, -1))));

/// A quiet frame must not be rounded as coarsely as a loud one may be.
inline constexpr auto bound_locally = attr<"local_bound"> = true;

/// A target without the extension does not get these.
inline constexpr auto native_transforms = rule_table(
    rule<"fft">(one_of(tf::FFT, tf::FFT2D, tf::IFFT, tf::IFFT2D)(x)
        >> let(n = fourier_axes(result),
               z = tosa::fft2d(as_planes(tf::Real(x), n), as_planes(tf::Imag(x), n),
                               attr<"inverse"> = is_inverse_fft(result), bound_locally),
               factor = 1.0 / product_of(last_sizes(x, n)),
               if_else(is_inverse_fft(result),
                       tf::Complex(as_result(tosa::mul(z[0], factor)), as_result(tosa::mul(z[1], factor))),
                       tf::Complex(as_result(z[0]), as_result(z[1])))))
        .when(are_fft_lengths(last_sizes(x, fourier_axes(result))))
        .exact_if(Assumption::finite)
        .priority(1),
    rule<"rfft">(one_of(tf::RFFT, tf::RFFT2D)(x, constant(p))
        >> let(z = tosa::rfft2d(fitted_to(as_planes(x, length_of(p)), p), bound_locally),
               tf::Complex(as_result(z[0]), as_result(z[1]))))
        .when(are_fft_lengths(p))
        .exact_if(Assumption::finite)
        .priority(1));

inline constexpr auto last_two_swapped = phrase<"last_two_swapped">(x)(
    tf::Transpose(x, ints(range_of(0, rank_of(x) - 2), rank_of(x) - 1, rank_of(x) - 2)));

inline constexpr auto with_columns_transformed = phrase<"with_columns_transformed">(x)(
    last_two_swapped(tf::FFT(last_two_swapped(x))));

/// Each row of `x` times the matrix `w`.
inline constexpr auto rows_times = phrase<"rows_times">(x, w)(
    as_result(tf::MatMul(tosa::reshape(x, ints(size_before(x, rank_of(x) - 1), dim_of(x, -1))), w)));

inline constexpr auto other_transforms = rule_table(
    // The other half of the spectrum would add the conjugate of what this half gives.
    rule<"irfft">(one_of(tf::IRFFT, tf::IRFFT2D)(x, constant(p))
        >> let(y = fitted_to(x, with_item(p, -1, dim_of(result, -1) / 2 + 1)),
               w = frequency_counts(result),
               z = fitted_to(tf::Complex(tf::Mul(tf::Real(y), w), tf::Mul(tf::Imag(y), w)), p),
               tf::Real(if_else(length_of(p) == 2, tf::IFFT2D(z), tf::IFFT(z)))))
        .exact_if(Assumption::finite),
    rule<"ifft-by-conjugates">(one_of(tf::IFFT, tf::IFFT2D)(x)
        >> let(n = fourier_axes(result),
               z = if_else(n == 2, tf::FFT2D(tf::Conj(x)), tf::FFT(tf::Conj(x))),
               factor = 1.0 / product_of(last_sizes(x, n)),
               tf::Complex(tf::Mul(tf::Real(z), factor), tf::Mul(tf::Imag(z), -factor))))
        .exact_if(Assumption::finite),
    rule<"fft-axis-by-axis">(tf::FFT2D(x) >> with_columns_transformed(tf::FFT(x)))
        .exact_if(Assumption::finite),
    rule<"rfft-axis-by-axis">(tf::RFFT2D(x, constant(p))
        >> with_columns_transformed(
               tf::RFFT(fitted_to(x, ints(item_of(p, 0), dim_of(x, -1))), ints(item_of(p, 1)))))
        .exact_if(Assumption::finite),
    rule<"fft-of-one">(tf::FFT(x) >> x).when(dim_of(x, -1) == 1).exact_if(Assumption::finite).priority(2),
    // One step of Cooley and Tukey's method.
    rule<"fft-in-two-steps">(tf::FFT(x)
        >> let(n = dim_of(x, -1),
               sizes = ints(fft_rows(n), n / fft_rows(n)),
               y = with_columns_transformed(tf::Reshape(x, ints(size_of(x) / n, sizes))),
               z = complex_product(y, fourier_cosines(result, sizes, n), fourier_sines(result, sizes, n)),
               tf::Reshape(last_two_swapped(tf::FFT(z)), shape_of(x))))
        .when(fft_rows(dim_of(x, -1)) > 1)
        .exact_if(Assumption::finite),
    rule<"long-rfft">(tf::RFFT(x, constant(p))
        >> fitted_to(tf::FFT(tf::Complex(fitted_to(x, p), scalar_zero(DType::f32))), last_sizes(result, 1)))
        .when(fft_rows(item_of(p, 0)) > 1)
        .exact_if(Assumption::finite),
    rule<"fft-as-product">(tf::FFT(x)
        >> let(n = dim_of(x, -1),
               p = fourier_cosines(result, ints(n, n), n),
               q = fourier_sines(result, ints(n, n), n),
               tf::Complex(tf::Sub(rows_times(tf::Real(x), p), rows_times(tf::Imag(x), q)),
                           tf::AddV2(rows_times(tf::Real(x), q), rows_times(tf::Imag(x), p)))))
        .when(fft_rows(dim_of(x, -1)) == 1)
        .exact_if(Assumption::finite),
    // Zeros that would pad the signal need no rows.
    rule<"rfft-as-product">(tf::RFFT(x, constant(p))
        >> let(n = item_of(p, 0),
               y = fitted_to(x, ints(min(n, dim_of(x, -1)))),
               sizes = ints(dim_of(y, -1), dim_of(result, -1)),
               tf::Complex(rows_times(y, fourier_cosines(result, sizes, n)),
                           rows_times(y, fourier_sines(result, sizes, n)))))
        .when(fft_rows(item_of(p, 0)) == 1)
        .exact_if(Assumption::finite));
// clang-format on

}  // namespace graft::rules::detail
