// Inlines the functions of a GraphDef's library where nodes call them, branch to them or loop over them.
//
// An argument stands for whatever value the caller passes, so a resource may be the tensor that it holds.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graft/io/calls.hpp"
#include "graft/io/graphdef/function_body.hpp"
#include "graft/io/graphdef/subgraph.hpp"

namespace graft::detail::graphdef {

class Library {
 public:
  Library(std::span<const FunctionDef> functions, const Dialect& dialect) : dialect_(&dialect) {
    for (const FunctionDef& function : functions) {
      functions_.emplace(function.name, &function);
    }
  }

  /// An importer that inlines from this library, which must outlive it.
  [[nodiscard]] NodeImporter importer(const Builder& builder, const Selection& selection) {
    return {builder, *dialect_, selection,
            [this](const NodeImporter& caller, const NodeDef& node, const Values& operands) {
              return expand(caller, node, operands);
            }};
  }

  /// The number of assertions that were left out of inlined functions.
  [[nodiscard]] std::size_t dropped_checks() const { return dropped_checks_; }

 private:
  struct Callee {
    std::string_view name;
    std::shared_ptr<const FunctionBody> body;
  };

  static bool is_resource(const DataType* dtype) {
    return dtype != nullptr && *dtype != DataType::invalid &&
           to_type(*dtype).element() == "!tf_type.resource";
  }

  std::optional<Values> expand(const NodeImporter& caller, const NodeDef& node, const Values& operands) {
    if (functions_.contains(node.op)) {
      return call(caller.inside(node, caller.builder()), find(node.op, node.attrs), operands);
    }
    if (is_one_of(node.op, {"PartitionedCall", "StatefulPartitionedCall"})) {
      return call(caller.inside(node, caller.builder()), named(node, "f"), operands);
    }
    if (node.op == "Identity" && operands.size() == 1 &&
        (operands[0].dtype() == DType::opaque || is_resource(node.get_if<DataType>("T")))) {
      return operands;
    }
    if (is_one_of(node.op, {"If", "StatelessIf"})) {
      const std::vector<Callee> callees{named(node, "then_branch"), named(node, "else_branch")};
      return control(caller, node, callees).branch(caller.builder_at(node), operands);
    }
    if (is_one_of(node.op, {"Case", "StatelessCase"})) {
      std::vector<Callee> callees;
      for (const Attr* list = node.find("branches");
           list != nullptr && callees.size() < list->items.size();) {
        callees.push_back(named(node, "branches", callees.size()));
      }
      return control(caller, node, callees).select(caller.builder_at(node), operands, 0, callees.size());
    }
    if (is_one_of(node.op, {"While", "StatelessWhile"})) {
      const std::vector<Callee> callees{named(node, "cond"), named(node, "body")};
      return control(caller, node, callees)
          .loop(caller.builder_at(node), operands, carried_types(node, *callees[1].body, operands));
    }
    return std::nullopt;
  }

  ControlBuilder control(const NodeImporter& caller, const NodeDef& node,
                         const std::vector<Callee>& callees) {
    return {*dialect_, [&, this](const Builder& inner, std::size_t index, const Values& arguments) {
              return call(caller.inside(node, inner), callees[index], arguments);
            }};
  }

  /// A shape may change from step to step, so only what the node states of it is known to hold.
  static std::vector<std::optional<Type>> carried_types(const NodeDef& node, const FunctionBody& body,
                                                        const Values& operands) {
    require(body.results().size() == operands.size(), "the body must have ", operands.size(),
            " results, but has ", body.results().size());
    const Attr* dtypes = node.find("T");
    const Attr* shapes = node.find("output_shapes");
    std::vector<std::optional<Type>> types(operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (body.passes_through(i) || (dtypes != nullptr && is_resource(dtypes->item<DataType>(i)))) {
        continue;
      }
      const Type& first = operands[i].type();
      const PartialShape* shape = shapes == nullptr ? nullptr : shapes->item<PartialShape>(i);
      const Type stated = with_shape(first.without_shape(), shape == nullptr ? PartialShape() : *shape);
      types[i] =
          first.dtype() == DType::opaque ? first : (merge(stated, first) ? stated : first.without_shape());
    }
    return types;
  }

  Callee named(const NodeDef& node, std::string_view attribute, std::size_t index = 0) {
    const Attr* attr = node.find(attribute);
    const FunctionName* function = attr == nullptr ? nullptr : attr->item<FunctionName>(index);
    require(function != nullptr, "attribute '", attribute, "' is missing or names no function");
    return find(function->name, function->attrs ? *function->attrs : std::span<const Attr>());
  }

  Callee find(std::string_view name, std::span<const Attr> bindings) {
    const auto function = functions_.find(name);
    require(function != functions_.end(), "the library has no function ", quote(name));
    try {
      if (!bindings.empty()) {
        return {name, std::make_shared<const FunctionBody>(*function->second, bindings, functions_)};
      }
      std::shared_ptr<const FunctionBody>& body = bodies_[name];
      body = body ? body : std::make_shared<const FunctionBody>(*function->second, bindings, functions_);
      return {name, body};
    } catch (const Error& error) {
      throw Error(error.kind(), str("function ", quote(name), ": ", std::string_view(error.what())));
    }
  }

  Values call(const NodeImporter& importer, const Callee& callee, const Values& arguments) {
    const FunctionBody& body = *callee.body;
    require(arguments.size() == body.argument_count(), "function ", quote(callee.name), " takes ",
            body.argument_count(), " arguments, but is given ", arguments.size());
    // Each op keeps a copy of the callers' names, so long ones count as more ops.
    const CallStack::Call open(stack_, callee.name,
                               body.topology().size() * (1 + (importer.scope().size() / 256)));
    Cuts cuts;
    for (std::uint32_t i = 0; i < arguments.size(); ++i) {
      cuts.emplace(Port{i, 0}, arguments[i]);
    }
    std::vector<Port> wanted = body.results();
    wanted.insert(wanted.end(), body.effects().begin(), body.effects().end());
    Subgraph subgraph(body.topology(), *dialect_, std::move(cuts), wanted);
    require(subgraph.placeholders().empty(), "function ", quote(callee.name), " has a placeholder");
    subgraph.build(importer);
    dropped_checks_ += subgraph.dropped_checks();
    Values results;
    for (const Port result : body.results()) {
      results.push_back(subgraph.value(result));
    }
    return results;
  }

  const Dialect* dialect_;
  Functions functions_;
  std::unordered_map<std::string_view, std::shared_ptr<const FunctionBody>> bodies_;
  CallStack stack_;
  std::size_t dropped_checks_ = 0;
};

}  // namespace graft::detail::graphdef
