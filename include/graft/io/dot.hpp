// Draws a graph for Graphviz, with each op in the colour of the rule that made it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "graft/io/file.hpp"
#include "graft/ir/graph.hpp"

namespace graft {
namespace detail {

/// One line of a label, cut to a readable length. Graphviz reads entities and backslashes even between
/// quotes, and rejects broken UTF-8, so every byte outside printable ASCII is spelt in hex.
inline std::string dot_text(std::string_view text) {
  constexpr std::size_t longest = 60;
  // The end of a node's name says more than its scopes.
  std::string out = text.size() > longest ? "..." : "";
  for (const char c : text.substr(text.size() - std::min(text.size(), longest))) {
    const auto byte = static_cast<unsigned char>(c);
    switch (c) {
      case '&': out += "&amp;"; break;
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      case '"': out += "&quot;"; break;
      case '\\': out += "\\\\"; break;
      default: out += byte < 0x20 || byte > 0x7E ? str("\\\\x", hex_text(byte, 2)) : str(c);
    }
  }
  return out;
}

class DotWriter {
 public:
  std::string run(const Graph& graph) {
    out_ =
        "digraph {\n"
        "  graph [fontname=Helvetica, fontsize=10, ranksep=0.3];\n"
        "  node [shape=box, style=\"filled,rounded\", fillcolor=white, fontname=Helvetica, fontsize=10];\n"
        "  edge [arrowsize=0.6, fontname=Helvetica, fontsize=8];\n";
    const std::vector<Region> functions = graph.functions();
    for (const Region function : functions) {
      if (functions.size() == 1) {
        region(function);
      } else {
        cluster(function, function.name());
      }
    }
    // An edge inside a cluster would pull its far end in, so all come last.
    out_ += edges_;
    legend();
    return out_ + "}\n";
  }

 private:
  void cluster(Region body, std::string_view title) {
    out_ += str("  subgraph cluster_", body.id(), " {\n  label=\"", dot_text(title), "\";\n");
    region(body);
    out_ += "  }\n";
  }

  void region(Region body) {
    const Values arguments = body.arguments();
    const std::vector<std::string> inputs = input_names(body);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      port(str("op", arguments[i].op().id()), inputs[i], arguments[i]);
    }
    for (const Op inner : body.ops()) {
      if (!inner.is(builtin::constant)) {
        op(inner);
      }
    }
    const Values results = body.results();
    const std::vector<std::string> outputs = output_names(body);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const std::string id = str("result", body.id(), '_', i);
      port(id, outputs[i], results[i], connect(results[i], id, "value", false));
      if (body.owner()) {
        edges_ += str("  ", id, " -> op", body.owner().id(), " [style=dashed];\n");
      }
    }
  }

  void port(const std::string& id, std::string_view name, Value value, const std::string& extra = {}) {
    out_ += str("  ", id, " [shape=ellipse, label=\"", dot_text(name), "\\n", dot_text(str(value.type())),
                "\\n", extra, "\"];\n");
  }

  void op(Op shown) {
    const std::string id = str("op", shown.id());
    std::string label = dot_text(shown.name());
    if (!shown.location().node.empty()) {
      label += "\\n" + dot_text(shown.location().node);
    }
    if (shown.result_count() != 0) {
      label += "\\n" + dot_text(str(shown.result().type())) + (shown.result_count() > 1 ? ", ..." : "");
    }
    label += "\\n";
    for (std::size_t i = 0; i < shown.operand_count(); ++i) {
      const std::string name =
          shown.spec().is_declared() ? str(shown.spec().operands.name(i, shown.operand_count())) : str(i);
      label += connect(shown.operand(i), id, name, shown.operand_count() > 1);
    }
    out_ += str("  ", id, " [label=\"", label, "\", fillcolor=\"", colour(shown.made_by()), "\"];\n");
    for (std::size_t i = 0; i < shown.region_count(); ++i) {
      cluster(shown.region(i), str(shown.name(), " region ", i));
    }
  }

  /// Draws an edge, or gives a line for the user's label if the value is a constant. As nodes, constants
  /// would outnumber the ops, and one shared zero would tie the whole picture together.
  std::string connect(Value from, const std::string& to, const std::string& name, bool is_one_of_several) {
    if (const Tensor* elements = from.constant()) {
      constexpr std::size_t short_line = 40;
      const std::string whole = str(*elements);
      return str(dot_text(name), " = ", dot_text(whole.size() <= short_line ? whole : str(elements->type())),
                 "\\l");
    }
    edges_ += str("  op", from.op().id(), " -> ", to, " [label=\" ", is_one_of_several ? dot_text(name) : "",
                  '"', from.op().result_count() > 1 ? str(", taillabel=\"", from.index(), '"') : "", "];\n");
    return {};
  }

  /// Steps of the golden angle keep any number of hues apart.
  std::string colour(std::string_view rule) {
    if (rule.empty()) {
      return "white";
    }
    const auto index = std::find(rules_.begin(), rules_.end(), rule) - rules_.begin();
    if (index == std::ssize(rules_)) {
      rules_.push_back(rule);
    }
    const double hue = static_cast<double>((580 + (index * 382)) % 1000) / 1000;
    return str(hue, index / 8 % 2 == 0 ? " 0.3 1" : " 0.45 0.9");
  }

  void legend() {
    if (rules_.empty()) {
      return;
    }
    std::string rows = "<tr><td border=\"0\"><b>made by</b></td></tr>\n    <tr><td>the source</td></tr>\n";
    for (const std::string_view rule : std::vector(rules_)) {
      rows += str("    <tr><td bgcolor=\"", colour(rule), "\">", dot_text(rule), "</td></tr>\n");
    }
    out_ += str("  legend [shape=plain, style=\"\", label=<<table border=\"0\" cellborder=\"1\">\n    ", rows,
                "  </table>>];\n");
  }

  std::string out_;
  std::string edges_;
  std::vector<std::string_view> rules_;
};

}  // namespace detail

/// The graph in Graphviz's language, with a legend of the rules that made its ops.
inline std::string to_dot(const Graph& graph) { return detail::DotWriter().run(graph); }

/// Writes what `to_dot` gives. A failure leaves an existing file as it was.
inline void write_dot(const std::string& path, const Graph& graph) {
  OutputFile file(path);
  file.write(to_dot(graph));
  file.commit();
}

}  // namespace graft
