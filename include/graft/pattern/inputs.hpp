// What decides the ops that a right side builds. If these terms are alike at two matches, so are the ops.
#pragma once

#include "graft/pattern/node.hpp"

namespace graft::detail {

struct RightInput {
  const Node* term;       // A capture, or a function that may look past its arguments' types and elements.
  bool gives_attributes;  // Whether the right side reads the op that defines it.
};

class RightInputs {
 public:
  RightInputs() = default;
  [[gnu::cold]] explicit RightInputs(const Node& left)
      : left_(&left), is_complete_(left.form != Form::roots) {
    survey(*left.end(), true);
  }

  /// If not, the right side has code that may see anything.
  [[nodiscard]] bool is_complete() const { return is_complete_; }
  [[nodiscard]] const Table<RightInput>& terms() const { return terms_; }

 private:
  /// A function is an input only where it is sure to be called, since it may rely on a condition, and only
  /// before any op is built, since it may count uses.
  [[gnu::cold, gnu::noinline]] void survey(const Node& node, bool is_sure) {
    if (node.form == Form::lambda || node.handles_ops) {
      is_complete_ = false;
    } else if (node.form == Form::variable) {
      add(node, false);
    } else if (node.form == Form::call && takes_values(node)) {
      is_complete_ =
          is_complete_ && is_sure && !has_built_ && node.sort <= Sort::dtype && needs_only_captures(node);
      terms_.push_back({&node, false});
    } else {
      survey_children(node, is_sure);
      has_built_ = has_built_ || node.form == Form::op || node.form == Form::like || node.form == Form::chain;
    }
  }

  void survey_children(const Node& node, bool is_sure) {
    if (node.form == Form::like || node.form == Form::attrs_of) {
      is_complete_ = is_complete_ && is_capture(node.child());
      add(node.child(), true);
    }
    const bool forks = node.form == Form::if_else || node.form == Form::all_of || node.form == Form::any_of ||
                       (node.binder_count() != 0 && node.form != Form::let);
    for (const Node& child : node) {
      survey(child, is_sure && (!forks || &child == &node.child()));
    }
  }

  void add(const Node& variable, bool gives_attributes) {
    for (const RightInput& known : terms_) {
      if (known.term->slot == variable.slot && (known.gives_attributes || !gives_attributes)) {
        return;
      }
    }
    if (is_capture(variable)) {
      terms_.push_back({&variable, gives_attributes});
    }
  }

  static bool takes_values(const Node& call) {
    bool found = false;
    for (const Sort sort : call.parameters) {
      found = found || sort == Sort::value || sort == Sort::values;
    }
    return found;
  }

  [[nodiscard]] bool is_capture(const Node& term) const {
    bool found = term.slot == 0;
    for (const Node& node : left_->subtree()) {
      found = found || (node.names_variable() && node.slot == term.slot);
    }
    return found && term.form == Form::variable;
  }

  [[nodiscard]] bool needs_only_captures(const Node& term) const {
    bool fits = true;
    for (const Node& node : term.subtree()) {
      fits = fits && (node.form == Form::literal || node.form == Form::ints || is_capture(node) ||
                      (node.form == Form::call && !node.handles_ops));
    }
    return fits;
  }

  const Node* left_ = nullptr;
  bool is_complete_ = false;
  bool has_built_ = false;
  Table<RightInput> terms_;
};

}  // namespace graft::detail
