// Finds the loop or branch in which each node runs, in a graph whose control flow is made of Enter, Merge,
// Switch, LoopCond, NextIteration and Exit nodes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/io/graphdef/topology.hpp"
#include "graft/ir/partition.hpp"

namespace graft::detail::graphdef {

enum class Role : std::uint8_t {
  plain,
  enter,
  exit,
  next_iteration,
  loop_cond,
  loop_switch,
  loop_merge,
  branch_switch,
  branch_merge,
};

/// Takes each Switch and Merge for part of a condition, since only their inputs tell.
inline Role apparent_role(const NodeDef& node) {
  const std::string_view op = node.op.substr(node.op.starts_with("Ref") ? 3 : 0);
  for (const auto& [name, role] : {std::pair<std::string_view, Role>{"Enter", Role::enter},
                                   {"Exit", Role::exit},
                                   {"NextIteration", Role::next_iteration},
                                   {"LoopCond", Role::loop_cond},
                                   {"Switch", Role::branch_switch},
                                   {"Merge", Role::branch_merge}}) {
    if (op == name) {
      return role;
    }
  }
  return Role::plain;
}

/// The top level, a loop with both its condition and its body, or one side of a condition.
struct Frame {
  std::uint32_t parent = 0;
  std::uint32_t depth = 0;
  /// A loop's name.
  std::string_view name{};
  /// What a loop or a branch tests. A loop's is its LoopCond.
  Port predicate{};
  /// For a branch, the output of the Switch nodes that leads into it.
  std::uint32_t side = Port::none;
  /// A loop's Merge nodes, one for each variable.
  std::vector<std::uint32_t> variables{};
};

/// Declines, with the node's name, unless the nodes form properly nested loops and conditions.
class Frames {
 public:
  static constexpr std::uint32_t top = 0;

  /// `order` has the nodes that matter, producers first.
  Frames(const Topology& topology, const Cuts& cuts, const std::vector<std::uint32_t>& order)
      : topology_(&topology), cuts_(&cuts), frames_(1), nodes_(topology.size()) {
    for (const auto step : {&Frames::place, &Frames::check_edges}) {
      for (const std::uint32_t id : order) {
        (this->*step)(id);
      }
    }
    group_merges(order);
  }

  [[nodiscard]] const Frame& operator[](std::uint32_t frame) const { return frames_[frame]; }
  [[nodiscard]] Role role(std::uint32_t id) const { return nodes_[id].role; }
  /// The nodes that lead into and out of a frame count as outside it.
  [[nodiscard]] std::uint32_t home(std::uint32_t id) const { return nodes_[id].home; }

  /// The frame in which a result exists.
  [[nodiscard]] std::uint32_t frame_of(Port port) const {
    if (is_cut(*cuts_, port)) {
      return top;
    }
    const Placement& from = nodes_[port.node];
    if (from.role == Role::branch_switch && !port.is_control()) {
      return from.inner + port.index;
    }
    return from.role == Role::enter ? from.inner : from.home;
  }

  /// The loop that an Exit leaves, or the false branch that a Merge does. The true one is the next frame.
  [[nodiscard]] std::uint32_t inner(std::uint32_t id) const { return nodes_[id].inner; }

  /// The Merge nodes that end the same condition as this one, itself included, in the order of the file.
  [[nodiscard]] const std::vector<std::uint32_t>& merges_with(std::uint32_t id) const {
    return groups_.at({inner(id), nodes_[id].number});
  }

  /// Which variable of its loop an Exit gives.
  [[nodiscard]] std::uint32_t variable(std::uint32_t exit) const {
    return nodes_[input(input(exit, 0).node, 0).node].number;
  }

  [[nodiscard]] Port input(std::uint32_t id, std::size_t index) const { return topology_->inputs(id)[index]; }

  /// The input of a loop's Merge that comes from a node in that role.
  [[nodiscard]] Port input_from(std::uint32_t merge, Role wanted) const {
    return input(merge, comes_from(input(merge, 0), wanted) ? 0 : 1);
  }

  void expect(bool holds, std::uint32_t id, std::string_view cause) const {
    if (!holds) {
      throw Error(Error::Kind::unsupported, std::string(cause), place_of(topology_->node(id)));
    }
  }

 private:
  struct Placement {
    Role role = Role::plain;
    std::uint32_t home = top;
    std::uint32_t inner = top;
    std::uint32_t number = 0;  // Of a Merge's variable or group.
    Port origin{};             // What an Identity passes on.
  };

  [[nodiscard]] bool comes_from(Port port, Role wanted) const {
    return !is_cut(*cuts_, port) && role(port.node) == wanted;
  }

  [[nodiscard]] Port origin(Port port) const {
    return !is_cut(*cuts_, port) && nodes_[port.node].origin.exists() ? nodes_[port.node].origin : port;
  }

  void expect_operands(std::uint32_t id, std::ptrdiff_t count) const {
    const std::span<const Port> inputs = topology_->inputs(id);
    const auto is_data = [](Port port) { return !port.is_control(); };
    expect(std::count_if(inputs.begin(), inputs.end(), is_data) == count &&
               std::is_partitioned(inputs.begin(), inputs.end(), is_data),
           id, count == 1 ? "it must have one input" : "it must have two inputs");
  }

  /// The deeper of two frames, of which one must hold the other.
  [[nodiscard]] std::uint32_t join(std::uint32_t id, std::uint32_t outer, std::uint32_t deeper) const {
    if (frames_[outer].depth > frames_[deeper].depth) {
      std::swap(outer, deeper);
    }
    std::uint32_t frame = deeper;
    while (frames_[frame].depth > frames_[outer].depth) {
      frame = frames_[frame].parent;
    }
    expect(frame == outer, id, "its inputs come from different loops or branches");
    return deeper;
  }

  [[nodiscard]] std::uint32_t frame_of_inputs(std::uint32_t id) const {
    std::uint32_t frame = top;
    for (const Port port : topology_->inputs(id)) {
      frame = topology_->is_back_edge(port, id) ? frame : join(id, frame, frame_of(port));
    }
    return frame;
  }

  std::uint32_t add(std::uint32_t id, Frame frame) {
    frame.depth = frames_[frame.parent].depth + 1;
    if (frame.depth > limits::nesting) {
      throw Error(Error::Kind::limit,
                  str("loops and conditions are nested past the limit of ", limits::nesting),
                  place_of(topology_->node(id)));
    }
    frames_.push_back(std::move(frame));
    return static_cast<std::uint32_t>(frames_.size() - 1);
  }

  void place(std::uint32_t id) {
    Placement& node = nodes_[id];
    node.role = apparent_role(topology_->node(id));
    for (const Port port : topology_->inputs(id)) {
      if (!port.is_control() && !is_cut(*cuts_, port) && role(port.node) != Role::plain) {
        const bool switched = comes_from(port, Role::branch_switch) || comes_from(port, Role::loop_switch);
        expect(port.index <= (switched ? 1U : 0U), port.node, "a result other than its data is used");
      }
    }
    if (node.role != Role::plain) {
      expect_operands(id, node.role == Role::branch_switch || node.role == Role::branch_merge ? 2 : 1);
    }
    if (node.role == Role::branch_merge) {
      place_merge(id);
      return;
    }
    node.home = frame_of_inputs(id);
    if (node.role == Role::enter) {
      place_enter(id);
    } else if (node.role == Role::exit) {
      place_exit(id);
    } else if (node.role == Role::branch_switch) {
      place_switch(id);
    } else if (node.role == Role::loop_cond) {
      Frame& loop = frames_[node.home];
      expect(node.home != top && !loop.predicate.exists(), id, "it is not the one condition of a loop");
      loop.predicate = {id, 0};
    } else if (topology_->node(id).op == "Identity" && !topology_->inputs(id).empty()) {
      node.origin = origin(input(id, 0));
    }
  }

  void place_enter(std::uint32_t id) {
    const auto* name = topology_->node(id).get_if<std::string_view>("frame_name");
    expect(name != nullptr, id, "attribute 'frame_name' is missing");
    const auto [loop, is_new] = loops_.try_emplace({home(id), *name});
    if (is_new) {
      loop->second = add(id, {.parent = home(id), .name = *name});
    }
    nodes_[id].inner = loop->second;
  }

  void place_exit(std::uint32_t id) {
    const Port from = input(id, 0);
    expect(comes_from(from, Role::loop_switch) && from.index == 0 && topology_->inputs(id).size() == 1 &&
               comes_from(input(from.node, 0), Role::loop_merge) &&
               home(input(from.node, 0).node) == home(id),
           id, "it does not take a variable out of a loop");
    nodes_[id].inner = home(id);
    nodes_[id].home = frames_[home(id)].parent;
  }

  void place_switch(std::uint32_t id) {
    if (comes_from(input(id, 1), Role::loop_cond)) {
      expect(home(input(id, 1).node) == home(id), id, "it tests the condition of another loop");
      nodes_[id].role = Role::loop_switch;
      return;
    }
    const auto [branch, is_new] = branches_.try_emplace({home(id), origin(input(id, 1))});
    if (is_new) {
      branch->second = add(id, {.parent = home(id), .predicate = origin(input(id, 1)), .side = 0});
      add(id, {.parent = home(id), .predicate = origin(input(id, 1)), .side = 1});
    }
    nodes_[id].inner = branch->second;
  }

  void place_merge(std::uint32_t id) {
    Placement& node = nodes_[id];
    if (topology_->is_back_edge(input(id, 0), id) || topology_->is_back_edge(input(id, 1), id)) {
      const Port start = input_from(id, Role::enter);
      node.role = Role::loop_merge;
      node.home = frame_of_inputs(id);
      expect(comes_from(start, Role::enter) && frame_of(start) == node.home, id,
             "the first value of the variable does not come from an Enter");
      node.number = static_cast<std::uint32_t>(frames_[node.home].variables.size());
      frames_[node.home].variables.push_back(id);
      return;
    }
    const std::uint32_t left = frame_of(input(id, 0));
    const std::uint32_t right = frame_of(input(id, 1));
    node.inner = std::min(left, right);
    node.home = frames_[node.inner].parent;
    expect(frames_[node.inner].side == 0 && std::max(left, right) == node.inner + 1, id,
           "it does not join the two branches of one condition");
    for (const Port port : topology_->inputs(id)) {
      const std::uint32_t frame = frame_of(port);
      expect(frame == left || frame == right || join(id, frame, node.home) == node.home, id,
             "it waits for a node of another loop or branch");
    }
  }

  /// Some values exist in one step of a loop only, and must go to the node that is made for them.
  void check_edges(std::uint32_t id) {
    for (const Port port : topology_->inputs(id)) {
      if (comes_from(port, Role::next_iteration)) {
        expect(role(id) == Role::loop_merge && !port.is_control() && home(port.node) == home(id), port.node,
               "it does not lead back to a variable of its loop");
      } else if (comes_from(port, Role::enter) && !port.is_control()) {
        const bool* constant = topology_->node(port.node).get_if<bool>("is_constant");
        expect((constant != nullptr && *constant) != (role(id) == Role::loop_merge), port.node,
               "it must either be constant or start a variable");
      } else if (comes_from(port, Role::loop_switch) && port.index == 0) {
        expect(role(id) == Role::exit, port.node, "the last value of the variable does not go to an Exit");
      }
    }
  }

  /// Several conditions may test one predicate, even one after the other. Merge nodes belong together only
  /// if their branches share a computation.
  void group_merges(const std::vector<std::uint32_t>& order) {
    std::vector<std::uint32_t> deep = order;
    for (std::uint32_t depth = 1; !deep.empty(); ++depth) {
      std::erase_if(deep, [&](std::uint32_t id) {
        return std::max(frames_[home(id)].depth, frames_[inner(id)].depth) < depth;
      });
      Partition parts(topology_->size());
      for (const std::uint32_t id : deep) {
        for (const Port port : topology_->inputs(id)) {
          if (!port.is_control() && frames_[home(port.node)].depth >= depth &&
              topology_->node(port.node).op != "Const") {
            parts.join(id, port.node);
          }
        }
      }
      for (const std::uint32_t id : deep) {
        if (role(id) == Role::branch_merge && frames_[inner(id)].depth == depth) {
          nodes_[id].number = parts.find(id);
          groups_[{inner(id), nodes_[id].number}].push_back(id);
        }
      }
    }
    for (auto& [key, merges] : groups_) {
      std::sort(merges.begin(), merges.end());
    }
  }

  const Topology* topology_;
  const Cuts* cuts_;
  std::vector<Frame> frames_;
  std::vector<Placement> nodes_;
  std::map<std::pair<std::uint32_t, std::string_view>, std::uint32_t> loops_;
  std::map<std::pair<std::uint32_t, Port>, std::uint32_t> branches_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::uint32_t>> groups_;
};

}  // namespace graft::detail::graphdef
