// Finds the nodes that running some others may run, in the graph and in its functions, and follows a value
// back through the calls to the node that it comes from.
#pragma once

#include <charconv>
#include <deque>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graft/io/graphdef/op_facts.hpp"

namespace graft::detail::saved_model {

using graphdef::is_one_of;
using graphdef::NodeDef;

/// The node in `node`, `node:1`, `node:output:1` or `^node`.
inline std::string_view node_name(std::string_view input) {
  input.remove_prefix(input.starts_with('^') ? 1 : 0);
  return input.substr(0, input.find(':'));
}

struct Scope;

struct Site {
  const NodeDef* node = nullptr;
  const Scope* scope = nullptr;
};

/// The graph, or the body of a function as its first call sees it.
struct Scope {
  std::unordered_map<std::string_view, const NodeDef*> nodes;
  /// For each argument, what the call passes.
  std::unordered_map<std::string_view, std::string_view> arguments;
  const Scope* caller = nullptr;
  /// Whether it runs exactly once: no branch or loop leads here.
  bool is_certain = true;
};

/// One result of a node. The node is null if it is not known.
struct Origin : Site {
  std::size_t index = 0;
};

class Reach {
 public:
  /// Names that the graph lacks are passed over: the importer reports those that matter.
  Reach(const graphdef::GraphDef& graph, std::vector<std::string_view> roots,
        const std::vector<std::string_view>& fed = {}) {
    Scope& top = add_scope(graph.nodes);
    std::unordered_set<std::string_view> seen;
    for (const std::string_view port : fed) {
      // Another result of the node may still be computed, unless it has just the one.
      if (const auto found = top.nodes.find(node_name(port));
          found != top.nodes.end() && is_single(*found->second)) {
        seen.insert(found->first);
      }
    }
    for (std::size_t next = 0; next < roots.size(); ++next) {
      const auto found = top.nodes.find(node_name(roots[next]));
      if (found != top.nodes.end() && seen.insert(found->first).second) {
        sites_.push_back({found->second, &top});
        roots.insert(roots.end(), found->second->inputs.begin(), found->second->inputs.end());
      }
    }
    for (const graphdef::FunctionDef& function : graph.functions) {
      unvisited_.emplace(function.name, &function);
    }
    for (std::size_t next = 0; next < sites_.size();) {
      enter_callees(sites_[next++]);
    }
  }

  Reach(const Reach&) = delete;
  Reach& operator=(const Reach&) = delete;

  [[nodiscard]] const std::vector<Site>& sites() const { return sites_; }

  /// Where an operand comes from, seen through identities and the arguments of functions.
  [[nodiscard]] static Origin origin(Site user, std::size_t operand) {
    if (operand >= user.node->inputs.size()) {
      return {};
    }
    std::string_view input = user.node->inputs[operand];
    const Scope* scope = user.scope;
    constexpr int most_steps = 256;  // A damaged graph may have a cycle.
    for (int step = 0; step < most_steps && !input.starts_with('^'); ++step) {
      if (const auto argument = scope->arguments.find(input); argument != scope->arguments.end()) {
        input = argument->second;
        scope = scope->caller;
        continue;
      }
      const auto found = scope->nodes.find(node_name(input));
      if (found == scope->nodes.end()) {
        break;
      }
      const NodeDef& node = *found->second;
      if (!is_one_of(node.op, {"Identity", "Enter", "RefEnter", "Switch", "RefSwitch"}) ||
          node.inputs.empty()) {
        return {{&node, scope}, result_index(input)};
      }
      input = node.inputs.front();
    }
    return {};
  }

 private:
  static bool is_single(const NodeDef& node) {
    return is_one_of(node.op, {"PlaceholderWithDefault", "Identity", "VariableV2", "ReadVariableOp"});
  }

  /// Right for an op whose results are one list.
  static std::size_t result_index(std::string_view input) {
    std::size_t index = 0;
    if (const std::size_t colon = input.rfind(':'); colon != std::string_view::npos) {
      std::from_chars(input.data() + colon + 1, input.data() + input.size(), index);
    }
    return index;
  }

  Scope& add_scope(const std::vector<NodeDef>& nodes) {
    Scope& scope = scopes_.emplace_back();
    scope.nodes.reserve(nodes.size());
    for (const NodeDef& node : nodes) {
      scope.nodes.emplace(node.name, &node);
    }
    return scope;
  }

  void enter_callees(Site call) {
    enter(call, call.node->op);
    for (const graphdef::Attr& attr : call.node->attrs) {
      for (const graphdef::AttrItem& item : attr.items) {
        if (const auto* callee = std::get_if<graphdef::FunctionName>(&item)) {
          enter(call, callee->name);
        }
      }
    }
  }

  void enter(Site call, std::string_view name) {
    const auto callee = unvisited_.extract(name);
    if (callee.empty()) {
      return;
    }
    const graphdef::FunctionDef& function = *callee.mapped();
    const NodeDef& node = *call.node;
    Scope& scope = add_scope(function.nodes);
    scope.caller = call.scope;
    scope.is_certain = call.scope->is_certain && (node.op == name || node.op.ends_with("PartitionedCall"));
    const std::size_t selector = is_one_of(node.op, {"If", "StatelessIf", "Case", "StatelessCase"}) ? 1 : 0;
    for (std::size_t i = 0; i < function.inputs.size() && i + selector < node.inputs.size(); ++i) {
      scope.arguments.emplace(function.inputs[i].name, node.inputs[i + selector]);
    }
    for (const NodeDef& inner : function.nodes) {
      sites_.push_back({&inner, &scope});
    }
  }

  std::deque<Scope> scopes_;
  std::vector<Site> sites_;
  std::unordered_map<std::string_view, const graphdef::FunctionDef*> unvisited_;
};

}  // namespace graft::detail::saved_model
