// The words of the rule language, other than ops, variables and functions.
#pragma once

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>

#include "graft/pattern/operator.hpp"

namespace graft {
namespace detail {

template <Form F, Name N, Sort S = Sort::any, TermSource... Children>
constexpr auto word(Children... children) {
  return Term<Head<F, S, N>, AsTerm<Children>...>{{Head<F, S, N>::node, {children...}}};
}

/// Makes a term whose op is only known at run time, so its arguments are checked then.
template <IsHead H, IsTerm... Leading>
struct OpenOperator {
  Trait traits;
  boost::hana::basic_tuple<Leading...> leading;

  template <PatternArgument... Arguments>
  constexpr auto operator()(Arguments... arguments) const {
    auto term = boost::hana::unpack(leading, [&](Leading... first) {
      return make_term<H>(first..., to_child<Undeclared>(arguments)...);
    });
    term.nodes[0].traits = traits;
    return term;
  }
};

template <class T>
concept IsOperator = std::derived_from<T, OpSpec>;

template <IsOperator... Ops>
struct OneOf {
  boost::hana::basic_tuple<const Ops*...> ops;

  template <PatternArgument... Arguments>
  constexpr auto operator()(Arguments... arguments) const {
    return boost::hana::unpack(
        ops, [&](const Ops*... op) { return word<Form::either, "either">((*op)(arguments...)...); });
  }
};

template <class T>
concept LetArgument = TermSource<T> || IsBinder<T>;

template <Name N>
constexpr auto uniform(double value) {
  auto term = word<Form::splat, N>();
  term.nodes[0].set(Literal(value));
  return term;
}

}  // namespace detail

// ---- Either side

/// A constant whose elements all equal `value`. On the right it takes the type that its place needs.
constexpr auto splat(double value) { return detail::uniform<"splat">(value); }
/// As `splat`, but on the left each element may be off by a millionth of `value`, as when a model rounds it.
constexpr auto about(double value) { return detail::uniform<"about">(value); }
/// As `splat`, but on the left only a constant of rank 0, which cannot change a shape by broadcasting.
constexpr auto scalar(double value) { return detail::uniform<"scalar">(value); }
/// `splat(0)` and `splat(1)`.
inline constexpr auto zeros = detail::uniform<"zeros">(0);
inline constexpr auto ones = detail::uniform<"ones">(1);

/// A list of integers, as an attribute or a constant operand. On the right, items may be computed, and
/// those that are lists are spliced in.
template <detail::TermSource... Items>
constexpr auto ints(Items... items) {
  return detail::word<detail::Form::ints, "ints", Sort::ints>(items...);
}

/// A constant of rank 2, from its rows: `matrix(ints(0, 0), ints(1, 2))`. On the left, its shape must match
/// too.
template <detail::IsTerm... Rows>
constexpr auto matrix(Rows... rows) {
  return detail::word<detail::Form::matrix, "matrix", Sort::tensor>(rows...);
}

/// `each(x.in(xs), tf::Neg(x))` maps a list of values or of integers to another list. On the left it matches
/// one operand or more, each with an `x` of its own, and binds those as the list `xs`.
template <detail::IsTerm Item, detail::IsTerm List, detail::TermSource Body>
constexpr auto each(detail::Binder<Item, List> item, Body body) {
  return detail::word<detail::Form::each, "each">(item.variable, item.source, body);
}

/// The same with two lists of one length, side by side.
template <detail::IsTerm Item, detail::IsTerm List, detail::IsTerm Other, detail::IsTerm Others,
          detail::TermSource Body>
constexpr auto each(detail::Binder<Item, List> item, detail::Binder<Other, Others> other, Body body) {
  return detail::word<detail::Form::each, "each">(item.variable, item.source, other.variable, other.source,
                                                  body);
}

/// Among an op's arguments: its attributes are those of the same names of the op that defines `matched`. An
/// `attr` after it overrides.
template <Name N>
constexpr auto attrs_of(Var<N> matched) {
  return detail::word<detail::Form::attrs_of, "attrs_of">(matched);
}

/// All the results of an op, in order, as a run of operands.
template <detail::IsTerm Producer>
constexpr auto results_of(Producer op) {
  return detail::word<detail::Form::results_of, "results_of", Sort::values>(op);
}

// ---- The left side

/// Matches a constant. Its variable serves as an operand, a tensor, a number or a list of integers.
template <detail::IsTerm Inner>
constexpr auto constant(Inner inner) {
  return detail::word<detail::Form::constant, "constant">(inner);
}

/// Matches any number of operands, shortest first, and binds them as a list.
template <detail::IsTerm Inner>
  requires(Inner::form == detail::Form::variable || Inner::form == detail::Form::any)
constexpr auto many(Inner inner) {
  return detail::word<detail::Form::many, "many">(inner);
}

/// Tries each alternative in turn.
template <detail::TermSource... Alternatives>
constexpr auto either(Alternatives... alternatives) {
  return detail::word<detail::Form::either, "either">(alternatives...);
}

/// `one_of(tf::Add, tf::AddV2)(x, y)` is `either(tf::Add(x, y), tf::AddV2(x, y))`.
template <detail::IsOperator... Ops>
constexpr auto one_of(const Ops&... ops) {
  return detail::OneOf<Ops...>{boost::hana::basic_tuple<const Ops*...>(&ops...)};
}

/// `maybe(tf::Identity(x))` matches the op, or else its first operand alone.
template <detail::IsTerm Inner>
constexpr auto maybe(Inner op) {
  return detail::word<detail::Form::maybe, "maybe">(op);
}

/// `elementwise(x)` matches any elementwise op of one operand, and `elementwise(x, y)` any of two.
inline constexpr detail::OpenOperator<detail::Head<detail::Form::family, Sort::value, "elementwise">>
    elementwise{Trait::elementwise, {}};

/// Matches any declared op without regions, by its operands alone.
inline constexpr detail::OpenOperator<detail::Head<detail::Form::family, Sort::value, "any_op">> any_op{
    Trait::none, {}};

/// Stand for the ops of each pair of `for_pairs`, on either side.
inline constexpr detail::OpenOperator<detail::Head<detail::Form::op, Sort::value, "first_op">> first_op{
    Trait::none, {}};
inline constexpr detail::OpenOperator<detail::Head<detail::Form::op, Sort::value, "second_op">> second_op{
    Trait::none, {}};

/// Matches several ops that share a variable. The right side replaces the results of all, in order.
template <detail::IsTerm... Roots>
constexpr auto roots(Roots... each_root) {
  return detail::word<detail::Form::roots, "roots">(each_root...);
}

// ---- The right side

/// Replaces several results. Trailing ones may be left out; the rule then declines if those are used.
template <detail::TermSource... Items>
constexpr auto results(Items... items) {
  return detail::word<detail::Form::results, "results", Sort::values>(items...);
}

/// `let(e = tosa::exp(x), tosa::mul(e, e))` names what a term gives. It takes any number of names, each of
/// which can use those before it.
template <detail::IsTerm Variable, detail::TermSource Source, detail::LetArgument Next,
          detail::LetArgument... Rest>
constexpr auto let(detail::Binder<Variable, Source> name, Next next, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return detail::word<detail::Form::let, "let">(name.variable, name.source, next);
  } else {
    return detail::word<detail::Form::let, "let">(name.variable, name.source, graft::let(next, rest...));
  }
}

/// `fold(y.from(x), axis.in(axes), tosa::reverse(y, attr<"axis"> = axis))` threads a total through a list.
template <detail::IsTerm Total, detail::TermSource Start, detail::IsTerm Item, detail::IsTerm List,
          detail::IsTerm Body>
constexpr auto fold(detail::Binder<Total, Start> total, detail::Binder<Item, List> item, Body body) {
  return detail::word<detail::Form::fold, "fold">(total.variable, total.source, item.variable, item.source,
                                                  body);
}

/// As `fold`, but gives the values that the total is after each item, all in one list.
template <detail::IsTerm Total, detail::TermSource Start, detail::IsTerm Item, detail::IsTerm List,
          detail::IsTerm Body>
constexpr auto scan(detail::Binder<Total, Start> total, detail::Binder<Item, List> item, Body body) {
  return detail::word<detail::Form::scan, "scan", Sort::values>(total.variable, total.source, item.variable,
                                                                item.source, body);
}

/// `fold(tf::AddV2, xs)` joins a list with a binary op, from the left.
template <detail::IsTerm List>
constexpr auto fold(const OpSpec& op, List list) {
  auto term = detail::word<detail::Form::chain, "fold", Sort::value>(list);
  term.nodes[0].op = &op;
  return term;
}

/// Builds or computes only the branch that is taken.
template <detail::IsTerm Condition, detail::TermSource Then, detail::TermSource Else>
constexpr auto if_else(Condition condition, Then then, Else otherwise) {
  return detail::word<detail::Form::if_else, "if_else">(condition, then, otherwise);
}

/// `like(y)(x)` is the op that defines `y`, with its attributes, on other operands.
template <Name N>
constexpr auto like(Var<N> matched) {
  using Like = detail::OpenOperator<detail::Head<detail::Form::like, Sort::any, "like">, Var<N>>;
  return Like{Trait::none, boost::hana::basic_tuple<Var<N>>(matched)};
}

}  // namespace graft
