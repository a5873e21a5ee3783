// Which rules worked on each node of a model.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "graft/rewrite/apply.hpp"

namespace command {

/// Rewrites hand a node's location on to the ops that they make, so that is what it is known by.
class History {
 public:
  struct Node {
    std::string name;
    std::string op;
    std::vector<std::string> rules{};  // Each once, as they first fired.
  };

  explicit History(const graft::Graph& source) {
    graft::walk(source, [&](graft::Op op) {
      if (!op.is(graft::builtin::constant) && rows_.try_emplace(location_of(op), nodes_.size()).second) {
        const graft::Location at = op.location();
        nodes_.push_back(
            {at.node.empty() && at.line != 0 ? graft::str("line ", at.line) : std::string(at.node),
             std::string(at.op.empty() ? op.name() : at.op)});
      }
    });
  }

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

  void note(const graft::Firing& firing) {
    for (const graft::Op root : firing.roots) {
      note(root, firing, firing.rule.left().height());
    }
  }

 private:
  static graft::detail::Id location_of(graft::Op op) { return op.storage()->ops[op.id()].location; }

  /// A rule also takes in the inner ops of its pattern that nothing else uses.
  void note(graft::Op op, const graft::Firing& firing, std::size_t height) {
    if (const auto row = rows_.find(location_of(op)); row != rows_.end()) {
      std::vector<std::string>& rules = nodes_[row->second].rules;
      if (std::ranges::find(rules, firing.rule.name()) == rules.end()) {
        rules.emplace_back(firing.rule.name());
      }
    }
    for (std::size_t i = 0; i < op.operand_count() && height > 1; ++i) {
      const graft::Value inner = op.operand(i);
      if (inner.has_one_use() && inner.constant() == nullptr &&
          std::ranges::find(firing.replacements, inner) == firing.replacements.end()) {
        note(inner.op(), firing, height - 1);
      }
    }
  }

  std::vector<Node> nodes_;
  std::map<graft::detail::Id, std::size_t> rows_;  // By location.
};

}  // namespace command
