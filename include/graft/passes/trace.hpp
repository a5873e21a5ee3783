// Words for what each pass of a pipeline does.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graft/passes/pass.hpp"
#include "graft/rewrite/trace.hpp"

namespace graft {
namespace detail {

/// Tells what a pass did to each node by comparing the graph with an earlier clone, which has the same ids.
class GraphChanges {
 public:
  GraphChanges(const Graph& before, const Graph& after) {
    Storage* const old = before.main().storage();
    for (Id id = 0; id < after.op_id_bound(); ++id) {
      const Op now(after.main().storage(), id);
      const Op then = id < before.op_id_bound() && !Op(old, id).is_erased() ? Op(old, id) : Op();
      if (!now.is(builtin::yield) && (then || !now.is_erased())) {
        compare(then, now);
      }
    }
  }

  /// One for each node. Ops that were only copied to another region do not count.
  [[nodiscard]] std::vector<std::string> lines() const {
    std::vector<std::string> out;
    for (const auto& [location, node] : nodes_) {
      const std::string erased = op_names(node.erased);
      const std::string made = op_names(node.made);
      if (erased != made) {
        const char* const no_op = node.made.empty() ? "no new op" : "a constant";
        out.push_back(
            str(node.place, ": ", erased.empty() ? "nothing" : erased, " -> ", made.empty() ? no_op : made));
      }
      if (!node.retyped.empty()) {
        out.push_back(str(node.place, ": ", node.retyped));
      }
    }
    return out;
  }

 private:
  struct Node {
    std::string place;
    std::vector<Op> erased{};
    std::vector<Op> made{};
    std::string retyped{};
  };

  Node& node_of(Op op) {
    const auto [found, is_new] = nodes_.try_emplace(op.storage()->ops[op.id()].location);
    found->second.place = is_new ? op.place() : found->second.place;
    return found->second;
  }

  void compare(Op then, Op now) {
    if (then && !now.is_erased()) {
      for (std::size_t i = 0; i < now.result_count(); ++i) {
        if (then.result(i).type() != now.result(i).type()) {
          node_of(now).retyped = str(then.result(i).type(), " -> ", now.result(i).type());
        }
      }
    } else if (!now.is(builtin::argument)) {
      (then ? node_of(then).erased : node_of(now).made).push_back(then ? then : now);
    }
  }

  std::map<Id, Node> nodes_;  // By location.
};

}  // namespace detail

/// The same options, but `line` is also told of each rewrite, and of each node that another pass changes:
/// "fold at node 'y' (tf.Shape): tf.Shape -> a constant". They serve one run at a time.
inline PipelineOptions traced(const PipelineOptions& options,
                              const std::function<void(const std::string&)>& line) {
  const auto before = std::make_shared<Graph>();
  PipelineOptions out = options;
  out.observer = [line, next = options.observer](const Firing& firing) {
    line(to_string(firing));
    detail::call_if_set(next, firing);
  };
  out.before_pass = [before, next = options.before_pass](const Pass& pass, const Graph& graph) {
    *before = pass.rules().size() == 0 ? graph.clone() : Graph();
    detail::call_if_set(next, pass, graph);
  };
  out.after_pass = [before, line, next = options.after_pass](const Pass& pass, const Graph& graph) {
    detail::call_if_set(next, pass, graph);
    if (pass.rules().size() == 0) {
      for (const std::string& change : detail::GraphChanges(*before, graph).lines()) {
        line(str(pass.name(), " at ", change));
      }
    }
  };
  return out;
}

}  // namespace graft
