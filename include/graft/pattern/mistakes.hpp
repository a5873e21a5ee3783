// The compile errors of the rule language. Each is a template that is never defined, so the error's own line
// spells out the mistake, the rule and the culprit, and the note after it quotes the comment here.
#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>

#include "graft/ir/error.hpp"
#include "graft/ir/name.hpp"

namespace graft {
namespace detail {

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
struct wrong_operand_count;  // It takes another number of operands.

template <Name Rule, Name Attribute>
struct unknown_attribute;  // The op declares no attribute of this name.

template <Name Rule, Name Attribute>
struct missing_attribute;  // It has no default, so it must be given.

template <Name Rule, Name Attribute>
struct wrong_attribute_type;  // The op declares it with another type.

template <Name Rule, Name Callee>
struct wrong_argument_type;  // If a number is needed, match the operand with constant().

template <Name Rule, Name Variable>
struct unbound_variable;  // The left side does not bind it.

template <Name Rule, Name Variable>
struct bound_in_only_one_alternative;  // The left side can match without binding it.

template <Name Rule, Name Variable>
struct variable_bound_twice;  // It already stands for something else.

template <Name Rule, Name Term>
struct misplaced_term;  // It cannot stand on this side, in a guard, or as a root.

template <Name Rule, Name Op>
struct unconnected_root;  // Each further root must share a variable with an earlier one.

template <Name Rule, Name Variable>
struct not_a_parameter;  // A phrase sees only its parameters and `result`.

template <Name Rule, Name Function>
struct function_not_called;  // Give it its arguments, as in is_float(x).

template <Name Rule, Name Op>
struct too_many_results;  // The right side gives more results than the op has.

template <Name Rule, Name Term>
struct rule_too_large;  // It has too many variables or terms.

template <Name Rule>
struct duplicate_rule_name;  // Two rules of the set have this name.

template <Name RuleOrFunction>
struct returns_nothing;  // The lambda needs a return statement.

template <Name Function>
struct unsupported_parameter;  // Take std::int64_t, double, bool, Value, Op, Type or an attribute's type.

// The last two depend on values, which no type shows.

/// The attribute's declaration lists its texts, and this is none of them.
template <Name Op, Name Attribute>
struct unknown_attribute_value {
  /// A constant that calls it does not compile, and anything else throws.
  unknown_attribute_value() {
    fail("attribute '", Attribute.view(), "' of ", Op.view(), " has no such value");
  }
};

/// An op of the pair takes other operands or attributes than the rule gives it.
template <Name Rule, Name Op>
struct unfit_pair {
  /// As above.
  unfit_pair() { fail("rule '", Rule.view(), "' gives ", Op.view(), " the wrong operands or attributes"); }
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
  not_a_parameter,
  function_not_called,
  too_many_results,
  rule_too_large,
};

struct NoError {};

/// The error for a mistake. Naming it is harmless.
template <Mistake M, Name Rule, Name Culprit>
using ErrorFor = std::tuple_element_t<
    static_cast<std::size_t>(M),
    std::tuple<NoError, error::wrong_operand_count<Rule, Culprit>, error::unknown_attribute<Rule, Culprit>,
               error::missing_attribute<Rule, Culprit>, error::wrong_attribute_type<Rule, Culprit>,
               error::wrong_argument_type<Rule, Culprit>, error::unbound_variable<Rule, Culprit>,
               error::bound_in_only_one_alternative<Rule, Culprit>,
               error::variable_bound_twice<Rule, Culprit>, error::misplaced_term<Rule, Culprit>,
               error::unconnected_root<Rule, Culprit>, error::not_a_parameter<Rule, Culprit>,
               error::function_not_called<Rule, Culprit>, error::too_many_results<Rule, Culprit>,
               error::rule_too_large<Rule, Culprit>>>;

template <class Error>
struct Report : Error {};

/// An unqualified `stop_at(report<Error>)` fails during argument-dependent lookup, which completes `Report`.
/// That leaves the calling function valid, so no errors about constant expressions follow.
template <class Error>
inline constexpr const Report<Error>* report = nullptr;
constexpr void stop_at(const void* /*report*/) {}

}  // namespace detail
}  // namespace graft
