// A function of the library as an ordinary graph: a placeholder for each argument, and inputs as `node:1`.
#pragma once

#include <algorithm>
#include <charconv>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graft/io/graphdef/topology.hpp"

namespace graft::detail::graphdef {

using Functions = std::unordered_map<std::string_view, const FunctionDef*>;

/// The names of an op's outputs, if it is known to have several. A list of outputs has one name.
inline std::vector<std::string_view> output_names_of(std::string_view op) {
  if (op.starts_with("FusedBatchNorm") && op.find("Grad") == std::string_view::npos) {
    return {"y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2", "reserve_space_3"};
  }
  struct Row {
    std::string_view op, first, second;
  };
  for (const Row& row : {Row{"BroadcastGradientArgs", "r0", "r1"},
                         {"MaxPoolWithArgmax", "output", "argmax"},
                         {"Merge", "output", "value_index"},
                         {"SoftmaxCrossEntropyWithLogits", "loss", "backprop"},
                         {"Switch", "output_false", "output_true"},
                         {"TensorArrayConcatV3", "value", "lengths"},
                         {"TensorArrayV3", "handle", "flow"},
                         {"TensorListConcatV2", "tensor", "lengths"},
                         {"TensorListPopBack", "output_handle", "tensor"},
                         {"TopKV2", "values", "indices"},
                         {"Unique", "y", "idx"},
                         {"UniqueV2", "y", "idx"}}) {
    if (row.op == op) {
      return {row.first, row.second};
    }
  }
  return {};
}

class FunctionBody {
 public:
  /// `bindings` give the function's own attributes their values.
  FunctionBody(const FunctionDef& function, std::span<const Attr> bindings, const Functions& functions)
      : functions_(&functions) {
    for (const ArgDef& input : function.inputs) {
      // A node may have the name of an argument. No node's name has a colon.
      arguments_.emplace(input.name, nodes_.size());
      nodes_.push_back({save(str(":argument", nodes_.size())), "Placeholder", {}, {}});
    }
    for (const NodeDef& node : function.nodes) {
      ops_.emplace(node.name, node.op);
    }
    for (NodeDef node : function.nodes) {
      for (std::string_view& input : node.inputs) {
        input = respell(input);
      }
      for (Attr& attr : node.attrs) {
        bind(attr, bindings);
      }
      nodes_.push_back(std::move(node));
    }
    topology_.emplace(nodes_);
    find_results(function);
  }
  FunctionBody(const FunctionBody&) = delete;
  FunctionBody& operator=(const FunctionBody&) = delete;
  ~FunctionBody() = default;

  /// Argument `i` is node `i`.
  [[nodiscard]] const Topology& topology() const { return *topology_; }  // NOLINT(*-optional-access)
  [[nodiscard]] std::size_t argument_count() const { return nodes_.size() - ops_.size(); }
  [[nodiscard]] const std::vector<Port>& results() const { return results_; }
  /// The nodes that run even if no result needs them, as control ports.
  [[nodiscard]] const std::vector<Port>& effects() const { return effects_; }

  /// Whether result `i` is argument `i`.
  [[nodiscard]] bool passes_through(std::size_t i) const {
    Port port = results_[i];
    // Exporters add one or two of these; a bound also ends a cycle of them.
    for (int step = 0; step < 8 && is_identity(port); ++step) {
      port = topology().inputs(port.node).front();
    }
    return port.node == i && port.index == 0;
  }

 private:
  [[nodiscard]] bool is_identity(Port port) const {
    return port.exists() && port.index == 0 && nodes_[port.node].op == "Identity" &&
           !nodes_[port.node].inputs.empty();
  }

  std::string_view save(std::string text) { return strings_.emplace_back(std::move(text)); }

  static void bind(Attr& attr, std::span<const Attr> bindings) {
    const auto* placeholder = attr.get_if<AttrPlaceholder>();
    if (placeholder == nullptr) {
      return;
    }
    const auto given = std::find_if(bindings.begin(), bindings.end(),
                                    [&](const Attr& other) { return other.name == placeholder->name; });
    if (given == bindings.end()) {
      decline("the call does not give attribute ", quote(placeholder->name));
    }
    attr = {attr.name, given->is_list, given->items};
  }

  /// From `argument`, `^node` or `node:output:index`.
  std::string_view respell(std::string_view input) {
    const std::size_t colon = input.find(':');
    if (colon == std::string_view::npos) {
      const bool control = input.starts_with('^');
      const auto found = arguments_.find(input.substr(control ? 1 : 0));
      if (found == arguments_.end() || (control && ops_.contains(input.substr(1)))) {
        return input;
      }
      return save(str(control ? "^" : "", nodes_[found->second].name));
    }
    const std::string_view node = input.substr(0, colon);
    const std::size_t second = input.find(':', colon + 1);
    if (second == std::string_view::npos) {
      decline("input ", quote(input), " is a whole list, or an item of a list of arguments");
    }
    std::uint16_t index = 0;
    const char* end = input.data() + input.size();
    const auto [stop, error] = std::from_chars(input.data() + second + 1, end, index);
    require(error == std::errc{} && stop == end, "input ", quote(input), " does not end in an index");
    return save(str(node, ':', first_result(node, input.substr(colon + 1, second - colon - 1)) + index));
  }

  /// Where the node's output of that name starts among its results.
  std::size_t first_result(std::string_view node, std::string_view output) {
    const auto op = ops_.find(node);
    require(op != ops_.end(), "there is no node ", quote(node));
    if (output.empty()) {
      return 0;  // The functions made from frames count all of a node's results.
    }
    std::vector<std::string_view> names = output_names_of(op->second);
    if (const auto callee = functions_->find(op->second); callee != functions_->end()) {
      names.clear();
      for (const ArgDef& result : callee->second->outputs) {
        names.push_back(result.name);
      }
    }
    if (names.empty()) {
      if (only_outputs_.emplace(node, output).first->second != output) {
        decline("node ", quote(node), " is a ", quote(op->second), ", whose outputs are not known");
      }
      return 0;
    }
    const auto found = std::find(names.begin(), names.end(), output);
    require(found != names.end(), "node ", quote(node), " has no output ", quote(output));
    return static_cast<std::size_t>(found - names.begin());
  }

  void find_results(const FunctionDef& function) {
    std::map<std::string_view, std::string_view> sources;
    for (const Return& entry : function.returns) {
      sources[entry.name] = entry.source;
    }
    for (const ArgDef& output : function.outputs) {
      const Port port = topology().find(respell(sources[output.name]));
      require(port.exists() && !port.is_control(), "no node gives result ", quote(output.name));
      results_.push_back(port);
    }
    for (const Return& entry : function.control_returns) {
      effects_.push_back({topology().find(entry.source).node, Port::none});
      require(effects_.back().exists(), "there is no node ", quote(entry.source));
    }
    // Older files list no control results.
    for (std::uint32_t id = 0; id < topology().size(); ++id) {
      if (has_no_results(nodes_[id])) {
        effects_.push_back({id, Port::none});
      }
    }
  }

  const Functions* functions_;
  std::deque<std::string> strings_;
  std::unordered_map<std::string_view, std::size_t> arguments_;
  std::unordered_map<std::string_view, std::string_view> ops_;
  std::unordered_map<std::string_view, std::string_view> only_outputs_;
  std::vector<NodeDef> nodes_;
  std::optional<Topology> topology_;
  std::vector<Port> results_;
  std::vector<Port> effects_;
};

}  // namespace graft::detail::graphdef
