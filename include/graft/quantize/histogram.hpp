// Chooses the ends of a value's range from how its elements are spread. A long thin tail is clipped. A value
// with few elements, such as logits, gets room for what the samples have not shown.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <numeric>
#include <span>
#include <vector>

#include "graft/rules/quantize/scheme.hpp"

namespace graft::detail::ptq {

class Histogram {
 public:
  /// Elements beyond the range count as its ends.
  explicit Histogram(Range range) : range_(range), counts_(bins) {}

  void add(std::span<const float> elements) {
    const double per_unit = 1 / width();
    for (const float element : elements) {
      // Zero is a level of every range, so it has no say.
      if (element != 0) {
        counts_[static_cast<std::size_t>(std::clamp((element - range_.low) * per_unit, 0.0, bins - 1.0))] +=
            1;
      }
    }
  }

  /// The range in which int8 has the least squared error.
  [[nodiscard]] Range best_range() const {
    const double total = std::accumulate(counts_.begin(), counts_.end(), 0.0);
    const std::vector<Cut> above = cuts_from(counts_.rbegin());
    Range best = range_;
    double least = endless;
    for (const Cut& low : cuts_from(counts_.begin())) {
      for (const Cut& high : above) {
        const Range kept{range_.low + (low.depth * width()), range_.high - (high.depth * width())};
        const double step = (std::max(kept.high, 0.0) - std::min(kept.low, 0.0)) / UINT8_MAX / width();
        const double error = (total * step * step / 12) + low.error + high.error;
        if (error < least && kept.low < kept.high) {
          least = error;
          best = kept;
        }
      }
    }
    return best;
  }

 private:
  static constexpr std::ptrdiff_t bins = 1024;
  static constexpr std::ptrdiff_t bins_per_cut = 8;
  /// So many of the outermost elements tell how the tail goes on.
  static constexpr double tail_count = 10;

  /// An end of the range. Both are in bins.
  struct Cut {
    double depth;
    double error;
  };

  [[nodiscard]] double width() const { return (range_.high - range_.low) / bins; }

  /// How far the outermost elements lie beyond the last of them, on average.
  template <std::random_access_iterator Bin>
  [[nodiscard]] double tail_scale(const Bin& outermost) const {
    double count = 0;
    double distance = 0;
    for (Bin bin = outermost; bin != outermost + bins && count + *bin < tail_count; ++bin) {
      count += *bin;
      distance += count;
    }
    return distance / std::max(count, 1.0);
  }

  /// As many new samples would bring about one element beyond all of these, from an exponential tail.
  template <std::random_access_iterator Bin>
  [[nodiscard]] std::vector<Cut> cuts_from(const Bin& outermost) const {
    std::vector<Cut> cuts;
    const double scale = tail_scale(outermost) / 3;  // Real tails fall ever faster.
    for (std::ptrdiff_t room = bins_per_cut; scale > 0 && room <= bins / 2; room += bins_per_cut) {
      const auto depth = static_cast<double>(-room);
      cuts.push_back({depth, 2 * scale * scale * std::exp(depth / scale)});
    }
    // The moments of the distances from the cut, of all that lies beyond it.
    double count = scale > 0 ? 1 : 0;
    double distance = scale;
    double squares = 2 * scale * scale;
    for (std::ptrdiff_t depth = 0; depth < bins; ++depth) {
      if (depth % bins_per_cut == 0) {
        cuts.push_back({static_cast<double>(depth), squares});
      }
      squares += (2 * distance) + count + (outermost[depth] / 3);
      distance += count + (outermost[depth] / 2);
      count += outermost[depth];
    }
    return cuts;
  }

  Range range_;
  std::vector<double> counts_;
};

}  // namespace graft::detail::ptq
