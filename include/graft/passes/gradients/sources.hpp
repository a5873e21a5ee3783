// Finds the values to differentiate by, and marks them so that they outlast folding.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graft/ir/clone.hpp"
#include "graft/ir/selection.hpp"
#include "graft/ir/spelling.hpp"
#include "graft/passes/gradients/apply.hpp"
#include "graft/pattern/declare.hpp"

namespace graft::detail {

inline Type infer_source(const Signature& op) { return op.type(0); }

/// Its operand, unchanged. As an effect, it is neither folded, merged nor dropped.
inline constexpr auto source_mark = declare<"gradient.source">(
    operands<"x">, attribute<"position", std::int64_t>, Trait::effectful, infer_source);

/// The values of a function by the names of its inputs and nodes: `name`, or `name:1` for a later result.
class NamedValues {
 public:
  explicit NamedValues(Region function) : inputs_(input_names(function)) {
    const Values arguments = function.arguments();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      values_[inputs_[i]].push_back(arguments[i]);
    }
    std::unordered_map<std::string, Values> nodes;
    for (const Op op : function.ops()) {
      const std::string node(op.location().node);
      for (const Value result : !node.empty() && ends_its_node(op) ? op.results() : Values()) {
        nodes[result.index() == 0 ? node : str(node, ':', result.index())].push_back(result);
      }
    }
    values_.merge(nodes);
  }

  [[nodiscard]] Value at(const std::string& name) const {
    const auto found =
        values_.find(usual_name(name, [this](const auto& each) { return values_.contains(each); }));
    if (found == values_.end()) {
      fail("no input, and no node that the outputs need, is called ", quote(name), "; the inputs are ",
           list_names(inputs_), did_you_mean(name, all_names()));
    }
    require(found->second.size() == 1, "more than one value is called ", quote(name));
    return found->second.front();
  }

 private:
  /// A reader may make several ops of one node. The last is the one that another node uses.
  static bool ends_its_node(Op op) {
    for (const Value result : op.results()) {
      for (Use use = result.first_use(); use; use = use.next()) {
        if (use.user().is(builtin::yield) || use.user().location().node != op.location().node) {
          return true;
        }
      }
    }
    return false;
  }

  [[nodiscard]] std::vector<std::string> all_names() const {
    std::vector<std::string> names;
    names.reserve(values_.size());
    for (const auto& entry : values_) {
      names.push_back(entry.first);
    }
    std::ranges::sort(names);
    return names;
  }

  std::vector<std::string> inputs_;
  std::unordered_map<std::string, Values> values_;
};

inline void mark_sources(Graph& graph, const std::vector<std::string>& names) {
  const NamedValues values(graph.main());
  std::int64_t position = 0;
  std::unordered_set<std::string_view> seen;
  for (const std::string& name : names) {
    require(seen.insert(name).second, quote(name), " is named twice");
    const Value source = values.at(name);
    if (!is_real(source.type())) {
      decline(quote(name), " is ", source.type(), ", and only floats have gradients");
    }
    Builder builder = builder_at(source.op());
    const Value marked = source_mark(builder, source, attr<"position"> = position++);
    source.replace_uses(marked);
    marked.op().use(0).set(source);
  }
}

inline void remove_marks(Graph& graph) {
  walk(graph, [](Op op) {
    if (op.is(source_mark)) {
      replace_op(op, op.operands());
    }
  });
}

}  // namespace graft::detail
