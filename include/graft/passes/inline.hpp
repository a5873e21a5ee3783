// Inlines functions where ops call them, branch to them or loop over them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graft/dialect/calls.hpp"
#include "graft/ir/call_stack.hpp"
#include "graft/ir/clone.hpp"
#include "graft/ir/views.hpp"
#include "graft/passes/control_builder.hpp"
#include "graft/passes/functions.hpp"

namespace graft::detail {

class Inliner {
 public:
  Inliner(const Graph& graph, const Dialect& dialect) : dialect_(&dialect) {
    for (const Region function : graph.functions()) {
      functions_.emplace(function.name(), function);
    }
  }

  void run(Region region) {
    for (const Op op : views::ops(region)) {
      for (const Region nested : op.regions()) {
        run(nested);
      }
      try {
        if (const CallForm* form = call_form(op)) {
          replace_op(op, expand(builder_at(op), op, *form, op.operands(), ""));
        }
      } catch (const Error& error) {
        throw error.at(op.place());
      }
    }
  }

 private:
  /// What stands for the op's results. `scope` comes before its own name.
  Values expand(const Builder& builder, Op op, const CallForm& form, const Values& operands,
                const std::string& scope) {
    // An op without a line in a file is known by its name alone, so that must tell its copies apart.
    const Location at = op.location();
    const std::string inner_scope = at.line == 0 && !at.node.empty() ? str(scope, at.node, '/') : scope;
    std::vector<Region> callees;
    for (const std::string_view name : callees_of(op, form)) {
      const auto found = functions_.find(name);
      require(found != functions_.end(), "there is no function ", quote(name));
      callees.push_back(found->second);
    }
    const BuildCallee build = [&](const Builder& inner, std::size_t index, const Values& arguments) {
      return call(inner, callees[index], arguments, inner_scope);
    };
    const ControlBuilder control(*dialect_, build);
    Values results;
    switch (form.kind) {
      case CallForm::Kind::call: results = build(builder, 0, operands); break;
      case CallForm::Kind::branch: results = control.branch(builder, operands); break;
      case CallForm::Kind::choice: results = control.select(builder, operands, 0, callees.size()); break;
      case CallForm::Kind::loop:
        results = control.loop(builder, operands, carried_types(op, callees[1]));
        break;
    }
    check_types(op.results(), results, "result");
    return results;
  }

  static std::vector<std::optional<Type>> carried_types(Op loop, Region body) {
    const Values arguments = body.arguments();
    const Values results = body.results();
    std::vector<std::optional<Type>> types(arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (i >= results.size() || !is_copy_of(results[i], arguments[i])) {
        types[i] = arguments[i].type();
      }
    }
    if (const Attribute* invariant = find_attribute(loop.attributes(), invariant_attribute)) {
      for (const std::int64_t position : invariant->get<Ints>()) {
        require(position >= 0 && position < std::ssize(types), "the body has no argument ", position);
        types[static_cast<std::size_t>(position)].reset();
      }
    }
    return types;
  }

  static void check_types(const Values& stated, const Values& given, const char* role) {
    require(stated.size() == given.size(), "expected ", stated.size(), ' ', role, "s, but there are ",
            given.size());
    for (std::size_t i = 0; i < stated.size(); ++i) {
      const bool carried = stated[i].dtype() == DType::opaque && given[i].dtype() == DType::opaque;
      require(carried || merge(stated[i].type(), given[i].type()).has_value(), role, ' ', i,
              " is said to be ", stated[i].type(), ", but is ", given[i].type());
    }
  }

  Values call(const Builder& builder, Region function, const Values& arguments, const std::string& scope) {
    check_types(function.arguments(), arguments, "argument");
    std::size_t size = arguments.size();
    for_each_op(function, [&](Op /*op*/) { ++size; });
    // Each op keeps a copy of the callers' names, so long ones count as more ops.
    const CallStack::Call open(stack_, function.name(), size * (1 + (scope.size() / 256)));
    Cloner cloner;
    cloner.intercept = [&](Builder& inner, Op op, const Values& operands) {
      return intercept(inner, op, operands, scope);
    };
    return cloner.inline_region(builder, function, arguments);
  }

  /// Names the op's copy, and gives its results if it is a call.
  std::optional<Values> intercept(Builder& builder, Op op, const Values& operands, const std::string& scope) {
    const LocationRecord at = location_record(op);
    if (!scope.empty()) {
      locate(builder, {{str(scope, at.node), at.op, at.line, at.column}, at.has_custom_gradient});
    }
    const CallForm* form = call_form(op);
    try {
      return form == nullptr ? std::nullopt : std::optional(expand(builder, op, *form, operands, scope));
    } catch (const Error& error) {
      throw error.at(scope.empty() ? op.place()
                                   : str("node ", quote(str(scope, at.node)), " (", escaped(at.op), ')'));
    }
  }

  const Dialect* dialect_;
  std::unordered_map<std::string_view, Region> functions_;
  CallStack stack_;
};

/// Inlines in the entry and the public functions. Of the others, only those stay that an unknown op names.
inline void inline_calls(Graph& graph, const Dialect& dialect) {
  if (graph.functions().size() == 1 && !has_op(graph, [](Op op) { return call_form(op) != nullptr; })) {
    return;
  }
  Inliner inliner(graph, dialect);
  keep_functions(
      graph, [entry = graph.main()](Region function) { return function == entry || function.is_public(); },
      [&](Region function) { inliner.run(function); });
}

}  // namespace graft::detail
