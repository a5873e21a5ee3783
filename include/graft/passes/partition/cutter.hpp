// Sees a model's entry as nodes that hand each other tensors, and copies any set of them to a graph of its
// own.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graft/dialect/calls.hpp"
#include "graft/ir/clone.hpp"
#include "graft/ir/plan.hpp"
#include "graft/ir/selection.hpp"
#include "graft/passes/partition/stages.hpp"
#include "graft/passes/state.hpp"

namespace graft::detail::partitioning {

inline constexpr std::size_t none = SIZE_MAX;

/// Also of those that graft only carries.
inline bool is_constant(Op op) {
  return op.is(builtin::constant) || is_carried_constant(op) || op.name() == "tfl.pseudo_bytes";
}

/// An op of the entry, with all that is nested in it. A constant is one only if the model returns it.
struct Node {
  Op op;
  Values needs;  // Constants aside.
};

/// Its ports have the ids of the source's values for numbers.
class Cutter {
 public:
  explicit Cutter(Region entry)
      : entry_(entry),
        positions_(entry.storage()->ops.size(), none),
        is_given_(entry.storage()->values.size()) {
    const std::vector<std::string> arguments = input_names(entry);
    for (const Value argument : entry.arguments()) {
      inputs.push_back(add_port(argument, arguments[inputs.size()]));
    }
    const std::vector<std::string> results = output_names(entry);
    for (const Value result : entry.results()) {
      outputs.push_back(add_output(result, results[outputs.size()]));
    }
    add_nodes(add_state());
  }

  std::vector<Node> nodes;  // Producers first, and effects in their order.
  std::vector<Plan::Port> inputs;
  std::vector<Plan::Port> outputs;
  std::vector<Plan::State> state;

  /// `none` for an input or for state.
  [[nodiscard]] std::size_t producer(Value value) const { return positions_[value.op().id()]; }

  /// Whether the model returns it, or keeps it for the next call.
  [[nodiscard]] bool is_given(Value value) const { return is_given_[value.id()]; }

  /// The part of `members`, which are all the nodes of one stage.
  Plan::Part cut(const std::vector<std::size_t>& members, const Stages& stages) {
    const std::size_t stage = stages[members.front()];
    Values taken;
    Values given;
    for (const std::size_t member : members) {
      for (const Value value : nodes[member].needs) {
        if (producer(value) == none || stages[producer(value)] != stage) {
          taken.push_back(value);
        }
      }
      for (const Value result : nodes[member].op.results()) {
        if (is_given(result) || (!is_constant(result.op()) && leaves(result, stage, stages))) {
          given.push_back(result);
        }
      }
    }
    Plan::Part part{Graph::without_functions(entry_.storage()->file), false, ports(taken), ports(given)};
    fill(part, members);
    return part;
  }

 private:
  /// A tensor that has been a port, and its turn among the others.
  struct Label {
    std::string name;
    std::size_t turn;
  };

  const Label& label(Value value, std::string wanted) {
    if (!labels_.contains(value.id())) {
      while (!names_.insert(wanted).second) {
        wanted += str('_', value.id());
      }
      labels_.emplace(value.id(), Label{std::move(wanted), labels_.size()});
    }
    return labels_.at(value.id());
  }

  const Label& label(Value value) {
    const std::string_view node = value.op().location().node;
    return label(value, str(node.empty() ? value.op().name() : node,
                            value.index() == 0 ? "" : str(':', value.index())));
  }

  Plan::Port add_port(Value value, const std::string& name) {
    label(value, name);
    return {name, value.type(), value.id()};
  }

  Plan::Port add_output(Value value, const std::string& name) {
    is_given_[value.id()] = true;
    return add_port(value, name);
  }

  /// Returns the ids of the accesses, which the plan stands for.
  std::unordered_set<Id> add_state() {
    std::unordered_set<Id> accesses;
    for (const auto& [name, variable] : state_of(entry_)) {
      accesses.insert({variable.read.id(), variable.write.id()});
      if (variable.read) {
        const Value now = variable.read.result();
        const Value next = variable.write ? variable.write.operand(1) : now;
        state.push_back(
            {add_port(now, name), *variable.initial.constant(), add_output(next, name + ".next").tensor});
      }
    }
    return accesses;
  }

  void add_nodes(const std::unordered_set<Id>& accesses) {
    for (const Op op : entry_.ops()) {
      if (accesses.contains(op.id()) || (is_constant(op) && !is_given(op.result()))) {
        continue;
      }
      positions_[op.id()] = nodes.size();
      Values& needs = nodes.emplace_back(Node{op, {}}).needs;
      for_each_dependency(op, [&](Value value) {
        if (!is_constant(value.op())) {
          needs.push_back(value);
        }
      });
    }
  }

  /// Whether a node of another stage uses it.
  [[nodiscard]] bool leaves(Value value, std::size_t stage, const Stages& stages) const {
    for (Use use = value.first_use(); use; use = use.next()) {
      Op user = use.user();
      while (user.parent() != entry_) {
        user = user.parent().owner();
      }
      if (const std::size_t node = positions_[user.id()]; node != none && stages[node] != stage) {
        return true;
      }
    }
    return false;
  }

  /// Each once, and the model's own first.
  std::vector<Plan::Port> ports(const Values& values) {
    std::map<std::size_t, Plan::Port> by_turn;
    for (const Value value : values) {
      const Label& known = label(value);
      by_turn.emplace(known.turn, Plan::Port{known.name, value.type(), value.id()});
    }
    std::vector<Plan::Port> all;
    all.reserve(by_turn.size());
    for (auto& [turn, port] : by_turn) {
      all.push_back(std::move(port));
    }
    return all;
  }

  void fill(Plan::Part& part, const std::vector<std::size_t>& members) const {
    const auto value_of = [this](const Plan::Port& port) {
      return Value(entry_.storage(), static_cast<Id>(port.tensor));
    };
    Builder builder(part.graph.add_function("main"));
    Cloner cloner;
    for (const Plan::Port& port : part.inputs) {
      cloner.map(value_of(port), builder.argument(port.type, port.name));
    }
    std::unordered_set<Id> copied;
    const auto copy = [&](Op op) {
      if (copied.insert(op.id()).second) {
        cloner.copy(builder, op);
      }
    };
    for (const std::size_t member : members) {
      for_each_dependency(nodes[member].op, [&](Value value) {
        if (is_constant(value.op())) {
          copy(value.op());
        }
      });
      copy(nodes[member].op);
    }
    Values results;
    std::vector<std::string> names;
    for (const Plan::Port& port : part.outputs) {
      results.push_back(value_of(port));
      names.push_back(port.name);
    }
    Builder(builder.region()).set_results(cloner.mapped(results), std::move(names));
  }

  Region entry_;
  std::vector<std::size_t> positions_;  // Of each op among the nodes, by its id.
  std::vector<bool> is_given_;          // By the id of the value.
  std::unordered_map<Id, Label> labels_;
  std::unordered_set<std::string> names_;
};

}  // namespace graft::detail::partitioning
