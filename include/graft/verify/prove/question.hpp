// Asks a solver for inputs on which the two sides of a case differ.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graft/verify/prove/cases.hpp"
#include "graft/verify/prove/judgement.hpp"
#include "graft/verify/prove/meanings.hpp"
#include "graft/verify/prove/solver.hpp"

namespace graft::detail::smt {

/// Declines if an op has no meaning.
class Question {
 public:
  /// Without a right side, which is then ill-typed, any input will do. Floats that lie within `slack` of
  /// each other, relatively, count as the same.
  Question(Case& left, const std::optional<Graph>& right, Assumption assumed, double slack, bool is_unbounded)
      : case_(left), assumed_(assumed), formula_(is_unbounded) {
    declare_unknowns();
    formula_.may_wrap = !covers(assumed, Assumption::no_overflow);
    const Expr expected = run(left.example.graph, left_);
    formula_.may_wrap = true;
    const Effects source = std::exchange(formula_.effects, {});
    const Expr wraps = any_of(formula_, source.wraps);
    formula_.assume(all_of(formula_, source.needs) && !any_of(formula_, source.overflows));
    assume_of_the_data(wraps);
    for (const Node* guard : left.dropped) {
      formula_.assume(truth_of(*guard, true));
    }
    if (right) {
      // What the rewrite keeps has kept its id.
      Known values = left_;
      const Expr actual = run(*right, values);
      const Effects& effects = formula_.effects;
      // TOSA promises nothing where the source wraps.
      formula_.assume(!all_of(formula_, effects.needs) ||
                      choose(any_of(formula_, effects.overflows), !wraps, !is_near(expected, actual, slack)));
    }
  }

  [[nodiscard]] const Formula& formula() const { return formula_; }

 private:
  using Known = std::map<Id, Expr>;

  [[nodiscard]] Expr is_near(const Expr& expected, const Expr& actual, double slack) const {
    if (slack == 0) {
      return agree(expected, actual);
    }
    const Expr error = magnitude(expected - actual);
    return agree(expected, actual) ||
           (is_finite(error) && (error <= magnitude(expected) * like(expected, slack) ||
                                 error <= like(expected, slack * least_measured(expected.dtype, assumed_))));
  }

  void declare_unknowns() {
    for (const Unknown& unknown : case_.unknowns) {
      const Expr made = formula_.unknown(unknown.dtype);
      if (unknown.operand) {
        inputs_.emplace(unknown.operand.id(), made);
      } else {
        formula_.assume(
            is_finite(made) ||
            (!is_nan(made) && formula_.number(DType::boolean, covers(assumed_, Assumption::finite) ? 0 : 1)));
        stand_ins_.emplace(unknown.stand_in, made);
      }
    }
    left_ = inputs_;
  }

  Expr constant(const Tensor& elements) {
    if (!elements.is_uniform() || elements.type().is_quantized()) {
      decline("a constant is not one number");
    }
    const bool is_number = dtypes::numbers.contains(elements.dtype()) && !std::isnan(elements.at<double>(0));
    const auto found = is_number ? stand_ins_.find(elements.at<double>(0)) : stand_ins_.end();
    return found == stand_ins_.end() ? formula_.constant(elements)
                                     : converted(found->second, elements.dtype());
  }

  Expr run(const Graph& graph, Known& values) {
    for (const Op op : graph.main().ops()) {
      if (values.contains(op.result().id())) {
        continue;
      }
      std::vector<Expr> operands;
      for (const Value operand : op.operands()) {
        operands.push_back(values.at(operand.id()));
      }
      values.emplace(op.result().id(), op.is(builtin::constant) ? constant(*op.result().constant())
                                                                : evaluate(op, operands, stand_ins_));
    }
    return values.at(graph.main().results().front().id());
  }

  void assume_of_the_data(const Expr& wraps) {
    if (covers(assumed_, Assumption::no_overflow)) {
      formula_.assume(!wraps);
    }
    for (const auto& [id, x] : left_) {
      if (x.is_float() && covers(assumed_, Assumption::finite)) {
        formula_.assume(is_finite(x));
      }
      if (x.is_float() && !x.known && covers(assumed_, Assumption::mid_range)) {
        const FloatFormat format = float_format(x.dtype);
        const bool is_last = id == case_.example.root.result().id();
        const Range sizes = inputs_.contains(id)
                                ? format.taken
                                : Range{is_last ? 0 : format.computed.low, format.computed.high};
        formula_.assume(is_zero(x) || !is_finite(x) ||
                        (like(x, sizes.low) <= magnitude(x) && magnitude(x) <= like(x, sizes.high)));
      }
    }
  }

  /// A number in a guard, if it is a literal, a constant or an attribute.
  std::optional<Expr> number_of(const Node& node) {
    if (node.form == Form::literal &&
        (node.literal.sort == Sort::integer || node.literal.sort == Sort::real)) {
      return formula_.number(DType::f64, node.literal.number());
    }
    const Datum held =
        node.form == Form::variable && !formula_.is_unbounded() ? case_.slots[node.slot] : Datum();
    if (held.value() && dtypes::numbers.contains(held.value().dtype())) {
      return converted(left_.at(held.value().id()), DType::f64);
    }
    const auto found = held.sort() == Sort::real ? stand_ins_.find(held.as<double>()) : stand_ins_.end();
    return found == stand_ins_.end() ? std::nullopt : std::optional(converted(found->second, DType::f64));
  }

  std::optional<Expr> comparison(const Node& guard) {
    const std::optional<Expr> x = guard.parameters.size() == 2 ? number_of(guard.child()) : std::nullopt;
    const std::optional<Expr> y = x ? number_of(guard.child(1)) : std::nullopt;
    if (!x || !y) {
      return std::nullopt;
    }
    // Two constants are equal by their bits, and two integers beyond what a double tells apart.
    const auto is_small = [](const Expr& number) {
      return number.known && std::fabs(*number.known) < 0x1p53;
    };
    if ((guard.name == "==" || guard.name == "!=") && (is_small(*x) || is_small(*y))) {
      return guard.name == "==" ? equal(*x, *y) : !equal(*x, *y);
    }
    if (guard.name == "<" || guard.name == ">") {
      return guard.name == "<" ? *x < *y : *y < *x;
    }
    if (guard.name == "<=" || guard.name == ">=") {
      return guard.name == "<=" ? *x <= *y : *y <= *x;
    }
    return std::nullopt;
  }

  /// What cannot be said counts as `otherwise`, which lets the rule fire in more cases than it does.
  Expr truth_of(const Node& guard, bool otherwise) {
    if (is_settled(guard, case_.slots)) {
      return formula_.number(DType::boolean,
                             failing_guard({&guard}, guard.end(), case_.slots) == nullptr ? 1 : 0);
    }
    if (guard.form == Form::all_of || guard.form == Form::any_of) {
      return ask(guard.form == Form::all_of ? "and" : "or", truth_of(guard.child(), otherwise),
                 truth_of(guard.child(1), otherwise));
    }
    if (guard.form == Form::call && guard.name == "!") {
      return !truth_of(guard.child(), !otherwise);
    }
    // It holds for all elements, but fails for only one.
    const bool is_finite_test =
        guard.form == Form::call && guard.name == "is_finite" && guard.size == 2 && otherwise;
    if (const std::optional<Expr> x = is_finite_test ? number_of(guard.child()) : std::nullopt) {
      return is_finite(*x);
    }
    return (guard.form == Form::call ? comparison(guard) : std::nullopt)
        .value_or(formula_.number(DType::boolean, otherwise ? 1 : 0));
  }

  Case& case_;
  Assumption assumed_;
  Formula formula_;
  Known inputs_;
  Known left_;
  StandIns stand_ins_;
};

/// Whether the graph has nothing but integers and booleans, and divides them or never wraps.
inline bool is_better_unbounded(const Graph& graph, Assumption assumed) {
  const auto is_whole = [](Value value) {
    return (dtypes::integers | DType::boolean).contains(value.dtype());
  };
  const auto divides = [](Op op) {
    return op.spec().fact(1, op.operand_count()).role == OperandRole::divisor;
  };
  return (has_op(graph, divides) || covers(assumed, Assumption::no_overflow)) &&
         std::ranges::all_of(graph.main().arguments(), is_whole) &&
         !has_op(graph, [&](Op op) { return !std::ranges::all_of(op.results(), is_whole); });
}

inline std::string script_for(Case& left, const std::optional<Graph>& right, Assumption assumed, double slack,
                              bool is_unbounded) {
  try {
    return Question(left, right, assumed, slack, is_unbounded).formula().script();
  } catch (const Error&) {
    if (!is_unbounded) {
      throw;
    }
    return script_for(left, right, assumed, slack, false);
  }
}

inline Tensors witness_of(const Case& left, const std::vector<std::uint64_t>& model) {
  Tensors witness;
  for (const Unknown& unknown : left.unknowns) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(model).subspan(witness.size(), 1));
    witness.push_back(Tensor::from_bytes(Type(unknown.dtype, {1}), bytes.first(byte_width(unknown.dtype))));
  }
  return witness;
}

inline Judgement ask_solver(const CaseRecipe& recipe, const std::string& program, double seconds,
                            double slack = 0) {
  Case left = recipe.left(1);
  Outcome unused{};
  const std::optional<Graph> right = recipe.right(left, unused);
  Answer answer{};
  try {
    answer = solve(program,
                   script_for(left, right, recipe.assumed(), slack,
                              is_better_unbounded(left.example.graph, recipe.assumed())),
                   seconds);
  } catch (const Error& error) {
    return {Judgement::Kind::open, error.cause()};
  }
  if (answer.kind == Answer::Kind::unsatisfiable) {
    return {Judgement::Kind::holds};
  }
  if (answer.kind != Answer::Kind::satisfiable || answer.model.size() != left.unknowns.size()) {
    return {Judgement::Kind::open, answer.kind == Answer::Kind::missing
                                       ? str("the solver ", quote(program), " cannot be run")
                                       : "the solver gave no answer, or none in time"};
  }
  Trial trial(recipe.rule(), recipe.kernels());
  const Outcome outcome = recipe.replay(witness_of(left, answer.model), trial);
  if (outcome.kind == Outcome::Kind::wrong) {
    return {Judgement::Kind::refuted, outcome.reason};
  }
  // That difference was only rounding, and a gross one may lie elsewhere.
  const DType dtype = left.example.root.result().dtype();
  if (slack == 0 && outcome.kind == Outcome::Kind::agrees && dtypes::floats.contains(dtype)) {
    const double gross =
        2 * (allowed_ulps(dtype, recipe.rule().options()) + 1) * float_format(dtype).epsilon();
    if (Judgement second =
            ask_solver(recipe, program, std::min(seconds, 2.0), std::exp2(std::ceil(std::log2(gross))));
        second.kind == Judgement::Kind::refuted) {
      return second;
    }
  }
  return {Judgement::Kind::open,
          outcome.kind == Outcome::Kind::not_fired ? "the solver cannot read its guard" : "it is not exact"};
}

}  // namespace graft::detail::smt
