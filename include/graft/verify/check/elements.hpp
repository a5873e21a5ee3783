// The numbers that `check` runs graphs on.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "graft/ir/complex.hpp"
#include "graft/verify/check/floats.hpp"
#include "graft/verify/check/random.hpp"

namespace graft::detail {

/// What the elements of one run are like. Mixing all kinds at once would let a NaN or a huge number
/// hide every other fault.
enum class Flavour : std::uint8_t {
  plain,
  ties,
  special,  // NaN, infinities and zeros.
  extreme,  // The ends of the range, and where `exp` or a square leaves it.
  wide,     // Any exponent.
  near,     // The rule's own numbers, and their neighbours.
  uniform,  // One number throughout a tensor, so that sums grow.
};

inline constexpr std::int64_t flavour_count = 7;

inline double near_real(double number, DType dtype, SplitMix& random) {
  const double step = std::isfinite(number) ? float_format(dtype).ulp(number) : 0;
  const double gap = random.pick({0.0, 0.0, step, step / 2, 0.5, 1.0, step * 0x1p8, std::fabs(number) / 2});
  return random.one_in(2) ? number + gap : number - gap;
}

inline std::int64_t near_integer(double number, SplitMix& random) {
  const auto whole = convert<std::int64_t>(std::isnan(number) ? 0 : std::clamp(number, -0x1p60, 0x1p60));
  return random.one_in(8) ? whole * random.between(2, 3) : whole + random.pick({0, 0, 1, -1});
}

class ElementSource {
 public:
  /// `clues` must outlive it.
  ElementSource(std::uint64_t seed, Flavour flavour, Assumption assumed = Assumption::none,
                std::span<const double> clues = {})
      : random_(seed),
        flavour_(flavour),
        assumed_(assumed),
        clues_(clues),
        spacing_(random_.pick({8, 4, 4, 2, 1})),
        size_(random_.uniform(-1, 1) * random_.pick({1.0, 1.0, 0.2})),
        spread_(random_.pick({0.02, 0.02, 2.0})) {}

  Tensor draw(const Type& type, std::optional<Range> range) {
    if (type.dtype() == DType::complex64) {
      return from_pairs(draw(as_pairs(type), range));
    }
    if (flavour_ == Flavour::uniform && type.size() > 1 && !type.quantization().is_per_channel() &&
        !random_.one_in(4)) {
      return draw(type.with(Shape{}), range).repeated(type.shape()).dense();
    }
    const auto count = static_cast<std::size_t>(type.size());
    if (dtypes::floats.contains(type.dtype())) {
      std::vector<double> elements(count);
      std::generate(elements.begin(), elements.end(), [&] {
        return as_assumed(range ? real_within(*range) : real(type.dtype()), type.dtype());
      });
      return Tensor::of(type.shape(), elements).cast(type.dtype());
    }
    if (!range && type.is_quantized() && flavour_ != Flavour::ties &&
        (type.dtype() != DType::i16 || flavour_ == Flavour::plain)) {
      range = Range{-128, 127};
    }
    Ints elements(count);
    std::generate(elements.begin(), elements.end(),
                  [&] { return range ? within(*range) : integer(type.dtype()); });
    return Tensor::of(type.shape(), elements).cast(type.dtype()).with(type.quantization());
  }

  /// The nearest number that the rule is meant for.
  [[nodiscard]] double as_assumed(double number, DType dtype) const {
    if (!std::isfinite(number)) {
      return covers(assumed_, Assumption::finite) ? 0 : number;
    }
    const FloatFormat format = float_format(dtype);
    const Range sizes = covers(assumed_, Assumption::mid_range) ? format.taken : Range{0, format.largest()};
    return number == 0 ? number : std::copysign(std::clamp(std::fabs(number), sizes.low, sizes.high), number);
  }

 private:
  bool is_awkward() { return flavour_ >= Flavour::special && random_.between(1, spacing_) == 1; }

  double real(DType dtype) {
    constexpr double infinite = std::numeric_limits<double>::infinity();
    if (flavour_ == Flavour::wide) {
      return of_any_size(float_format(dtype)) * random_.pick({1, -1});
    }
    if (!is_awkward()) {
      return flavour_ == Flavour::ties ? static_cast<double>(random_.between(-6, 6)) / 2
                                       : random_.uniform(-3, 3);
    }
    if (flavour_ == Flavour::near) {
      return clues_.empty() ? random_.uniform(-8, 8)
                            : near_real(random_.pick_from(clues_) * random_.pick({1, 1, -1}), dtype, random_);
    }
    if (flavour_ == Flavour::special) {
      return covers(assumed_, Assumption::finite)
                 ? random_.uniform(-24, 24)
                 : random_.pick({std::numeric_limits<double>::quiet_NaN(), infinite, -infinite, 0.0, -0.0});
    }
    return extreme(float_format(dtype)) * random_.pick({1, -1});
  }

  double extreme(const FloatFormat& format) {
    const double largest = format.largest();
    const double epsilon = format.epsilon();
    return random_.pick({largest, largest * random_.uniform(0.25, 1),
                         std::sqrt(largest) * random_.uniform(0.5, 2),
                         std::log(largest) * random_.uniform(0.9, 2.4), (1 / epsilon) + 1, 1 + epsilon,
                         0.5 - (epsilon / 4), epsilon * 16, std::sqrt(format.least()), format.least_normal(),
                         format.least_normal() * random_.uniform(0, 1), format.least(), format.least() * 3});
  }

  /// Mostly of like sizes within one run, as only those meet in a sum.
  double of_any_size(const FloatFormat& format) {
    const double place = std::remainder(size_ + random_.uniform(-spread_, spread_), 2);
    const Range sizes =
        covers(assumed_, Assumption::mid_range) ? format.taken : Range{format.least(), format.largest()};
    return std::pow(place < 0 ? sizes.low : sizes.high, std::fabs(place));
  }

  double real_within(Range range) {
    const bool is_at_an_end =
        (flavour_ == Flavour::ties || flavour_ == Flavour::extreme) && random_.one_in(spacing_);
    return is_at_an_end ? random_.pick({range.low, range.high}) : random_.uniform(range.low, range.high);
  }

  std::int64_t within(Range range) {
    const std::int64_t low = std::llround(range.low);
    const std::int64_t high = std::llround(range.high);
    return flavour_ == Flavour::extreme && is_awkward() ? random_.pick({low, high})
                                                        : random_.between(low, high);
  }

  std::int64_t integer(DType dtype) {
    if (dtype == DType::boolean) {
      return flavour_ == Flavour::uniform ? (random_.one_in(4) ? 0 : 1) : random_.between(0, 1);
    }
    const auto bits = static_cast<std::int64_t>(8 * packed_width(dtype));
    if (flavour_ == Flavour::wide) {
      return static_cast<std::int64_t>(random_.next()) >>
             (64 - (spread_ > 1 ? random_.between(1, bits) : bits));
    }
    if (!is_awkward()) {
      const std::int64_t most = flavour_ == Flavour::ties ? 2 : 9;
      return random_.between(dtype == DType::u8 ? 0 : -most, most);
    }
    if (flavour_ == Flavour::near && !clues_.empty()) {
      return near_integer(random_.pick_from(clues_) * random_.pick({1, 1, -1}), random_);
    }
    // Narrower types keep the low bits of these.
    const std::int64_t largest = std::numeric_limits<std::int64_t>::max() >> (64 - bits);
    return random_.pick<std::int64_t>({largest, -largest - 1, -largest, -1, 0, 46341, -65536, 16777217});
  }

  SplitMix random_;
  Flavour flavour_;
  Assumption assumed_;
  std::span<const double> clues_;
  /// One element in this many is awkward. Some faults need one among plain numbers, and some need several.
  std::int64_t spacing_;
  /// For `wide`: from -1 for the least number to 1 for the largest, and how far elements stray from that.
  double size_;
  double spread_;
};

}  // namespace graft::detail
