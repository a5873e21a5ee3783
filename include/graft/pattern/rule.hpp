// Rules: `rule<"name">(left >> right).when(guard)`.
#pragma once

#include <array>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "graft/pattern/diagnose.hpp"
#include "graft/pattern/pairs.hpp"
#include "graft/pattern/term.hpp"

namespace graft {

/// Something about the data that a rule may rely on. They combine with `|`.
enum class Assumption : std::uint8_t {
  none = 0,
  no_overflow = 1,  ///< No integer arithmetic wraps.
  finite = 2,       ///< No float is NaN or infinite.
  moderate = 4,     ///< Both `finite` and `mid_range`.
  /// Finite floats are 0 or from 2^-24 to 2^20 in size, and what is computed from them from 2^-80 to 2^80. In
  /// f16, they are from 2^-7 to 2^7, and what is computed is a normal number.
  mid_range = 8,
  unit_scale = 16,  ///< A result below 1 may have the error that 1 may have.
};

/// Both assumptions.
constexpr Assumption operator|(Assumption left, Assumption right) {
  return static_cast<Assumption>(static_cast<unsigned>(left) | static_cast<unsigned>(right));
}

/// Whether `granted` holds all of `needed`.
constexpr bool covers(Assumption granted, Assumption needed) { return (granted | needed) == granted; }

/// Each assumption, and its name in listings and on the command line.
inline constexpr std::array<std::pair<Assumption, std::string_view>, 5> assumption_names{
    {{Assumption::no_overflow, "no-overflow"},
     {Assumption::finite, "finite"},
     {Assumption::moderate, "moderate"},
     {Assumption::mid_range, "mid-range"},
     {Assumption::unit_scale, "unit-scale"}}};

/// Their names, with commas between.
inline std::string to_string(Assumption assumptions) {
  std::string out;
  for (const auto& [assumption, name] : assumption_names) {
    if (covers(assumptions, assumption)) {
      out += str(out.empty() ? "" : ", ", name);
    }
  }
  return out;
}

/// When a rule runs.
struct RuleOptions {
  int phase = 0;                           ///< The first in which it runs.
  int later_phases = 0;                    ///< How far past `phase` it stays in force.
  int priority = 0;                        ///< On one op, higher ones are tried first.
  Assumption assumed = Assumption::none;   ///< What must be granted for it to run.
  Assumption exact_if = Assumption::none;  ///< What it needs to be exact; it runs anyway.
  std::string_view warning{};  ///< What the user should know once it has fired. Read it with `warning_at`.
  bool (*warns_at)(Op) = nullptr;    ///< Null if the warning holds wherever it fires.
  std::string_view warns_at_name{};  ///< If that is a named function.
  bool if_exact = false;             ///< Whether it applies only where both sides agree on every input.
  int within = -1;  ///< The error that `check` allows, in units of the last place; -1 for its default.

  /// The warning for a rewrite of `root`, which must still be in the graph; empty if there is none.
  [[nodiscard]] std::string_view warning_at(Op root) const {
    return warns_at == nullptr || warns_at(root) ? warning : std::string_view();
  }
};

/// What a rule's lambda reads its captures from: `m[x]`. Their types follow from the left side: a `Value`
/// for an operand, a `Tensor` for a `constant`, `Values` for `many`, and an attribute's declared type.
template <Name RuleName, detail::IsTerm Left>
class Captures {
 public:
  /// Only the engine makes one.
  explicit Captures(const detail::Datum* slots) : slots_(slots) {}

  /// What the left side bound to the variable.
  template <Name N>
  auto operator[](Var<N> variable) const {
    constexpr Sort sort = detail::Scope(detail::scope_of<Left>).read({.name = N.view()});
    using All = std::tuple<bool, std::int64_t, double, Text, Ints, DType, Tensor, Quantization, Symbol,
                           Verbatim, Value, Values, Type, Value>;
    if constexpr (is_bound<N>) {
      return slot(variable).template as<std::tuple_element_t<static_cast<std::size_t>(sort), All>>();
    } else {
      return Verdict<N>{};  // With no type for it, the compiler says no more about the capture's uses.
    }
  }

  /// A `constant` as an operand, which shares it where `m[c]` would make another.
  template <Name N>
  [[nodiscard]] Value value(Var<N> variable) const {
    if constexpr (!is_bound<N>) {
      stop_at(detail::report<Verdict<N>>);
    }
    return slot(variable).template as<Value>();
  }

  /// The op being replaced.
  [[nodiscard]] Op op() const { return slots_[0].as<Op>(); }

 private:
  template <Name N>
  static constexpr bool is_bound =
      detail::diagnosis_of<Left, Var<N>, detail::Role::capture>.mistake == detail::Mistake::none;
  template <Name N>
  using Verdict = detail::Verdict<RuleName, detail::diagnosis_of<Left, Var<N>, detail::Role::capture>>;

  template <Name N>
  [[nodiscard]] const detail::Datum& slot(Var<N> /*variable*/) const {
    constexpr std::size_t index = detail::slot_of(detail::table_of<Left>.nodes, N.view());
    return slots_[index];
  }

  const detail::Datum* slots_;
};

namespace detail {

/// A lambda without captures. Rules are constants, and may outlive anything that one could capture.
template <class F>
concept Lambda = std::is_empty_v<F> && std::default_initializable<F> && !IsTerm<F> && !IsSetting<F>;

template <class T>
concept Side = TermSource<T> || Lambda<T>;

template <IsTerm Left, Side Right>
struct Identity {
  Left left;
  Right right;
};

/// `IsVoid` is a parameter so that a lambda with another mistake in it does not get this error too.
template <Name RuleName, bool IsVoid, std::destructible Result, Lambda F, std::destructible... Arguments>
Datum returned_by(F lambda, Arguments&&... arguments) {
  if constexpr (IsVoid) {
    stop_at(report<error::returns_nothing<RuleName>>);
    return {};
  } else {
    return static_cast<Result>(lambda(std::forward<Arguments>(arguments)...));
  }
}

template <Name RuleName, Lambda F, std::copyable Match, Role R>
Datum call_lambda([[maybe_unused]] Builder* builder, const Datum* slots) {
  if constexpr (R == Role::guard) {
    return returned_by<RuleName, std::is_void_v<decltype(F{}(Match(slots)))>, bool>(F{}, Match(slots));
  } else {
    return returned_by<RuleName, std::is_void_v<decltype(F{}(*builder, Match(slots)))>, Datum>(F{}, *builder,
                                                                                               Match(slots));
  }
}

template <Name RuleName, IsTerm Left, Role R, Lambda F>
constexpr auto lambda_term() {
  auto term = make_term<Head<Form::lambda, Sort::any, "lambda">>();
  if constexpr (scope_of<Left>.diagnosis.mistake == Mistake::none) {  // Else its captures have no types.
    term.nodes[0].function = &call_lambda<RuleName, F, Captures<RuleName, Left>, R>;
  }
  return term;
}

template <bool IsLambda>
struct SideConversion {
  template <class S>
  using Type = AsTerm<S>;
};

template <>
struct SideConversion<true> {
  template <class S>
  using Type = Term<Head<Form::lambda, Sort::any, "lambda">>;
};

/// The type of the term that a right side or a guard stands for.
template <class S>
using SideTerm = typename SideConversion<!TermSource<S>>::template Type<S>;

}  // namespace detail

/// `left >> right`. The right side is a term, or a lambda `[](Builder& b, auto m) { return ...; }`.
template <detail::IsTerm Left, detail::Side Right>
constexpr detail::Identity<Left, Right> operator>>(Left left, Right right) {
  return {left, right};
}

/// What `rule` returns: a checked rule, as a constant. Put it in a `rule_set` to use it.
template <Name N, detail::IsTerm Left, std::size_t Size>
struct TypedRule {
  static constexpr auto name = N;  ///< As given to `rule`.
  /// Whether `gradient` made it.
  static constexpr bool is_gradient = Left::outline.head->binds_gradient;

  /// The left side, the right side, then each guard.
  detail::PackedNode nodes[Size]{};
  /// Set through the functions below.
  RuleOptions options{};

  /// Adds a guard: a term, or a lambda `[](auto m) { return ...; }`. All guards must hold.
  template <detail::Side Guard>
  [[nodiscard]] constexpr auto when([[maybe_unused]] Guard guard) const {
    using detail::Role;
    using Condition = detail::SideTerm<Guard>;
    if constexpr (detail::diagnosis_of<Left, Condition, Role::guard>.mistake != detail::Mistake::none) {
      stop_at(detail::report<detail::Verdict<N, detail::diagnosis_of<Left, Condition, Role::guard>>>);
    }
    TypedRule<N, Left, Size + Condition::node_count> guarded{};
    guarded.options = options;
    detail::PackedNode* const rest = detail::copy_nodes(nodes, Size, guarded.nodes);
    if constexpr (detail::TermSource<Guard>) {
      detail::Child(guard).copy_to(rest);
    } else {
      detail::Child(detail::lambda_term<N, Left, Role::guard, Guard>()).copy_to(rest);
    }
    return guarded;
  }

  /// Phases run in rising order, each to its end. The default is 0.
  [[nodiscard]] constexpr TypedRule phase(int value) const { return with(&RuleOptions::phase, value); }
  /// Keeps the rule in force up to `span` phases later, to tidy up after the rules of those.
  [[nodiscard]] constexpr TypedRule lasting(int span) const { return with(&RuleOptions::later_phases, span); }
  /// On one op, higher priorities are tried first, and equal ones in the set's order. The default is 0.
  [[nodiscard]] constexpr TypedRule priority(int value) const { return with(&RuleOptions::priority, value); }
  /// The rule is only true under an assumption, and only runs when the user grants that.
  [[nodiscard]] constexpr TypedRule assuming(Assumption value) const {
    return with(&RuleOptions::assumed, options.assumed | value);
  }
  /// For a lowering that has no exact form: it always runs, is checked under the assumption, and is listed
  /// with it.
  [[nodiscard]] constexpr TypedRule exact_if(Assumption value) const {
    return with(&RuleOptions::exact_if, options.exact_if | value);
  }
  /// Applies only where both sides agree on every input, given the constants of the match. The kernels try
  /// them all, so both sides must work element by element, on few enough bits.
  [[nodiscard]] constexpr TypedRule if_exact() const { return with(&RuleOptions::if_exact, true); }
  /// The error that `check` and `prove` allow a float, in units of its last place. With 0 it must be the same
  /// number.
  [[nodiscard]] constexpr TypedRule within(int ulps) const { return with(&RuleOptions::within, ulps); }
  /// A lowering passes the text on when the rule has fired; with `applies`, only for the ops that it accepts.
  [[nodiscard]] constexpr TypedRule warns(std::string_view text, bool (*applies)(Op) = nullptr) const {
    return with(&RuleOptions::warning, text)
        .with(&RuleOptions::warns_at, applies)
        .with(&RuleOptions::warns_at_name, {});
  }
  /// The same with a `function` of the op, which can be printed and read again.
  template <Name Test, detail::PlainLambda F>
  [[nodiscard]] constexpr TypedRule warns(std::string_view text,
                                          detail::Function<Test, F> /*applies*/) const {
    return warns(text, +F{}).with(&RuleOptions::warns_at_name, detail::Function<Test, F>::node.name);
  }

  /// One rule for each pair, under the pair's name, with its ops for `first_op` and `second_op`. It comes
  /// last.
  template <detail::IsPair... Pairs>
  [[nodiscard]] constexpr auto for_pairs(Pairs... pairs) const {
    detail::Node table[Size];
    for (std::size_t i = 0; i < Size; ++i) {
      table[i] = nodes[i].unpacked();
    }
    (Pairs::require_fit(table), ...);
    return detail::RuleFamily<TypedRule, Pairs...>{*this, {pairs...}};
  }

 private:
  template <std::copyable T>
  [[nodiscard]] constexpr TypedRule with(T RuleOptions::* member, T value) const {
    TypedRule changed = *this;
    changed.options.*member = value;
    return changed;
  }
};

/// Names an identity and checks it.
template <Name N, detail::IsTerm Left, detail::Side Right>
constexpr auto rule(const detail::Identity<Left, Right>& identity) {
  using detail::Role;
  using Replacement = detail::SideTerm<Right>;
  if constexpr (detail::diagnosis_of<Left, Replacement, Role::replacement>.mistake != detail::Mistake::none) {
    stop_at(detail::report<detail::Verdict<N, detail::diagnosis_of<Left, Replacement, Role::replacement>>>);
  }
  TypedRule<N, Left, Left::node_count + Replacement::node_count> made{};
  detail::PackedNode* const rest = detail::Child(identity.left).copy_to(made.nodes);
  if constexpr (detail::TermSource<Right>) {
    detail::Child(identity.right).copy_to(rest);
  } else {
    detail::Child(detail::lambda_term<N, Left, Role::replacement, Right>()).copy_to(rest);
  }
  return made;
}

/// `gradient<"mul">(tf::Mul(x, y) >> results(tf::Mul(dy, y), tf::Mul(dy, x)))` gives the gradient of each
/// float operand from `dy`, that of the result. Only `differentiate` applies it. Its full name is
/// "gradient::mul".
template <Name N, detail::IsTerm Left, detail::Side Right>
constexpr auto gradient(const detail::Identity<Left, Right>& identity) {
  return graft::rule<detail::gradient_name(N)>(detail::make_term<detail::GradientHead>(identity.left) >>
                                               identity.right);
}

}  // namespace graft
