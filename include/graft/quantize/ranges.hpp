// Works out the range that each value needs: what it was seen to hold, less what none of its users can tell
// apart. The input of a ReLU needs no negative numbers, which is all that fusing an activation comes to.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <vector>

#include "graft/quantize/curves.hpp"
#include "graft/quantize/observe.hpp"

namespace graft::detail::ptq {

/// Whether saturating the operands at the ends of the result's range leaves the result as it was. Other
/// indices may gather other rows.
inline bool commutes_with_clipping(Op op) {
  return (picks_elements(op) && !op.is(tosa::gather)) || op.is(tosa::clamp);
}

inline bool averages(Op op) {
  return op.is(tosa::avg_pool2d) || op.is(tfl::resize_bilinear) || op.is(tfl::mean);
}

inline Range stated_range(Op stats) {
  const auto& ends = stats.attr<Tensor>("layerStats");
  return {ends.at<double>(0), ends.at<double>(1)};
}

class Ranges {
 public:
  Ranges(const Graph& graph, const Observations& seen, Curves& curves, DType stored)
      : seen_(seen), curves_(curves), stored_(stored) {
    const auto ops = views::all_ops(graph) | ranges::to<std::vector<Op>>();
    for (const Op op : ops) {
      if (op.result_count() == 1 && is_f32(op.result()) && !seen.contains(op.result().id())) {
        derived_[op.result().id()] = derive(op);
      }
    }
    for (auto op = ops.rbegin(); op != ops.rend(); ++op) {
      for (const Value result : op->results()) {
        if (is_f32(result) && result.constant() == nullptr) {
          needed(result);
        }
      }
    }
  }

  /// The range that the model or the scheme sets, if one does.
  [[nodiscard]] std::optional<Range> prescribed(Value value) const {
    const Op op = value.op();
    if (op.is(quantfork::stats)) {
      return stated_range(op);
    }
    if (op.is(tfl::softmax) || ((op.is(tosa::sigmoid) || op.is(tosa::tanh)) && curves_.is_single_op(value))) {
      const Range unit =
          range_of_levels(rules::detail::ptq::fixed_levels(op.is(tosa::tanh), stored_), stored_);
      return Range{stored_ == DType::i16 ? -unit.high : unit.low, unit.high};
    }
    const Use use = value.first_use();
    return value.has_one_use() && use.user().is(quantfork::stats) ? std::optional(stated_range(use.user()))
                                                                  : std::nullopt;
  }

  /// It is not bounded if nothing is known of the value.
  Range needed(Value value) {
    if (const auto found = needed_.find(value.id()); found != needed_.end()) {
      return found->second;
    }
    const std::optional<Range> set = prescribed(value);
    return needed_[value.id()] = set ? *set : held_within(held(value), mattering(value));
  }

  /// Beyond this range, `user` cannot tell numbers of its operand apart.
  Range mattering(Value operand, Op user) {
    if (user.is(quantfork::stats)) {
      return stated_range(user);
    }
    if (user.result_count() != 1 || !is_f32(user.result())) {
      return all_numbers;
    }
    if (user.is(tfl::softmax)) {
      return logits_mattering(operand, user);
    }
    if (commutes_with_clipping(user)) {
      return needed(user.result());
    }
    return (user.is(tosa::add) || user.is(tosa::sub)) && user.operand(0) != user.operand(1)
               ? term_mattering(operand, user)
               : all_numbers;
  }

  /// Saturating works only so far: TFLite's rescaling wraps for a number that is 2^31 steps from zero. This
  /// is the least range in which the result of an op that rescales is safe from that.
  Range least_safe(Value value) {
    const Op op = value.op();
    if (op.is(builtin::argument) || curves_.absorbs(op)) {
      return no_numbers;
    }
    Range reach = held(value);
    if (op.is(tosa::add) || op.is(tosa::sub)) {
      double terms = 0;
      for (const Value term : op.operands()) {
        const Range clipped =
            term.constant() != nullptr ? held_within(held(term), mattering(term, op)) : needed(term);
        terms += std::max(-clipped.low, clipped.high);
      }
      reach = held_within(reach, {-terms, terms});
    }
    return is_bounded(reach) ? Range{reach.low / 4096, reach.high / 4096} : no_numbers;
  }

  /// What it was seen to hold, or else what follows from the ranges that the model states.
  [[nodiscard]] Range held(Value value) const {
    if (const auto found = seen_.find(value.id()); found != seen_.end()) {
      return found->second.range;
    }
    const auto found = derived_.find(value.id());
    return found != derived_.end() ? found->second : all_numbers;
  }

 private:
  static constexpr std::int64_t points = 513;

  Range derive(Op op) {
    const Value result = op.result();
    if (result.constant() != nullptr) {
      return range_of_elements(*result.constant());
    }
    if (const std::optional<Range> set = prescribed(result)) {
      return *set;
    }
    if (op.is(tosa::clamp)) {
      return held_within(held(op.operand(0)), {op.attr<double>("min_val"), op.attr<double>("max_val")});
    }
    if (const Value input = curves_.input_of(result); input && is_bounded(held(input))) {
      const auto [entry, is_new] = plotted_.try_emplace(input.id());
      if (is_new) {
        entry->second = curves_.plot(input, held(input), points).value_or(Plots());
      }
      const auto found = entry->second.find(result.id());
      return found != entry->second.end() ? range_of_elements(found->second) : all_numbers;
    }
    Range all = picks_elements(op) || averages(op) ? no_numbers : all_numbers;
    for (const Value operand : op.operands()) {
      all = is_f32(operand) ? hull(all, held(operand)) : all;
    }
    return all;
  }

  Range mattering(Value value) {
    Range all = no_numbers;
    for (const Op user : views::users(value)) {
      const bool is_tabulated =
          curves_.absorbs(user) && !(commutes_with_clipping(user) && is_plain_end(user.result()));
      all = is_tabulated ? all : hull(all, mattering(value, user));
    }
    const Values ends = curves_.ends_of(value);
    if (!std::ranges::all_of(
            ends, [&](Value end) { return commutes_with_clipping(end.op()) && curves_.is_single_op(end); })) {
      all = hull(all, where_curves_vary(value, ends));
    }
    return all.low <= all.high ? all : all_numbers;
  }

  [[nodiscard]] bool is_plain_end(Value value) const {
    return is_f32(value) && curves_.is_single_op(value) &&
           !std::ranges::all_of(views::users(value), [&](Op user) { return curves_.absorbs(user); });
  }

  /// A logit that is far enough below every row's peak adds nothing, as a mask's -1e9 does not.
  [[nodiscard]] Range logits_mattering(Value logits, Op softmax) const {
    const auto found = seen_.find(logits.id());
    const auto beta = softmax.attr<double>("beta");
    if (found == seen_.end() || std::isinf(found->second.least_peak) || beta <= 0) {
      return all_numbers;
    }
    const double margin = std::log(8 * last_level(stored_) * static_cast<double>(logits.dim(-1))) / beta;
    return {found->second.least_peak - margin, endless};
  }

  /// Past these ends, the result saturates whatever the other term is.
  Range term_mattering(Value term, Op sum) {
    const bool is_first = term == sum.operand(0);
    const Range total = needed(sum.result());
    const Range other = held(sum.operand(is_first ? 1 : 0));
    const auto less = [](Range a, Range b) { return Range{a.low - b.high, a.high - b.low}; };
    const Range found = sum.is(tosa::add)
                            ? less(total, other)
                            : (is_first ? less(total, {-other.high, -other.low}) : less(other, total));
    return found.low <= found.high ? found : all_numbers;
  }

  /// Leaves out the tails in which every curve of `input` is flat. Each round looks closer.
  Range where_curves_vary(Value input, const Values& ends) {
    Range over = held(input);
    for (int round = 0; round < 4 && is_bounded(over); ++round) {
      const std::optional<Plots> plots = curves_.plot(input, over, points);
      if (!plots) {
        break;
      }
      std::int64_t before = points - 1;
      std::int64_t after = points - 1;
      for (const Value end : ends) {
        const std::span<const float> plot = plots->at(end.id()).data<float>();
        before = std::min(before, flat_length(plot.begin(), plot.end(), needed(end)));
        after = std::min(after, flat_length(plot.rbegin(), plot.rend(), needed(end)));
      }
      after = std::min(after, points - 1 - before);
      const bool is_settled = before + after < points / 2;
      over = {Curves::point(over, before, points), Curves::point(over, points - 1 - after, points)};
      if (is_settled) {
        break;
      }
    }
    // A jump must stay some levels away from the ends.
    const Range whole = hull(over, {0, 0});
    const double margin = is_bounded(over) ? (whole.high - whole.low) / 32 : 0;
    return held_within({over.low - margin, over.high + margin}, held(input));
  }

  /// How many points after the first are within a small part of a step of it.
  template <std::random_access_iterator Point>
  [[nodiscard]] std::int64_t flat_length(const Point& begin, const Point& stop, Range range) const {
    const auto clipped = [&](float number) {
      return std::min<double>(std::max<double>(number, range.low), range.high);
    };
    const double slack = is_bounded(range) ? (range.high - range.low) / last_level(stored_) / 16 : 0;
    const double first = clipped(*begin);
    const auto end = std::find_if_not(
        begin, stop, [&](float number) { return std::fabs(clipped(number) - first) <= slack; });
    return std::max<std::int64_t>(end - begin - 1, 0);
  }

  const Observations& seen_;
  Curves& curves_;
  DType stored_;
  std::unordered_map<Id, Range> derived_;
  std::unordered_map<Id, Range> needed_;
  std::unordered_map<Id, Plots> plotted_;  // By the input, for `derive`.
};

}  // namespace graft::detail::ptq
