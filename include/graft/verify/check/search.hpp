// Finds graphs on which a rule fires. Where chance does not, it climbs: it keeps the script that came
// nearest, and turns its knobs until one more part of the guard holds. It then walks on from the scripts that
// fired.
#pragma once

#include <cstddef>
#include <vector>

#include "graft/verify/check/random.hpp"

namespace graft::detail {

/// Turns a knob. Each kind is as likely as any other, however many knobs it has.
inline Script steered(Script script, SplitMix& random, Turn::Reach reach) {
  std::map<Knob, std::vector<std::size_t>> places;
  for (std::size_t i = 0; i < script.knobs.size(); ++i) {
    places[script.knobs[i]].push_back(i);
  }
  if (!places.empty()) {
    const auto kind = std::next(places.begin(), random.between(0, std::ssize(places) - 1));
    script.turns.insert_or_assign(random.pick_from(kind->second), Turn{random.next(), reach});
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
    const auto reach = misses_ < 100 * patience ? Turn::Reach::usual : Turn::Reach::vast_or_empty;
    return is_steered_ ? steered(lead_, random_, reach) : varied(lead_, random_);
  }

  void hit(const Script& script) {
    hits_.push_back(script);
    misses_ = 0;
  }

  void miss(const Script& script, std::ptrdiff_t progress) {
    ++misses_;
    // A turn that gains nothing could stand in the way of one that does.
    if (progress > best_ || (progress == best_ && !is_steered_)) {
      lead_ = script;
      best_ = progress;
    }
  }

 private:
  static constexpr std::size_t patience = 8;

  SplitMix& random_;
  std::vector<Script> hits_;
  std::size_t misses_ = 0;  // In a row.
  Script lead_;
  std::ptrdiff_t best_ = -1;
  bool is_steered_ = false;
};

}  // namespace graft::detail
