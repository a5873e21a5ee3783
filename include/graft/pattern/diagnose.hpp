// Finds the first mistake in a rule. It is ordinary C++ that the compiler runs on the rule's table.
#pragma once

#include <string_view>

#include "graft/pattern/mistakes.hpp"
#include "graft/pattern/term.hpp"

namespace graft::detail {

struct Diagnosis {
  Mistake mistake = Mistake::none;
  std::string_view culprit;
};

/// Learns the variables of a left side, then checks the terms that use them.
class Scope {
 public:
  Diagnosis diagnosis;

  constexpr explicit Scope(const Node& left) {
    declare(result_name, Sort::value);
    check_root(left);
    bind(left, Sort::value);
  }

  /// The sort of a variable that is about to be read.
  constexpr Sort read(std::string_view name) {
    if (!is_always_bound(name)) {
      report(is_known(name) ? Mistake::bound_in_only_one_alternative : Mistake::unbound_variable, name);
      return Sort::any;
    }
    return variables_[find(name)].sort;
  }

  /// Checks a right side or a guard, and gives its sort.
  constexpr Sort check(const Node& node) {
    check_op(node);
    switch (node.form) {
      case Form::variable: return read(node.name);
      case Form::each:
      case Form::fold: return check_loop(node);
      case Form::attribute:
        expect(check(node.child()), node.sort, Mistake::wrong_attribute_type, node.name);
        return node.sort;
      default: break;
    }
    if (Form::any <= node.form && node.form <= Form::roots) {
      report(Mistake::misplaced_term, node.name);
    } else if (node.form == Form::op && !node.culprit.empty()) {
      report(Mistake::missing_attribute, node.culprit);
    }
    std::size_t index = 0;
    for (const Node& child : node) {
      const Sort given = check(child);
      expect(given, parameter(node, index++), Mistake::wrong_argument_type, node.name);
      if (node.form == Form::op && child.form != Form::attribute &&
          (given == Sort::text || given == Sort::dtype)) {
        report(Mistake::wrong_argument_type, node.name);
      }
    }
    return node.sort;
  }

  constexpr void check_guard(const Node& guard) {
    expect(check(guard), Sort::boolean, Mistake::wrong_argument_type, "when");
    for (const Node& node : guard.subtree()) {
      if (node.form == Form::op || node.form == Form::like || node.form == Form::chain) {
        report(Mistake::misplaced_term, node.name);  // A guard builds nothing.
      }
    }
  }

 private:
  struct Variable {
    std::string_view name;
    Sort sort = Sort::any;
    bool always = false;
  };

  static constexpr bool is_arithmetic(char sign) {
    return sign == '+' || sign == '-' || sign == '*' || sign == '/' || sign == '%';
  }

  static constexpr Sort parameter(const Node& node, std::size_t index) {
    if (node.form == Form::all_of || node.form == Form::any_of ||
        (node.form == Form::if_else && index == 0)) {
      return Sort::boolean;
    }
    if (node.form != Form::call) {
      return Sort::any;
    }
    if (node.name.size() == 1 && is_arithmetic(node.name[0])) {
      return Sort::real;  // `x + y` builds no op, so on operands it could only ever decline.
    }
    return index < node.parameters.size() ? node.parameters[index] : Sort::any;
  }

  constexpr void report(Mistake mistake, std::string_view culprit) {
    if (diagnosis.mistake == Mistake::none) {
      diagnosis = {mistake, culprit};
    }
  }

  constexpr void expect(Sort given, Sort expected, Mistake mistake, std::string_view culprit) {
    if (!fits(given, expected)) {
      report(mistake, culprit);
    }
  }

  /// An index, or `count_`. With -fsanitize=undefined, g++ cannot compare a pointer to null at compile time.
  [[nodiscard]] constexpr std::size_t find(std::string_view name) const {
    std::size_t i = 0;
    while (i < count_ && variables_[i].name != name) {
      ++i;
    }
    return i;
  }

  [[nodiscard]] constexpr bool is_known(std::string_view name) const { return find(name) != count_; }
  [[nodiscard]] constexpr bool is_always_bound(std::string_view name) const {
    return is_known(name) && variables_[find(name)].always;
  }

  constexpr void declare(std::string_view name, Sort sort) {
    if (!is_known(name)) {
      variables_[count_++] = {name, sort, true};
      return;
    }
    Variable& variable = variables_[find(name)];
    const bool both_operands = fits(sort, Sort::value) && fits(variable.sort, Sort::value);
    if (sort != variable.sort && !both_operands) {
      report(Mistake::variable_bound_twice, name);
    }
    // It is a constant if it is matched as one on every path, which the first path cannot tell yet.
    variable.sort = variable.always == (sort == Sort::tensor) ? sort : variable.sort;
    variable.always = true;
  }

  constexpr void check_op(const Node& node) {
    if (node.form == Form::wrong_operand_count) {
      report(Mistake::wrong_operand_count, node.name);
    } else if (node.form == Form::unknown_attribute) {
      report(Mistake::unknown_attribute, node.culprit);
    }
  }

  constexpr void check_root(const Node& node) {
    check_op(node);
    if (node.form == Form::as || node.form == Form::either || node.form == Form::roots) {
      for (const Node& child : node) {
        check_root(child);
      }
    } else if (node.form != Form::op && node.form != Form::family) {
      report(Mistake::misplaced_term, node.name);
    }
  }

  /// `sort` is what stands at this place of the graph.
  constexpr void bind(const Node& node, Sort sort) {
    check_op(node);
    for (const Node& child : node) {
      if (child.is_list() && node.form != Form::op && node.form != Form::family) {
        report(Mistake::misplaced_term, child.name);
      }
    }
    switch (node.form) {
      case Form::variable: declare(node.name, sort); return;
      case Form::as:
        declare(node.name, node.child().form == Form::constant ? Sort::tensor : sort);
        bind(node.child(), sort);
        return;
      case Form::constant: bind(node.child(), Sort::tensor); return;
      case Form::many: bind(node.child(), Sort::values); return;
      case Form::attribute: bind_attribute(node); return;
      case Form::either: bind_alternatives(node, sort); return;
      case Form::maybe: bind_optional(node); return;
      case Form::roots: bind_roots(node); return;
      default: break;
    }
    if (node.form >= Form::call) {
      report(Mistake::misplaced_term, node.name);
    }
    for (const Node& child : node) {
      if (node.form == Form::ints && child.form != Form::literal) {
        report(Mistake::misplaced_term, child.name);
      }
      bind(child, Sort::value);
    }
  }

  constexpr void bind_attribute(const Node& attribute) {
    for (const Node& node : attribute.child().subtree()) {
      expect(node.sort, attribute.sort, Mistake::wrong_attribute_type, attribute.name);
      if (node.form == Form::ints) {
        break;
      }
    }
    bind(attribute.child(), attribute.sort);
  }

  [[nodiscard]] constexpr std::uint64_t always_bound() const {
    std::uint64_t mask = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      mask |= variables_[i].always ? std::uint64_t{1} << i : 0;
    }
    return mask;
  }

  constexpr void keep_bound(std::uint64_t mask) {
    for (std::size_t i = 0; i < count_; ++i) {
      variables_[i].always = ((mask >> i) & 1U) != 0;
    }
  }

  constexpr void bind_alternatives(const Node& node, Sort sort) {
    const std::uint64_t before = always_bound();
    std::uint64_t common = ~std::uint64_t{0};
    for (const Node& alternative : node) {
      keep_bound(before);
      bind(alternative, sort);
      common &= always_bound();
    }
    keep_bound(common);
  }

  constexpr void bind_optional(const Node& node) {
    if (node.bypass().is_list() || node.bypass().form == Form::attribute) {
      report(Mistake::misplaced_term, node.name);
    }
    const std::uint64_t before = always_bound();
    bind(node.bypass(), Sort::value);
    const std::uint64_t without = always_bound();
    keep_bound(before);
    bind(node.child(), Sort::value);
    keep_bound(without & always_bound());
  }

  constexpr void bind_roots(const Node& roots) {
    for (const Node& root : roots) {
      bool connected = &root == &roots.child();
      for (const Node& node : root.subtree()) {
        connected = connected || (node.names_variable() && is_always_bound(node.name) &&
                                  fits(read(node.name), Sort::value));
      }
      if (!connected) {
        report(Mistake::unconnected_root, root.name);
      }
      bind(root, Sort::value);
    }
  }

  /// The children are pairs of a variable and its source, then the body.
  constexpr Sort check_loop(const Node& node) {
    const std::size_t binders = node.form == Form::fold ? 2 : 1;
    const std::size_t outer = count_;
    for (std::size_t i = 0; i < binders; ++i) {
      check(node.child((2 * i) + 1));
    }
    for (std::size_t i = 0; i < binders; ++i) {
      if (is_known(node.child(2 * i).name)) {
        report(Mistake::variable_bound_twice, node.child(2 * i).name);
      }
      declare(node.child(2 * i).name, Sort::any);
    }
    check(node.child(2 * binders));
    count_ = outer;
    return Sort::any;
  }

  Variable variables_[64]{};
  std::size_t count_ = 0;
};

template <IsTerm Left>
inline constexpr Scope scope_of{table_of<Left>.nodes[0]};

/// Where in a rule a term stands that uses the left side's variables.
enum class Role : std::uint8_t { replacement, guard, capture };

constexpr Diagnosis diagnose(Scope scope, const Node& term, Role role) {
  if (scope.diagnosis.mistake != Mistake::none) {
    // A mistake on the left is reported once, and not the many that follow from it.
    return role == Role::replacement ? scope.diagnosis : Diagnosis{};
  }
  if (role == Role::guard) {
    scope.check_guard(term);
  } else {
    scope.check(term);
  }
  return scope.diagnosis;
}

template <IsTerm Left, IsTerm T, Role R>
inline constexpr Diagnosis diagnosis_of = diagnose(scope_of<Left>, table_of<T>.nodes[0], R);

template <Name Rule, const Diagnosis& D>
using Verdict = ErrorFor<D.mistake, Rule, to_name<D.culprit.size()>(D.culprit)>;

}  // namespace graft::detail
