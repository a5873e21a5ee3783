// How stored integers stand for real numbers: real = scale * (stored - zero point).
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/containers.hpp"
#include "graft/ir/error.hpp"

namespace graft {
namespace detail {

/// MLIR reads no number without a point as a float.
inline std::string with_point(std::string number) {
  if (number.find('.') == std::string::npos) {
    number.insert(std::min(number.find('e'), number.size()), ".0");
  }
  return number;
}

}  // namespace detail

/// One scale and zero point for a whole tensor, one of each for every position along an axis, or none.
/// It never changes, so copies share it.
class Quantization {
 public:
  Quantization() = default;

  /// For a whole tensor.
  Quantization(double scale, std::int64_t zero_point) : Quantization({scale}, {zero_point}, whole_tensor) {}

  /// For each position along `axis`.
  [[gnu::noinline]] Quantization(std::vector<double> scales, std::vector<std::int64_t> zero_points,
                                 std::int64_t axis) {
    require(!scales.empty() && scales.size() == zero_points.size(), "there are ", scales.size(),
            " scales for ", zero_points.size(), " zero points");
    require(axis >= 0 || (axis == whole_tensor && scales.size() == 1), "the quantised axis is ", axis);
    std::uint64_t mixed = 0;
    for (std::size_t i = 0; i < scales.size(); ++i) {
      require(scales[i] > 0 && std::isfinite(scales[i]), "a scale must be positive and finite, but is ",
              scales[i]);
      mixed = detail::mix(mixed + std::bit_cast<std::uint64_t>(scales[i]),
                          static_cast<std::uint64_t>(zero_points[i]));
    }
    held_ = detail::Shared::of(Held{std::move(scales), std::move(zero_points), axis, mixed});
  }

  /// Whether it is none.
  [[nodiscard]] bool empty() const { return !held_; }
  /// Whether it runs along an axis.
  [[nodiscard]] bool is_per_channel() const { return !empty() && held().axis != whole_tensor; }

  /// These three decline if it is empty. The axis is -1 unless it is per channel.
  [[nodiscard]] const std::vector<double>& scales() const { return held().scales; }
  [[nodiscard]] const std::vector<std::int64_t>& zero_points() const { return held().zero_points; }
  [[nodiscard]] std::int64_t axis() const { return held().axis; }

  /// These two decline unless there is exactly one.
  [[nodiscard]] double scale() const { return single().scales.front(); }
  [[nodiscard]] std::int64_t zero_point() const { return single().zero_points.front(); }

  /// Equal ones have equal hashes.
  [[nodiscard]] std::size_t hash() const { return empty() ? 0 : held().hash; }

  friend bool operator==(const Quantization& left, const Quantization& right) {
    return left.empty() || right.empty() ? left.empty() == right.empty() : left.held().equals(right.held());
  }

  /// The end of MLIR's spelling: `f32, 0.5:-128` or `f32:0, {0.5,0.25}`.
  [[gnu::cold]] friend std::string to_string(const std::same_as<Quantization> auto& all) {
    if (all.empty()) {
      return "none";
    }
    std::string out = all.is_per_channel() ? str("f32:", all.axis(), ", {") : "f32, ";
    for (std::size_t i = 0; i < all.scales().size(); ++i) {
      out += str(i == 0 ? "" : ",", detail::with_point(str(all.scales()[i])));
      out += all.zero_points()[i] == 0 ? "" : str(':', all.zero_points()[i]);
    }
    return all.is_per_channel() ? str(out, '}') : out;
  }

 private:
  static constexpr std::int64_t whole_tensor = -1;

  struct Held {
    std::vector<double> scales;
    std::vector<std::int64_t> zero_points;
    std::int64_t axis;
    std::uint64_t hash;

    [[nodiscard, gnu::noinline]] bool equals(const Held& other) const {
      return this == &other ||
             (axis == other.axis && scales == other.scales && zero_points == other.zero_points);
    }
  };

  [[nodiscard]] const Held& held() const {
    if (empty()) {
      decline("the tensor is not quantised");
    }
    return held_.as<Held>();
  }

  [[nodiscard]] const Held& single() const {
    if (held().scales.size() != 1) {
      decline("the tensor is quantised per channel");
    }
    return held();
  }

  detail::Shared held_;
};

}  // namespace graft
