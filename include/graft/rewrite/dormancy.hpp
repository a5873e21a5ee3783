// Tells that a rule cannot fire anywhere in a graph, from the kinds of op and the types that the graph has
// ever held. Most rules repair something rare, and then cost nothing for each op.
#pragma once

#include "graft/pattern/evaluator.hpp"
#include "graft/pattern/rule_set.hpp"

namespace graft::detail {

class Dormancy {
 public:
  explicit Dormancy(const Rule& rule)
      : left_(&rule.left()),
        type_test_(rule.guards_begin() != rule.guards_end() ? type_test(*rule.guards_begin()) : nullptr) {}

  /// Whether the rule might fire. Once true, it stays so. Each call looks only at what is new.
  [[gnu::noinline]] bool is_over(const Storage& graph) {
    if (!has_kinds_ && kinds_seen_ != graph.kinds.size()) {
      kinds_seen_ = graph.kinds.size();
      has_kinds_ = has_ops_for(*left_, graph);
    }
    for (; has_kinds_ && type_test_ != nullptr && types_seen_ < graph.types.size(); ++types_seen_) {
      type_test_ = may_pass(graph.types[types_seen_]) ? nullptr : type_test_;
    }
    return has_kinds_ && type_test_ == nullptr;
  }

 private:
  /// A function of one type that the guard needs to hold, or null.
  static const Node* type_test(const Node& guard) {
    if (guard.form == Form::all_of) {
      return type_test(guard.child());
    }
    return guard.form == Form::call && guard.parameters.size() == 1 && guard.parameters[0] == Sort::type
               ? &guard
               : nullptr;
  }

  [[nodiscard]] bool may_pass(const Type& type) const {
    try {
      const Datum argument(type);
      return type_test_->function(nullptr, &argument).as<bool>();
    } catch (const Error&) {
      return false;
    }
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
  const Node* type_test_;  // Null once a type has passed it.
  bool has_kinds_ = false;
  std::size_t kinds_seen_ = 0;
  std::size_t types_seen_ = 0;
};

}  // namespace graft::detail
