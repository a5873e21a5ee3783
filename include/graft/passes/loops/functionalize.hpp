// Turns the frames of a graph into While and If nodes, with a function for each condition, body and branch.
//
// It works on a GraphDef's nodes, since frames need cycles and control edges, which the IR does not have.
// Every node keeps its name. One that only moves a value between frames becomes an Identity.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graft/passes/loops/frames.hpp"

namespace graft::detail::graphdef {

/// A graph, and the text that it refers to besides its source's.
struct FunctionalGraph {
  GraphDef proto;
  std::deque<std::string> names;
};

class Functionalizer {
 public:
  /// `order` has the nodes that matter, producers first.
  Functionalizer(const GraphDef& source, const Topology& topology, const Cuts& cuts,
                 const std::vector<std::uint32_t>& order, FunctionalGraph& out)
      : topology_(&topology), cuts_(&cuts), frames_(topology, cuts, order), out_(&out) {
    out.proto = source;
    for (const FunctionDef& function : source.functions) {
      taken_.insert(function.name);
    }
  }

  /// Replaces the graph's nodes by those that the roots need, and returns which those are.
  std::unordered_set<std::uint32_t> convert(const std::vector<std::uint32_t>& roots) {
    Scope scope;
    for (const std::uint32_t id : roots) {
      frames_.expect(frames_.home(id) == Frames::top && !leads_in(id), id,
                     "its value does not leave the loop or the branch that it is in");
      need(scope, id);
    }
    finish(scope);
    out_->proto.nodes = std::move(scope.function.nodes);
    return std::move(scope.seen);
  }

  /// Whether the node is one whose value ought to reach the top level.
  [[nodiscard]] bool is_result(std::uint32_t id) const {
    const NodeDef& node = topology_->node(id);
    const bool is_pivot = node.op == "Identity" && !node.inputs.empty() &&
                          frames_.role(frames_.input(id, 0).node) != Role::plain;
    return frames_.home(id) == Frames::top
               ? !leads_in(id)
               : !is_pivot && !is_one_of(node.op, {"Const", "NoOp"}) && frames_.role(id) == Role::plain;
  }

 private:
  /// What the functions of one While or If node take from the scope around it.
  struct Captures {
    std::map<Port, std::string_view> arguments;
    std::set<std::uint32_t> awaited;
  };

  /// The top level or a function, while its nodes are being gathered.
  struct Scope {
    std::uint32_t frame = Frames::top;
    Captures* captures = nullptr;
    FunctionDef function{};
    std::vector<std::uint32_t> pending{};
    std::unordered_set<std::uint32_t> seen{};
    /// The While or If node that is made for a loop or for a group of Merge nodes, by its first Merge.
    std::map<std::uint32_t, std::string_view> holders{};
  };

  [[nodiscard]] bool leads_in(std::uint32_t id) const {
    return frames_.role(id) == Role::enter || frames_.role(id) == Role::branch_switch;
  }

  std::string_view save(std::string text) { return out_->names.emplace_back(std::move(text)); }

  /// A name that no node, argument or function has.
  std::string_view fresh(std::string stem) {
    std::replace_if(stem.begin(), stem.end(), [](char c) { return c == ':' || c == '^'; }, '_');
    std::string name = stem;
    while (name.empty() || topology_->find(name).exists() || taken_.contains(name)) {
      name = str(stem, '_', ++suffix_);
    }
    return *taken_.insert(save(std::move(name))).first;
  }

  static void need(Scope& scope, std::uint32_t id) {
    if (scope.seen.insert(id).second) {
      scope.pending.push_back(id);
    }
  }

  std::string_view spell(const Scope& scope, std::string_view node, std::size_t index) {
    return save(str(node, scope.frame == Frames::top ? ":" : "::", index));
  }

  /// How the nodes of a scope refer to a result.
  std::string_view refer(Scope& scope, Port port) {
    const bool cut = is_cut(*cuts_, port);
    if ((cut ? Frames::top : frames_.home(port.node)) != scope.frame) {
      std::string_view& argument = scope.captures->arguments[port];
      argument = argument.empty() ? fresh(str(topology_->node(port.node).name, "/captured")) : argument;
      return argument;
    }
    if (!cut) {
      need(scope, port.node);
    }
    const bool kept = cut || frames_.role(port.node) == Role::plain;
    return spell(scope, topology_->node(port.node).name, kept ? port.index : 0);
  }

  /// Makes a node wait for another, or the scope's holder if that one is outside.
  void await(Scope& scope, NodeDef& node, std::uint32_t id) {
    if (is_cut(*cuts_, {id, Port::none})) {
      return;
    }
    if (frames_.home(id) != scope.frame) {
      scope.captures->awaited.insert(id);
      return;
    }
    need(scope, id);
    node.inputs.push_back(save(str('^', topology_->node(id).name)));
  }

  void finish(Scope& scope) {
    std::vector<std::pair<std::uint32_t, NodeDef>> nodes;
    while (!scope.pending.empty()) {
      const std::uint32_t id = scope.pending.back();
      scope.pending.pop_back();
      nodes.emplace_back(id, translate(scope, id));
    }
    // The order of the file is that of the model's inputs and outputs.
    std::sort(nodes.begin(), nodes.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    for (auto& [id, node] : nodes) {
      scope.function.nodes.push_back(std::move(node));
    }
  }

  NodeDef translate(Scope& scope, std::uint32_t id) {
    NodeDef node = topology_->node(id);
    const Role role = frames_.role(id);
    node.inputs.clear();
    if (role != Role::plain) {
      node.op = "Identity";
      std::erase_if(node.attrs, [](const Attr& attr) { return attr.name != "T"; });
      node.inputs.push_back(passed_on(scope, id));
    }
    for (const Port port : topology_->inputs(id)) {
      if (!port.is_control() && role == Role::plain) {
        node.inputs.push_back(refer(scope, port));
      } else if (port.is_control() && !is_awaited_in_branch(id, port)) {
        await(scope, node, port.node);
      }
    }
    return node;
  }

  [[nodiscard]] bool is_awaited_in_branch(std::uint32_t id, Port port) const {
    return frames_.role(id) == Role::branch_merge &&
           frames_[frames_.frame_of(port)].depth > frames_[frames_.home(id)].depth;
  }

  /// The input of the Identity that stands for a node of control flow.
  std::string_view passed_on(Scope& scope, std::uint32_t id) {
    switch (frames_.role(id)) {
      case Role::loop_merge: return variables_.at(id);
      case Role::exit: return spell(scope, loop(scope, id), frames_.variable(id));
      case Role::branch_merge: {
        const std::vector<std::uint32_t>& merges = frames_.merges_with(id);
        const auto index = std::lower_bound(merges.begin(), merges.end(), id) - merges.begin();
        return spell(scope, condition(scope, merges), static_cast<std::size_t>(index));
      }
      default: return refer(scope, frames_.input(id, 0));
    }
  }

  void add_result(Scope& scope, std::string_view source) {
    const std::string_view name = fresh("result");
    scope.function.outputs.push_back({name});
    scope.function.returns.push_back({name, source});
  }

  /// Passes the captures to `holder`, and adds its functions to the library under these attributes.
  std::string_view add_holder(Scope& outer, NodeDef holder, const Captures& captures,
                              std::initializer_list<std::pair<std::string_view, Scope*>> functions) {
    for (const auto& [attribute, scope] : functions) {
      for (const auto& [port, argument] : captures.arguments) {
        scope->function.inputs.push_back({argument});
      }
      scope->function.name = fresh(str(holder.name, '/', attribute));
      holder.attrs.push_back({attribute, false, {FunctionName{scope->function.name}}});
      out_->proto.functions.push_back(std::move(scope->function));
    }
    for (const auto& [port, argument] : captures.arguments) {
      holder.inputs.push_back(refer(outer, port));
    }
    for (const std::uint32_t id : captures.awaited) {
      await(outer, holder, id);
    }
    return outer.function.nodes.emplace_back(std::move(holder)).name;
  }

  /// The name of the While node that an Exit takes its value from.
  std::string_view loop(Scope& outer, std::uint32_t exit) {
    const Frame& frame = frames_[frames_.inner(exit)];
    std::string_view& name = outer.holders[frame.variables.front()];
    if (!name.empty()) {
      return name;
    }
    count_holder(exit);
    NodeDef holder{fresh(std::string(frame.name)), "While", {}, {}};
    Captures captures;
    Scope test{frames_.inner(exit), &captures};
    Scope body = test;
    for (const std::uint32_t merge : frame.variables) {
      variables_[merge] = fresh(str(topology_->node(merge).name, "/carried"));
      test.function.inputs.push_back({variables_[merge]});
      holder.inputs.push_back(refer(outer, frames_.input_from(merge, Role::enter)));
      add_result(body, refer(body, frames_.input_from(merge, Role::next_iteration)));
    }
    body.function.inputs = test.function.inputs;
    add_result(test, refer(test, frame.predicate));
    finish(test);
    finish(body);
    for (const auto& [port, argument] : captures.arguments) {
      add_result(body, argument);
    }
    name = add_holder(outer, std::move(holder), captures, {{"body", &body}, {"cond", &test}});
    return name;
  }

  /// The name of the If node that has a result for each of `merges`.
  std::string_view condition(Scope& outer, const std::vector<std::uint32_t>& merges) {
    std::string_view& name = outer.holders[merges.front()];
    if (!name.empty()) {
      return name;
    }
    count_holder(merges.front());
    Captures captures;
    Scope if_false{frames_.inner(merges.front()), &captures};
    Scope if_true{if_false.frame + 1, &captures};
    for (Scope* branch : {&if_false, &if_true}) {
      for (const std::uint32_t merge : merges) {
        add_branch_result(*branch, merge);
      }
      finish(*branch);
    }
    NodeDef holder{fresh(str(topology_->node(merges.front()).name, "/If")),
                   "If",
                   {refer(outer, frames_[if_true.frame].predicate)},
                   {}};
    name = add_holder(outer, std::move(holder), captures,
                      {{"else_branch", &if_false}, {"then_branch", &if_true}});
    return name;
  }

  void add_branch_result(Scope& branch, std::uint32_t merge) {
    for (const Port port : topology_->inputs(merge)) {
      if (frames_.frame_of(port) != branch.frame) {
        continue;
      }
      if (!port.is_control()) {
        add_result(branch, refer(branch, port));
      } else if (frames_.home(port.node) != branch.frame) {
        branch.captures->awaited.insert(port.node);
      } else {
        need(branch, port.node);
        branch.function.control_returns.push_back({fresh("awaited"), topology_->node(port.node).name});
      }
    }
  }

  /// A loop's condition and its body may share what is nested in them, which doubles it at each level.
  void count_holder(std::uint32_t id) {
    frames_.expect(++copies_[id] <= limits::nesting, id, "too many conditions and bodies of loops share it");
  }

  const Topology* topology_;
  const Cuts* cuts_;
  Frames frames_;
  FunctionalGraph* out_;
  std::map<std::uint32_t, std::string_view> variables_;  // The argument that a loop's Merge passes on.
  std::map<std::uint32_t, std::int64_t> copies_;
  std::unordered_set<std::string_view> taken_;
  std::size_t suffix_ = 0;
};

/// Nothing if the outputs need no frame, or a name is wrong, which the importer then reports.
inline std::optional<FunctionalGraph> functionalize_selected(const GraphDef& proto,
                                                             const Selection& selection) {
  const Topology topology(proto.nodes);
  const bool whole = selection.outputs.empty();
  Cuts cuts;
  std::vector<std::uint32_t> roots;
  std::vector<bool> consumed(topology.size());
  for (const InputSpec& input : selection.inputs) {
    if (const Port port = topology.find(input.name); port.exists() && !whole) {
      cuts.emplace(port, Value());
    }
  }
  for (const std::string& name : selection.outputs) {
    if (const Port port = topology.find(name); port.exists() && !is_cut(cuts, port)) {
      roots.push_back(port.node);
    }
  }
  for (std::uint32_t id = 0; whole && id < topology.size(); ++id) {
    roots.push_back(id);
  }
  const std::vector<std::uint32_t> order = topology.order(roots, cuts);
  if (std::all_of(order.begin(), order.end(),
                  [&](std::uint32_t id) { return apparent_role(topology.node(id)) == Role::plain; })) {
    return std::nullopt;
  }
  FunctionalGraph out;
  Functionalizer functionalizer(proto, topology, cuts, order, out);
  if (whole) {
    for (const std::uint32_t id : order) {
      for (const Port input : topology.inputs(id)) {
        consumed[input.node] = true;
      }
    }
    std::erase_if(roots, [&](std::uint32_t id) { return consumed[id] || !functionalizer.is_result(id); });
  }
  const std::unordered_set<std::uint32_t> kept = functionalizer.convert(roots);
  // The selection may name a node that no output needs.
  std::vector<bool> ordered(topology.size());
  for (const std::uint32_t id : order) {
    ordered[id] = true;
  }
  for (std::uint32_t id = 0; id < topology.size(); ++id) {
    const NodeDef& node = topology.node(id);
    if (!kept.contains(id) && (!ordered[id] || is_placeholder(node) || is_cut(cuts, {id, Port::none}))) {
      out.proto.nodes.push_back(node);
    }
  }
  return out;
}

/// The graph with While and If nodes for the frames that the outputs need. Nothing if it has none, or if
/// they are not well formed: their nodes then stay, for a later step to refuse by name.
inline std::optional<FunctionalGraph> functionalize(const GraphDef& proto, const Selection& selection) {
  if (std::all_of(proto.nodes.begin(), proto.nodes.end(),
                  [](const NodeDef& node) { return apparent_role(node) == Role::plain; })) {
    return std::nullopt;
  }
  try {
    return functionalize_selected(proto, selection);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::unsupported) {
      throw;
    }
    selection.tell(str("loops and conditions cannot be recovered: ", error.what()));
    return std::nullopt;
  }
}

}  // namespace graft::detail::graphdef
