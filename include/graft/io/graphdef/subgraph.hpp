// The part of a graph between some cuts and some results: which nodes it needs, and their ops.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "graft/io/graphdef/topology.hpp"

namespace graft::detail::graphdef {

class Subgraph {
 public:
  /// It needs what the results are computed from, and whatever they wait for that may have an effect.
  Subgraph(const Topology& topology, const Dialect& dialect, Cuts cuts, const std::vector<Port>& results)
      : topology_(&topology),
        cuts_(std::move(cuts)),
        needed_(topology.size()),
        used_(topology.size()),
        values_(topology.size()) {
    std::vector<std::uint32_t> roots;
    for (const Port result : results) {
      if (use(result) || (result.is_control() && !is_cut(cuts_, result))) {
        roots.push_back(result.node);
      }
    }
    order_ = topology.order(std::move(roots), cuts_);
    for (auto id = order_.rbegin(); id != order_.rend(); ++id) {
      const NodeDef& node = topology.node(*id);
      needed_[*id] = needed_[*id] || may_have_effects(node, dialect);
      if (needed_[*id]) {
        for (const Port input : topology.inputs(*id)) {
          use(input);
        }
      }
    }
  }

  /// The placeholders that it needs and that are not cut, in the order of the file.
  [[nodiscard]] std::vector<Port> placeholders() const {
    std::vector<Port> found;
    for (std::uint32_t id = 0; id < topology_->size(); ++id) {
      if (needed_[id] && is_placeholder(topology_->node(id))) {
        found.push_back({id, 0});
      }
    }
    return found;
  }

  /// Gives a cut or a placeholder its value. All must have one before `build`.
  void feed(Port port, Value value) { cuts_[port] = value; }

  void build(NodeImporter importer) {
    for (const std::uint32_t id : order_) {
      const NodeDef& node = topology_->node(id);
      try {
        if (needed_[id] && !is_placeholder(node)) {
          values_[id] = importer.import(node, operands(id, importer), used_[id]);
        } else if (is_one_of(node.op, {"Assert", "CheckNumerics"})) {
          importer.assertion(node);
        }
      } catch (const Error& error) {
        throw error.at(place_of(node, importer.scope()));
      }
    }
  }

  /// The results of a node that is built.
  [[nodiscard]] const Values& results(std::uint32_t id) const { return values_[id]; }

  [[nodiscard]] Value value(Port port) const {
    if (const auto cut = cuts_.find(port); cut != cuts_.end()) {
      return cut->second;
    }
    if (port.index >= values_[port.node].size()) {
      fail("node ", quote(topology_->node(port.node).name), " has no output ", port.index);
    }
    return values_[port.node][port.index];
  }

 private:
  /// An op that nobody declares might do anything.
  static bool may_have_effects(const NodeDef& node, const Dialect& dialect) {
    if (is_inert(node)) {
      return false;
    }
    const OpSpec* spec = find_op(dialect, node);
    return spec == nullptr || spec->has(Trait::effectful) || spec->regions != 0;
  }

  /// Marks the port's node as needed. False if no value comes from it.
  bool use(Port port) {
    if (port.is_control() || is_cut(cuts_, port)) {
      return false;
    }
    needed_[port.node] = true;
    used_[port.node] = std::max(used_[port.node], port.index + 1);
    return true;
  }

  [[nodiscard]] Values operands(std::uint32_t id, NodeImporter& importer) const {
    Values found;
    for (const Port input : topology_->inputs(id)) {
      if (!input.is_control()) {
        const bool loops = topology_->is_back_edge(input, id) && !is_cut(cuts_, input);
        found.push_back(loops ? importer.back_edge(topology_->node(input.node)) : value(input));
      }
    }
    return found;
  }

  const Topology* topology_;
  Cuts cuts_;
  std::vector<std::uint32_t> order_;
  std::vector<bool> needed_;
  std::vector<std::uint32_t> used_;  // One more than the last result that is referred to.
  std::vector<Values> values_;
};

}  // namespace graft::detail::graphdef
