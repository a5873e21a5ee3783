// An op's outline is its kind, its attributes, its types, and the kinds of op that give its operands. Most
// rules fail at most ops for their outline alone, and so need be tried at only one op of each.
#pragma once

#include <span>

#include "graft/ir/keys.hpp"
#include "graft/pattern/matcher.hpp"

namespace graft::detail {

inline Key outline_of(Op op) {
  const Storage& graph = *op.storage();
  const OpRecord& record = graph.ops[op.id()];
  Key key;
  key.add(record.extra, record.kind);
  key.add(op.result_count() == 0 ? no_id : graph.values[record.first_result].type, 0);
  for (Id use = record.first_operand, end = graph.operand_end(op.id()); use != end && key.is_whole(); ++use) {
    const ValueRecord& operand = graph.values[graph.uses[use].value];
    key.add(operand.type, graph.ops[operand.op].kind);
  }
  if (!graph.shares_attributes(op.id())) {
    key.spoil();
  }
  return key;
}

/// Hears why the matcher gives up each of its choices, and tells whether the outline was enough for all.
class OutlineJudge final : public MissListener {
 public:
  void start(const Rule& rule, Op root) {
    rule_ = &rule;
    root_ = root;
    is_ruled_out_ = true;
  }

  /// For a rule that did not match: whether it cannot at any op of this outline.
  [[nodiscard]] bool is_ruled_out() const { return is_ruled_out_ && !takes_all_results(rule_->left()); }

  void missed(const Miss& miss) override { is_ruled_out_ = is_ruled_out_ && is_for_outline(miss); }

 private:
  /// Where the operands after those lie depends on their producer.
  [[gnu::noinline]] static bool takes_all_results(const Node& left) {
    bool found = false;
    for (const Node& node : left.subtree()) {
      found = found || node.form == Form::results_of;
    }
    return found;
  }

  [[nodiscard]] bool is_for_outline(const Miss& miss) const {
    const Node& node = *miss.node;
    if (miss.kind == Miss::Kind::guard) {
      return fails_for_outline(node, miss.slots);
    }
    // A variable misses when it stands for another value already.
    if ((miss.site.user && miss.site.user != root_) || node.names_variable()) {
      return false;
    }
    switch (miss.kind) {
      case Miss::Kind::operand:
        return node.form == Form::op || node.form == Form::family ? !node.accepts(miss.site.value.op().spec())
                                                                  : miss.site.value.constant() == nullptr;
      case Miss::Kind::operand_count: return true;
      case Miss::Kind::attribute: return node.form == Form::literal;
      default: return false;
    }
  }

  /// The right of an `&&` may rely on the left, and so is never asked alone.
  [[nodiscard]] bool fails_for_outline(const Node& guard, std::span<Datum> slots) const {
    const Node* part = &guard;
    for (; !sees_only_outline(*part, Sort::any, slots); part = &part->child()) {
      if (part->form != Form::all_of) {
        return false;
      }
    }
    return part == &guard || failing_guard({part}, part->end(), slots) != nullptr;
  }

  /// Of a term that is taken as `wanted`.
  [[nodiscard, gnu::noinline]] bool sees_only_outline(const Node& term, Sort wanted,
                                                      std::span<Datum> slots) const {
    if (term.form == Form::variable) {
      const bool is_plain = slots[term.slot].sort() < Sort::value;
      return (is_plain || wanted == Sort::type) && (term.slot == 0 || depth_of(term, rule_->left()) == 1);
    }
    std::size_t index = 0;
    for (const Node& child : term) {
      if (!sees_only_outline(child, term.form == Form::call ? term.parameters[index++] : Sort::any, slots)) {
        return false;
      }
    }
    return term.form != Form::lambda;
  }

  /// 1 if `pattern` binds the variable only at the root or its operands, more if further away, and 0 if
  /// nowhere. What an extractor or an `each` gives may come from anywhere.
  [[gnu::cold, gnu::noinline]] static std::size_t depth_of(const Node& variable, const Node& pattern,
                                                           std::size_t above = 0) {
    std::size_t depth =
        pattern.names_variable() && pattern.slot == variable.slot ? std::max<std::size_t>(above, 1) : 0;
    const bool is_op = pattern.form == Form::op || pattern.form == Form::family;
    for (const Node& child : pattern) {
      const bool is_later = &child != &pattern.child();
      if (pattern.form == Form::guarded && is_later) {
        break;
      }
      const bool is_far = pattern.form == Form::each ||
                          (is_later && (pattern.form == Form::extract || pattern.form == Form::roots));
      depth = std::max(depth, depth_of(variable, child, above + (is_far ? 2U : 0U) + (is_op ? 1U : 0U)));
    }
    return depth;
  }

  const Rule* rule_ = nullptr;
  Op root_;
  bool is_ruled_out_ = false;
};

}  // namespace graft::detail
