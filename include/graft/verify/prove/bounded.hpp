// Tries a rule that only moves data on every graph up to a bound. Neither side looks at what it moves, so
// elements that tell each position apart stand for all others.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "graft/verify/check/attempt.hpp"
#include "graft/verify/prove/enumeration.hpp"
#include "graft/verify/prove/judgement.hpp"

namespace graft::detail {

inline bool moves_operand(Op op, std::size_t i) {
  return op.spec().has(Trait::copies) || op.spec().fact(i, op.operand_count()).role == OperandRole::moved;
}

/// Whether nothing is done with a value's elements but to move them.
inline bool is_only_moved(Value start) {
  std::set<Id> seen;
  for (Values pending{start}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    for (Use use = value.first_use(); use; use = use.next()) {
      const Op user = use.user();
      if (user.is(builtin::yield) || user.spec().has(Trait::types_only)) {
        continue;
      }
      if (!moves_operand(user, use.id() - user.use(0).id())) {
        return false;
      }
      if (seen.insert(user.id()).second) {
        std::ranges::copy(user.results(), std::back_inserter(pending));
      }
    }
  }
  return true;
}

/// Whether an op computes with elements that are not constant, and moves none.
inline bool computes(Op op) {
  bool moves = !op.spec().is_declared() || op.spec().has(Trait::types_only);
  bool is_constant = true;
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    moves = moves || moves_operand(op, i);
    is_constant = is_constant && op.operand(i).constant() != nullptr;
  }
  return !moves && (!is_constant || op.spec().is_pointwise());
}

class BoundedProver {
 public:
  /// `most_graphs` limits the bound.
  BoundedProver(const Rule& rule, const Kernels& kernels, double most_graphs)
      : rule_(rule), kernels_(kernels), most_graphs_(most_graphs), random_(hash_name(rule.name())) {}

  Judgement run() {
    // A family's ops, and what a host's kernels add to them, have no end.
    const bool is_open = std::ranges::count(rule_.nodes(), Form::family, &Node::form) != 0;
    const std::optional<std::uint64_t> palette = is_open ? std::nullopt : find_palette();
    for (std::int64_t most = 4; palette && most >= 2; --most) {
      if (estimate({most, *palette}) <= most_graphs_) {
        if (Judgement verdict = enumerate({most, *palette}); verdict.kind != Judgement::Kind::open) {
          return verdict;
        }
      }
    }
    return {};
  }

 private:
  enum class Result : std::uint8_t { idle, computes, agrees, wrong };

  /// One at which the rule fires, unless it then computes.
  std::optional<std::uint64_t> find_palette() {
    constexpr std::uint64_t palettes = 40;
    constexpr std::uint64_t draws = 60;
    Attempts attempts(rule_, kernels_, Clues(rule_));
    for (std::uint64_t draw = 0; draw < palettes * draws; ++draw) {
      Enumeration choices({3, draw / draws}, {}, random_.next());
      if (const Result result = visit(attempts, choices); result != Result::idle) {
        return result == Result::computes ? std::nullopt : std::optional(draw / draws);
      }
    }
    return std::nullopt;
  }

  double estimate(Bound bound) {
    constexpr int probes = 200;
    Attempts attempts(rule_, kernels_, Clues(rule_));
    double total = 0;
    for (int probe = 0; probe < probes && total <= most_graphs_ * probes; ++probe) {
      Enumeration choices(bound, {}, random_.next());
      visit(attempts, choices);
      total += choices.weight();
    }
    return total / probes;
  }

  Judgement enumerate(Bound bound) {
    Attempts attempts(rule_, kernels_, Clues(rule_));
    double paths = 0;
    std::int64_t graphs = 0;
    for (std::optional<Ints> path = Ints(); path; ++paths) {
      Enumeration choices(bound, *std::move(path));
      const Result result = visit(attempts, choices);
      if (result == Result::wrong) {
        return {Judgement::Kind::refuted, fault_};
      }
      if (result == Result::computes || paths > 2 * most_graphs_) {
        return {};
      }
      graphs += result == Result::agrees ? 1 : 0;
      path = choices.next();
    }
    if (graphs == 0 || attempts.coverage().untaken() != nullptr) {
      return {};
    }
    return {Judgement::Kind::holds, str("static ranks, sizes and amounts up to ", bound.most)};
  }

  Result visit(Attempts& attempts, Enumeration& choices) {
    std::optional<Example> example;
    try {
      example = attempts.draw(choices, 1);
    } catch (const Error&) {
      return Result::idle;
    }
    attempts.coverage().start();
    Outcome outcome{};
    const std::optional<Graph> after = attempts.trial().rewritten(*example, outcome, &attempts.coverage());
    if (!after && outcome.kind != Outcome::Kind::wrong) {
      return Result::idle;
    }
    std::vector<std::size_t> data;
    if (has_op(example->graph, computes) || !sort_inputs(*example, after, choices, data)) {
      return Result::computes;
    }
    for (std::int64_t place = 1; place != 0 && outcome.kind != Outcome::Kind::skipped;) {
      place = number_positions(*example, data, place);
      outcome = attempts.trial().judge(*example, after, outcome);
      if (outcome.kind == Outcome::Kind::wrong) {
        fault_ = str(outcome.reason, '\n', attempts.trial().show(*example));
        return Result::wrong;
      }
    }
    if (outcome.kind != Outcome::Kind::agrees) {
      return outcome.kind == Outcome::Kind::skipped ? Result::idle : Result::computes;
    }
    attempts.coverage().commit();
    return Result::agrees;
  }

  /// Lists the inputs that are moved, and chooses the elements of those that say where to. False if a side
  /// computes.
  static bool sort_inputs(Example& example, const std::optional<Graph>& after, Choices& choices,
                          std::vector<std::size_t>& data) {
    const Values arguments = example.graph.main().arguments();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const DType dtype = arguments[i].dtype();
      if (is_only_moved(arguments[i])) {
        data.push_back(i);
        if (after && !is_only_moved(after->main().arguments()[i])) {
          return false;
        }
      } else if ((dtypes::integers | DType::boolean).contains(dtype)) {
        const Range range =
            example.ranges[i].value_or(dtype == DType::boolean ? Range{0, 1} : Range{-100, 100});
        Ints elements(static_cast<std::size_t>(arguments[i].size()));
        const std::int64_t low = std::min<std::int64_t>(std::llround(range.low), 0);
        std::ranges::generate(elements, [&] {
          return choices.decide(Decision::number, low, std::max<std::int64_t>(low, std::llround(range.high)));
        });
        example.inputs[i] = Tensor::of(arguments[i].shape(), elements).cast(dtype);
      } else {
        return false;
      }
    }
    return true;
  }

  /// Numbers the elements from 1. A narrow type holds one digit of that at a time, the one worth `place`.
  /// Gives the next place, or 0 after the last.
  static std::int64_t number_positions(Example& example, const std::vector<std::size_t>& data,
                                       std::int64_t place) {
    std::int64_t radix = 10'000;
    for (const std::size_t i : data) {
      const DType dtype = example.inputs[i].dtype();
      radix =
          std::min<std::int64_t>(radix, dtype == DType::boolean ? 2 : (byte_width(dtype) <= 2 ? 100 : radix));
    }
    std::int64_t count = 0;
    for (const std::size_t i : data) {
      const Type type = example.inputs[i].type();
      Ints digits(static_cast<std::size_t>(type.size()));
      std::ranges::generate(digits, [&] { return ++count / place % radix; });
      example.inputs[i] = Tensor::of(type.shape(), digits).cast(type.dtype()).with(type.quantization());
    }
    return place * radix > count ? 0 : place * radix;
  }

  const Rule& rule_;
  const Kernels& kernels_;
  double most_graphs_;
  SplitMix random_;
  std::string fault_;
};

}  // namespace graft::detail
