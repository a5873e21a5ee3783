// What a whole set of rules makes of a graph: where it comes to rest, or which rules keep it from that.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graft/rewrite/driver.hpp"
#include "graft/verify/check/random.hpp"

namespace graft::detail {

/// A hash of what a graph and its copies compute. It is blind to dead ops, to whether equal ops are merged,
/// and to the order of operands that commute.
class Fingerprint {
 public:
  std::uint64_t of(Region region) { return join(0, of(region.results())); }

 private:
  using Hashes = std::vector<std::uint64_t>;

  static std::uint64_t join(std::uint64_t hash, const Hashes& parts) {
    for (const std::uint64_t part : parts) {
      hash = SplitMix(mix(hash, part)).next();
    }
    return hash;
  }

  Hashes of(const Values& values) {
    Hashes hashes;
    for (const Value value : values) {
      hashes.push_back(join(of(value.op()), {value.index(), value.type().hash()}));
    }
    return hashes;
  }

  std::uint64_t of(Op op) {
    if (const auto found = known_.find(op.id()); found != known_.end()) {
      return found->second;
    }
    Hashes parts = of(op.operands());
    if (op.spec().has(Trait::commutative) && parts.size() > 1 && parts[0] > parts[1]) {
      std::swap(parts[0], parts[1]);
    }
    for (const NamedAttribute& attribute : op.attributes()) {
      parts.push_back(hash_attribute(attribute.value));
    }
    for (const Region region : op.regions()) {
      parts.push_back(of(region));
    }
    if (op.is(builtin::argument)) {
      const Values all = op.parent().arguments();
      parts.push_back(static_cast<std::uint64_t>(std::ranges::find(all, op.result()) - all.begin()));
    }
    return known_[op.id()] = join(op.spec().id, parts);
  }

  std::unordered_map<Id, std::uint64_t> known_;
};

inline std::uint64_t fingerprint(const Graph& graph) { return Fingerprint().of(graph.main()); }

/// Rules that fire for ever.
struct Cycle {
  /// Each once, in the order of their firing.
  std::vector<std::string> rules;
  /// The graph that they come back to. If there is none, they never repeat one.
  std::optional<Graph> start;
};

/// Runs the rules as the passes do: with folding, and with equal ops merged before each phase.
class Settler {
 public:
  Settler(const RuleSet& rules, const Kernels& kernels, Assumption granted, Phases phases)
      : rules_(rules),
        phases_(phases),
        options_{.kernels = &kernels, .granted = granted, .before_phase = remove_common_subexpressions} {}

  /// Nothing if the rules find no end.
  [[nodiscard]] std::optional<Graph> settled(Graph graph) const {
    return run(graph, options_) ? std::optional(std::move(graph)) : std::nullopt;
  }

  /// Why they find none. It follows the first steps until a graph comes back, or else blames the later half.
  [[nodiscard]] Cycle loop(Graph graph) const {
    constexpr std::size_t steps = 200;
    std::vector<std::uint64_t> seen;
    std::vector<std::string_view> fired;
    Cycle found;
    RewriteOptions options = options_;
    options.budget = steps;
    options.observer = [&](const Firing& firing) {
      if (found.start) {
        return;
      }
      const std::uint64_t now = fingerprint(graph);
      if (const auto before = std::ranges::find(seen, now); before != seen.end()) {
        fired.erase(fired.begin(), fired.begin() + (before - seen.begin()));
        remove_dead_code(found.start.emplace(graph.clone()));
      } else {
        seen.push_back(now);
        fired.push_back(firing.rule.name());
      }
    };
    run(graph, options);
    for (std::size_t k = found.start ? 0 : fired.size() / 2; k < fired.size(); ++k) {
      if (std::ranges::find(found.rules, fired[k]) == found.rules.end()) {
        found.rules.emplace_back(fired[k]);
      }
    }
    return found;
  }

 private:
  bool run(Graph& graph, const RewriteOptions& options) const {
    try {
      rewrite_phases(graph, rules_, options, phases_);
      return true;
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::limit) {
        throw;
      }
      return false;
    }
  }

  const RuleSet& rules_;
  Phases phases_;
  RewriteOptions options_;
};

}  // namespace graft::detail
