// Which subgraph of a TFLite file is the entry, and which of its tensors are arguments and results.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graft/io/tflite/model.hpp"
#include "graft/ir/selection.hpp"
#include "graft/ir/spelling.hpp"

namespace graft::detail::tflite {

/// A tensor under the name by which it is selected.
struct Port {
  std::string name;
  TensorId tensor;
};
using Ports = std::vector<Port>;

inline TensorIds tensors_of(const Ports& ports) {
  TensorIds ids;
  for (const Port& port : ports) {
    ids.push_back(port.tensor);
  }
  return ids;
}

inline std::vector<std::string> names_of(const Ports& ports) {
  std::vector<std::string> names;
  for (const Port& port : ports) {
    names.push_back(port.name);
  }
  return names;
}

/// A signature, or the absence of one, which stands for the first subgraph.
class SignatureEntry {
 public:
  enum Side : std::uint8_t { inputs, outputs };

  /// The one with that key. Without a key, the first that runs the first subgraph, as TFLite does.
  SignatureEntry(const Model& model, const std::string& key) {
    std::vector<std::string> known;
    for (const flat::Table& each : model.signatures()) {
      if (key.empty() ? each.scalar<std::uint32_t>(subgraph_slot) == 0 : each.string(key_slot) == key) {
        table_ = each;
        return;
      }
      known.emplace_back(each.string(key_slot));
    }
    require(key.empty(), "there is no signature ", quote(key), "; the model has ", list_names(known),
            did_you_mean(key, known));
  }

  [[nodiscard]] std::size_t subgraph() const { return table_.scalar<std::uint32_t>(subgraph_slot); }

  [[nodiscard]] Ports ports(Side side, const Subgraph& graph) const {
    Ports all;
    for (const flat::Table& port : table_.tables(side)) {
      all.push_back({std::string(port.string(0)), graph.checked(port.scalar<std::uint32_t>(1), port)});
    }
    return all;
  }

 private:
  enum : std::uint8_t { key_slot = 2, subgraph_slot = 4 };

  flat::Table table_;
};

/// The entry's own inputs or outputs, and every name that can select one.
class PortNames {
 public:
  /// With `by_key`, the signature gives the names and their order, and else the subgraph does.
  PortNames(const Subgraph& graph, const SignatureEntry& signature, SignatureEntry::Side side, bool by_key)
      : graph_(&graph), is_input_(side == SignatureEntry::inputs) {
    const Ports keyed = signature.ports(side, graph);
    own_ = by_key ? keyed : Ports();
    for (const TensorId id : by_key ? TensorIds() : (is_input_ ? graph.inputs : graph.outputs)) {
      own_.push_back({std::string(graph.tensor(id).name()), id});
    }
    for (std::size_t i = 0; i < own_.size(); ++i) {
      // Names are optional, and some tools strip them or make them all alike.
      while (own_[i].name.empty() || !named_.emplace(own_[i].name, own_[i].tensor).second) {
        own_[i].name += str(is_input_ ? "arg" : "result", i);
      }
    }
    for (const Port& port : keyed) {
      named_.emplace(port.name, port.tensor);
    }
  }

  [[nodiscard]] const Ports& own() const { return own_; }

  /// By the name of an own port, else by a key of the signature, else by the name of any tensor.
  TensorId find(const std::string& given) {
    if (inner_.empty() && !named_.contains(given)) {
      for (TensorId id = 0; id < graph_->tensors.size(); ++id) {
        inner_.emplace(graph_->tensor(id).name(), id);
      }
    }
    const std::string name = usual_name(
        given, [&](const std::string& each) { return named_.contains(each) || inner_.contains(each); });
    if (const auto port = named_.find(name); port != named_.end()) {
      return port->second;
    }
    const std::size_t count = inner_.count(name);
    require(count < 2, "more than one tensor is called ", quote(name));
    if (count == 0) {
      fail("there is no tensor ", quote(name), "; the model's ", is_input_ ? "inputs" : "outputs", " are ",
           list_names(names_of(own_)), did_you_mean(name, every_name()));
    }
    return inner_.find(name)->second;
  }

 private:
  [[nodiscard]] std::vector<std::string> every_name() const {
    std::vector<std::string> names;
    names.reserve(named_.size() + graph_->tensors.size());
    for (const auto& [name, id] : named_) {
      names.push_back(name);
    }
    std::sort(names.begin(), names.end());  // A tie must not depend on hashes.
    for (TensorId id = 0; id < graph_->tensors.size(); ++id) {
      names.emplace_back(graph_->tensor(id).name());
    }
    return names;
  }

  const Subgraph* graph_;
  bool is_input_;
  Ports own_;
  std::unordered_map<std::string, TensorId> named_;
  std::unordered_multimap<std::string_view, TensorId> inner_;
};

}  // namespace graft::detail::tflite
