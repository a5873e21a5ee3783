// Prints a rule as it is written.
#pragma once

#include <cctype>
#include <string>

#include "graft/pattern/rule_set.hpp"

namespace graft {
namespace detail {

inline std::string print_term(const Node& node);

inline std::string print_op_name(std::string_view name) {
  const std::size_t dot = name.find('.');
  return dot == std::string_view::npos ? str(name) : str(name.substr(0, dot), "::", name.substr(dot + 1));
}

inline std::string print_literal(const Literal& literal) {
  if (literal.sort == Sort::text) {
    return str('"', literal.text, '"');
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
    case Form::variable:
    case Form::lambda: return str(node.name);
    case Form::literal: return print_literal(node.literal);
    case Form::splat:
      return node.name == "splat" || node.name == "about" ? str(node.name, '(', node.literal.real, ')')
                                                          : str(node.name);
    case Form::attribute: return str("attr<\"", node.name, "\"> = ", child(0));
    case Form::as: return str(child(0), ".as(", node.name, ')');
    case Form::pick: return str(child(0), '[', node.literal.integer, ']');
    case Form::each: return str("each(", child(0), ".in(", child(1), "), ", child(2), ')');
    case Form::fold:
      return str("fold(", child(0), ".from(", child(1), "), ", child(2), ".in(", child(3), "), ", child(4),
                 ')');
    case Form::chain: return str("fold(", print_op_name(node.op->name), ", ", child(0), ')');
    case Form::like: return str("like(", child(0), ')', print_arguments(node, 1));
    default: return print_op_name(node.name) + print_arguments(node);
  }
}

}  // namespace detail

/// `left >> right`, then the guards and assumptions. A lambda shows as the word `lambda`.
inline std::string to_string(const Rule& rule) {
  std::string out = str(detail::print_term(rule.left()), " >> ", detail::print_term(rule.right()));
  for (auto guard = rule.guards_begin(); guard != rule.guards_end(); ++guard) {
    out += str(guard == rule.guards_begin() ? " when " : " && ",
               detail::print_operand(
                   *guard, guard == rule.guards_begin() && (*guard).end() == rule.guards_end() ? 0 : 2));
  }
  if (rule.options().assumed != Assumption::none) {
    out += str(" assuming ", rule.options().assumed);
  }
  if (rule.options().exact_if != Assumption::none) {
    out += str(" exact if ", rule.options().exact_if);
  }
  if (!rule.options().warning.empty()) {
    out +=
        str(rule.options().warns_at == nullptr ? " warns \"" : " may warn \"", rule.options().warning, '"');
  }
  return out;
}

}  // namespace graft
