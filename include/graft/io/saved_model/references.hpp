// Turns TensorFlow 1's variables that are written into resources.
//
// Such a variable's node gives a reference to its buffer, and identities and assignments hand that on. So a
// node that takes one sees what the buffer holds when that node runs, which is where it gets a read of its
// own.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graft/io/saved_model/reach.hpp"

namespace graft::detail::saved_model {

/// Whether the node changes the variable that is its first operand. One that this misses is still refused
/// later, because no dialect declares it.
inline bool writes_variable(const NodeDef& node) {
  std::string_view op = node.op;
  const bool is_resource = op.starts_with("Resource");
  op.remove_prefix(is_resource ? std::string_view("Resource").size() : 0);
  return op.starts_with("Assign") || op.starts_with("Apply") || op.starts_with("SparseApply") ||
         (op.starts_with("Scatter") && !is_one_of(op, {"ScatterNd", "ScatterNdNonAliasingAdd"})) ||
         is_one_of(op, {"StridedSliceAssign", "CountUpTo", "RngReadAndSkip", "RngSkip"});
}

/// Each node that gives a reference gets a twin that gives a handle, and itself becomes a read of that.
class References {
 public:
  /// `needed` are the nodes outside functions that may run. The new nodes refer to this object.
  explicit References(const std::vector<const NodeDef*>& needed) {
    for (const NodeDef* node : needed) {
      for (const std::string_view input : node->inputs) {
        if (!input.starts_with('^')) {
          users_[node_name(input)].push_back(node);
        }
      }
    }
  }

  /// Whether the variable is written, and only in ways that a handle can follow. If so, `rewrite` takes it.
  bool take(const NodeDef& variable) {
    std::vector<const NodeDef*> aliases{&variable};
    std::unordered_set<const NodeDef*> seen{&variable};
    const graphdef::Attr* dtype = variable.find("dtype");
    require(dtype != nullptr, "variable ", quote(variable.name), " has no attribute 'dtype'");
    bool is_written = false;
    for (std::size_t next = 0; next < aliases.size(); ++next) {
      const std::string_view alias = aliases[next]->name;
      for (const NodeDef* user : users_[alias]) {
        const bool is_first = node_name(user->inputs.front()) == alias;
        if (is_first && !on_handle(user->op).empty()) {
          aliases.insert(aliases.end(), seen.insert(user).second ? 1 : 0, user);
          is_written = is_written || writes_variable(*user);
        } else if (user->op.starts_with("Ref") || (is_first && writes_variable(*user))) {
          return false;
        }
      }
    }
    for (std::size_t i = 0; is_written && i < aliases.size(); ++i) {
      variable_of_.emplace(aliases[i]->name, Variable{*dtype, i == 0});
    }
    return is_written;
  }

  void rewrite(std::vector<NodeDef>& nodes) {
    for (NodeDef& node : nodes) {
      const auto alias = variable_of_.find(node.name);
      for (std::size_t i = alias == variable_of_.end() ? 0 : 1; i < node.inputs.size(); ++i) {
        read_input(node, i);
      }
      if (alias != variable_of_.end()) {
        add_twin(node, alias->second.is_itself);
        node = {node.name, "ReadVariableOp", {handle_of(node.name)}, {alias->second.dtype}};
      }
    }
    nodes.insert(nodes.end(), added_.begin(), added_.end());
  }

 private:
  struct Variable {
    graphdef::Attr dtype;
    bool is_itself;
  };

  /// The op that does with a handle what this one does with a reference. Empty if there is none.
  static std::string_view on_handle(std::string_view op) {
    for (const auto& [on_references, replacement] : {std::pair{"Identity", "Identity"},
                                                     {"RefIdentity", "Identity"},
                                                     {"Assign", "AssignVariableOp"},
                                                     {"AssignAdd", "AssignAddVariableOp"},
                                                     {"AssignSub", "AssignSubVariableOp"},
                                                     {"ScatterUpdate", "ResourceScatterUpdate"},
                                                     {"ScatterNdUpdate", "ResourceScatterNdUpdate"},
                                                     {"StridedSliceAssign", "ResourceStridedSliceAssign"}}) {
      if (op == on_references) {
        return replacement;
      }
    }
    return {};
  }

  std::string_view save(std::string name) { return names_.emplace_back(std::move(name)); }
  std::string_view handle_of(std::string_view input) { return save(str(node_name(input), "/(handle)")); }

  /// If the input is a reference, reads it once all the others are ready.
  void read_input(NodeDef& user, std::size_t position) {
    const std::string_view input = user.inputs[position];
    const auto alias = input.starts_with('^') ? variable_of_.end() : variable_of_.find(node_name(input));
    if (alias == variable_of_.end()) {
      return;
    }
    NodeDef read{save(str(user.name, "/(read ", position, ')')),
                 "ReadVariableOp",
                 {handle_of(input)},
                 {alias->second.dtype}};
    if (user.op != "Merge") {
      read.inputs.push_back(save(str('^', ready_node(user))));
    }
    user.inputs[position] = added_.emplace_back(std::move(read)).name;
  }

  /// The name of a node that waits for all the inputs of `user`.
  std::string_view ready_node(const NodeDef& user) {
    std::string_view& name = ready_[user.name];
    if (name.empty()) {
      NodeDef& ready = added_.emplace_back(NodeDef{save(str(user.name, "/(ready)")), "NoOp", {}, {}});
      for (const std::string_view input : user.inputs) {
        ready.inputs.push_back(save(str('^', node_name(input))));
      }
      name = ready.name;
    }
    return name;
  }

  void add_twin(NodeDef node, bool is_variable) {
    const std::string_view name = std::exchange(node.name, handle_of(node.name));
    if (is_variable) {
      node.op = "VarHandleOp";
      std::erase_if(node.attrs, [](const graphdef::Attr& attr) {
        return attr.name == "shared_name" || attr.name.starts_with('_');
      });
      node.attrs.push_back({"shared_name", false, {name}});
    } else {
      node.op = on_handle(node.op);
      node.inputs.front() = handle_of(node.inputs.front());
    }
    if (writes_variable(node)) {
      const std::string_view write = save(str(name, "/(write)"));
      added_.push_back({node.name, "Identity", {node.inputs.front(), save(str('^', write))}, {}});
      node.name = write;
    }
    added_.push_back(std::move(node));
  }

  std::unordered_map<std::string_view, std::vector<const NodeDef*>> users_;
  std::unordered_map<std::string_view, Variable> variable_of_;  // By the name of a node that refers to it.
  std::unordered_map<std::string_view, std::string_view> ready_;
  std::vector<NodeDef> added_;
  std::deque<std::string> names_;
};

}  // namespace graft::detail::saved_model
