// Terms: the typed trees that rules are written as.
//
// A term's type holds all that the compiler checks (forms, names, sorts), and its value holds the rest
// (literals, pointers to ops). So a default-constructed term can be analysed as a constant even where
// the term itself is a function's parameter.
#pragma once

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>

#include <array>
#include <concepts>
#include <type_traits>

#include "graft/ir/name.hpp"
#include "graft/pattern/node.hpp"

namespace graft {
namespace detail {

template <Form F, Sort S = Sort::any, Name N = "", Name Culprit = "">
struct Head {
  static constexpr Node node{.form = F, .sort = S, .name = N.view(), .culprit = Culprit.view()};
};

template <class T>
concept IsHead = std::same_as<decltype(T::node), const Node>;

template <class T>
concept IsTerm = requires { T::node_count; };

/// A number, a string literal or an element type.
template <class T>
concept IsLiteral = std::is_arithmetic_v<T> || std::same_as<T, const char*> || std::same_as<T, DType>;

template <class T>
concept TermSource = IsTerm<T> || IsLiteral<T>;

}  // namespace detail

/// A variable of a rule.
template <Name N>
struct Var;

/// Part of a rule. Made by calling ops, functions and combinators, and never named.
template <detail::IsHead Head, detail::IsTerm... Children>
struct Term {
  static constexpr detail::Form form = Head::node.form;
  static constexpr std::size_t node_count = (Children::node_count + ... + 1);

  detail::Node node = Head::node;
  boost::hana::basic_tuple<Children...> children{};

  /// Also binds what this matches to a variable.
  template <Name N>
  [[nodiscard]] constexpr auto as(Var<N> /*variable*/) const {
    return wrapped<detail::Head<detail::Form::as, Sort::any, N>>();
  }

  /// One result of an op that has several.
  constexpr auto operator[](int index) const
    requires(form == detail::Form::op || form >= detail::Form::wrong_operand_count)
  {
    auto picked = wrapped<detail::Head<detail::Form::pick, Sort::value>>();
    picked.node.literal = detail::Literal(index);
    return picked;
  }

  constexpr void flatten(detail::Node* out) const {
    *out = node;
    out->size = node_count;
    boost::hana::unpack(children, Flatten{out + 1});
  }

 private:
  struct Flatten {
    detail::Node* out;
    constexpr void operator()(const Children&... child) {
      ((child.flatten(out), out += Children::node_count), ...);
    }
  };

  template <detail::IsHead Outer>
  [[nodiscard]] constexpr Term<Outer, Term> wrapped() const {
    return {Outer::node, boost::hana::basic_tuple<Term>(*this)};
  }
};

namespace detail {

template <TermSource T>
constexpr auto to_term(T source) {
  if constexpr (IsTerm<T>) {
    return source;
  } else {
    Term<Head<Form::literal, sort_of<T>>> term;
    term.node.literal = Literal(source);
    return term;
  }
}

template <IsHead H, TermSource... Children>
constexpr auto make_term(Children... children) {
  using Tuple = boost::hana::basic_tuple<decltype(to_term(children))...>;
  return Term<H, decltype(to_term(children))...>{H::node, Tuple(to_term(children)...)};
}

/// The table of any term of type `T`, without its literals and ops.
template <IsTerm T>
inline constexpr auto outline = [] {
  std::array<Node, T::node_count> nodes{};
  T{}.flatten(nodes.data());
  return nodes;
}();

/// A variable, and what `each` or `fold` gives it.
template <IsTerm Variable, IsTerm Source>
struct Binder {
  Variable variable;
  Source source;
};

/// An attribute's name, and a term or a run-time value for it.
template <Name N, std::copyable T>
struct Setting {
  static constexpr auto name = N;
  T value;
};

template <class T>
concept IsSetting = requires(T setting) {
  T::name.view();
  setting.value;
};

template <Name N>
struct AttributeName {
  template <std::copyable T>
  constexpr Setting<N, T> operator=(T value) const {  // NOLINT(misc-unconventional-assign-operator)
    return {std::move(value)};
  }
};

}  // namespace detail

template <Name N>
struct Var {
  static constexpr detail::Form form = detail::Form::variable;
  static constexpr std::size_t node_count = 1;

  /// For `each` and `fold`: takes each item of a list in turn.
  template <detail::IsTerm List>
  [[nodiscard]] constexpr detail::Binder<Var, List> in(List list) const {
    return {*this, list};
  }

  /// For `fold`: holds the running total, which starts as `start`.
  template <detail::TermSource Start>
  [[nodiscard]] constexpr auto from(Start start) const {
    return detail::Binder<Var, decltype(detail::to_term(start))>{*this, detail::to_term(start)};
  }

  constexpr void flatten(detail::Node* out) const { *out = detail::Head<form, Sort::any, N>::node; }
};

/// `constexpr auto bias = var<"bias">;`. A variable that appears twice on the left matches one thing.
template <Name N>
inline constexpr Var<N> var{};

/// `attr<"axis"> = term` matches or captures an attribute on the left, and sets it on the right.
template <Name N>
inline constexpr detail::AttributeName<N> attr{};

/// Variables that most rules need.
namespace vars {
/// Matches anything, and binds nothing.
inline constexpr Term<detail::Head<detail::Form::any, Sort::any, "_">> _{};
/// The first result of the op being replaced, for guards and computed attributes.
inline constexpr auto result = var<"result">;
inline constexpr auto x = var<"x">;
inline constexpr auto y = var<"y">;
inline constexpr auto z = var<"z">;
inline constexpr auto w = var<"w">;
inline constexpr auto c = var<"c">;
inline constexpr auto d = var<"d">;
inline constexpr auto xs = var<"xs">;
inline constexpr auto ys = var<"ys">;
inline constexpr auto axis = var<"axis">;
inline constexpr auto axes = var<"axes">;
inline constexpr auto keep = var<"keep">;
}  // namespace vars

}  // namespace graft
