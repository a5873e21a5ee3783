// Gives each float value a range, as a `quantfork.stats`. Values that an op needs in one scale get the same.
#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graft/ir/clone.hpp"
#include "graft/quantize/histogram.hpp"
#include "graft/quantize/ranges.hpp"
#include "graft/quantize/trial.hpp"

namespace graft::detail::ptq {

/// Whether its float operands and results must have one scale.
inline bool shares_scale(Op op) {
  return picks_elements(op) || op.is(tosa::clamp) || op.is(tosa::avg_pool2d) || op.is(tfl::resize_bilinear) ||
         op.is(tosa::equal) || op.is(tosa::greater) || op.is(tosa::greater_equal) ||
         tosa::detail::is_access(op);
}

class Calibrator {
 public:
  Calibrator(Graph& graph, const Bench& bench, const Observations& seen, DType stored)
      : graph_(graph),
        bench_(bench),
        stored_(stored),
        curves_(graph, bench.kernels),
        ranges_(graph, seen, curves_, stored) {}

  void run() {
    const auto ops = views::all_ops(graph_) | ranges::to<std::vector<Op>>();
    Values values = graph_.main().arguments();
    for (const Op op : ops) {
      std::ranges::copy(op.results(), std::back_inserter(values));
      for (const Region region : op.regions()) {
        std::ranges::copy(region.arguments(), std::back_inserter(values));
      }
    }
    std::erase_if(values, [&](Value value) { return !needs_range(value); });
    std::ranges::for_each(ops, [&](Op op) { join_around(op); });
    std::ranges::for_each(ops, [&](Op op) { admit_constants(op); });
    std::ranges::for_each(values, [&](Value value) { admit(value); });
    if (stored_ == DType::i8) {
      clip(values);
    }
    // The curves and the ranges read the uses, so these are changed last.
    Changes changes;
    std::ranges::for_each(ops, [&](Op op) { clip_constant_terms(op, changes); });
    std::ranges::for_each(values, [&](Value value) { record(value, changes); });
    for (const auto& [use, value] : changes) {
      use.set(value);
    }
    undo_harmful_clipping(graph_, unclipped_, bench_);
  }

 private:
  /// Values with one scale.
  struct Group {
    Range computed = no_numbers;  // Of those that ops compute, which may be clipped.
    Range kept = no_numbers;      // Of constants, and what is prescribed.
    Range unclipped = no_numbers;
    bool is_prescribed = false;
    std::optional<Histogram> spread{};
  };

  using Changes = std::vector<std::pair<Use, Value>>;

  [[nodiscard]] bool is_outside_curves(Use use, Value value) const {
    return !curves_.input_of(value) || !curves_.absorbs(use.user());
  }

  [[nodiscard]] bool needs_range(Value value) const {
    return is_f32(value) && value.constant() == nullptr &&
           std::ranges::any_of(views::uses(value), [&](Use use) { return is_outside_curves(use, value); });
  }

  /// Not if a table stands for it, whose two sides have scales of their own.
  [[nodiscard]] bool shares(Op op) const {
    return shares_scale(op) &&
           (!curves_.absorbs(op) || (curves_.is_single_op(op.result()) && needs_range(op.result())));
  }

  Id leader_of(Value value) {
    Id at = value.id();
    for (auto up = leaders_.find(at); up != leaders_.end(); up = leaders_.find(at)) {
      const auto above = leaders_.find(up->second);
      at = up->second = above == leaders_.end() ? up->second : above->second;
    }
    return at;
  }

  Group& group_of(Value value) { return groups_[leader_of(value)]; }

  /// The values, other than constants, that the op needs in one scale.
  [[nodiscard]] Values sharers_of(Op op) const {
    Values members = shares(op) ? op.operands() : Values();
    if (shares(op) && op.result_count() == 1) {
      members.push_back(op.result());
    }
    std::erase_if(members, [](Value value) { return !is_f32(value) || value.constant() != nullptr; });
    return members;
  }

  void join_around(Op op) {
    Values members = sharers_of(op);
    if (tosa::detail::is_access(op) && !members.empty()) {
      members.push_back(variables_.try_emplace(op.attr<Text>("name"), members[0]).first->second);
    }
    for (const Value member : members) {
      if (const Id leader = leader_of(member), first = leader_of(members[0]); leader != first) {
        leaders_[leader] = first;
      }
    }
  }

  void admit_constants(Op op) {
    const Values members = sharers_of(op);
    for (const Value operand : members.empty() ? Values() : op.operands()) {
      if (is_f32(operand) && operand.constant() != nullptr && operand.size() > 0) {
        const Range range = held_within(ranges_.held(operand), ranges_.mattering(operand, op));
        Group& group = group_of(members[0]);
        group.kept = hull(group.kept, range);
      }
    }
  }

  void admit(Value value) {
    Group& group = group_of(value);
    if (const std::optional<Range> set = ranges_.prescribed(value)) {
      group.kept = hull(group.kept, *set);
      group.is_prescribed = true;
    } else if (!shares(value.op())) {
      const Range needed = ranges_.needed(value);
      const Range safe = ranges_.least_safe(value);
      group.computed = hull(group.computed, needed);
      group.kept = std::max(-needed.low, needed.high) < std::max(-safe.low, safe.high)
                       ? hull(group.kept, safe)
                       : group.kept;
    }
  }

  /// A second run, now that the histograms' ends are known.
  void clip(const Values& values) {
    std::unordered_map<Id, Histogram*> watched;
    for (const Value value : values) {
      Group& group = group_of(value);
      if (!shares(value.op()) && !group.is_prescribed && is_bounded(group.computed) &&
          group.computed.low < group.computed.high) {
        watched[value.id()] = group.spread ? &*group.spread : &group.spread.emplace(group.computed);
      }
    }
    if (watched.empty() || bench_.samples.count == 0) {
      return;
    }
    bench_.run(graph_, "choosing where to clip", [&](Value value, const Tensor& elements) {
      if (const auto found = watched.find(value.id()); found != watched.end()) {
        found->second->add(elements.data<float>());
      }
    });
    for (auto& [leader, group] : groups_) {
      if (const std::optional<Histogram> spread = std::exchange(group.spread, std::nullopt)) {
        group.unclipped = std::exchange(group.computed, spread->best_range());
      }
    }
  }

  /// So that a mask of -1e9 does not set the scale of a sum.
  void clip_constant_terms(Op op, Changes& changes) {
    if ((!op.is(tosa::add) && !op.is(tosa::sub)) || !is_f32(op.result()) || curves_.absorbs(op)) {
      return;
    }
    for (const Use use : views::operand_uses(op)) {
      const Value term = use.value();
      const Range bounds = term.constant() != nullptr ? ranges_.mattering(term, op) : all_numbers;
      if (ranges_.held(term).low < bounds.low || ranges_.held(term).high > bounds.high) {
        std::vector<double> elements = term.constant()->to_vector<double>();
        for (double& element : elements) {
          element = std::clamp(element, bounds.low, bounds.high);
        }
        changes.emplace_back(use,
                             builder_at(op).constant(Tensor::of(term.shape(), elements).cast(DType::f32)));
      }
    }
  }

  /// int16 has bits to spare, so it leaves room for inputs that go further than any sample.
  [[nodiscard]] Range range_of(const Group& group) const {
    const double room = stored_ == DType::i16 && !group.is_prescribed ? 2 : 1;
    return hull(group.kept, {group.computed.low * room, group.computed.high * room});
  }

  void record(Value value, Changes& changes) {
    const Range range = range_of(group_of(value));
    const auto uses = views::uses(value) | ranges::to<std::vector<Use>>();
    const auto is_stats = [](Use use) { return use.user().is(quantfork::stats); };
    if (!is_bounded(range) || value.op().is(quantfork::stats) || std::ranges::all_of(uses, is_stats)) {
      return;
    }
    Builder builder = builder_at(value.op());
    builder.locate(value.op().location());
    const Value noted =
        quantfork::stats(builder, value, attr<"layerStats"> = rules::detail::ptq::ends_of(range));
    if (const Range whole = hull(range, group_of(value).unclipped);
        whole.low < range.low || whole.high > range.high) {
      unclipped_.emplace_back(noted.op().id(), whole);
    }
    for (const Use use : uses) {
      if (is_outside_curves(use, value)) {
        changes.emplace_back(use, noted);
      }
    }
  }

  Graph& graph_;
  const Bench& bench_;
  DType stored_;
  Curves curves_;
  Ranges ranges_;
  std::unordered_map<Id, Id> leaders_;
  std::unordered_map<Id, Group> groups_;
  std::map<Text, Value> variables_;
  Restatements unclipped_;
};

}  // namespace graft::detail::ptq
