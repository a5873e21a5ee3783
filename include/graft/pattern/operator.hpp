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

constexpr ArgumentFacts::Role role_of(const Node& node) {
  switch (node.form) {
    case Form::phrase: return role_of(node.definition->body());
    case Form::let: return role_of(node.body());
    case Form::attribute: return ArgumentFacts::Role::attribute;
    case Form::attrs_of: return ArgumentFacts::Role::all_attributes;
    default: return node.is_list() ? ArgumentFacts::Role::list : ArgumentFacts::Role::operand;
  }
}

constexpr ArgumentFacts argument_facts(const ArgumentFacts& facts) { return facts; }
constexpr ArgumentFacts argument_facts(const Node& node) {
  return {role_of(node), node.form == Form::attribute ? node.name : std::string_view()};
}

template <class Argument>
struct Passing {
  using Type = Passed<ArgumentFacts::Role::operand>;
};
template <class H, class... Children>
struct Passing<Term<H, Children...>> {
  using Type = Passed<role_of(H::node)>;
};
template <class Variable, class Source, class Body>
struct Passing<Term<Head<Form::let, Sort::any, "let">, Variable, Source, Body>> : Passing<Body> {};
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

/// The arguments are facts, or the children of a node.
template <std::destructible Arguments = std::initializer_list<ArgumentFacts>>
constexpr CallFacts inspect_call(const OpFacts& op, const Arguments& arguments) {
  using Kind = ArgumentFacts::Role;
  CallFacts call;
  std::size_t singles = 0;
  std::size_t lists = 0;
  for (const auto& passed : arguments) {
    const ArgumentFacts argument = argument_facts(passed);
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
    for (const auto& passed : arguments) {
      const ArgumentFacts argument = argument_facts(passed);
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
    return Misuse<Mistake::wrong_operand_count, name_of<D>>{};
  } else if constexpr (!call.unknown_attribute.empty()) {
    constexpr auto unknown = to_name<call.unknown_attribute.size()>(call.unknown_attribute);
    return Misuse<Mistake::unknown_attribute, unknown>{};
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

constexpr bool gives_a_child(Form form) {
  return form == Form::either || form == Form::as || form == Form::if_else;
}

/// Whether the texts that an attribute's term may match or give are all allowed. Those that it only computes
/// with are not its own.
constexpr bool has_allowed_texts(const AttributeSpec& attribute, const PackedNode* term) {
  const Form form = term->head->form;
  bool allowed = form != Form::literal || term->sort != Sort::text || attribute.allows(term->text);
  if (gives_a_child(form)) {
    for (const PackedNode* child = term + 1; child != term + term->size; child += child->size) {
      allowed = allowed && has_allowed_texts(attribute, child);
    }
  }
  return allowed;
}

template <IsDeclaration D, PatternArgument Argument>
constexpr void check_texts([[maybe_unused]] const OpSpec& op, [[maybe_unused]] const Argument& argument) {
  if constexpr (IsSetting<Argument>) {
    if constexpr (D::facts.sort_of_attribute(Argument::name.view()) == Sort::text) {
      if (!has_allowed_texts(*op.find_attribute(Argument::name.view()), to_child<D>(argument).nodes + 1)) {
        error::unknown_attribute_value<name_of<D>, Argument::name>{};
      }
    }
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
      (detail::check_texts<D>(*this, arguments), ...);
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
