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
concept BuilderArgument = DatumSource<T> || IsSetting<T> || std::same_as<T, Region>;

template <class T>
  requires PatternArgument<T> || BuilderArgument<T>
inline constexpr ArgumentFacts argument_facts = [] {
  using Passed = ArgumentFacts::Role;
  if constexpr (IsSetting<T>) {
    return ArgumentFacts{Passed::attribute, T::name.view()};
  } else if constexpr (IsTerm<T>) {
    const bool list = T::form == Form::many || T::form == Form::results_of || T::form == Form::each;
    return ArgumentFacts{T::form == Form::attrs_of ? Passed::all_attributes
                                                   : (list ? Passed::list : Passed::operand)};
  } else {
    return ArgumentFacts{std::same_as<T, Region>
                             ? Passed::region
                             : (std::same_as<T, Values> ? Passed::list : Passed::operand)};
  }
}();

struct CallFacts {
  bool operands_fit = false;
  std::string_view unknown_attribute;
  std::string_view missing_attribute;
};

constexpr CallFacts inspect_call(const OpFacts& op, std::initializer_list<ArgumentFacts> arguments) {
  using Passed = ArgumentFacts::Role;
  CallFacts call;
  std::size_t singles = 0;
  std::size_t lists = 0;
  for (const ArgumentFacts& argument : arguments) {
    singles += argument.role == Passed::operand ? 1U : 0U;
    lists += argument.role == Passed::list ? 1U : 0U;
    if (argument.role == Passed::attribute && op.sort_of_attribute(argument.name) == Sort::any) {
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
      given = given || argument.role == Passed::all_attributes || argument.name == attribute.name;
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

template <IsDeclaration D, PatternArgument Argument>
constexpr auto to_child(Argument argument) {
  if constexpr (IsSetting<Argument>) {
    constexpr Sort sort = D::facts.sort_of_attribute(Argument::name.view());
    return make_term<Head<Form::attribute, sort, Argument::name>>(argument.value);
  } else {
    return to_term(argument);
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
    using detail::Form, detail::Head, detail::to_name;
    constexpr detail::CallFacts call = detail::inspect_call(D::facts, {detail::argument_facts<Arguments>...});
    // A misuse becomes a term of its own, to be reported once the rule's name is known.
    if constexpr (!call.operands_fit) {
      return Term<Head<Form::wrong_operand_count, Sort::any, op_name>>{};
    } else if constexpr (!call.unknown_attribute.empty()) {
      constexpr auto unknown = to_name<call.unknown_attribute.size()>(call.unknown_attribute);
      return Term<Head<Form::unknown_attribute, Sort::any, op_name, unknown>>{};
    } else {
      constexpr auto missing = to_name<call.missing_attribute.size()>(call.missing_attribute);
      constexpr Sort sort = D::facts.one_result ? Sort::value : Sort::values;
      auto term =
          detail::make_term<Head<Form::op, sort, op_name, missing>>(detail::to_child<D>(arguments)...);
      term.node.op = this;
      return term;
    }
  }

  /// Builds the op. Gives its `Value`, or the `Op` if it may have several results. Numbers, `Ints` and
  /// tensors become constant operands, and `Values` are spliced in.
  template <detail::BuilderArgument... Arguments>
  // NOLINTNEXTLINE(performance-unnecessary-value-param): by value, so that a string literal decays.
  auto operator()(Builder& builder, Arguments... arguments) const {
    constexpr detail::CallFacts call = detail::inspect_call(D::facts, {detail::argument_facts<Arguments>...});
    if constexpr (!call.operands_fit) {
      error::wrong_operand_count<"builder", op_name>{};
    } else if constexpr (!call.unknown_attribute.empty()) {
      error::unknown_attribute<op_name,
                               detail::to_name<call.unknown_attribute.size()>(call.unknown_attribute)>{};
    } else if constexpr (!call.missing_attribute.empty()) {
      error::missing_attribute<op_name,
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

 private:
  static constexpr auto op_name = detail::to_name<D::facts.name.size()>(D::facts.name);
};

}  // namespace graft
