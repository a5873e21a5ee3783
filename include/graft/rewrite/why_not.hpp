// Explains why rules do not fire, by matching again with a listener. Rewriting itself keeps no record.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "graft/pattern/print.hpp"
#include "graft/rewrite/apply.hpp"

namespace graft {

/// The rule that came closest, and what stopped it.
struct NearMiss {
  std::string_view rule;  ///< Its name.
  std::string reason;     ///< The operand, attribute or guard that failed, or why it declined.
};

/// "rule 'name' came closest: reason".
inline std::string to_string(const NearMiss& miss) {
  return str("rule '", miss.rule, "' came closest: ", miss.reason);
}

namespace detail {

/// `text` with dots for whatever is inside more than `depth` brackets.
inline std::string cut_below(std::string_view text, int depth) {
  std::string out;
  int open = 0;
  for (const char c : text) {
    open -= c == ')' ? 1 : 0;
    if (open <= depth) {
      out += c == '(' && open == depth ? "(..." : std::string(1, c);
    }
    open += c == '(' ? 1 : 0;
  }
  return out;
}

/// As many levels of a pattern as fit into a sentence.
inline std::string print_briefly(const Node& node) {
  constexpr std::size_t width = 60;
  std::string text = print_term(node);
  for (int depth = 3; depth >= 0 && text.size() > width; --depth) {
    text = cut_below(text, depth);
  }
  return text;
}

inline std::string describe(Value value) {
  constexpr std::int64_t most_shown = 8;
  if (const Tensor* elements = value.constant()) {
    return elements->size() <= most_shown || elements->is_splat() ? str("the constant ", *elements)
                                                                  : str("a constant ", elements->type());
  }
  if (value.op().is(builtin::argument)) {
    return "an input";
  }
  return value.op().result_count() == 1 ? str("the result of ", value.op().name())
                                        : str("result ", value.index(), " of ", value.op().name());
}

inline std::string describe(const Site& site) {
  if (!site.user) {
    return "the op";
  }
  return str("operand '", site.user.spec().operands.name(site.index, site.user.operand_count()), "' of ",
             site.user.name());
}

/// Names the first false part of a guard, with the values that it compared.
inline std::string describe_guard(const Node& guard, std::span<Datum> slots) {
  const auto evaluate = [&](const Node& term) { return Evaluator(term, slots).run(); };
  if (guard.form == Form::all_of) {
    const std::string first = describe_guard(guard.child(), slots);
    return first.empty() ? describe_guard(guard.child(1), slots) : first;
  }
  try {
    if (evaluate(guard).as<bool>()) {
      return {};
    }
    std::string out = str("the guard ", print_term(guard), " does not hold");
    for (const Node& part : guard) {
      if (guard.form != Form::call || part.form == Form::literal || part.form == Form::ints ||
          part.sort == Sort::boolean) {
        continue;
      }
      if (const Datum datum = evaluate(part); datum.sort() != Sort::values) {
        out += str("; ", print_term(part), " is ",
                   datum.value() ? str(datum.value().type()) : str(datum.attribute()));
      }
    }
    return out;
  } catch (const Error& error) {
    return str("the guard ", print_term(guard), " cannot be decided: ", error.cause());
  }
}

inline std::string describe(const Miss& miss) {
  const Node& node = *miss.node;
  const Site& site = miss.site;
  const std::string wanted = node.names_variable()         ? str("the same as ", node.name)
                             : node.form == Form::attrs_of ? str("as in the op of ", node.child().name)
                             : node.form == Form::constant ? "a constant"
                                                           : print_briefly(node);
  switch (miss.kind) {
    case Miss::Kind::operand:
      return str(describe(site), " must be ", wanted, ", but is ", describe(site.value));
    case Miss::Kind::optional_operand:
      return str(describe(site), " must be zero, but is ", describe(site.value));
    case Miss::Kind::operand_count:
      return str("the ", site.user.operand_count(), " operands of ", site.user.name(), " do not fit ",
                 print_briefly(node));
    case Miss::Kind::root: return str("no op matches ", wanted);
    case Miss::Kind::guard: return describe_guard(node, miss.slots);
    case Miss::Kind::declined: return miss.error->cause();
    case Miss::Kind::attribute: break;
  }
  const Attribute* found = find_attribute(site.user.attributes(), site.attribute);
  return found == nullptr ? str(site.user.name(), " has no attribute '", site.attribute, '\'')
                          : str("attribute '", site.attribute, "' of ", site.user.name(), " must be ", wanted,
                                ", but is ", *found);
}

/// Keeps the miss that got furthest. A table holds the left side, the right side and the guards in that
/// order, so a later node means more progress.
class Explainer : public MissListener {
 public:
  enum class Stage : std::uint8_t { pattern, guard, constant, build, assumption };
  using Progress = std::pair<Stage, std::ptrdiff_t>;

  /// Returns whether the rule would fire.
  bool try_rule(Graph& graph, const Rule& rule, Op op, Assumption granted) {
    rule_ = &rule;
    root_ = op;
    Applier applier(graph, {}, this);
    bool builds = false;
    applier.apply(rule, 0, op, [&](const Firing& /*firing*/) {
      builds = true;
      return false;
    });
    if (builds && !covers(granted, rule.options().assumed)) {
      offer(Stage::assumption, 0, str("it assumes ", rule.options().assumed, ", which is not granted"));
      return false;
    }
    if (const std::optional<Error>& refusal = applier.refusal()) {
      offer_refusal(*refusal);
    }
    return builds;
  }

  void missed(const Miss& miss) override {
    if (miss.kind == Miss::Kind::declined) {
      offer_refusal(*miss.error);
      return;
    }
    const bool in_guard = miss.node >= rule_->guards_begin().at;
    const Node* start = in_guard ? rule_->guards_begin().at : &rule_->left();
    // A root of another kind is one alternative that was never in the running.
    const bool other_root = miss.kind == Miss::Kind::operand && !miss.site.user;
    offer(in_guard ? Stage::guard : Stage::pattern, other_root ? -1 : miss.node - start, describe(miss),
          miss.kind == Miss::Kind::operand && miss.node->form == Form::constant && miss.site.user == root_);
  }

  /// It grows whenever `closest` is replaced.
  [[nodiscard]] Progress progress() const { return best_; }

  /// For comparing rules. One that only lacks a constant operand is usually the general rule for its op,
  /// and says more than a special case whose guard fails.
  [[nodiscard]] Progress rank() const {
    return lacks_constant_ ? Progress(Stage::constant, best_.second) : best_;
  }

  std::optional<NearMiss> closest;

 private:
  void offer_refusal(const Error& refusal) {
    // A rule that only a limit stopped would have done.
    offer(Stage::build, refusal.kind() == Error::Kind::limit ? 1 : 0, refusal.cause());
  }

  void offer(Stage stage, std::ptrdiff_t progress, std::string reason, bool lacks_constant = false) {
    if (!closest || std::pair(stage, progress) > best_) {
      best_ = {stage, progress};
      lacks_constant_ = lacks_constant;
      closest = {rule_->name(), std::move(reason)};
    }
  }

  const Rule* rule_ = nullptr;
  Op root_;
  Progress best_;
  bool lacks_constant_ = false;
};

}  // namespace detail

/// Says which of the rules came closest to firing at `op`. Gives nothing if one would fire, or if none has
/// such an op as its root. The graph is as it was afterwards.
inline std::optional<NearMiss> why_not(Graph& graph, const RuleSet& rules, Op op,
                                       Assumption granted = Assumption::none) {
  std::optional<NearMiss> closest;
  detail::Explainer::Progress best;
  for (const Rule& rule : rules) {
    detail::Explainer explainer;
    if (rule.may_match(op.spec()) && explainer.try_rule(graph, rule, op, granted)) {
      return std::nullopt;
    }
    // A rule for a whole family says nothing about this op, until it comes to building.
    const bool is_general =
        rule.left().form == detail::Form::family && explainer.rank().first < detail::Explainer::Stage::build;
    if (explainer.closest && !is_general && (!closest || explainer.rank() > best)) {
      closest = explainer.closest;
      best = explainer.rank();
    }
  }
  return closest;
}

}  // namespace graft
