// TOSA's arithmetic on single elements. Floats are computed as `float`, and integers as `int64_t`.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "graft/dialect/tosa/common.hpp"
#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/compute.hpp"

namespace graft::tosa::detail {

namespace loops = graft::detail;

using Int = std::int64_t;

/// Calls `visit(T{})` with the type that computes for the first operand, and casts what it gives to the
/// result's type.
template <std::invocable<float> Visit>
Tensor compute(const Call& call, const Visit& visit) {
  return loops::as_dense(floats.contains(call.operand(0).dtype()) ? visit(float{}) : visit(Int{}),
                         call.result_type().dtype());
}

/// Integer arithmetic in one type. TOSA leaves overflow in i32 and i48 unpredictable, so that is an error, as
/// it is in the i64 that will become i32. The narrower types, which TOSA has no such arithmetic for, wrap.
class Checked {
 public:
  Checked(DType dtype, Runtime& runtime) : dtype_(dtype), runtime_(&runtime) {
    if (dtype != DType::i64 && (integers | DType::i48).contains(dtype)) {
      low_ = static_cast<Int>(integer_range(dtype).low);
      high_ = static_cast<Int>(integer_range(dtype).high);
    }
  }
  explicit Checked(const Call& call) : Checked(call.result_type().dtype(), call.runtime()) {}

  [[nodiscard]] Int low() const { return low_; }
  [[nodiscard]] Int high() const { return high_; }
  [[nodiscard]] Int saturated(Int x) const { return loops::clamped(x, low_, high_); }

  [[nodiscard]] Int sum(Int x, Int y) const {
    const bool lost = __builtin_add_overflow(x, y, &x);
    return checked(x, lost);
  }
  [[nodiscard]] Int difference(Int x, Int y) const {
    const bool lost = __builtin_sub_overflow(x, y, &x);
    return checked(x, lost);
  }
  /// TOSA defines a product as its low bits, in every type.
  [[nodiscard]] Int product(Int x, Int y) const {
    if (__builtin_mul_overflow(x, y, &x) || saturated(x) != x) {
      runtime_->wrapped = true;
    }
    return x;
  }

  [[nodiscard]] Int checked(Int x, bool lost = false) const {
    if (lost || x < low_ || x > high_) [[unlikely]] {
      if (byte_width(dtype_) >= byte_width(DType::i32)) {
        fail(Error::Kind::overflow, "the result overflows ", dtype_);
      }
      runtime_->wrapped = true;
    }
    return x;
  }

  // So that one loop serves both kinds of number.
  [[nodiscard]] static float sum(float x, float y) { return x + y; }
  [[nodiscard]] static float difference(float x, float y) { return x - y; }
  [[nodiscard]] static float product(float x, float y) { return x * y; }

 private:
  DType dtype_;
  Runtime* runtime_;
  Int low_ = INT64_MIN;
  Int high_ = INT64_MAX;
};

/// Picks the larger or the smaller of two numbers, as an op's `nan_mode` says.
template <loops::Computed T, bool Larger>
class Extremum {
 public:
  explicit Extremum(const Call& call) : ignores_nan_(call.attr<Text>("nan_mode") == "IGNORE") {}

  /// Whether `challenger` takes the place of `holder`.
  [[nodiscard]] bool beats(T challenger, T holder) const {
    const bool further = Larger ? challenger > holder : challenger < holder;
    if constexpr (std::floating_point<T>) {
      return further || (std::isnan(challenger) != std::isnan(holder) && std::isnan(holder) == ignores_nan_);
    } else {
      return further;
    }
  }

  /// The winner, found without branches so that loops are vectorised.
  T operator()(T holder, T challenger) const {
    const T further = (Larger ? challenger > holder : challenger < holder) ? challenger : holder;
    const T decisive = ignores_nan_ ? holder : challenger;
    return loops::is_nan(decisive) ? challenger : further;
  }

  /// What a search starts from.
  [[nodiscard]] T neutral(const Call& call) const {
    if constexpr (std::floating_point<T>) {
      constexpr T infinity = std::numeric_limits<T>::infinity();
      return ignores_nan_ ? std::numeric_limits<T>::quiet_NaN() : (Larger ? -infinity : infinity);
    } else {
      return Larger ? Checked(call).low() : Checked(call).high();
    }
  }

 private:
  bool ignores_nan_;
};

/// `x / 2^shift`, with halves rounded up.
inline Int rounding_shift(Int x, Int shift) {
  return shift == 0 ? x : (x >> shift) + ((x >> (shift - 1)) & 1);
}

/// A fixed-point factor: `multiplier / 2^shift`.
struct Scale {
  Int multiplier;
  Int shift;

  /// With a multiplier of 32 bits. Double rounding first rounds, away from zero, at bit 31.
  [[nodiscard]] Int times32(Int x, bool double_round) const {
    check();
    if (x < -bound32() || x >= bound32()) {
      fail(Error::Kind::overflow, x, " is too large to rescale with a shift of ", shift);
    }
    return unchecked32(x, double_round);
  }

  [[nodiscard]] Int unchecked32(Int x, bool double_round) const {
    const Int nudge = shift > 31 ? Int{double_round} << 30 : 0;
    return ((((x * multiplier) + (x < 0 ? -nudge : nudge)) >> (shift - 1)) + 1) >> 1;
  }

  /// Whether `times32` takes every number of up to this magnitude.
  [[nodiscard]] bool takes(double peak) const { return is_valid() && peak < static_cast<double>(bound32()); }

  /// With a multiplier of 16 bits, on at most 48.
  [[nodiscard]] Int times16(Int x) const {
    check();
    if (x < -(Int{1} << 47) || x >= Int{1} << 47) {
      fail(Error::Kind::overflow, x, " is too large to rescale");
    }
    return rounding_shift(x * multiplier, shift);
  }

 private:
  [[nodiscard]] bool is_valid() const { return multiplier >= 0 && 2 <= shift && shift <= 62; }
  [[nodiscard]] Int bound32() const { return Int{1} << std::min<Int>(shift - 1, 31); }

  void check() const { require(is_valid(), "cannot rescale by ", multiplier, " with a shift of ", shift); }
};

/// The value of operand `i`, which is a zero point.
inline Int zero_point(const Call& call, std::size_t i) {
  const Tensor& given = call.operand(i);
  require(given.dtype() == DType::i8 || given.dtype() == DType::u8 || given.at<double>(0) == 0,
          "the zero point of ", given.dtype(), " must be 0");
  return given.at<Int>(0);
}

}  // namespace graft::tosa::detail
