// A declared op as something to call: on terms it makes a term, and on a builder it makes an op.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <type_traits>

#include "graft/pattern/mistakes.hpp"
#include "graft/pattern/term.hpp"

namespace graft {
namespace detail {

struct AttributeFacts {
  std::string_view name;
  Sort sort = Sort::any;
  bool required = false;
};

/// What the compiler knows of an op from its type.
struct OpFacts {
  std::string_view name;
  OperandList operands;
  std::span<const AttributeFacts> attributes;
  bool one_result = true;

  [[nodiscard]] constexpr Sort sort_of_attribute(std::string_view wanted) const {
    for (const AttributeFacts& attribute : attributes) {
      if (attribute.name == wanted) {
        return attribute.sort;
      }
    }
    return Sort::any;
  }
};

/// What the compiler knows of one argument of an op.
struct ArgumentFacts {
  enum class Role : std::uint8_t { operand, list, attribute, all_attributes, region } role = Role::operand;
  std::string_view name{};
};

template <class T>
concept PatternArgument = TermSource<T> || IsSetting<T>;

template <class T>
concept BuilderArgument = !IsTerm<T> && (DatumSource<T> || IsSetting<T> || std::same_as<T, Region>);

/// An argument's facts as a type, so that calls that are alike are inspected once.
template <ArgumentFacts::Role R, Name N = "">
struct Passed {
  static constexpr ArgumentFacts facts{R, N.view()};
};

constexpr ArgumentFacts::Role role_of(Form form) {
  if (form == Form::many || form == Form::results_of || form == Form::each) {
    return ArgumentFacts::Role::list;
  }
  return form == Form::attrs_of ? ArgumentFacts::Role::all_attributes : ArgumentFacts::Role::operand;
}

template <class Argument>
struct Passing {
  using Type = Passed<ArgumentFacts::Role::operand>;
};
template <class H, class... Children>
struct Passing<Term<H, Children...>> {
  using Type = Passed<role_of(H::node.form)>;
};
template <Name N, class T>
struct Passing<Setting<N, T>> {
  using Type = Passed<ArgumentFacts::Role::attribute, N>;
};
template <>
struct Passing<Values> {
  using Type = Passed<ArgumentFacts::Role::list>;
};
template <>
struct Passing<Region> {
  using Type = Passed<ArgumentFacts::Role::region>;
};

struct CallFacts {
  bool operands_fit = false;
  std::string_view unknown_attribute;
  std::string_view missing_attribute;
};

constexpr CallFacts inspect_call(const OpFacts& op, std::initializer_list<ArgumentFacts> arguments) {
  using Kind = ArgumentFacts::Role;
  CallFacts call;
  std::size_t singles = 0;
  std::size_t lists = 0;
  for (const ArgumentFacts& argument : arguments) {
    singles += argument.role == Kind::operand ? 1U : 0U;
    lists += argument.role == Kind::list ? 1U : 0U;
    if (argument.role == Kind::attribute && op.sort_of_attribute(argument.name) == Sort::any) {
      call.unknown_attribute = argument.name;
    }
  }
  const std::size_t least = op.operands.required();
  const bool variadic = op.operands.is_variadic();
  call.operands_fit =
      (variadic || singles <= least + op.operands.optional()) && (lists > 0 || singles >= least);
  for (const AttributeFacts& attribute : op.attributes) {
    bool given = !attribute.required;
    for (const ArgumentFacts& argument : arguments) {
      given = given || argument.role == Kind::all_attributes || argument.name == attribute.name;
    }
    call.missing_attribute = given ? call.missing_attribute : attribute.name;
  }
  return call;
}

template <class T>
concept IsDeclaration = std::same_as<decltype(T::facts), const OpFacts>;

/// Stands in for the declaration of an op that is only known at run time.
struct Undeclared {
  static constexpr OpFacts facts{};
};

template <IsDeclaration D>
inline constexpr auto name_of = to_name<D::facts.name.size()>(D::facts.name);

/// The head of a call's term. A misuse gets one of its own, to be reported once the rule's name is known.
template <IsDeclaration D, class... Arguments>
constexpr auto head_of_call() {
  constexpr CallFacts call = inspect_call(D::facts, {Arguments::facts...});
  if constexpr (!call.operands_fit) {
    return Head<Form::wrong_operand_count, Sort::any, name_of<D>>{};
  } else if constexpr (!call.unknown_attribute.empty()) {
    constexpr auto unknown = to_name<call.unknown_attribute.size()>(call.unknown_attribute);
    return Head<Form::unknown_attribute, Sort::any, name_of<D>, unknown>{};
  } else {
    constexpr auto missing = to_name<call.missing_attribute.size()>(call.missing_attribute);
    return Head<Form::op, D::facts.one_result ? Sort::value : Sort::values, name_of<D>, missing>{};
  }
}

template <IsDeclaration D, PatternArgument Argument>
constexpr auto to_child(Argument argument) {
  if constexpr (IsSetting<Argument>) {
    constexpr Sort sort = D::facts.sort_of_attribute(Argument::name.view());
    return make_term<Head<Form::attribute, sort, Argument::name>>(argument.value);
  } else {
    return argument;
  }
}

template <BuilderArgument Argument>
void add_argument(OpCall& call, const Argument& argument) {
  if constexpr (IsSetting<Argument>) {
    call.set_attribute(Argument::name.view(), argument.value);
  } else if constexpr (std::same_as<Argument, Region>) {
    call.add_region(argument);
  } else {
    call.add_operand(argument);
  }
}

}  // namespace detail

/// What `declare` returns.
template <detail::IsDeclaration D>
struct Operator : OpSpec {
  /// A term for either side of a rule. Attributes that are left out match anything on the left, and take
  /// their default on the right. Optional operands that are left out are zero.
  template <detail::PatternArgument... Arguments>
  constexpr auto operator()(Arguments... arguments) const {
    using Head = decltype(detail::head_of_call<D, typename detail::Passing<Arguments>::Type...>());
    if constexpr ((detail::IsSetting<Arguments> || ...)) {
      auto term = detail::make_term<Head>(detail::to_child<D>(arguments)...);
      term.nodes[0].op = this;
      return term;
    } else {  // The same, with fewer instantiations.
      Term<Head, detail::AsTerm<Arguments>...> term{{Head::node, {arguments...}}};
      term.nodes[0].op = this;
      return term;
    }
  }

  /// Builds the op. Gives its `Value`, or the `Op` if it may have several results. Numbers, `Ints` and
  /// tensors become constant operands, and `Values` are spliced in.
  template <detail::BuilderArgument... Arguments>
  // NOLINTNEXTLINE(performance-unnecessary-value-param): by value, so that a string literal decays.
  auto operator()(Builder& builder, Arguments... arguments) const {
    constexpr detail::CallFacts call =
        detail::inspect_call(D::facts, {detail::Passing<Arguments>::Type::facts...});
    if constexpr (!call.operands_fit) {
      error::wrong_operand_count<"builder", detail::name_of<D>>{};
    } else if constexpr (!call.unknown_attribute.empty()) {
      error::unknown_attribute<detail::name_of<D>,
                               detail::to_name<call.unknown_attribute.size()>(call.unknown_attribute)>{};
    } else if constexpr (!call.missing_attribute.empty()) {
      error::missing_attribute<detail::name_of<D>,
                               detail::to_name<call.missing_attribute.size()>(call.missing_attribute)>{};
    }
    detail::OpCall op(*this);
    (detail::add_argument(op, arguments), ...);
    if constexpr (D::facts.one_result) {
      return op.finish(builder).result();
    } else {
      return op.finish(builder);
    }
  }
};

}  // namespace graft
