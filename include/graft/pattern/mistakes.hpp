// The compile errors of the rule language. Each is a tiny template, so that the compiler's message
// starts with its name, the rule and the culprit.
#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>

#include "graft/ir/name.hpp"

namespace graft {
namespace detail {

template <Name N>
inline constexpr bool allowed = false;

template <std::size_t Size>
constexpr Name<Size + 1> to_name(std::string_view text) {
  Name<Size + 1> name;
  for (std::size_t i = 0; i < Size; ++i) {
    name.text[i] = text[i];
  }
  return name;
}

}  // namespace detail

namespace error {

template <Name Rule, Name Op>
struct wrong_operand_count {
  static_assert(detail::allowed<Op>, "this op takes another number of operands");
};

template <Name Rule, Name Attribute>
struct unknown_attribute {
  static_assert(detail::allowed<Attribute>, "the op declares no attribute of this name");
};

template <Name Rule, Name Attribute>
struct missing_attribute {
  static_assert(detail::allowed<Attribute>, "this attribute has no default, so it must be given");
};

template <Name Rule, Name Attribute>
struct wrong_attribute_type {
  static_assert(detail::allowed<Attribute>, "this attribute is declared with another type");
};

template <Name Rule, Name Function>
struct wrong_argument_type {
  static_assert(detail::allowed<Function>,
                "an argument has the wrong type; if it must be known, match it with constant()");
};

template <Name Rule, Name Variable>
struct unbound_variable {
  static_assert(detail::allowed<Variable>, "the left side does not bind this variable");
};

template <Name Rule, Name Variable>
struct bound_in_only_one_alternative {
  static_assert(detail::allowed<Variable>, "the left side can match without binding this variable");
};

template <Name Rule, Name Variable>
struct variable_bound_twice {
  static_assert(detail::allowed<Variable>, "this variable already stands for something else; use another");
};

template <Name Rule, Name Term>
struct misplaced_term {
  static_assert(detail::allowed<Term>, "this term belongs on the other side of >>, or cannot be a root");
};

template <Name Rule, Name Op>
struct unconnected_root {
  static_assert(detail::allowed<Op>, "each further root must share a variable with an earlier one");
};

template <Name Rule>
struct duplicate_rule_name {
  static_assert(detail::allowed<Rule>, "two rules of this set have this name");
};

}  // namespace error

namespace detail {

enum class Mistake : std::uint8_t {
  none,
  wrong_operand_count,
  unknown_attribute,
  missing_attribute,
  wrong_attribute_type,
  wrong_argument_type,
  unbound_variable,
  bound_in_only_one_alternative,
  variable_bound_twice,
  misplaced_term,
  unconnected_root,
};

/// The error for a mistake, or an `int` for none. Naming it is harmless; making one stops the compiler.
template <Mistake M, Name Rule, Name Culprit>
using ErrorFor = std::tuple_element_t<
    static_cast<std::size_t>(M),
    std::tuple<int, error::wrong_operand_count<Rule, Culprit>, error::unknown_attribute<Rule, Culprit>,
               error::missing_attribute<Rule, Culprit>, error::wrong_attribute_type<Rule, Culprit>,
               error::wrong_argument_type<Rule, Culprit>, error::unbound_variable<Rule, Culprit>,
               error::bound_in_only_one_alternative<Rule, Culprit>,
               error::variable_bound_twice<Rule, Culprit>, error::misplaced_term<Rule, Culprit>,
               error::unconnected_root<Rule, Culprit>>>;

}  // namespace detail
}  // namespace graft
