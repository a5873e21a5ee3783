// Changes what samplers propose, where a script turns a knob: towards the rule's own numbers, and to the
// ranks, sizes and lengths that samplers are too modest for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "graft/verify/check/clues.hpp"
#include "graft/verify/check/elements.hpp"

namespace graft::detail {

class Steering {
 public:
  Steering(const Clues& clues, Choices& choices) : clues_(clues), choices_(choices) {}

  Type type(const Type& proposed) {
    if (!clues_.types().empty() && choices_.one_in(2, Decision::aside)) {
      return clues_.types().begin()[choices_.decide(Decision::option, 0, std::ssize(clues_.types()) - 1)];
    }
    if (!proposed.is_static() || proposed.quantization().is_per_channel()) {
      return proposed;
    }
    const Shape sizes = shape(proposed.shape());
    require(element_count(sizes) <= 2 * std::llround(vast_size), "the draw is too large");
    Type shaped = sizes == proposed.shape() ? proposed : proposed.with(sizes);
    if (std::optional random = turned(Knob::dtype)) {
      const DTypes allowed = shaped.is_quantized() ? dtypes::integers : dtypes::all;
      const Quantization same_scale =
          shaped.is_quantized() ? Quantization(shaped.quantization().scale(), 0) : Quantization();
      shaped = shaped.with(allowed[random->between(0, allowed.size() - 1)]).with(same_scale);
      has_changed_a_dtype_ = true;
    }
    return shaped.is_quantized() ? shaped.with(quantization(shaped.quantization())) : shaped;
  }

  std::size_t length(std::size_t proposed) {
    const Turn* turn = next_turn(Knob::length);
    if (turn == nullptr) {
      return proposed;
    }
    SplitMix random(turn->seed);
    return static_cast<std::size_t>(
        whole(random, {1, longest_list}).value_or(random.pick({1, 5, 6, 9, 17, 33, 65})));
  }

  Attribute attribute(const Attribute& proposed) {
    switch (proposed.sort()) {
      case Sort::integer: return setting(proposed.get<std::int64_t>());
      case Sort::real: return number(DType::f32).value_or(proposed.get<double>());
      case Sort::ints: return settings(proposed.get<Ints>());
      case Sort::quantization: return quantization(proposed.get<Quantization>());
      default: return proposed;
    }
  }

  /// For a constant that a sampler chose, such as axes or amounts.
  Tensor constant(const Tensor& proposed) {
    if (proposed.size() > 2 * limits::rank || proposed.type().is_quantized() ||
        !dtypes::numbers.contains(proposed.dtype())) {
      return proposed;
    }
    if (dtypes::floats.contains(proposed.dtype())) {
      const std::optional<double> chosen = proposed.size() == 1 ? number(proposed.dtype()) : std::nullopt;
      return chosen ? Tensor::splat(proposed.type(), *chosen) : proposed;
    }
    const Ints items = settings(proposed.ints());
    return std::ssize(items) == proposed.size() ? Tensor::of(proposed.shape(), items).cast(proposed.dtype())
                                                : proposed;
  }

  /// A number for a constant or an attribute.
  std::optional<double> number(DType dtype) {
    const Turn* turn = next_turn(Knob::number);
    if (turn == nullptr) {
      return std::nullopt;
    }
    SplitMix random(turn->seed);
    const double clue =
        pick_clue(random).value_or(random.pick({0.0, 1.0, -1.0, 2.0, 0.5, 6.0, 100.0, 0.001}));
    if (!dtypes::floats.contains(dtype)) {
      return static_cast<double>(near_integer(clue, random));
    }
    const double near = near_real(clue, dtype, random);
    return Tensor::splat(Type(dtype, {}), std::isnan(near) ? clue : near).at<double>(0);
  }

  /// The seed of a knob that the caller knows what to do with.
  std::optional<SplitMix> turned(Knob knob) {
    const Turn* turn = next_turn(knob);
    return turn == nullptr ? std::nullopt : std::optional(SplitMix(turn->seed));
  }

  [[nodiscard]] bool has_changed_a_dtype() const { return has_changed_a_dtype_; }

 private:
  static constexpr double longest_list = 300;
  static constexpr double usual_size = 4100;
  static constexpr double vast_size = 0x1p21;
  static constexpr double largest_setting = 300;
  /// Other axes give way to a long one, so that a tensor has no more elements than this.
  static constexpr std::int64_t roomy = 2048;

  const Turn* next_turn(Knob knob) {
    const Turn* turn = choices_.turn(knob);
    aim_ = turn != nullptr ? turn->aim : std::nullopt;
    return turn;
  }

  [[nodiscard]] std::optional<double> pick_clue(SplitMix& random) const {
    return aim_ ? aim_ : clues_.pick(random);
  }

  /// Near a clue, if that lies in the range.
  [[nodiscard]] std::optional<std::int64_t> whole(SplitMix& random, Range range) const {
    const std::optional<double> clue = pick_clue(random);
    const std::int64_t near = near_integer(clue.value_or(0), random);
    const bool fits =
        clue && range.low <= static_cast<double>(near) && static_cast<double>(near) <= range.high;
    return fits ? std::optional(near) : std::nullopt;
  }

  std::int64_t setting(std::int64_t proposed) {
    const Turn* turn = next_turn(Knob::number);
    if (turn == nullptr) {
      return proposed;
    }
    SplitMix random(turn->seed);
    const double most = turn->reach == Turn::Reach::vast_or_empty ? vast_size : largest_setting;
    // A sampler that meets it again, through a variable, may divide by it.
    return whole(random, {proposed > 0 ? 1 : -most, most}).value_or(proposed + random.pick({1, 2, 3, 5}));
  }

  Ints settings(Ints proposed) {
    if (std::optional random = turned(Knob::number); random && !clues_.lists().empty()) {
      const Ints& list = random->pick_from(clues_.lists());
      const auto may_replace = [](std::int64_t item, std::int64_t old) { return item > 0 || old <= 0; };
      proposed = std::ranges::equal(list, proposed, may_replace) ? list : proposed;
    }
    // A window may have to be as large as its image.
    for (std::int64_t& item : proposed) {
      item = setting(item > 1 && echoes_.contains(item) ? echoes_.at(item) : item);
    }
    return proposed;
  }

  Shape shape(Shape sizes) {
    if (const Turn* turn = next_turn(Knob::rank)) {
      sizes = at_another_rank(sizes, *turn);
    }
    std::vector<bool> is_stretched(sizes.size());
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      if (const Turn* turn = next_turn(Knob::size)) {
        is_stretched[axis] = true;
        // A guard that asked for this size may have asked for the others too.
        const std::int64_t room = turn->aim ? 16 * roomy : roomy;
        sizes[axis] = stretched(sizes[axis], *turn);
        for (std::size_t other = 0; other < sizes.size() && element_count(sizes) > room; ++other) {
          sizes[other] = is_stretched[other] || sizes[other] > 4 ? sizes[other] : 1;
        }
      } else if (const auto echo = echoes_.find(sizes[axis]);
                 echo != echoes_.end() && element_count(sizes) * echo->second <= roomy * echo->first * 4) {
        sizes[axis] = echo->second;
      }
    }
    return sizes;
  }

  [[nodiscard]] Shape at_another_rank(Shape sizes, const Turn& turn) const {
    SplitMix random(turn.seed);
    if (!clues_.lists().empty() && random.one_in(3)) {
      const Ints& list = random.pick_from(clues_.lists());
      if (std::ranges::all_of(list, [](std::int64_t size) { return size > 0; })) {
        return list;
      }
    }
    const std::int64_t rank =
        whole(random, {0, 12}).value_or(random.between(5, turn.reach == Turn::Reach::usual ? 6 : 8));
    while (std::ssize(sizes) < rank) {
      sizes.insert(sizes.begin() + random.between(0, std::ssize(sizes)), random.between(1, rank > 6 ? 2 : 3));
    }
    return {sizes.end() - rank, sizes.end()};
  }

  std::int64_t stretched(std::int64_t proposed, const Turn& turn) {
    SplitMix random(turn.seed);
    const Range range{turn.reach == Turn::Reach::vast_or_empty ? 0.0 : 1.0,
                      turn.reach == Turn::Reach::usual ? usual_size : vast_size};
    const std::int64_t long_axis = random.pick({5, 7, 8, 16, 17, 32, 33, 64, 129, 200, 257, 300});
    const std::int64_t size = whole(random, range).value_or(long_axis);
    // Sizes that must be equal, as those of a matrix product, may come in other operands.
    if (random.one_in(2)) {
      echoes_.emplace(proposed, size);
    }
    return size;
  }

  Quantization quantization(const Quantization& proposed) {
    if (proposed.empty() || proposed.is_per_channel()) {
      return proposed;
    }
    // What a sampler proposes twice stays the same, unless it is turned again.
    const auto known = std::ranges::find(proposed_, proposed);
    const Quantization start =
        known == proposed_.end() ? proposed : earlier_.begin()[known - proposed_.begin()];
    proposed_.push_back(proposed);
    double scale = start.scale();
    std::int64_t zero_point = start.zero_point();
    if (std::optional random = turned(Knob::quantization); random && !earlier_.empty()) {
      const Quantization& other = random->pick_from(earlier_);
      scale = random->one_in(4) ? scale : other.scale();
      zero_point = random->one_in(4) ? zero_point : other.zero_point();
    }
    if (std::optional random = turned(Knob::quantization)) {
      const double clue = pick_clue(*random).value_or(std::exp2(std::ilogb(scale) + random->between(-4, 4)));
      const double near = convert<float>(random->one_in(2) ? clue : near_real(clue, DType::f32, *random));
      scale = near > 0 && std::isfinite(near) ? near : scale;
    }
    if (std::optional random = turned(Knob::quantization)) {
      zero_point = whole(*random, {-128, 255}).value_or(random->pick({0, 127, -128, 255}));
    }
    return earlier_.emplace_back(scale, zero_point);
  }

  const Clues& clues_;
  Choices& choices_;
  std::map<std::int64_t, std::int64_t> echoes_;  // What a size became.
  std::vector<Quantization> proposed_;
  std::vector<Quantization> earlier_;  // What each of those became.
  std::optional<double> aim_;          // Of the last turn.
  bool has_changed_a_dtype_ = false;
};

}  // namespace graft::detail
