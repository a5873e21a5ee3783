// Terms: the typed trees that rules are written as.
//
// A term's type holds all that the compiler checks (forms, names, sorts), and its value holds the rest
// (literals, pointers to ops). So a term's type can be analysed as a constant even where the term itself is
// a function's parameter.
//
// Nearly every term has a type of its own, so whatever is instantiated for each type is most of the time that
// a rule takes to compile. The work is therefore done by `PackedTerm`, which depends only on a term's size.
#pragma once

#include <concepts>
#include <initializer_list>
#include <type_traits>

#include "graft/ir/name.hpp"
#include "graft/pattern/packed.hpp"

namespace graft {
namespace detail {

/// A lambda without captures and with fixed parameter types.
template <class F>
concept PlainLambda = std::is_empty_v<F> && std::default_initializable<F> && requires { &F::operator(); };

template <Name N, PlainLambda F>
struct Function;

template <Form F, Sort S = Sort::any, Name N = "", Name Culprit = "">
struct Head {
  static constexpr Node node{.form = F, .sort = S, .name = N.view(), .culprit = Culprit.view()};
};

/// The head of a term that is wrong in itself. It is reported once the rule's name is known.
template <Mistake M, Name Culprit>
struct Misuse {
  static constexpr Node node{.form = Form::misuse, .mistake = M, .name = Culprit.view()};
};

template <class T>
concept IsHead = std::same_as<decltype(T::node), const Node>;

template <class T>
concept IsTerm = requires { T::node_count; };

/// A number, a string literal or an element type. The first test spares the compiler the others.
template <class T>
concept IsLiteral = !std::is_class_v<T> &&
                    (std::is_arithmetic_v<T> || std::same_as<T, const char*> || std::same_as<T, DType>);

template <class T>
concept TermSource = IsTerm<T> || IsLiteral<T>;

/// The tree of a term's type.
struct Outline {
  const Node* head;
  std::uint16_t size;
  std::initializer_list<const Outline*> children;

  constexpr void flatten(Node* out) const {
    *out = *head;
    out->size = size;
    ++out;
    for (const Outline* child : children) {
      child->flatten(out);
      out += child->size;
    }
  }
};

template <IsLiteral T>
using LiteralHead = Head<Form::literal, sort_of<T>>;

template <std::size_t Size>
struct PackedTerm;

/// A term of one node, which its type tells in full.
template <IsHead H>
struct Leaf {
  static constexpr Form form = H::node.form;
  static constexpr std::size_t node_count = 1;
  static constexpr Outline outline{&H::node, 1, {}};
};

/// What a function or a phrase is until it is given arguments.
template <Name N>
using Uncalled = Leaf<Misuse<Mistake::function_not_called, N>>;

/// What `.as` takes: a variable, or an extractor with its record.
template <class T>
concept IsBinding = requires { typename T::Binds; };

}  // namespace detail

/// A variable of a rule.
template <Name N>
struct Var;

namespace detail {

/// A view of a term, or a variable or literal as the one node that it is.
class Child {
 public:
  template <std::size_t Size>
  constexpr Child(const PackedTerm<Size>& term) : nodes_(term.nodes), is_view_(true) {}
  template <IsHead H>
  constexpr Child(Leaf<H> /*leaf*/) : own_(leaf(H::node)) {}
  template <IsLiteral T>
  constexpr Child(T value) : own_(leaf(LiteralHead<T>::node)) {
    own_.set(Literal(value));
  }

  /// Gives the end of the copy.
  constexpr PackedNode* copy_to(PackedNode* out) const {
    return is_view_ ? copy_nodes(nodes_, nodes_->size, out) : copy_nodes(&own_, 1, out);
  }

 private:
  const PackedNode* nodes_ = nullptr;
  bool is_view_ = false;  // With -fsanitize=undefined, g++ cannot compare a pointer to null at compile time.
  PackedNode own_{};
};

/// A term's value, in the order of a rule's table.
template <std::size_t Size>
struct PackedTerm {
  PackedNode nodes[Size]{};

  constexpr PackedTerm(const Node& head, std::initializer_list<Child> children) {
    nodes[0].head = &head;
    nodes[0].size = Size;
    PackedNode* out = nodes + 1;
    for (const Child& child : children) {
      out = child.copy_to(out);
    }
  }
};

}  // namespace detail

/// Part of a rule. Made by calling ops, functions and combinators, and never named.
template <detail::IsHead Head, detail::IsTerm... Children>
struct Term : detail::PackedTerm<(Children::node_count + ... + 1)> {
  /// For the compile-time checks.
  static constexpr detail::Form form = Head::node.form;
  static constexpr std::size_t node_count = (Children::node_count + ... + 1);
  static constexpr detail::Outline outline{&Head::node, node_count, {&Children::outline...}};

  /// Also binds what this matches to a variable, or takes it apart with an extractor.
  template <detail::IsBinding Binding>
  [[nodiscard]] constexpr auto as(Binding binding) const {
    return bind_to(*this, binding, detail::Form{});
  }

  /// Matches only if the guard holds, of what has been bound up to here.
  template <detail::IsTerm Guard>
  [[nodiscard]] constexpr auto when(Guard guard) const {
    return guard_with(*this, guard, detail::Form{});
  }

  /// One result of an op that has several.
  constexpr auto operator[](int index) const
    requires(form == detail::Form::op || form >= detail::Form::phrase)
  {
    return pick_from(*this, index, detail::Form{});
  }
};

namespace detail {

template <bool IsTermAlready>
struct Conversion {
  template <class T>
  using Type = T;
};

template <>
struct Conversion<false> {
  template <class T>
  using Type = Term<LiteralHead<T>>;
};

/// The type of the term that a term or a literal stands for.
template <class T>
using AsTerm = typename Conversion<IsTerm<T>>::template Type<T>;

template <IsHead H, TermSource... Children>
constexpr Term<H, AsTerm<Children>...> make_term(Children... children) {
  return {{H::node, {children...}}};
}

// What terms and variables share. Their last parameter only brings them into reach of lookup.

template <IsTerm Pattern, Name N>
constexpr auto bind_to(const Pattern& pattern, Var<N> /*variable*/, Form /*lookup*/) {
  using As = Head<Form::as, Sort::any, N>;
  return Term<As, Pattern>{{As::node, {pattern}}};
}

template <IsTerm Pattern, IsTerm Guard>
constexpr auto guard_with(const Pattern& pattern, const Guard& guard, Form /*lookup*/) {
  using Guarded = Head<Form::guarded, Sort::any, "when">;
  return Term<Guarded, Pattern, Guard>{{Guarded::node, {pattern, guard}}};
}

template <IsTerm List>
constexpr auto pick_from(const List& list, int index, Form /*lookup*/) {
  using Pick = Head<Form::pick, Sort::value>;
  Term<Pick, List> picked{{Pick::node, {list}}};
  picked.nodes[0].set(Literal(index));
  return picked;
}

template <std::size_t Size>
struct Nodes {
  Node nodes[Size];

  constexpr explicit Nodes(const Outline& tree) { tree.flatten(nodes); }
};

/// The table of any term of type `T`, without its literals and ops.
template <IsTerm T>
inline constexpr Nodes<T::node_count> table_of{T::outline};

/// A variable, and what `each`, `fold` or `let` gives it.
template <IsTerm Variable, TermSource Source>
struct Binder {
  Variable variable;
  Source source;
};

template <class T>
concept IsBinder = requires(T binder) { binder.source; };

/// `std::copyable` takes the compiler milliseconds for each type, and nearly every term has its own.
template <class T>
concept TermOrValue = IsTerm<T> || std::copyable<T>;

/// An attribute's name, and a term or a run-time value for it.
template <Name N, TermOrValue T>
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
  template <TermOrValue T>
  constexpr Setting<N, T> operator=(T value) const {  // NOLINT(misc-unconventional-assign-operator)
    return {std::move(value)};
  }
};

}  // namespace detail

/// The type of `var<N>`.
template <Name N>
struct Var : detail::Leaf<detail::Head<detail::Form::variable, Sort::any, N>> {
  using Binds = Var;  ///< For `Term::as`.

  /// As for any term.
  template <detail::IsBinding Binding>
  [[nodiscard]] constexpr auto as(Binding binding) const {
    return bind_to(*this, binding, detail::Form{});
  }
  template <detail::IsTerm Guard>
  [[nodiscard]] constexpr auto when(Guard guard) const {
    return detail::guard_with(*this, guard, {});
  }
  constexpr auto operator[](int index) const { return detail::pick_from(*this, index, {}); }

  /// For `let`: stands for what the term gives.
  template <detail::TermSource Source>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  constexpr detail::Binder<Var, Source> operator=(Source source) const {
    return {*this, source};
  }

  /// For `each` and `fold`: takes each item of a list in turn.
  template <detail::IsTerm List>
  [[nodiscard]] constexpr detail::Binder<Var, List> in(List list) const {
    return {*this, list};
  }

  /// For `fold`: holds the running total, which starts as `start`.
  template <detail::TermSource Start>
  [[nodiscard]] constexpr detail::Binder<Var, Start> from(Start start) const {
    return {*this, start};
  }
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
inline constexpr auto _ = detail::make_term<detail::Head<detail::Form::any, Sort::any, "_">>();
/// The first result of the op being replaced, for guards and computed attributes.
inline constexpr auto result = var<"result">;
/// In a gradient rule: the gradient of the op's result, or a list with one for each of several results.
inline constexpr auto dy = var<"dy">;
/// Names with no meaning of their own.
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
