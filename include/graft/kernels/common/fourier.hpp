// Complex numbers in double precision, and their discrete Fourier transform.
#pragma once

#include <bit>
#include <complex>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "graft/ir/complex.hpp"
#include "graft/ir/kernel.hpp"

namespace graft::detail {

using Complexes = std::vector<std::complex<double>>;

/// The elements in row-major order. They may be real.
inline Complexes complexes_of(const Tensor& x) {
  const Tensor pairs = as_pairs(x.cast(DType::complex64));
  const std::span<const float> parts = pairs.data<float>();
  Complexes numbers(parts.size() / 2);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = {parts[2 * i], parts[(2 * i) + 1]};
  }
  return numbers;
}

inline Tensor complex_tensor(const Shape& shape, const Complexes& numbers) {
  Tensor pairs = Tensor::uninitialized(as_pairs(Type(DType::complex64, shape)));
  const std::span<float> parts = pairs.mutable_data<float>();
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    parts[2 * i] = static_cast<float>(numbers[i].real());
    parts[(2 * i) + 1] = static_cast<float>(numbers[i].imag());
  }
  return from_pairs(pairs);
}

/// Transforms lines of one length, in time n log n whatever that is. The inverse does not divide.
class LineTransform {
 public:
  LineTransform(std::size_t length, bool inverse) : sign_(inverse ? 1 : -1) {
    const std::size_t padded = std::has_single_bit(length) ? length : std::bit_ceil(2 * length);
    for (std::size_t k = 0; k < padded / 2; ++k) {
      twiddles_.push_back(turn(k, padded));
    }
    if (padded != length) {
      prepare_chirp(length, padded);
    }
  }

  /// Any other length than a power of two is a convolution with a chirp, as Bluestein found.
  void operator()(Complexes& line) const {
    if (chirp_.empty()) {
      butterflies(line);
      return;
    }
    Complexes work(filter_.size());
    for (std::size_t k = 0; k < line.size(); ++k) {
      work[k] = line[k] * chirp_[k];
    }
    butterflies(work);
    for (std::size_t k = 0; k < work.size(); ++k) {
      work[k] = std::conj(work[k] * filter_[k]);
    }
    butterflies(work);
    for (std::size_t k = 0; k < line.size(); ++k) {
      line[k] = std::conj(work[k]) * chirp_[k] / static_cast<double>(work.size());
    }
  }

 private:
  [[nodiscard]] std::complex<double> turn(std::size_t steps, std::size_t whole) const {
    return std::polar(1.0,
                      sign_ * 2 * std::numbers::pi * static_cast<double>(steps) / static_cast<double>(whole));
  }

  void prepare_chirp(std::size_t length, std::size_t padded) {
    filter_.resize(padded);
    for (std::size_t k = 0; k < length; ++k) {
      chirp_.push_back(turn(k * k % (2 * length), 2 * length));
      filter_[k] = filter_[(padded - k) % padded] = std::conj(chirp_[k]);
    }
    butterflies(filter_);
  }

  void butterflies(Complexes& line) const {
    const std::size_t length = line.size();
    for (std::size_t k = 1, mirrored = 0; k < length; ++k) {
      mirrored ^= length - (length >> (std::countr_zero(k) + 1));
      if (k < mirrored) {
        std::swap(line[k], line[mirrored]);
      }
    }
    for (std::size_t half = 1; half < length; half *= 2) {
      const std::size_t step = length / (2 * half);
      for (std::size_t first = 0; first < length; first += 2 * half) {
        for (std::size_t k = 0; k < half; ++k) {
          const std::complex<double> odd = line[first + k + half] * twiddles_[k * step];
          line[first + k + half] = line[first + k] - odd;
          line[first + k] += odd;
        }
      }
    }
  }

  double sign_;
  Complexes twiddles_;
  Complexes chirp_;
  Complexes filter_;
};

/// The transform of `x`, which may be real, along its last `axes` axes, times `scale`.
inline Tensor fourier_transform(const Tensor& x, std::int64_t axes, bool inverse, double scale,
                                Runtime& runtime) {
  constexpr std::int64_t cost_per_element = 256;
  runtime.announce(x.size(), cost_per_element);
  Complexes numbers = complexes_of(x);
  std::size_t stride = 1;
  for (std::int64_t axis = -1; axis >= -axes && !numbers.empty(); --axis) {
    Complexes line(static_cast<std::size_t>(x.dim(axis)));
    const LineTransform transform(line.size(), inverse);
    for (std::size_t n = 0; n < numbers.size() / line.size(); ++n) {
      const std::size_t first = (n / stride * stride * line.size()) + (n % stride);
      for (std::size_t k = 0; k < line.size(); ++k) {
        line[k] = numbers[first + (k * stride)];
      }
      transform(line);
      for (std::size_t k = 0; k < line.size(); ++k) {
        numbers[first + (k * stride)] = line[k] * (axis == -1 ? scale : 1);
      }
    }
    stride *= line.size();
  }
  return complex_tensor(x.shape(), numbers);
}

}  // namespace graft::detail
