// What a model takes, gives and is made of.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/views.hpp"

namespace graft {

/// What `graft info` shows of a model.
struct Summary {
  /// An input or an output.
  struct Port {
    std::string name;  ///< As a selection spells it.
    Type type;         ///< It may not be static.
  };
  /// How many ops have one name.
  struct Count {
    std::string op;     ///< Its full name, such as "tf.Relu".
    std::size_t count;  ///< In the whole graph.
  };

  std::vector<Port> inputs;   ///< In the order of the arguments.
  std::vector<Port> outputs;  ///< In the order of the results.
  /// Of all functions and regions, the most frequent first. Constants are counted apart.
  std::vector<Count> ops;
  std::size_t constants = 0;
  /// As stored, so a splat counts as one element.
  std::size_t constant_bytes = 0;
};

namespace detail {

inline void count_ops(Region region, std::map<std::string_view, std::size_t>& counts, Summary& summary) {
  for (const Op op : views::ops(region)) {
    if (op.is(builtin::constant)) {
      ++summary.constants;
      summary.constant_bytes += op.attr<Tensor>("value").bytes().size();
    } else {
      ++counts[op.name()];
    }
    for (const Region nested : op.regions()) {
      count_ops(nested, counts, summary);
    }
  }
}

inline std::vector<Summary::Port> ports(const std::vector<std::string>& names, const Values& values) {
  std::vector<Summary::Port> out;
  out.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    out.push_back({names[i], values[i].type()});
  }
  return out;
}

inline std::string list_ports(std::string_view title, const std::vector<Summary::Port>& list) {
  std::string out = str(title, ": ", list.size(), '\n');
  for (const Summary::Port& port : list) {
    out += str("  ", escaped(str(port.name, ": ", port.type)), '\n');
  }
  return out;
}

}  // namespace detail

/// The entry's inputs and outputs, and the whole graph's ops.
inline Summary summarize(const Graph& graph) {
  const Region entry = graph.main();
  Summary summary;
  summary.inputs = detail::ports(input_names(entry), entry.arguments());
  summary.outputs = detail::ports(output_names(entry), entry.results());
  std::map<std::string_view, std::size_t> counts;
  for (const Region function : graph.functions()) {
    detail::count_ops(function, counts, summary);
  }
  for (const auto& [op, count] : counts) {
    summary.ops.push_back({std::string(op), count});
  }
  std::sort(summary.ops.begin(), summary.ops.end(), [](const Summary::Count& a, const Summary::Count& b) {
    return a.count != b.count ? a.count > b.count : a.op < b.op;
  });
  return summary;
}

/// One line for each input, output and kind of op, under headings.
inline std::string to_string(const Summary& summary) {
  std::size_t total = 0;
  std::string lines;
  for (const auto& [op, count] : summary.ops) {
    total += count;
    lines += str("  ", detail::escaped(op), ": ", count, '\n');
  }
  return str(detail::list_ports("inputs", summary.inputs), detail::list_ports("outputs", summary.outputs),
             "constants: ", summary.constants, " (", summary.constant_bytes, " bytes)\nops: ", total, '\n',
             lines);
}

}  // namespace graft
