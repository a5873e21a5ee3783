// The randomness behind `check`: choices that can be replayed, varied and simplified.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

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

  bool one_in(std::int64_t n) { return between(1, n) == n; }

  template <std::ranges::random_access_range Items>
  auto& pick_from(Items& items) {
    return items.begin()[between(0, std::ssize(items) - 1)];
  }
  template <std::copyable T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::uint64_t state_;
};

/// A place where a draw can be steered away from what a sampler proposes.
enum class Knob : std::uint8_t { dtype, rank, size, length, number, quantization, twin, unknown };

/// Knobs are counted kind by kind, so that a turn keeps its meaning when another changes a rank.
using KnobPlace = std::pair<Knob, std::size_t>;

/// How a knob is turned.
struct Turn {
  enum class Reach : std::uint8_t { usual, vast, vast_or_empty };

  std::uint64_t seed;
  Reach reach = Reach::usual;   // Of sizes.
  std::optional<double> aim{};  // In the place of a clue that is picked at random.
};

/// The decisions that shape one graph. Replaying them with smaller numbers gives a smaller graph of the
/// same kind, so neither shrinking nor searching needs to know anything about ops.
struct Script {
  static constexpr std::int64_t anew = -1;

  Ints choices{};                       // Each counted from its least value, or `anew`.
  std::map<Knob, std::size_t> knobs{};  // How many of each kind the draw met.
  std::map<KnobPlace, Turn> turns{};
};

class Choices {
 public:
  explicit Choices(std::uint64_t seed) : random_(seed) {}
  /// What the script leaves open is random with a seed, and else the least.
  explicit Choices(Script script, std::optional<std::uint64_t> seed = {})
      : random_(seed), given_(std::move(script)) {}
  Choices(const Choices&) = delete;
  Choices& operator=(const Choices&) = delete;
  virtual ~Choices() = default;

  virtual std::int64_t decide(Decision /*what*/, std::int64_t low, std::int64_t high) {
    require(low <= high, "there is no integer from ", low, " to ", high);
    const std::size_t at = taken_.choices.size();
    const std::int64_t given = at < given_.choices.size() ? given_.choices[at] : Script::anew;
    const bool is_random = given == Script::anew && random_;
    return low + record(is_random ? random_->between(0, high - low)
                                  : std::clamp<std::int64_t>(given, 0, high - low));
  }

  bool one_in(std::int64_t n, Decision what = Decision::chance) { return decide(what, 1, n) == n; }

  /// For a choice that is not left to chance.
  std::int64_t record(std::int64_t choice) { return taken_.choices.emplace_back(choice); }

  /// Null unless the script turns the next knob.
  const Turn* turn(Knob knob) {
    const auto found = given_.turns.find({knob, taken_.knobs[knob]++});
    return found == given_.turns.end() ? nullptr : &taken_.turns.insert(*found).first->second;
  }

  [[nodiscard]] const Script& taken() const { return taken_; }

 private:
  std::optional<SplitMix> random_;
  Script given_;
  Script taken_;
};

}  // namespace graft::detail
