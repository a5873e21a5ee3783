// One draw of `check`, from a script to a verdict, and the shrinking of one that went wrong.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "graft/verify/check/coverage.hpp"
#include "graft/verify/check/trial.hpp"

namespace graft::detail {

struct Finding {
  std::optional<Example> example;  // None if no valid graph was drawn.
  Script script;
  std::uint64_t data_seed;
  Outcome outcome;
  std::int64_t work = 0;  // Of one run of both sides.

  [[nodiscard]] bool is(Outcome::Kind kind) const { return outcome.kind == kind; }
  [[nodiscard]] bool is_wrong() const { return is(Outcome::Kind::wrong); }
};

class Attempts {
 public:
  Attempts(const Rule& rule, const Kernels& kernels, Clues clues)
      : rule_(rule), clues_(std::move(clues)), ops_(kernels.ops()), trial_(rule, kernels), coverage_(rule) {}

  [[nodiscard]] Coverage& coverage() { return coverage_; }
  [[nodiscard]] Trial& trial() { return trial_; }

  Example draw(Choices& choices, std::uint64_t data_seed, const Branch* goal = nullptr) const {
    return Generator(rule_, clues_, ops_, choices, data_seed, goal != nullptr ? goal->node : nullptr).run();
  }

  Finding attempt(Choices&& choices, std::uint64_t data_seed, const Branch* goal = nullptr) {
    coverage_.start(goal);
    Finding found{{}, {}, data_seed, {Outcome::Kind::not_fired}};
    try {
      found.example = draw(choices, data_seed, goal);
    } catch (const Error& error) {
      found.outcome.reason = error.what();
    }
    found.script = choices.taken();
    if (found.example && work_of(found.example->graph) <= most_work) {
      const std::optional<Graph> after = trial_.rewritten(*found.example, found.outcome, &coverage_);
      found.work = (work_of(found.example->graph) + (after ? work_of(*after) : 0)) *
                   (rule_.is_gradient() ? runs_for_slopes : 1);
      if (found.is_wrong() || (after && coverage_.took_goal() && found.work <= most_work)) {
        compare(*found.example, after, found);
      }
    }
    return found;
  }

  Finding shrink(Finding best) {
    for (bool improved = true; std::exchange(improved, false);) {
      for (const auto& [place, turn] : std::map(best.script.turns)) {
        improved = (best.script.turns.contains(place) && simplify_turn(place, best)) || improved;
      }
      for (std::size_t k = 0; k < best.script.choices.size(); ++k) {
        improved = (best.script.choices[k] > 0 && simplify_choice(k, best)) || improved;
      }
    }
    if (best.example) {
      for (Tensor& input : best.example->inputs) {
        zero_what_does_not_matter(input, *best.example, best.outcome);
      }
    }
    return best;
  }

 private:
  static constexpr std::int64_t most_work = std::int64_t{1} << 25;
  static constexpr std::int64_t work_for_a_graph = 24'000;
  static constexpr std::int64_t runs_for_slopes = 16;

  /// Where the op has no slope at the first elements, as at a kink or for a negative logarithm, others
  /// follow.
  void compare_slopes(Example& example, const std::optional<Graph>& after, Finding& found) {
    ElementSource elements(found.data_seed + 1, Flavour::plain);
    for (const Range reals : {Range{-3, 3}, Range{0.1, 3}, Range{0.05, 0.95}}) {
      for (std::size_t i = 0; i < example.inputs.size() && found.outcome.shows_nothing(); ++i) {
        const Type type = example.inputs[i].type();
        if (is_real(type)) {
          example.inputs[i] = elements.draw(type, example.ranges[i].value_or(reals));
        }
      }
      found.outcome = found.outcome.shows_nothing() ? trial_.judge(example, after, {}) : found.outcome;
    }
  }

  /// A small graph costs less to run than to draw, so it is run on elements of every flavour. A large
  /// one is run once more, on elements that make its sums grow.
  void compare(Example& example, const std::optional<Graph>& after, Finding& found) {
    found.outcome = trial_.judge(example, after, found.outcome);
    if (rule_.is_gradient()) {
      compare_slopes(example, after, found);
      return;
    }
    const std::int64_t runs =
        example.inputs.empty()
            ? 0
            : std::clamp<std::int64_t>(work_for_a_graph / (found.work + 1), 1, flavour_count);
    const std::vector<double> numbers = runs == 0 ? std::vector<double>() : numbers_of(example.graph);
    SplitMix random(found.data_seed);
    const std::int64_t first =
        runs == 1 ? static_cast<std::int64_t>(Flavour::uniform) : random.between(0, flavour_count - 1);
    for (std::int64_t run = 0; run < runs && after && !found.is_wrong(); ++run) {
      ElementSource elements(random.next(), static_cast<Flavour>((first + run) % flavour_count),
                             clues_.assumed(), numbers);
      for (std::size_t i = 0; i < example.inputs.size(); ++i) {
        example.inputs[i] = elements.draw(example.inputs[i].type(), example.ranges[i]);
      }
      Outcome outcome = trial_.judge(example, after, {});
      found.outcome = outcome.shows_nothing() ? found.outcome : std::move(outcome);
    }
  }

  /// The rule's numbers, and some that the draw gave its constants and attributes.
  [[nodiscard]] std::vector<double> numbers_of(const Graph& graph) const {
    std::vector<double> numbers = clues_.numbers();
    for_each_op(graph, [&](Op op) {
      for (const NamedAttribute& attribute : op.attributes()) {
        const Tensor* elements = attribute.value.get_if<Tensor>();
        if (elements != nullptr && elements->size() > 0 && dtypes::numbers.contains(elements->dtype())) {
          numbers.push_back(elements->at<double>(0));
        } else if (attribute.value.sort() == Sort::real) {
          numbers.push_back(attribute.value.get<double>());
        }
      }
    });
    return numbers;
  }

  static auto bulk(const Finding& found) {
    return std::tuple(found.script.turns.size(), found.script.turns.empty() ? 0 : found.work,
                      found.script.choices.size(), found.script.choices);
  }

  /// Adopts a simpler script if it fails too. A smaller tensor may lose the element that mattered, so
  /// other data gets a chance.
  bool adopt(const Script& script, Finding& best) {
    const auto data_seeds =
        static_cast<std::uint64_t>(std::clamp<std::int64_t>(20 * work_for_a_graph / (best.work + 1), 1, 48));
    for (std::uint64_t k = 0; k < data_seeds; ++k) {
      Finding found = attempt(Choices(script), best.data_seed + k);
      if (!found.example || bulk(found) >= bulk(best)) {
        return false;
      }
      if (found.is_wrong()) {
        best = std::move(found);
        return true;
      }
    }
    return false;
  }

  /// Tries without the turn, and with others that may reach less far.
  bool simplify_turn(KnobPlace place, Finding& best) {
    constexpr std::uint64_t other_turns = 8;
    Script script = best.script;
    script.turns.erase(place);
    for (std::uint64_t seed = 0; !adopt(script, best); ++seed) {
      if (seed == other_turns) {
        return false;
      }
      script.turns.insert_or_assign(place, Turn{seed});
    }
    return true;
  }

  /// Tries the choice at `k` at its least, and one lower; alone, and with the next choice gone, as a lower
  /// rank needs one size fewer.
  bool simplify_choice(std::size_t k, Finding& best) {
    for (const std::int64_t lower : {std::int64_t{0}, best.script.choices[k] - 1}) {
      Script script = best.script;
      script.choices[k] = lower;
      if (adopt(script, best)) {
        return true;
      }
      if (k + 1 < script.choices.size()) {
        script.choices.erase(script.choices.begin() + static_cast<std::ptrdiff_t>(k) + 1);
      }
      if (adopt(script, best)) {
        return true;
      }
    }
    return false;
  }

  void zero_what_does_not_matter(Tensor& input, const Example& example, Outcome& outcome) {
    constexpr std::int64_t most_elements = 256;
    const std::size_t width = byte_width(input.dtype());
    for (std::size_t at = 0; at < input.bytes().size() && input.size() <= most_elements; at += width) {
      const Tensor before = std::exchange(input, Tensor::from_bytes(input.type(), input.bytes()));
      std::fill_n(input.mutable_bytes().subspan(at).begin(), width, std::byte{});
      if (Outcome simpler = trial_.run(example); simpler.kind == Outcome::Kind::wrong) {
        outcome = std::move(simpler);
      } else {
        input = before;
      }
    }
  }

  const Rule& rule_;
  Clues clues_;
  std::vector<const OpSpec*> ops_;
  Trial trial_;
  Coverage coverage_;
};

}  // namespace graft::detail
