// A rule as `lint` knows it: by the graphs on which it fires, and never by its pattern.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "graft/rewrite/schedule.hpp"
#include "graft/verify/check/trial.hpp"

namespace graft::detail {

/// Smaller is easier to read: fewer ops, and then fewer axes and elements.
using Bulk = std::pair<std::size_t, std::int64_t>;

inline Bulk bulk_of(const Graph& graph) {
  Bulk bulk;
  walk(graph, [&](Op op) {
    ++bulk.first;
    for (const Value operand : op.operands()) {
      bulk.second += operand.type().is_static() ? operand.rank() + operand.size() : 0;
    }
  });
  return bulk;
}

inline void sort_by_bulk(std::vector<Example>& examples) {
  std::multimap<Bulk, Example> sorted;
  for (Example& example : examples) {
    sorted.emplace(bulk_of(example.graph), std::move(example));
  }
  examples.clear();
  for (auto& [bulk, example] : sorted) {
    examples.push_back(std::move(example));
  }
}

inline constexpr auto plain_use = declare<"check.use">(operands<"x">, Trait::elementwise, infer_step);

class Subject {
 public:
  /// `ops` are those that a family may stand for.
  Subject(const Rule& rule, const Kernels& kernels, std::span<const OpSpec* const> ops, std::uint64_t seed,
          std::size_t trials)
      : rule_(rule),
        clues_(rule),
        ops_(ops),
        seed_(seed ^ hash_name(rule.name())),
        trials_(trials),
        trial_(rule, kernels) {}

  [[nodiscard]] const Rule& rule() const { return rule_; }
  [[nodiscard]] std::string_view name() const { return rule_.name(); }
  [[nodiscard]] const RuleOptions& options() const { return rule_.options(); }

  /// Whether a driver would try it in this phase.
  [[nodiscard]] bool runs(int phase, Assumption granted) const {
    return Phases{phase, phase}.overlaps(options()) && covers(granted, options().assumed);
  }

  /// Far quicker than a rewrite, which needs a copy of the graph.
  [[nodiscard]] bool matches(const Example& example) const {
    return rule_.may_match(example.root.spec()) && Matcher().match(rule_, example.root, [] { return true; });
  }

  /// The graph after one firing at the root, if it fires there.
  [[nodiscard]] std::optional<Graph> rewritten(const Example& example) const {
    Outcome unused{};
    return matches(example) ? trial_.rewritten(example, unused) : std::nullopt;
  }

  [[nodiscard]] bool fires(const Example& example) const { return rewritten(example).has_value(); }

  /// Graphs on which it fires, the smallest first. They are drawn when first needed.
  const std::vector<Example>& examples() {
    if (!examples_) {
      examples_ = draw(trials_);
    }
    return *examples_;
  }

  /// Fewer than `count` if the rule seldom fires.
  [[nodiscard]] std::vector<Example> draw(std::size_t count) const {
    constexpr std::size_t draws_per_example = 200;
    constexpr std::size_t grace = 10;
    SplitMix seeds(seed_);
    std::vector<Example> found;
    for (std::size_t draws = 0; found.size() < count && draws < (found.size() + grace) * draws_per_example;
         ++draws) {
      if (std::optional<Example> example = draw_one(seeds); example && fires(*example)) {
        found.push_back(*std::move(example));
      }
    }
    sort_by_bulk(found);
    return found;
  }

 private:
  [[nodiscard]] std::optional<Example> draw_one(SplitMix& seeds) const {
    try {
      Choices choices(seeds.next());
      Example example = Generator(rule_, clues_, ops_, choices, seeds.next()).run();
      if (std::exchange(example.feeds_step, false) && !matches(example)) {
        add_step(example, choices.one_in(2));
      }
      return example;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  /// Unlike in `check`, the step is a result, as a driver would erase it otherwise. Guards tell a near step
  /// from a far one.
  static void add_step(Example& example, bool is_far) {
    Builder builder(example.graph);
    Values results = example.graph.main().results();
    for (Value& result : results) {
      if (result.op() == example.root) {
        result = dead_step(builder, is_far ? plain_use(builder, result) : result);
      }
    }
    builder.set_results(results);
  }

  const Rule& rule_;
  Clues clues_;
  std::span<const OpSpec* const> ops_;
  std::uint64_t seed_;
  std::size_t trials_;
  Trial trial_;
  std::optional<std::vector<Example>> examples_;
};

}  // namespace graft::detail
