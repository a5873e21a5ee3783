// The first thing that the matcher would try, for a left side that is a plain tree of ops. With no choice to
// come back to, it needs no continuations and undoes nothing.
#pragma once

#include <span>

#include "graft/pattern/evaluator.hpp"
#include "graft/pattern/rule_set.hpp"

namespace graft::detail {

class FirstMatch {
 public:
  FirstMatch(const Rule& rule, Storage& graph) : rule_(&rule), graph_(&graph), slots_(rule.slot_count()) {}

  /// Whether the left side and the guards hold at an op of the root's kind that has one result. False only
  /// means that the matcher must decide.
  bool holds_at(Id root) {
    bound_ = 0;
    if (rule_->left().form != Form::op || !fits_arguments(rule_->left(), root)) {
      return false;
    }
    if (rule_->guards_begin() == rule_->guards_end()) {
      return true;
    }
    slots_[0] = Value(graph_, graph_->ops[root].first_result);
    return failing_guard(rule_->guards_begin(), rule_->guards_end(), {slots_.begin(), slots_.size()}) ==
           nullptr;
  }

  [[nodiscard]] const Datum& capture(std::size_t slot) const { return slots_[slot]; }

 private:
  /// A variable that is bound already, as `result` always is, is left to the matcher.
  bool bind(const Node& variable, Datum datum) {
    const std::uint64_t bit = std::uint64_t{1} << (variable.slot % 64U);  // A shared bit only costs time.
    const bool is_free = ((bound_ | 1U) & bit) == 0;
    bound_ |= bit;
    slots_[variable.slot] = std::move(datum);
    return is_free;
  }

  bool fits_arguments(const Node& node, Id op) {
    Id use = graph_->ops[op].first_operand;
    const Id end = graph_->operand_end(op);
    for (const Node& child : node) {
      const bool is_operand = child.form != Form::attribute;
      if (!(is_operand ? use != end && fits(child, graph_->uses[use].value) : fits_attribute(child, op))) {
        return false;
      }
      use += is_operand ? 1 : 0;
    }
    return use == end;
  }

  bool fits(const Node& node, Id value) {
    return node.form == Form::variable ? bind(node, Value(graph_, value)) : fits_inner(node, value);
  }

  bool fits_inner(const Node& node, Id value) {
    if (node.form == Form::op) {
      const Id op = graph_->values[value].op;
      return Op(graph_, op).is(*node.op) && graph_->ops[op].first_result == value && fits_arguments(node, op);
    }
    if (node.form == Form::as) {
      return bind(node, Value(graph_, value)) && fits(node.child(), value);
    }
    return node.form == Form::any;
  }

  [[gnu::noinline]] bool fits_attribute(const Node& node, Id op) {
    const Attribute& attribute = get_attribute(Op(graph_, op).attributes(), node.name);
    const Node& wanted = node.child();
    return wanted.form == Form::variable
               ? bind(wanted, attribute)
               : wanted.form == Form::literal && wanted.literal.attribute() == attribute;
  }

  const Rule* rule_;
  Storage* graph_;
  Table<Datum> slots_;
  std::uint64_t bound_ = 0;
};

}  // namespace graft::detail
