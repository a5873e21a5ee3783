// Finds graphs on which a rule fires. Where chance does not, it climbs: it keeps the script that came
// nearest, and turns its knobs until one more part of the guard holds. It then walks on from the scripts that
// fired.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "graft/verify/check/random.hpp"

namespace graft::detail {

/// Turns a knob. Each kind is as likely as any other, however many knobs it has.
inline Script steered(Script script, SplitMix& random, Turn::Reach reach, std::optional<double> aim = {}) {
  if (!script.knobs.empty()) {
    const auto [kind, count] =
        *std::next(script.knobs.begin(), random.between(0, std::ssize(script.knobs) - 1));
    const KnobPlace place{kind, random.next() % count};
    script.turns.insert_or_assign(place, Turn{random.next(), reach, aim});
  }
  return script;
}

/// Draws a few of the choices anew, and may give up a turn.
inline Script varied(Script script, SplitMix& random) {
  const std::int64_t spacing = random.pick<std::int64_t>({3, 6, std::ssize(script.choices) + 1});
  for (std::int64_t& choice : script.choices) {
    choice = random.one_in(spacing) ? Script::anew : choice;
  }
  std::erase_if(script.turns, [&](const auto& /*turn*/) { return random.one_in(8); });
  return script;
}

class Search {
 public:
  explicit Search(SplitMix& random) : random_(random) {}

  Script propose() {
    is_steered_ = false;
    if (!hits_.empty()) {
      // Fresh draws are independent, and so better wherever they fire.
      return misses_ < patience ? Script() : varied(random_.pick_from(hits_), random_);
    }
    if (misses_ < patience || random_.one_in(4)) {
      return {};
    }
    is_steered_ = !random_.one_in(4);
    const auto reach = stalled_ < 100 * patience ? Turn::Reach::usual : Turn::Reach::vast_or_empty;
    return is_steered_ ? steered(lead_, random_, reach, random_.one_in(4) ? std::nullopt : aim_)
                       : varied(lead_, random_);
  }

  /// The draw that came nearest.
  [[nodiscard]] const Script& lead() const { return lead_; }

  void hit(const Script& script) {
    hits_.push_back(script);
    misses_ = 0;
  }

  /// `aim` is a number that the guard asked for in vain.
  void miss(const Script& script, std::ptrdiff_t progress, std::optional<double> aim) {
    ++misses_;
    // The turns that met one part of a guard may rule out the next, so a climb that is stuck starts anew.
    stalled_ = progress > best_ ? 0 : stalled_ + 1;
    if (stalled_ > 150 * patience && script.turns.empty()) {
      best_ = -1;
      stalled_ = 0;
    }
    // A turn that gains nothing could stand in the way of one that does.
    if (progress > best_ || (progress == best_ && !is_steered_)) {
      lead_ = script;
      best_ = progress;
      aim_ = aim;
    }
  }

 private:
  static constexpr std::size_t patience = 8;

  SplitMix& random_;
  std::vector<Script> hits_;
  std::size_t misses_ = 0;   // In a row.
  std::size_t stalled_ = 0;  // Since the last progress.
  Script lead_;
  std::optional<double> aim_;
  std::ptrdiff_t best_ = -1;
  bool is_steered_ = false;
};

}  // namespace graft::detail
