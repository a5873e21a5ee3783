// Turns a decoded GraphDef into a graph whose entry has the selected arguments and results.
//
// A node with op X becomes the dialect's "tf.X". A node that the dialect does not cover becomes an opaque
// op, for a later step to refuse by name. Only what the outputs need is read. Control edges are dropped,
// but a node that the outputs wait for stays if it may have an effect.
#pragma once

#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/io/graphdef/library.hpp"
#include "graft/ir/spelling.hpp"

namespace graft::detail::graphdef {

class GraphImporter {
 public:
  GraphImporter(const GraphDef& proto, const Dialect& dialect, Selection selection)
      : topology_(proto.nodes),
        functions_(proto.functions),
        dialect_(&dialect),
        selection_(std::move(selection)),
        producer_(proto.producer) {
    require(!proto.nodes.empty(), "the graph has no nodes");
    for (InputSpec& input : selection_.inputs) {
      if (!input.name.empty()) {
        const Port port = find("input", input.name);
        input.name = topology_.name_of(port);
        cuts_.emplace(port, Value());
      }
    }
  }

  void import(Graph& graph) const {
    Builder builder(graph.add_function("main"));
    const std::vector<Port> outputs = selection_.outputs.empty() ? unconsumed() : selected_outputs();
    Subgraph subgraph(topology_, *dialect_, cuts_, outputs);
    add_arguments(builder, subgraph);
    Library library(functions_, *dialect_, graph);
    subgraph.build(library.importer(builder, selection_));
    set_results(builder, subgraph, outputs);
    library.finish();
  }

 private:
  using InferredTypes = std::map<Port, Type>;

  [[nodiscard]] Port find(std::string_view role, std::string_view name) const {
    const Port port = topology_.find(name);
    if (!port.exists() || port.is_control()) {
      std::vector<std::string> known;
      known.reserve(topology_.size());
      for (std::uint32_t id = 0; id < topology_.size(); ++id) {
        known.emplace_back(topology_.node(id).name);
      }
      fail(role, ' ', quote(name), " names no node of the graph", did_you_mean(name, known));
    }
    return port;
  }

  [[nodiscard]] std::vector<Port> selected_outputs() const {
    std::vector<Port> ports;
    ports.reserve(selection_.outputs.size());
    for (const std::string& name : selection_.outputs) {
      ports.push_back(find("output", name));
    }
    return ports;
  }

  /// The nodes that nothing refers to. Stray constants and placeholders count only if there are no others.
  [[nodiscard]] std::vector<Port> unconsumed() const {
    std::vector<std::uint32_t> all(topology_.size());
    std::iota(all.begin(), all.end(), 0U);
    std::vector<bool> consumed(all.size());
    // Ordering every node finds the cycles, which would otherwise hide their nodes from the results.
    for (const std::uint32_t id : topology_.order(all, cuts_)) {
      for (const Port input : topology_.inputs(id)) {
        consumed[input.node] = true;
      }
    }
    std::vector<Port> computed;
    std::vector<Port> stray;
    for (const std::uint32_t id : all) {
      const NodeDef& node = topology_.node(id);
      if (!consumed[id] && !has_no_results(node)) {
        (node.op == "Const" || is_placeholder(node) || is_cut(cuts_, {id, 0}) ? stray : computed)
            .push_back({id, 0});
      }
    }
    require(!computed.empty() || !stray.empty(), "no node is left unconsumed, so the outputs must be named");
    return computed.empty() ? stray : computed;
  }

  void add_arguments(Builder& builder, Subgraph& subgraph) const {
    std::vector<std::string> own;
    for (const Port port : subgraph.placeholders()) {
      own.push_back(topology_.name_of(port));
    }
    const InferredTypes inferred = infer_cuts();
    for (const InputSpec& input : bind_inputs(selection_, own)) {
      const Port port = topology_.find(input.name);
      try {
        const Type type = input_type(selection_, input, stated_type(port, input, inferred));
        subgraph.feed(port, builder.argument(type, input.name));
      } catch (const Error& error) {
        throw error.at(place_of(topology_.node(port.node)));
      }
    }
  }

  void set_results(Builder& builder, const Subgraph& subgraph, const std::vector<Port>& outputs) const {
    Values results;
    std::vector<std::string> names;
    for (const Port output : outputs) {
      // An unconsumed node gives all its results, except for the statistics that serve training.
      const bool whole =
          selection_.outputs.empty() && !topology_.node(output.node).op.starts_with("FusedBatchNorm");
      Port port = output;
      do {
        results.push_back(subgraph.value(port));
        names.push_back(topology_.name_of(port));
      } while (whole && ++port.index < subgraph.results(port.node).size());
    }
    builder.set_results(results, std::move(names));
  }

  /// What the model says of an argument. The shape of an inner node gives way to a pinned one, because it
  /// only follows from inputs that are now cut off.
  [[nodiscard]] Type stated_type(Port port, const InputSpec& input, const InferredTypes& inferred) const {
    const NodeDef& node = topology_.node(port.node);
    if (is_placeholder(node) || node.op == "PlaceholderWithDefault") {
      require(port.index == 0, "there is no output ", port.index);
      return placeholder_type(node, input.shape.has_value());
    }
    require(!has_no_results(node), "there is no output to cut at");
    if (const auto found = inferred.find(port); found != inferred.end()) {
      return input.shape ? found->second.without_shape() : found->second;
    }
    const std::optional<Type> element = guess_element(node, port.index);
    if (!element && !input.dtype) {
      selection_.tell(str("the model does not give the element type of ", quote(input.name), "; taking f32"));
    }
    return with_shape(element.value_or(Type::unranked(input.dtype.value_or(DType::f32))),
                      input.shape ? PartialShape() : recorded_shape(node, port.index));
  }

  [[nodiscard]] Type placeholder_type(const NodeDef& node, bool pinned) const {
    const auto* dtype = node.get_if<DataType>("dtype");
    require(dtype != nullptr, "attribute 'dtype' is missing");
    const auto* stated = node.get_if<PartialShape>("shape");
    const PartialShape shape = stated == nullptr ? PartialShape() : *stated;
    // Up to this version, a scalar and an unknown shape were written alike.
    constexpr std::int64_t last_ambiguous = 21;
    const bool ambiguous = node.op == "Placeholder" && producer_ <= last_ambiguous && shape == Shape{};
    if (shape && !ambiguous) {
      return with_shape(to_type(*dtype), shape);
    }
    if (pinned) {
      return to_type(*dtype);
    }
    const PartialShape recorded = recorded_shape(node, 0);
    return with_shape(to_type(*dtype), recorded ? recorded : shape);
  }

  /// The types of the inner nodes that are cut, found by building what they cut off in a scratch graph.
  [[nodiscard]] InferredTypes infer_cuts() const {
    std::vector<Port> ports;
    for (const auto& [port, value] : cuts_) {
      const NodeDef& node = topology_.node(port.node);
      if (node.op == "Const" || find_op(*dialect_, node) != nullptr) {
        ports.push_back(port);
      }
    }
    try {
      return ports.empty() ? InferredTypes() : infer(ports);
    } catch (const Error&) {
      return {};  // A fault in the part that is cut off is often the reason for the cut.
    }
  }

  [[nodiscard]] InferredTypes infer(const std::vector<Port>& ports) const {
    Graph scratch;
    Builder builder(scratch);
    Subgraph upstream(topology_, *dialect_, {}, ports);
    for (const Port port : upstream.placeholders()) {
      upstream.feed(port, builder.argument(placeholder_type(topology_.node(port.node), false)));
    }
    const Selection silent;
    Library library(functions_, *dialect_, scratch);
    upstream.build(library.importer(builder, silent));
    InferredTypes types;
    for (const Port port : ports) {
      types.emplace(port, upstream.value(port).type());
    }
    return types;
  }

  Topology topology_;
  std::span<const FunctionDef> functions_;
  const Dialect* dialect_;
  Selection selection_;
  std::int64_t producer_;
  Cuts cuts_;
};

/// The graph shares nothing with `proto` or its bytes.
inline Graph import_graph(const GraphDef& proto, const std::string& file_name, const Dialect& dialect,
                          const Selection& selection) {
  try {
    Graph graph = Graph::without_functions(file_name);
    GraphImporter(proto, dialect, selection).import(graph);
    return graph;
  } catch (const Error& error) {
    throw error.at(file_name);
  }
}

}  // namespace graft::detail::graphdef
