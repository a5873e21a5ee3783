// What a rule says of the graphs that are worth drawing for it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "graft/pattern/rule_set.hpp"
#include "graft/verify/check/floats.hpp"
#include "graft/verify/check/random.hpp"

namespace graft::detail {

class Clues {
 public:
  /// The user may add numbers, and types for operands.
  explicit Clues(const Rule& rule, const std::vector<double>& numbers = {}, Types types = {})
      : assumed_(
            assumed_by(rule.is_gradient() ? RuleOptions{.exact_if = Assumption::moderate} : rule.options())),
        tested_(numbers),
        all_(numbers),
        types_(std::move(types)) {
    for (Node::Iterator term{&rule.left()}; term != rule.guards_end(); ++term) {
      gather(*term, term.at > &rule.right());
    }
  }

  [[nodiscard]] Assumption assumed() const { return assumed_; }
  [[nodiscard]] const std::vector<double>& numbers() const { return all_; }
  [[nodiscard]] const std::vector<Ints>& lists() const { return lists_; }
  [[nodiscard]] const Types& types() const { return types_; }

  /// Whether a guard or a condition looks at the variable.
  [[nodiscard]] bool is_tested(const Node& variable) const {
    return variable.names_variable() && std::ranges::count(tested_slots_, variable.slot) != 0;
  }

  /// Mostly one that a guard or a condition names. Now and then none, as a fault need not be near any.
  [[nodiscard]] std::optional<double> pick(SplitMix& random) const {
    if (!tested_.empty() && !random.one_in(3)) {
      return random.pick_from(tested_);
    }
    return all_.empty() || random.one_in(2) ? std::nullopt : std::optional(random.pick_from(all_));
  }

 private:
  template <std::equality_comparable T>
  static void add(std::vector<T>& known, const T& item) {
    if (std::ranges::count(known, item) == 0) {
      known.push_back(item);
    }
  }

  void add_number(double number, bool is_tested) {
    if (!std::isnan(number)) {
      add(all_, number);
      if (is_tested) {
        add(tested_, number);
      }
    }
  }

  void add_literal(const Literal& literal, bool is_tested) {
    if (literal.sort == Sort::integer || literal.sort == Sort::real) {
      add_number(literal.number(), is_tested);
    }
    // Where a narrow type stops counting.
    const auto dtype = static_cast<DType>(literal.integer);
    if (literal.sort == Sort::dtype && (DType::i8 | DType::u8 | DType::i16 | DType::f16).contains(dtype)) {
      add_number(
          dtype == DType::f16 ? 2048 : (dtype == DType::i16 ? 32768 : (dtype == DType::i8 ? 128 : 256)),
          false);
    }
  }

  void add_list(const Node& list, bool is_tested) {
    Ints items;
    for (const Node& item : list) {
      if (item.form != Form::literal) {
        return;
      }
      items.push_back(item.literal.integer);
    }
    add(lists_, items);
    add_number(static_cast<double>(items.size()), is_tested);
  }

  void gather(const Node& node, bool is_tested) {
    if (node.form == Form::literal || node.form == Form::splat) {
      add_literal(node.literal, is_tested);
    } else if (node.form == Form::ints) {
      add_list(node, is_tested);
    } else if (node.form == Form::variable && is_tested) {
      add(tested_slots_, node.slot);
    }
    for (const Node& child : node) {
      const bool is_first = &child == &node.child();
      gather(child, is_tested || (node.form == Form::guarded && !is_first) ||
                        (node.form == Form::if_else && is_first));
    }
  }

  Assumption assumed_;
  std::vector<double> tested_;
  std::vector<double> all_;
  std::vector<Ints> lists_;
  Types types_;
  std::vector<std::uint16_t> tested_slots_;
};

}  // namespace graft::detail
