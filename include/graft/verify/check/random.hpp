// The randomness behind `check`: choices that can be replayed in simpler form, and awkward numbers.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "graft/ir/complex.hpp"
#include "graft/ir/sampler.hpp"

namespace graft::detail {

/// SplitMix64. The standard distributions differ between libraries, and a seed must mean the same anywhere.
class SplitMix {
 public:
  explicit SplitMix(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27U)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31U);
  }
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(high - low + 1));
  }
  double uniform(double low, double high) {
    return low + ((high - low) * 0x1p-53 * static_cast<double>(next() >> 11U));
  }

  template <std::copyable T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::uint64_t state_;
};

/// The decisions that shape one graph. Replaying them with smaller numbers gives a smaller graph of the
/// same kind, so shrinking needs to know nothing about ops.
class Choices {
 public:
  explicit Choices(std::uint64_t seed) : random_(seed) {}
  explicit Choices(Ints script) : script_(std::move(script)) {}

  std::int64_t between(std::int64_t low, std::int64_t high) {
    require(low <= high, "there is no integer from ", low, " to ", high);
    const std::int64_t scripted = taken_.size() < script_.size() ? script_[taken_.size()] : 0;
    taken_.push_back(random_ ? random_->between(0, high - low) : std::min(scripted, high - low));
    return low + taken_.back();
  }
  bool one_in(std::int64_t n) { return between(1, n) == n; }

  [[nodiscard]] const Ints& taken() const { return taken_; }

 private:
  std::optional<SplitMix> random_;
  Ints script_;
  Ints taken_;
};

/// What the elements of one trial are like. Mixing all kinds at once would let a NaN or a huge number
/// hide every other fault.
enum class Flavour : std::uint8_t { plain, ties, special, extreme };

class ElementSource {
 public:
  /// With `moderate`, the only awkward floats are a little past the bounds of Relu6.
  ElementSource(std::uint64_t seed, Flavour flavour, bool moderate)
      : random_(seed), flavour_(flavour), moderate_(moderate), spacing_(random_.pick({8, 4, 4, 2, 1})) {}

  Tensor draw(const Type& type, std::optional<Range> range) {
    if (type.dtype() == DType::complex64) {
      return from_pairs(draw(as_pairs(type), range));
    }
    const auto count = static_cast<std::size_t>(type.size());
    if (dtypes::floats.contains(type.dtype())) {
      std::vector<double> elements(count);
      std::generate(elements.begin(), elements.end(),
                    [&] { return range ? random_.uniform(range->low, range->high) : real(type.dtype()); });
      return Tensor::of(type.shape(), elements).cast(type.dtype());
    }
    if (!range && type.is_quantized() && flavour_ != Flavour::ties) {
      range = Range{-128, 127};
    }
    Ints elements(count);
    std::generate(elements.begin(), elements.end(), [&] {
      return range ? random_.between(std::llround(range->low), std::llround(range->high))
                   : integer(type.dtype());
    });
    return Tensor::of(type.shape(), elements).cast(type.dtype()).with(type.quantization());
  }

 private:
  bool is_awkward() { return flavour_ >= Flavour::special && random_.between(1, spacing_) == 1; }

  double real(DType dtype) {
    constexpr double infinite = std::numeric_limits<double>::infinity();
    if (!is_awkward()) {
      return flavour_ == Flavour::ties ? static_cast<double>(random_.between(-6, 6)) / 2
                                       : random_.uniform(-3, 3);
    }
    if (moderate_) {
      return random_.uniform(-8, 8);
    }
    if (flavour_ == Flavour::special) {
      return random_.pick({std::numeric_limits<double>::quiet_NaN(), infinite, -infinite, 0.0});
    }
    // Enough to overflow `exp` and to use up the mantissa, while a product of a few still fits.
    if (dtype == DType::f16) {
      return random_.pick({20.0, -19.0, 0x1p-7, 0.5 - 0x1p-12});
    }
    return random_.pick({200.0, -190.0, 0x1p23 + 1, random_.uniform(-4e6, -1e6), 1e-6, 0.5 - 0x1p-25});
  }

  std::int64_t integer(DType dtype) {
    if (dtype == DType::boolean) {
      return random_.between(0, 1);
    }
    if (!is_awkward()) {
      const std::int64_t most = flavour_ == Flavour::ties ? 2 : 9;
      return random_.between(dtype == DType::u8 ? 0 : -most, most);
    }
    // Narrower types keep the low bits of these.
    const std::int64_t largest = std::numeric_limits<std::int64_t>::max() >> (64 - (8 * byte_width(dtype)));
    return random_.pick<std::int64_t>({largest, -largest - 1, -largest, -1, 0, 46341, -65536, 16777217});
  }

  SplitMix random_;
  Flavour flavour_;
  bool moderate_;
  /// One element in this many is awkward. Some faults need one among plain numbers, and some need several.
  std::int64_t spacing_;
};

}  // namespace graft::detail
