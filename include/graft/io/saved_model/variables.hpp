// Freezes a meta graph: each variable that is needed becomes a constant, which also stands for its handle. If
// any is written, the handles stay instead, and carry the checkpoint's tensors as their initial values.
//
// Names do not tell which tensor of the checkpoint a variable holds, but the saver's restore op does, in
// TensorFlow 1 and 2 alike: it assigns each result of a RestoreV2 node to a variable.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graft/dialect/resources.hpp"
#include "graft/io/graphdef/import_node.hpp"
#include "graft/io/saved_model/checkpoint.hpp"
#include "graft/io/saved_model/meta_graph.hpp"
#include "graft/io/saved_model/references.hpp"

namespace graft::detail::saved_model {

using TensorPointer = std::shared_ptr<const graphdef::TensorProto>;

inline bool is_variable(const NodeDef& node) {
  return is_one_of(node.op, {"VarHandleOp", "VariableV2", "Variable"});
}

class Freezer {
 public:
  /// `source` holds the bytes that `meta` refers to. The frozen graph refers to this object too.
  Freezer(MetaGraph& meta, const graphdef::Source& source, Checkpoint checkpoint)
      : meta_(&meta), source_(source), checkpoint_(std::move(checkpoint)) {}

  void freeze(const std::vector<std::string_view>& outputs, const std::vector<std::string_view>& inputs) {
    const Reach needed(meta_->graph, outputs, inputs);
    const std::unordered_map<const NodeDef*, TensorPointer> values = load(needed);
    std::vector<const NodeDef*> outermost;
    bool has_state = false;
    for (const auto [node, scope] : needed.sites()) {
      has_state = has_state || writes_variable(*node);
      outermost.insert(outermost.end(), scope->caller == nullptr ? 1 : 0, node);
    }
    References& references = references_.emplace(has_state ? outermost : std::vector<const NodeDef*>());
    for (NodeDef& node : meta_->graph.nodes) {
      const auto found = values.find(&node);
      if (found == values.end()) {
        continue;
      }
      if (has_state && (node.op == "VarHandleOp" || references.take(node))) {
        node.attrs.push_back({resources::initial_attribute, false, {found->second}});
      } else {
        node.op = "Const";
        std::erase_if(node.attrs, [](const graphdef::Attr& attr) { return attr.name != "dtype"; });
        node.attrs.push_back({"value", false, {found->second}});
      }
    }
    references.rewrite(meta_->graph.nodes);
    replace_reads(meta_->graph.nodes, "", has_state);
    for (graphdef::FunctionDef& function : meta_->graph.functions) {
      replace_reads(function.nodes, ":output:0", has_state);
    }
  }

 private:
  std::unordered_map<const NodeDef*, TensorPointer> load(const Reach& needed) {
    const std::unordered_map<const NodeDef*, std::string_view> keys = restored_keys();
    const std::unordered_set<const NodeDef*> initialized = written_at_start();
    std::unordered_map<const NodeDef*, TensorPointer> values;
    for (const auto [node, scope] : needed.sites()) {
      if (!is_variable(*node)) {
        continue;
      }
      if (initialized.contains(node)) {
        refuse(*node,
               "the model's init op writes this variable, but graft takes initial values only from the "
               "checkpoint");
      }
      const auto key = keys.find(node);
      if (key == keys.end() || scope->caller != nullptr) {
        refuse(*node, "the model does not restore this variable from its checkpoint, so it has no value");
      }
      if (partitioned_.contains(key->second)) {
        refuse(*node, str("this is one part of variable ", quote(key->second), ", and graft does not read ",
                          "partitioned variables; freeze the model, or save it without a partitioner"));
      }
      values.emplace(node, checkpoint_.read(key->second));
    }
    return values;
  }

  /// The checkpoint's key for each variable that is assigned a restored tensor and nothing else.
  std::unordered_map<const NodeDef*, std::string_view> restored_keys() {
    const Reach restore(meta_->graph, {meta_->restore_op});
    std::unordered_map<const NodeDef*, std::string_view> keys;
    std::vector<const NodeDef*> unclear;
    for (const Site site : restore.sites()) {
      if (writes_variable(*site.node)) {
        const NodeDef* variable = Reach::origin(site, 0).node;
        const bool assigns =
            site.scope->is_certain && is_one_of(site.node->op, {"Assign", "AssignVariableOp"});
        const std::string_view key = assigns ? key_of(Reach::origin(site, 1)) : "";
        if (key.empty() || keys.emplace(variable, key).first->second != key) {
          unclear.push_back(variable);
        }
      }
    }
    for (const NodeDef* variable : unclear) {
      keys.erase(variable);
    }
    return keys;
  }

  /// Empty unless the value is a result of RestoreV2, whose operands list the keys and the parts to read.
  std::string_view key_of(const Origin& value) {
    if (value.node == nullptr || value.node->op != "RestoreV2") {
      return {};
    }
    const std::vector<std::string_view>& keys = strings(Reach::origin(value, 1).node);
    const std::vector<std::string_view>& parts = strings(Reach::origin(value, 2).node);
    if (value.index >= keys.size()) {
      return {};
    }
    // An empty list stands for empty strings, and a short one repeats its last.
    if (!parts.empty() && !parts[std::min(value.index, parts.size() - 1)].empty()) {
      partitioned_.insert(keys[value.index]);
    }
    return keys[value.index];
  }

  /// The elements of a constant of strings.
  const std::vector<std::string_view>& strings(const NodeDef* node) {
    const auto [entry, is_new] = strings_.try_emplace(node);
    if (is_new && node != nullptr && node->op == "Const") {
      if (const auto* value = node->get_if<TensorPointer>("value")) {
        entry->second = text_fields({source_, (*value)->encoded}, 8);
      }
    }
    return entry->second;
  }

  [[nodiscard]] std::unordered_set<const NodeDef*> written_at_start() const {
    const Reach init(meta_->graph, meta_->init_ops);
    std::unordered_set<const NodeDef*> written;
    for (const Site site : init.sites()) {
      if (writes_variable(*site.node)) {
        written.insert(Reach::origin(site, 0).node);
      }
    }
    return written;
  }

  /// Replaces each op on a reference, or on a handle unless those stay, with the same op on a tensor.
  /// `suffix` names a constant's result.
  void replace_reads(std::vector<NodeDef>& nodes, std::string_view suffix, bool handles_stay) {
    std::vector<NodeDef> added;
    for (NodeDef& node : nodes) {
      if (handles_stay && !node.op.starts_with("Ref") && node.op != "DisableCopyOnRead") {
        continue;
      }
      if (node.op == "ResourceGather" && node.inputs.size() >= 2) {
        const std::string_view input = names_.emplace_back(str(node.name, "/(axis)", suffix));
        added.push_back(axis_of(node, node_name(input)));
        node.inputs.insert(node.inputs.begin() + 2, input);
      }
      node.op = on_tensors(node.op);
      std::erase_if(node.attrs, [](const graphdef::Attr& attr) {
        constexpr graphdef::DataType resource{20};
        return attr.name == "T" && attr.get_if<graphdef::DataType>() != nullptr &&
               *attr.get_if<graphdef::DataType>() == resource;
      });
    }
    nodes.insert(nodes.end(), added.begin(), added.end());
  }

  static std::string_view on_tensors(std::string_view op) {
    for (const auto& [on_handles, replacement] : {std::pair{"ReadVariableOp", "Identity"},
                                                  {"ResourceGather", "GatherV2"},
                                                  {"ResourceGatherNd", "GatherNd"},
                                                  {"VariableShape", "Shape"},
                                                  {"DisableCopyOnRead", "NoOp"},
                                                  {"RefIdentity", "Identity"},
                                                  {"RefEnter", "Enter"},
                                                  {"RefSwitch", "Switch"}}) {
      if (op == on_handles) {
        return replacement;
      }
    }
    return op;
  }

  /// ResourceGather works along the first axis after the batch's.
  static NodeDef axis_of(const NodeDef& gather, std::string_view name) {
    const auto* batch_dims = gather.get_if<std::int64_t>("batch_dims");
    auto axis = std::make_shared<graphdef::TensorProto>();
    axis->dtype = graphdef::DataType{3};
    axis->int_val = {batch_dims == nullptr ? 0 : *batch_dims};
    return {name, "Const", {}, {{"value", false, {TensorPointer(axis)}}}};
  }

  [[noreturn]] static void refuse(const NodeDef& node, const std::string& cause) {
    throw Error(Error::Kind::unsupported, cause, graphdef::place_of(node));
  }

  MetaGraph* meta_;
  graphdef::Source source_;
  Checkpoint checkpoint_;
  std::unordered_map<const NodeDef*, std::vector<std::string_view>> strings_;
  std::unordered_set<std::string_view> partitioned_;
  std::optional<References> references_;
  std::deque<std::string> names_;
};

}  // namespace graft::detail::saved_model
