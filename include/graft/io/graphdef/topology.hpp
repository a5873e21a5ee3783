// Resolves the names that join nodes, and orders the nodes. Linear time, and no recursion.
#pragma once

#include <charconv>
#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/io/graphdef/import_node.hpp"

namespace graft::detail::graphdef {

/// One result of a node, or the node itself as the source of a control edge.
struct Port {
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  std::uint32_t node = none;
  std::uint32_t index = 0;

  [[nodiscard]] bool exists() const { return node != none; }
  [[nodiscard]] bool is_control() const { return index == none; }
  friend std::strong_ordering operator<=>(const Port&, const Port&) = default;
};

/// The ports that arguments replace, each with its value once that is made.
using Cuts = std::map<Port, Value>;

/// Whether an edge from `port` ends at an argument. A control edge does if any result of its node is cut.
inline bool is_cut(const Cuts& cuts, Port port) {
  const auto found = cuts.lower_bound({port.node, port.is_control() ? 0 : port.index});
  return found != cuts.end() && (port.is_control() ? found->first.node == port.node : found->first == port);
}

class Topology {
 public:
  explicit Topology(std::span<const NodeDef> nodes) : nodes_(nodes) {
    for (std::uint32_t id = 0; id < size(); ++id) {
      require(!nodes[id].name.empty(), "node number ", id, " has no name");
      if (node_named(nodes[id].name) != Port::none) {
        throw Error(Error::Kind::invalid, "another node has the same name", place_of(nodes[id]));
      }
      by_name_.add(std::hash<std::string_view>{}(nodes[id].name), id);
    }
    for (const NodeDef& node : nodes) {
      first_input_.push_back(inputs_.size());
      for (const std::string_view input : node.inputs) {
        inputs_.push_back(find(input));
      }
    }
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(nodes_.size()); }
  [[nodiscard]] const NodeDef& node(std::uint32_t id) const { return nodes_[id]; }

  /// One for each of the node's inputs. They all exist once the node has been ordered.
  [[nodiscard]] std::span<const Port> inputs(std::uint32_t id) const {
    return std::span(inputs_).subspan(first_input_[id], nodes_[id].inputs.size());
  }

  /// The port called `node`, `node:1` or `^node`, which may not exist.
  [[nodiscard]] Port find(std::string_view name) const {
    Port port;
    if (name.starts_with('^')) {
      name.remove_prefix(1);
      port.index = Port::none;
    } else if (const std::size_t colon = name.rfind(':'); colon != std::string_view::npos) {
      std::uint16_t index = 0;
      const char* end = name.data() + name.size();
      const auto [stop, error] = std::from_chars(name.data() + colon + 1, end, index);
      if (error == std::errc{} && stop == end) {
        name = name.substr(0, colon);
        port.index = index;
      }
    }
    port.node = node_named(name);
    return port;
  }

  /// The shortest name of a result.
  [[nodiscard]] std::string name_of(Port port) const {
    return port.index == 0 ? std::string(node(port.node).name) : str(node(port.node).name, ':', port.index);
  }

  /// Whether the edge closes a TensorFlow 1 loop, which is the only cycle that a graph may have.
  [[nodiscard]] bool is_back_edge(Port from, std::uint32_t to) const {
    return is_one_of(node(to).op, {"Merge", "RefMerge"}) &&
           is_one_of(node(from.node).op, {"NextIteration", "RefNextIteration"});
  }

  /// The nodes that `roots` depend on by data or control edges as far as the cuts, producers first.
  [[nodiscard]] std::vector<std::uint32_t> order(std::vector<std::uint32_t> roots, const Cuts& cuts) const {
    enum class State : std::uint8_t { unseen, open, done };
    std::vector<State> states(size(), State::unseen);
    std::vector<std::uint32_t> ordered;
    std::vector<std::pair<std::uint32_t, std::size_t>> stack;  // A node, and its next input.
    const auto enter = [&](std::uint32_t id) {
      if (states[id] == State::unseen) {
        states[id] = State::open;
        stack.emplace_back(id, 0);
      }
    };
    for (std::size_t root = 0; root < roots.size(); ++root) {
      for (enter(roots[root]); !stack.empty();) {
        const std::uint32_t id = stack.back().first;
        const std::size_t position = stack.back().second++;
        if (position == inputs(id).size()) {
          states[id] = State::done;
          ordered.push_back(id);
          stack.pop_back();
          continue;
        }
        const Port input = inputs(id)[position];
        if (!input.exists()) {
          refuse_input(id, position, "names no node of the graph");
        } else if (is_cut(cuts, input)) {
          continue;
        } else if (is_back_edge(input, id)) {
          roots.push_back(input.node);
        } else if (states[input.node] == State::open) {
          refuse_input(id, position, "depends on this node, so the graph has a cycle");
        } else {
          enter(input.node);
        }
      }
    }
    return ordered;
  }

 private:
  [[nodiscard]] std::uint32_t node_named(std::string_view name) const {
    static_assert(no_id == Port::none);
    return by_name_.find(std::hash<std::string_view>{}(name), [&](Id id) { return nodes_[id].name == name; });
  }

  [[noreturn]] void refuse_input(std::uint32_t id, std::size_t position, std::string_view cause) const {
    throw Error(Error::Kind::invalid, str("input ", quote(node(id).inputs[position]), ' ', cause),
                place_of(node(id)));
  }

  std::span<const NodeDef> nodes_;
  HashIndex by_name_;
  std::vector<Port> inputs_;
  std::vector<std::size_t> first_input_;
};

}  // namespace graft::detail::graphdef
