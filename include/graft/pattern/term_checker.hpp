// Checks a right side or a guard against the variables that are in reach.
#pragma once

#include <string_view>

#include "graft/pattern/node.hpp"

namespace graft::detail {

struct Diagnosis {
  Mistake mistake = Mistake::none;
  std::string_view culprit;
  std::uint32_t place = 0;
};

/// The variables that are known at some point of a rule, and the first mistake up to there.
class Variables {
 public:
  Diagnosis diagnosis;

  /// The sort of a variable that is about to be read.
  constexpr Sort read(const Node& variable) {
    if (is_always_bound(variable)) {
      return variables_[find(variable)].sort;
    }
    const Mistake unknown = variable.owner != 0 ? Mistake::not_a_parameter : Mistake::unbound_variable;
    report(find(variable) != count_ ? Mistake::bound_in_only_one_alternative : unknown, variable);
    return Sort::any;
  }

  /// Each variable that can be read.
  template <std::invocable<std::string_view> Visit>
  void for_each_name(const Visit& visit) const {
    for (std::size_t i = 0; i < count_; ++i) {
      if (variables_[i].always && variables_[i].owner == 0) {
        visit(variables_[i].name);
      }
    }
  }

 protected:
  constexpr void report(Mistake mistake, const Node& at, std::string_view culprit = {}) {
    if (diagnosis.mistake == Mistake::none) {
      diagnosis = {mistake, culprit.empty() ? at.name : culprit, at.place};
    }
  }

  constexpr void expect(Sort given, Sort expected, Mistake mistake, const Node& at,
                        std::string_view culprit = {}) {
    if (!fits(given, expected)) {
      report(mistake, at, culprit);
    }
  }

  [[nodiscard]] constexpr bool is_always_bound(const Node& variable) const {
    const std::size_t at = find(variable);
    return at != count_ && variables_[at].always;
  }

  constexpr void declare(const Node& name, Sort sort) {
    const std::size_t at = find(name);
    if (at == capacity) {
      report(Mistake::rule_too_large, name);
      return;
    }
    if (at == count_) {
      variables_[count_++] = {name.name, name.owner, sort, true};
      return;
    }
    Variable& variable = variables_[at];
    const bool both_operands = fits(sort, Sort::value) && fits(variable.sort, Sort::value);
    if (sort != variable.sort && !both_operands) {
      report(Mistake::variable_bound_twice, name);
    }
    // It is a constant if it is matched as one on every path, which the first path cannot tell yet.
    variable.sort = variable.always == (sort == Sort::tensor) ? sort : variable.sort;
    variable.always = true;
  }

  /// For the variable of a loop or a `let`.
  constexpr void require_new(const Node& variable) {
    if (variable.form != Form::variable) {
      report(Mistake::misplaced_term, variable);
    } else if (find(variable) != count_) {
      report(Mistake::variable_bound_twice, variable);
    }
  }

  /// A bit for each variable.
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

  /// Takes a variable out of reach, unless it is one of `kept`.
  constexpr void forget(const Node& variable, std::uint64_t kept) {
    if (const std::size_t at = find(variable); at != count_ && ((kept >> at) & 1U) == 0) {
      variables_[at] = {};
    }
  }

  /// Each term numbers its calls of phrases from 1.
  constexpr void forget_those_of_phrases() {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      if (variables_[i].owner == 0 && !variables_[i].name.empty()) {
        variables_[kept++] = variables_[i];
      }
    }
    count_ = kept;
  }

  [[nodiscard]] constexpr std::size_t count() const { return count_; }
  constexpr void keep_first(std::size_t count) { count_ = count; }

 private:
  static constexpr std::size_t capacity = 64;

  struct Variable {
    std::string_view name;
    std::uint16_t owner = 0;
    Sort sort = Sort::any;
    bool always = false;
  };

  /// An index, or `count_`. With -fsanitize=undefined, g++ cannot compare a pointer to null at compile time.
  [[nodiscard]] constexpr std::size_t find(const Node& variable) const {
    std::size_t i = 0;
    while (i < count_ && (variables_[i].owner != variable.owner || variables_[i].name != variable.name)) {
      ++i;
    }
    return i;
  }

  Variable variables_[capacity]{};
  std::size_t count_ = 0;
};

/// Checks the terms that use variables: right sides and guards.
class TermChecker : public Variables {
 public:
  /// `room` is the most results that the term may give, if it is the whole of a right side. Gives its sort.
  constexpr Sort check(const Node& node, std::size_t room = any_number) {
    switch (node.form) {
      case Form::variable: return read(node);
      case Form::each:
      case Form::fold:
      case Form::scan:
      case Form::let: return check_binders(node, room);
      case Form::attribute:
        expect(check(node.child()), node.sort, Mistake::wrong_attribute_type, node);
        return node.sort;
      case Form::misuse: report(node.mistake, node); return Sort::any;
      default: break;
    }
    if (Form::any <= node.form && node.form <= Form::roots) {
      report(Mistake::misplaced_term, node);
    } else if (node.form == Form::op && !node.culprit.empty()) {
      report(Mistake::missing_attribute, node, node.culprit);
    }
    check_arguments(node, room);
    return node.sort;
  }

  constexpr void check_guard(const Node& guard) {
    expect(check(guard), Sort::boolean, Mistake::wrong_argument_type, guard, "when");
    for (const Node& node : guard.subtree()) {
      if (node.form == Form::op || node.form == Form::like || node.form == Form::chain) {
        report(Mistake::misplaced_term, node);  // A guard builds nothing.
      }
    }
  }

 protected:
  static constexpr std::size_t any_number = UINT16_MAX;

  std::string_view root_name_;

 private:
  static constexpr Sort parameter(const Node& node, std::size_t index) {
    if (node.form == Form::all_of || node.form == Form::any_of ||
        (node.form == Form::if_else && index == 0)) {
      return Sort::boolean;
    }
    if (node.form != Form::call) {
      return node.form == Form::matrix ? Sort::ints : Sort::any;
    }
    const Sort declared = index < node.parameters.size() ? node.parameters[index] : Sort::any;
    // `x + y` builds no op, so on operands it could only ever decline.
    return declared == Sort::any && node.is_arithmetic() ? Sort::real : declared;
  }

  constexpr void check_arguments(const Node& node, std::size_t room) {
    std::size_t index = 0;
    std::size_t singles = 0;
    for (const Node& child : node) {
      const Sort given = check(child, node.form == Form::if_else ? room : any_number);
      expect(given, parameter(node, index++), Mistake::wrong_argument_type, child, node.name);
      if (node.form == Form::op && child.form != Form::attribute &&
          (given == Sort::text || given == Sort::dtype)) {
        report(Mistake::wrong_argument_type, child, node.name);
      }
      if (node.form == Form::pick && given != Sort::value && !fits(given, Sort::values)) {
        report(Mistake::wrong_argument_type, node, "[]");
      }
      singles += given != Sort::any && given != Sort::values ? 1 : 0;
    }
    if (node.form == Form::results && singles > room) {
      report(Mistake::too_many_results, node, root_name_);
    }
  }

  constexpr Sort check_binders(const Node& node, std::size_t room) {
    const bool is_let = node.form == Form::let;
    const std::size_t outer = count();
    Sort source = Sort::any;
    for (std::size_t i = 0; i < node.binder_count(); ++i) {
      source = check(node.child((2 * i) + 1));
    }
    for (std::size_t i = 0; i < node.binder_count(); ++i) {
      require_new(node.child(2 * i));
      declare(node.child(2 * i), is_let ? source : Sort::any);
    }
    const Sort body = check(node.body(), is_let ? room : any_number);
    keep_first(outer);
    return is_let ? body : (node.form == Form::scan ? Sort::values : Sort::any);
  }
};

}  // namespace graft::detail
