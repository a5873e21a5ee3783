// Prints a rule as it is written.
#pragma once

#include <algorithm>
#include <cctype>
#include <cmath>
#include <string>

#include "graft/pattern/rule_set.hpp"

namespace graft {
namespace detail {

inline std::string print_term(const Node& node);

inline bool is_word_character(char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0; }

/// A model may call its own op anything, as in "Addons>Gelu".
inline std::string print_op_name(std::string_view name) {
  std::string out;
  for (const char c : name) {
    const bool is_models = out.starts_with("custom::");
    out += is_models && !is_word_character(c) ? "_" : (c == '.' ? "::" : str(c));
  }
  return out;
}

inline std::string print_text(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    out += c == '"' || c == '\\' ? str('\\', c) : (c == '\n' ? "\\n" : str(c));
  }
  return out + '"';
}

/// With `keeps_point`, a whole number too reads back as a real.
inline std::string print_real(double number, bool keeps_point) {
  if (!std::isfinite(number)) {
    return std::isnan(number) ? "NAN" : (number < 0 ? "-INFINITY" : "INFINITY");
  }
  const std::string digits = str(number);
  const bool needs_point = keeps_point || digits == "-0" || std::fabs(number) > 0x1p53;
  return needs_point && digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

/// A name that could be taken for something else is written out.
inline std::string print_variable(std::string_view name) {
  const std::array<std::string_view, 11> reserved{"_",        "zeros",     "ones", "true", "false", "NAN",
                                                  "INFINITY", "INT64_MIN", "attr", "var",  "lambda"};
  const bool is_plain =
      !name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
      std::all_of(name.begin(), name.end(), [](char c) { return c == '.' || is_word_character(c); }) &&
      std::find(reserved.begin(), reserved.end(), name) == reserved.end();
  return is_plain ? str(name) : str("var<", print_text(name), '>');
}

inline std::string print_literal(const Literal& literal) {
  if (literal.sort == Sort::text) {
    return print_text(literal.text);
  }
  if (literal.sort == Sort::real) {
    return print_real(literal.real, true);
  }
  if (literal.sort == Sort::integer && literal.integer == INT64_MIN) {
    return "INT64_MIN";
  }
  if (literal.sort == Sort::dtype) {
    const auto dtype = static_cast<DType>(literal.integer);
    return "DType::" + (dtype == DType::boolean ? "boolean" : (dtype == DType::u8 ? "u8" : to_string(dtype)));
  }
  return to_string(literal.attribute());
}

/// How tightly an operator binds; 0 for anything else.
inline int precedence(const Node& node) {
  const std::array<std::string_view, 7> levels{
      " || ", " && ", " == != ", " < <= > >= ", " + - ", " * / % ", " ! "};
  if (node.form != Form::call && node.form != Form::all_of && node.form != Form::any_of) {
    return 0;
  }
  if (node.name == "-" && node.parameters.size() == 1) {
    return static_cast<int>(levels.size());
  }
  for (std::size_t i = 0; i < levels.size() && !node.name.empty(); ++i) {
    if (levels[i].find(str(' ', node.name, ' ')) != std::string_view::npos) {
      return static_cast<int>(i) + 1;
    }
  }
  return 0;
}

inline std::string print_operand(const Node& node, int least_precedence) {
  const int own = precedence(node);
  return own != 0 && own < least_precedence ? str('(', print_term(node), ')') : print_term(node);
}

inline std::string print_arguments(const Node& node, std::size_t skipped = 0) {
  std::string out;
  std::size_t index = 0;
  for (const Node& child : node) {
    if (index++ >= skipped) {
      out += str(out.empty() ? "" : ", ", print_term(child));
    }
  }
  return str('(', out, node.name == "where" ? ", lambda)" : ")");
}

/// Several ops on the same arguments are written with `one_of`.
inline std::string print_alternatives(const Node& node) {
  std::string whole;
  std::string names;
  std::string shared;
  bool are_alike = node.child_count() > 1;
  for (const Node& child : node) {
    const std::string name = child.form == Form::op ? print_op_name(child.name) : "";
    const std::string rest = child.form == Form::op ? print_arguments(child) : print_term(child);
    shared = whole.empty() ? rest : shared;
    are_alike = are_alike && child.form == Form::op && rest == shared;
    names += str(whole.empty() ? "" : ", ", name);
    whole += str(whole.empty() ? "" : ", ", name, rest);
  }
  return are_alike ? str("one_of(", names, ')', shared) : str("either(", whole, ')');
}

/// The arguments of `each`, `fold` or `let`. Nested lets are written as one.
inline std::string print_binders(const Node& node) {
  std::string out;
  for (std::size_t k = 0; k < node.binder_count(); ++k) {
    const std::string variable = print_term(node.child(2 * k));
    const std::string source = print_term(node.child((2 * k) + 1));
    out += node.form == Form::let
               ? str(variable, " = ", source, ", ")
               : str(variable, node.form != Form::each && k == 0 ? ".from(" : ".in(", source, "), ");
  }
  const Node& body = node.body();
  return out + (node.form == Form::let && body.form == Form::let ? print_binders(body) : print_term(body));
}

inline std::string print_term(const Node& node) {
  const auto child = [&](std::size_t index) { return print_term(node.child(index)); };
  if (const int own = precedence(node); own != 0) {
    if (node.parameters.size() == 1) {
      return str(node.name, print_operand(node.child(), node.name == "-" ? own + 1 : own));
    }
    return str(print_operand(node.child(), own), ' ', node.name, ' ', print_operand(node.child(1), own + 1));
  }
  switch (node.form) {
    case Form::any: return "_";
    case Form::variable: return print_variable(node.name);
    case Form::lambda: return str(node.name);
    case Form::literal: return print_literal(node.literal);
    case Form::splat:
      return node.name == "zeros" || node.name == "ones"
                 ? str(node.name)
                 : str(node.name, '(', print_real(node.literal.real, false), ')');
    case Form::attribute: return str("attr<\"", node.name, "\"> = ", child(0));
    case Form::as:
      return node.binds_gradient ? child(0) : str(child(0), ".as(", print_variable(node.name), ')');
    case Form::guarded: return str(child(0), ".when(", child(1), ')');
    case Form::extract: {
      const std::string_view field = node.child(1).name;
      return str(child(0), ".as(", node.name, '(', field.substr(0, field.rfind('.')), "))");
    }
    case Form::pick: return str(child(0), '[', node.literal.integer, ']');
    case Form::either: return print_alternatives(node);
    case Form::each:
    case Form::fold:
    case Form::scan:
    case Form::let: return str(node.name, '(', print_binders(node), ')');
    case Form::chain: return str("fold(", print_op_name(node.op->name), ", ", child(0), ')');
    case Form::like: return str("like(", child(0), ')', print_arguments(node, 1));
    default: return print_op_name(node.name) + print_arguments(node);
  }
}

/// `left >> right`, as they are written.
inline std::string print_sides(const Rule& rule) {
  constexpr int sums = 5;  // The loosest that binds tighter than `>>`.
  const Node& left = rule.written().front();
  return str(print_term(left), " >> ", print_operand(*left.end(), sums));
}

/// "no_overflow", for "no-overflow".
inline std::string identifier_of(std::string_view assumption) {
  std::string name(assumption);
  std::replace(name.begin(), name.end(), '-', '_');
  return "Assumption::" + name;
}

inline std::string print_assumptions(std::string_view option, Assumption assumptions) {
  std::string out;
  for (const auto& [assumption, name] : assumption_names) {
    out += covers(assumptions, assumption) ? str(out.empty() ? "" : " | ", identifier_of(name)) : "";
  }
  return out.empty() ? out : str('.', option, '(', out, ')');
}

inline std::string print_options(const RuleOptions& options) {
  std::string out =
      print_assumptions("assuming", options.assumed) + print_assumptions("exact_if", options.exact_if);
  out += options.if_exact ? ".if_exact()" : "";
  out += options.within >= 0 ? str(".within(", options.within, ')') : "";
  if (!options.warning.empty()) {
    const std::string_view test = options.warns_at_name.empty() ? "lambda" : options.warns_at_name;
    out +=
        str(".warns(", print_text(options.warning), options.warns_at != nullptr ? str(", ", test) : "", ')');
  }
  const auto number = [](std::string_view option, int value) {
    return value != 0 ? str('.', option, '(', value, ')') : "";
  };
  return out + number("priority", options.priority) + number("phase", options.phase) +
         number("lasting", options.later_phases);
}

/// A phrase's definition, as C++.
inline std::string print_definition(const Node& definition) {
  std::string parameters;
  for (std::size_t i = 0; i + 1 < definition.child_count(); ++i) {
    parameters += str(i == 0 ? "" : ", ", print_term(definition.child(i)));
  }
  return str("constexpr auto ", definition.name, " = phrase<\"", definition.name, "\">(", parameters, ")(",
             print_term(definition.body()), ')');
}

/// What stands between the angle brackets.
inline std::string_view written_name(const Rule& rule) {
  const bool is_prefixed = rule.is_gradient() && rule.name().starts_with(gradient_prefix);
  return rule.name().substr(is_prefixed ? gradient_prefix.size() : 0);
}

inline Table<const Node*> written_guards(const Rule& rule) {
  Table<const Node*> guards;
  const std::span<const Node> nodes = rule.written();
  for (auto guard = (*nodes.front().end()).end(); guard.at != nodes.data() + nodes.size(); ++guard) {
    guards.push_back(guard.at);
  }
  return guards;
}

}  // namespace detail

/// The rule as C++ and `parse_rules` read it, on one line and without the semicolon. A lambda shows as the
/// word `lambda`, which neither reads.
inline std::string to_source(const Rule& rule) {
  std::string out = str(rule.is_gradient() ? "gradient<" : "rule<",
                        detail::print_text(detail::written_name(rule)), ">(", detail::print_sides(rule), ')');
  for (const detail::Node* guard : detail::written_guards(rule)) {
    out += str(".when(", detail::print_term(*guard), ')');
  }
  return out + detail::print_options(rule.options());
}

/// `left >> right`, then the guards and assumptions. A lambda shows as the word `lambda`.
inline std::string to_string(const Rule& rule) {
  std::string out = detail::print_sides(rule);
  const detail::Table<const detail::Node*> guards = detail::written_guards(rule);
  for (const detail::Node* guard : guards) {
    out += str(guard == guards.front() ? " when " : " && ",
               detail::print_operand(*guard, guards.size() == 1 ? 0 : 2));
  }
  if (rule.options().assumed != Assumption::none) {
    out += str(" assuming ", rule.options().assumed);
  }
  if (rule.options().exact_if != Assumption::none) {
    out += str(" exact if ", rule.options().exact_if);
  }
  out += rule.options().if_exact ? " if exact" : "";
  if (!rule.options().warning.empty()) {
    out +=
        str(rule.options().warns_at == nullptr ? " warns \"" : " may warn \"", rule.options().warning, '"');
  }
  return out;
}

}  // namespace graft
