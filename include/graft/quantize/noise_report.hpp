// What quantisation has cost a model.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace graft {

/// Signal-to-noise ratios against the float model, in decibels. Each is infinite where nothing differs.
struct NoiseReport {
  /// One result of the model.
  struct Output {
    std::string name;     ///< As the model has it.
    double decibels = 0;  ///< Over all calls.
    /// Of integers and booleans, which are better judged so: the share of the elements that are unchanged.
    std::optional<double> unchanged{};
  };
  /// Of the values that one node of the source became, the one that adds most noise.
  struct Layer {
    std::string place;  ///< Of the source node.
    double before = 0;  ///< That of its noisiest input.
    double after = 0;   ///< Its own.
  };

  /// How many calls were compared. With none, the lists are empty.
  std::int64_t calls = 0;
  std::vector<Output> outputs{};
  /// Those that add noise, from the one that adds most.
  std::vector<Layer> layers{};
};

}  // namespace graft
