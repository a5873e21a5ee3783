// Tells cheaply that a rule cannot fire: anywhere in a graph, or at one op. Most rules repair something rare,
// and need not be matched against every op to find that it is not there.
#pragma once

#include <algorithm>
#include <exception>

#include "graft/pattern/evaluator.hpp"
#include "graft/pattern/rule_set.hpp"

namespace graft::detail {

class Sieve {
 public:
  [[gnu::cold]] explicit Sieve(const Rule& rule) : left_(&rule.left()) {
    // A further root may be made while the first still awaits its visit, so such a rule must not sleep.
    has_kinds_ = left_->form == Form::roots;
    if (!has_kinds_ && rule.guards_begin() != rule.guards_end()) {
      type_test_ = type_test(*rule.guards_begin());
    }
    const Node* tested =
        type_test_ != nullptr && type_test_->child().form == Form::variable ? &type_test_->child() : nullptr;
    tests_result_ = tested != nullptr && tested->slot == 0;
    tests_operand_ = tested != nullptr && !tests_result_;
    survey(*left_, tested);
  }

  /// Whether the graph has ever held the kinds of op that the rule needs, and a type that passes its test.
  /// Once true, it stays so. Each call looks only at what is new.
  [[gnu::noinline]] bool admits(const Storage& graph) {
    if (!has_kinds_ && kinds_seen_ != graph.kinds.size()) {
      kinds_seen_ = graph.kinds.size();
      has_kinds_ = has_ops_for(*left_, graph);
    }
    while (has_kinds_ && type_test_ != nullptr && !has_type_ && passes_.size() < graph.types.size()) {
      test_next_type(graph);
    }
    return has_kinds_ && (has_type_ || type_test_ == nullptr);
  }

  /// Whether an op has the constant operand that the left side needs, and the type that the guard tests for.
  bool admits(Op op) { return !(needs_constant_ || tests_result_ || tests_operand_) || looks_right(op); }

 private:
  /// A function of one type that the guard needs to hold, or null.
  static const Node* type_test(const Node& guard) {
    if (guard.form == Form::all_of) {
      return type_test(guard.child());
    }
    const bool is_test =
        guard.form == Form::call && guard.parameters.size() == 1 && guard.parameters[0] == Sort::type;
    return is_test ? &guard : nullptr;
  }

  /// Keeps what holds for every alternative of the root.
  void survey(const Node& wrapped, const Node* tested) {
    const Node& root = wrapped.unwrapped();
    if (root.form == Form::either) {
      for (const Node& alternative : root) {
        survey(alternative, tested);
      }
      return;
    }
    bool has_constant = false;
    bool has_tested = false;
    std::size_t count = 0;
    for (const Node& child : root) {
      const Form form = child.form == Form::as ? child.child().form : child.form;
      has_constant = has_constant || form == Form::constant || form == Form::splat || form == Form::literal;
      has_tested = has_tested || (tested != nullptr && child.names_variable() && child.slot == tested->slot);
      count += child.is_list() ? no_id : 1;
    }
    const bool is_op = root.form == Form::op || root.form == Form::family;
    needs_constant_ = needs_constant_ && is_op && has_constant;
    tests_operand_ = tests_operand_ && is_op && has_tested;
    named_operands_ = std::max({named_operands_, count, std::size_t{2}});  // The first two may swap.
  }

  [[gnu::noinline]] bool looks_right(Op op) {
    if (tests_result_ && op.result_count() != 0 && !passes(op.result())) {
      return false;
    }
    bool lacks_constant = needs_constant_;
    bool lacks_type = tests_operand_;
    for (std::size_t i = 0, count = std::min(op.operand_count(), named_operands_); i < count; ++i) {
      lacks_constant = lacks_constant && !op.operand(i).op().is(builtin::constant);
      lacks_type = lacks_type && !passes(op.operand(i));
    }
    return !lacks_constant && !lacks_type;
  }

  bool passes(Value value) {
    const Id type = value.storage()->values[value.id()].type;
    while (passes_.size() <= type) [[unlikely]] {
      test_next_type(*value.storage());
    }
    return passes_[type];
  }

  [[gnu::noinline]] void test_next_type(const Storage& graph) {
    const Datum type(graph.types[passes_.size()]);
    try {
      passes_.push_back(type_test_->function(nullptr, &type).as<bool>());
    } catch (const Error&) {
      passes_.push_back(false);
    } catch (const std::exception&) {
      passes_.push_back(true);  // The left side may never let the guard see this type.
    }
    has_type_ = has_type_ || passes_.back();
  }

  static bool has_ops_for(const Node& node, const Storage& graph) {
    if (node.form == Form::maybe) {
      return true;
    }
    if (node.form == Form::op && graph.find_kind(*node.op) == no_id) {
      return false;
    }
    const bool needs_all = node.form != Form::either;
    for (const Node& child : node) {
      if (has_ops_for(child, graph) != needs_all) {
        return !needs_all;
      }
    }
    return needs_all;
  }

  const Node* left_;
  const Node* type_test_ = nullptr;
  bool tests_result_ = false;
  bool tests_operand_ = false;
  bool needs_constant_ = true;
  std::size_t named_operands_ = 0;  // Optional ones that the rule leaves out say nothing.
  // Of the graph.
  bool has_kinds_ = false;
  bool has_type_ = false;
  std::size_t kinds_seen_ = 0;
  Table<bool> passes_;  // For each type.
};

}  // namespace graft::detail
