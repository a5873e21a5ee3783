// Named C++ functions as terms, for guards and for computed attributes and constants, and the operators
// that combine them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <type_traits>
#include <utility>

#include "graft/pattern/term.hpp"

namespace graft {
namespace detail {

template <class T>
inline constexpr bool is_op_parameter = std::same_as<std::remove_cvref_t<T>, Op>;

template <class T>
concept Parameter = AttributeType<T> || std::same_as<T, Value> || std::same_as<T, Values> ||
                    std::same_as<T, Op> || sort_of<T> == Sort::type || std::same_as<T, Datum>;

template <PlainLambda F, class Signature = decltype(&F::operator())>
struct Lifted;

template <PlainLambda F, class Result, class... Parameters>
struct Lifted<F, Result (F::*)(Parameters...) const> {
  static constexpr std::array<Sort, sizeof...(Parameters)> parameters{
      sort_of<std::remove_cvref_t<Parameters>>...};
  static constexpr Sort sort = sort_of<Result>;
  static constexpr bool handles_ops = (is_op_parameter<Parameters> || ...);
  static constexpr bool sees_only_kinds = (std::same_as<Parameters, ElementKind> && ...);
  static constexpr bool returns = !std::is_void_v<Result>;
  static constexpr bool can_be_called = (Parameter<std::remove_cvref_t<Parameters>> && ...);

  static Datum call(Builder* /*builder*/, const Datum* arguments) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) -> Datum {
      return F{}(arguments[I].template as<std::remove_cvref_t<Parameters>>()...);
    }(std::index_sequence_for<Parameters...>{});
  }
};

/// A leading builder is no argument of the term.
template <PlainLambda F, class Result, class... Parameters>
struct Lifted<F, Result (F::*)(Builder&, Parameters...) const>
    : Lifted<F, Result (F::*)(Parameters...) const> {
  static constexpr bool handles_ops = true;

  static Datum call(Builder* builder, const Datum* arguments) {
    require(builder != nullptr, "a guard cannot build an op");
    return [&]<std::size_t... I>(std::index_sequence<I...>) -> Datum {
      return F{}(*builder, arguments[I].template as<std::remove_cvref_t<Parameters>>()...);
    }(std::index_sequence_for<Parameters...>{});
  }
};

/// The most arguments of a function.
inline constexpr std::size_t most_arguments = 6;

template <Name N, PlainLambda F>
struct Function : Uncalled<N> {
  static_assert(Lifted<F>::parameters.size() <= most_arguments, "take a record's fields, or fewer");
  static constexpr Node node{.form = Form::call,
                             .sort = Lifted<F>::sort,
                             .handles_ops = Lifted<F>::handles_ops,
                             .sees_only_kinds = Lifted<F>::sees_only_kinds,
                             .name = N.view(),
                             .parameters = Lifted<F>::parameters};

  template <TermSource... Arguments>
  constexpr auto operator()([[maybe_unused]] Arguments... arguments) const {
    if constexpr (sizeof...(Arguments) == Lifted<F>::parameters.size()) {
      Term<Function, AsTerm<Arguments>...> term{{node, {arguments...}}};
      if constexpr (Lifted<F>::returns && Lifted<F>::can_be_called) {  // Else `function` has said so.
        term.nodes[0].function = &Lifted<F>::call;
      }
      return term;
    } else {
      return make_term<Misuse<Mistake::wrong_operand_count, N>>();
    }
  }
};

}  // namespace detail

/// Makes a lambda usable in rules, under a name by which rules print:
///
///   constexpr auto is_square = function<"is_square">([](Value v) { return v.dim(0) == v.dim(1); });
///
/// Parameters and the result may be `Value`, `Values`, `Op` (the one that defines a value) or any attribute
/// type. A parameter may also be a `Type`, that of the value given. That is quicker where it will do, as the
/// engine then remembers what came of each type. One that builds ops takes a `Builder&` first, and serves on
/// the right side only. A function that throws an `Error` makes the rule decline, with that reason.
template <Name N, detail::PlainLambda F>
constexpr detail::Function<N, F> function(F /*lambda*/) {
  if constexpr (!detail::Lifted<F>::returns) {
    stop_at(detail::report<error::returns_nothing<N>>);
  } else if constexpr (!detail::Lifted<F>::can_be_called) {
    stop_at(detail::report<error::unsupported_parameter<N>>);
  }
  return {};
}

namespace detail {

template <class Left, class Right>
concept Operands = TermSource<Left> && TermSource<Right> && (IsTerm<Left> || IsTerm<Right>);

/// Whole numbers stay whole.
template <std::default_initializable Operation>
struct Arithmetic {
  Datum operator()(const Datum& left, const Datum& right) const {
    if (!left.is_whole() || !right.is_whole()) {
      return Operation{}(left.as<double>(), right.as<double>());
    }
    // The numbers come from a model, so the result is estimated before it is computed.
    if (!(std::fabs(Operation{}(left.as<double>(), right.as<double>())) < 0x1.fffffp62)) {
      decline("integer arithmetic overflows, or divides by zero");
    }
    return Operation{}(left.as<std::int64_t>(), right.as<std::int64_t>());
  }
};

struct Remainder {
  std::int64_t operator()(const Datum& left, const Datum& right) const {
    if (!left.is_whole() || !right.is_whole() || right.as<std::int64_t>() == 0) {
      decline("a remainder needs integers, and a divisor other than zero");
    }
    // The least integer's remainder by -1 would trap.
    return right.as<std::int64_t>() == -1 ? 0 : left.as<std::int64_t>() % right.as<std::int64_t>();
  }
};

/// The lesser or the greater of two numbers. It is whole if both are.
template <std::default_initializable Comparison>
struct Extreme {
  Datum operator()(const Datum& left, const Datum& right) const {
    if (left.is_whole() && right.is_whole()) {
      return std::min(left.as<std::int64_t>(), right.as<std::int64_t>(), Comparison{});
    }
    return std::min(left.as<double>(), right.as<double>(), Comparison{});
  }
};

struct Opposite {
  Datum operator()(const Datum& number) const { return Arithmetic<std::multiplies<>>{}(-1, number); }
};

template <std::default_initializable Comparison>
struct Ordering {
  bool operator()(double left, double right) const { return Comparison{}(left, right); }
};

template <bool Equal>
struct Equality {
  bool operator()(const Datum& left, const Datum& right) const { return left.is_equivalent(right) == Equal; }
};

struct Negation {
  bool operator()(bool truth) const { return !truth; }
};

}  // namespace detail

/// Guards compose with `&&`, `||` and `!`, which short-circuit.
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto operator&&(Left left, Right right) {
  return detail::make_term<detail::Head<detail::Form::all_of, Sort::boolean, "&&">>(left, right);
}
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto operator||(Left left, Right right) {
  return detail::make_term<detail::Head<detail::Form::any_of, Sort::boolean, "||">>(left, right);
}
template <detail::IsTerm Guard>
constexpr auto operator!(Guard guard) {
  return function<"!">(detail::Negation{})(guard);
}

/// These two take numbers, lists, text, element types and values.
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto operator==(Left left, Right right) {
  return function<"==">(detail::Equality<true>{})(left, right);
}
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto operator!=(Left left, Right right) {
  return function<"!=">(detail::Equality<false>{})(left, right);
}

/// Numbers compare as in C++.
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto operator<(Left left, Right right) {
  return function<"<">(detail::Ordering<std::less<>>{})(left, right);
}
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto operator<=(Left left, Right right) {
  return function<"<=">(detail::Ordering<std::less_equal<>>{})(left, right);
}
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto operator>(Left left, Right right) {
  return function<">">(detail::Ordering<std::greater<>>{})(left, right);
}
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto operator>=(Left left, Right right) {
  return function<">=">(detail::Ordering<std::greater_equal<>>{})(left, right);
}

/// Single numbers compute as in C++, and build no op. Overflow declines, as does `%` on a real number.
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto operator+(Left left, Right right) {
  return function<"+">(detail::Arithmetic<std::plus<>>{})(left, right);
}
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto operator-(Left left, Right right) {
  return function<"-">(detail::Arithmetic<std::minus<>>{})(left, right);
}
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto operator*(Left left, Right right) {
  return function<"*">(detail::Arithmetic<std::multiplies<>>{})(left, right);
}
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto operator/(Left left, Right right) {
  return function<"/">(detail::Arithmetic<std::divides<>>{})(left, right);
}
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto operator%(Left left, Right right) {
  return function<"%">(detail::Remainder{})(left, right);
}
template <detail::IsTerm Number>
constexpr auto operator-(Number number) {
  return function<"-">(detail::Opposite{})(number);
}

/// The lesser and the greater of two numbers.
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto min(Left left, Right right) {
  return function<"min">(detail::Extreme<std::less<>>{})(left, right);
}
template <class Left, class Right>
  requires detail::Operands<Left, Right>
constexpr auto max(Left left, Right right) {
  return function<"max">(detail::Extreme<std::greater<>>{})(left, right);
}

/// For two terms of one type, where lookup would otherwise find and prefer `std::min` and `std::max`.
template <detail::IsTerm T>
constexpr auto min(const T& left, const T& right) {
  return graft::min<T, T>(left, right);
}
template <detail::IsTerm T>
constexpr auto max(const T& left, const T& right) {
  return graft::max<T, T>(left, right);
}

}  // namespace graft
