// The reverse pass: each op, users first, turns the gradients of its results into those of its operands.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graft/dialect/tf.hpp"
#include "graft/passes/gradients/sources.hpp"
#include "graft/passes/pass.hpp"
#include "graft/rewrite/why_not.hpp"

namespace graft::detail {

/// An operand that is broadcast is used many times, so its gradient is the sum over the copies.
inline Value summed_back(Builder builder, Value given, const Type& operand) {
  Ints copies;
  for (std::int64_t back = given.rank(); back > 0; --back) {
    if (back > operand.rank() || operand.dim(-back) != given.dim(-back)) {
      copies.push_back(given.rank() - back);
    }
  }
  const Value sum = copies.empty() ? given : tf::Sum(builder, given, copies);
  return sum.shape() == operand.shape() ? sum : tf::Reshape(builder, sum, operand.shape());
}

/// The values that change smoothly with a marked one. Integers and booleans do not.
class Influence {
 public:
  [[nodiscard]] bool reaches(Value value) const { return reached_.contains(value.id()); }

  /// Ops must come producers first.
  void spread_through(Op op) {
    bool is_reached = op.is(source_mark);
    for_each_dependency(op, [&](Value operand) { is_reached = is_reached || reaches(operand); });
    if (!is_reached || op.spec().has(Trait::types_only)) {
      return;
    }
    // What an op stores in a handle comes out elsewhere, unless the handle is followed anyway.
    const auto is_other_handle = [this](Value value) {
      return value.dtype() == DType::opaque && !reaches(value);
    };
    if (!op.is_pure() && std::ranges::any_of(op.operands(), is_other_handle)) {
      throw Error(Error::Kind::unsupported, "gradients cannot be followed through what it stores",
                  op.place());
    }
    for (const Value result : op.results()) {
      // Those that are no floats have no gradient, but must not be taken to have one of zero.
      if (result.type().is_quantized() || !(dtypes::integers | DType::boolean).contains(result.dtype())) {
        reached_.insert(result.id());
      }
    }
  }

  /// The op at which the gradient of `value` is lost, if it is no float of known size; or else false.
  [[nodiscard]] Op obstacle_before(Value value) const {
    Op found;
    while (value && !is_sound(value)) {
      found = value.op();
      value = {};
      for_each_dependency(
          found, [&](Value operand) { value = reaches(operand) && !is_sound(operand) ? operand : value; });
    }
    return found;
  }

 private:
  static bool is_sound(Value value) { return is_real(value.type()) && value.type().is_static(); }

  std::unordered_set<Id> reached_;
};

class ReversePass {
 public:
  ReversePass(Graph& graph, const RuleSet& rules, const PassContext& context)
      : graph_(graph), context_(context), rewriter_(graph, &context.kernels) {
    for (const Rule& rule : rules) {
      if (covers(context.options.granted, rule.options().assumed) && rule.left().form != Form::roots) {
        rules_.emplace(rule.options().priority, &rule);
      }
    }
  }

  /// `names` are those of the marks, by their positions.
  void run(const std::vector<std::string>& names) && {
    const std::vector<Type> types = push_all(names.size());
    for (const Value output : graph_.main().results()) {
      seed(output);
    }
    while (!pending_.empty()) {
      const auto [op, depth] = pending_.back();
      pending_.pop_back();
      visit(op, depth);
    }
    if (!overridden_.empty()) {
      context_.warn(str(overridden_, " has a custom gradient, which is not used here or at any other node: ",
                        "the result is the derivative of what the model computes"));
    }
    set_results(names, types);
  }

 private:
  /// Gives the type of each mark.
  std::vector<Type> push_all(std::size_t mark_count) {
    std::vector<Type> types(mark_count, Type(DType::f32, {}));
    for (const Op op : graph_.main().ops()) {
      push(op, 0);
      if (op.is(source_mark)) {
        require_sound(op.result());
        types[position_of(op)] = op.result().type();
      }
    }
    return types;
  }

  void push(Op op, std::int64_t depth) {
    influence_.spread_through(op);
    pending_.emplace_back(op, depth);
  }

  static std::size_t position_of(Op mark) {
    return static_cast<std::size_t>(mark.attr<std::int64_t>("position"));
  }

  void seed(Value output) {
    if (influence_.reaches(output)) {
      require_sound(output);
      add_term(output, builder_at(output.op()).constant(Tensor::splat(output.type(), 1)));
    }
  }

  void add_term(Value value, Value term) {
    if (term && influence_.reaches(value) && !is_splat_of(term, 0)) {
      terms_[value.id()].push_back(summed_back(builder_at(term.op()), term, value.type()));
    }
  }

  /// The sum of what the users of a value gave it.
  Value total_of(Value value) {
    Builder builder = builder_at(value.op());
    const auto found = terms_.find(value.id());
    if (found == terms_.end()) {
      return builder.constant(Tensor::splat(value.type(), 0));
    }
    if (found->second.size() > 1) {
      found->second = {tf::AddN(builder, found->second)};
    }
    return found->second.front();
  }

  void visit(Op op, std::int64_t depth) {
    const Values results = op.results();
    if (std::ranges::none_of(results, [this](Value result) { return terms_.contains(result.id()); })) {
      return;
    }
    if (op.is(source_mark)) {
      add_term(op.operand(0), found_[position_of(op)] = total_of(op.result()));
      return;
    }
    if (location_record(op).has_custom_gradient) {
      overridden_ = op.place();
    }
    for_each_dependency(op, [this](Value operand) {
      if (influence_.reaches(operand)) {
        require_sound(operand);
      }
    });
    // No rule can say that one stops the gradient, as `check` would find the slope of an identity.
    if (!apply_gradient_rule(op) && !op.is(tf::StopGradient) && !take_apart(op, depth)) {
      throw refusal_of(op);
    }
  }

  [[nodiscard]] std::vector<const Rule*> candidates(Op op, bool of_gradients) const {
    std::vector<const Rule*> found;
    for (const auto& [priority, rule] : rules_) {
      if (rule->is_gradient() == of_gradients && rule->may_match(op.spec())) {
        found.push_back(rule);
      }
    }
    return found;
  }

  bool apply_gradient_rule(Op op) {
    declined_.clear();
    const std::vector<const Rule*> rules = candidates(op, true);
    if (rules.empty() || !has_static_types(op)) {
      return false;
    }
    Values incoming = op.results();
    std::ranges::transform(incoming, incoming.begin(), [this](Value result) { return total_of(result); });
    return std::ranges::any_of(rules, [&](const Rule* rule) { return apply(*rule, op, incoming); });
  }

  bool apply(const Rule& rule, Op op, const Values& incoming) {
    const std::optional<Values> given =
        applier_.apply(rule, op, incoming, [this](Value operand) { return influence_.reaches(operand); });
    if (!given) {
      note_refusal(rule, op);
      return false;
    }
    for (std::size_t i = 0; i < given->size(); ++i) {
      add_term(op.operand(i), (*given)[i]);
    }
    count(rule, op);
    return true;
  }

  /// A rule that is ill-typed is a mistake, which the next rule must not hide.
  void note_refusal(const Rule& rule, Op op) {
    const std::optional<Error>& refusal = applier_.refusal();
    if (refusal && refusal->kind() == Error::Kind::invalid) {
      throw Error(refusal->kind(), str("rule ", quote(rule.name()), " is ill-typed: ", refusal->cause()),
                  op.place());
    }
    Explainer explainer;
    explainer.try_rule(graph_, rule, op, context_.options.granted);
    const std::string missed = explainer.closest ? explainer.closest->reason : "it does not match";
    declined_ = str("rule ", quote(rule.name()), " does not apply: ", refusal ? refusal->cause() : missed);
  }

  void count(const Rule& rule, Op op) {
    const std::string_view warning = rule.options().warning_at(op);
    ++context_.run.report.counts[rule.name()];
    if (!warning.empty() && warned_.insert(rule.name()).second) {
      context_.warn(str(op.place(), ": ", warning, " (rule ", quote(rule.name()), ')'));
    }
  }

  /// Rewrites the op by an ordinary rule. The new ops are visited next, and get its gradients.
  bool take_apart(Op op, std::int64_t depth) {
    if (depth > limits::nesting) {
      throw Error(Error::Kind::limit, "rules keep rewriting it, and reach no op with a gradient rule",
                  op.place());
    }
    const auto commit = [&](const Firing& firing) {
      call_if_set(context_.options.observer, firing);
      count(firing.rule, op);
      for (const Op made : firing.created) {
        push(made, depth + 1);
      }
      for (std::size_t i = 0; i < firing.replaced.size(); ++i) {
        if (terms_.contains(firing.replaced[i].id())) {
          hand_over(firing.replaced[i], firing.replacements[i]);
        }
        firing.replaced[i].replace_uses(firing.replacements[i]);
      }
      op.erase();
      return true;
    };
    return std::ranges::any_of(candidates(op, false), [&](const Rule* rule) {
      return rewriter_.apply(*rule, op.storage()->rule_number(rule->name()), op, commit);
    });
  }

  void hand_over(Value old, Value heir) {
    if (influence_.reaches(heir)) {
      require_sound(heir);
      add_term(heir, total_of(old));
    }
  }

  void require_sound(Value value) const {
    const Op op = influence_.obstacle_before(value);
    if (!op) {
      return;
    }
    const Type type = op.result().type();
    if (op.is(source_mark) || (is_real(type) && !candidates(op, true).empty())) {
      throw Error(Error::Kind::unsupported,
                  str("gradients need static shapes, but it is ", type,
                      "; pin each input, as in --input NAME=1x224x224x3"),
                  op.place());
    }
    if (type.is_quantized() || type.dtype() == DType::complex64 || type.dtype() == DType::opaque) {
      throw Error(Error::Kind::unsupported,
                  str("it gives ", type, ", and only f16, f32 and f64 have gradients"), op.place());
    }
    throw Error(Error::Kind::unsupported, lack_of_rule(op), op.place());
  }

  static std::string lack_of_rule(Op op) {
    return op.region_count() != 0 ? "gradients do not pass through a branch or a loop"
                                  : str("there is no gradient rule for ", escaped(op.name()),
                                        op.spec().is_declared() ? "" : custom_op_advice);
  }

  [[nodiscard]] Error refusal_of(Op op) const {
    const bool lacks_sizes = !candidates(op, true).empty() && !has_static_types(op);
    const std::string cause = lacks_sizes ? "gradients need static shapes" : declined_;
    return {Error::Kind::unsupported, cause.empty() ? lack_of_rule(op) : cause, op.place()};
  }

  void set_results(const std::vector<std::string>& names, const std::vector<Type>& types) {
    Builder builder(graph_);
    Values results;
    std::vector<std::string> result_names;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!found_.contains(i)) {
        context_.warn(str("no gradient flows from the outputs to ", quote(names[i]), ", so it gets zeros"));
        found_[i] = builder.constant(Tensor::splat(types[i], 0));
      }
      results.push_back(found_[i]);
      result_names.push_back("d_" + names[i]);
    }
    builder.set_results(results, result_names);
    remove_marks(graph_);
  }

  Graph& graph_;
  const PassContext& context_;
  std::multimap<int, const Rule*, std::greater<>> rules_;  // By falling priority, then in their order.
  GradientApplier applier_;
  Applier rewriter_;
  Influence influence_;
  std::vector<std::pair<Op, std::int64_t>> pending_;  // And how many rewrites made each.
  std::unordered_map<Id, Values> terms_;              // For each value, from its users.
  std::map<std::size_t, Value> found_;                // By the position of the mark.
  std::unordered_set<std::string_view> warned_;
  std::string overridden_;  // The place of the first op on the way that has a custom gradient.
  std::string declined_;    // Why the last gradient rule did not apply to the op at hand.
};

}  // namespace graft::detail
