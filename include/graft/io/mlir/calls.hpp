// Inlines the functions of a module where ops call them, branch to them or loop over them.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graft/io/calls.hpp"
#include "graft/ir/clone.hpp"

namespace graft::detail::mlir {

class Inliner {
 public:
  Inliner(const Graph& graph, const Dialect& dialect) : dialect_(&dialect) {
    for (const Region function : graph.functions()) {
      functions_.emplace(function.name(), function);
    }
  }

  void run(Region function) {
    walk(function, [&](Op op) {
      if (op.spec().is_declared()) {
        return;
      }
      try {
        Builder builder(op.parent());
        builder.derive_from(op);
        if (const std::optional<Values> results = expand(builder, op, op.operands())) {
          for (std::size_t i = 0; i < results->size(); ++i) {
            op.result(i).replace_uses((*results)[i]);
          }
          op.erase();
        }
      } catch (const Error& error) {
        throw error.at(op.place());
      }
    });
  }

 private:
  /// What stands for the op's results, if it names functions to run.
  std::optional<Values> expand(const Builder& builder, Op op, const Values& operands) {
    const std::string_view name = op.name();
    std::vector<Region> callees;
    const ControlBuilder control(*dialect_,
                                 [&](const Builder& inner, std::size_t index, const Values& arguments) {
                                   return call(inner, callees[index], arguments);
                                 });
    Values results;
    if (name == "func.call") {
      results = call(builder, named(op, "callee"), operands);
    } else if (name == "tf.PartitionedCall" || name == "tf.StatefulPartitionedCall" ||
               name == "tf.LegacyCall") {
      results = call(builder, named(op, "f"), operands);
    } else if (name == "tf.If") {
      callees = {named(op, "then_branch"), named(op, "else_branch")};
      results = control.branch(builder, operands);
    } else if (name == "tf.While") {
      callees = {named(op, "cond"), named(op, "body")};
      results = control.loop(builder, operands, carried_types(callees[1]));
    } else {
      return std::nullopt;
    }
    check_types(op.results(), results, "result");
    return results;
  }

  static std::vector<std::optional<Type>> carried_types(Region body) {
    const Values arguments = body.arguments();
    const Values results = body.results();
    std::vector<std::optional<Type>> types(arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (i >= results.size() || !is_copy_of(results[i], arguments[i])) {
        types[i] = arguments[i].type();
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

  [[nodiscard]] Region named(Op op, std::string_view attribute) const {
    const std::string& name = op.attr<Symbol>(attribute).name;
    const auto found = functions_.find(name);
    require(found != functions_.end(), "there is no function ", quote(name));
    return found->second;
  }

  Values call(const Builder& builder, Region function, const Values& arguments) {
    check_types(function.arguments(), arguments, "argument");
    std::size_t size = 0;
    walk(function, [&](Op /*op*/) { ++size; });
    const CallStack::Call open(stack_, function.name(), size);
    Cloner cloner;
    cloner.intercept = [this](const Builder& inner, Op op, const Values& operands) {
      return expand(inner, op, operands);
    };
    return cloner.inline_region(builder, function, arguments);
  }

  const Dialect* dialect_;
  std::unordered_map<std::string_view, Region> functions_;
  CallStack stack_;
};

/// Whether an attribute may name the function. One that graft only carries is searched as text.
inline bool may_name(const Attribute& attribute, std::string_view function) {
  const auto* symbol = attribute.get_if<Symbol>();
  const auto* carried = attribute.get_if<Verbatim>();
  return (symbol != nullptr && symbol->name == function) ||
         (carried != nullptr && carried->text.find('@') != std::string::npos &&
          carried->text.find(function) != std::string::npos);
}

/// Inlines in the entry and the public functions. Of the others, only those stay that an unknown op names.
inline void inline_calls(Graph& graph, const Dialect& dialect) {
  Inliner inliner(graph, dialect);
  const Region entry = graph.main();
  std::vector<Region> wanted;
  std::vector<Region> unused;
  for (const Region function : graph.functions()) {
    (function == entry || function.is_public() ? wanted : unused).push_back(function);
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    inliner.run(wanted[i]);
    walk(wanted[i], [&](Op op) {
      for (const NamedAttribute& attribute : op.attributes()) {
        if (attribute.value.sort() != Sort::symbol && attribute.value.sort() != Sort::verbatim) {
          continue;
        }
        const auto named = std::partition(unused.begin(), unused.end(), [&](Region function) {
          return !may_name(attribute.value, function.name());
        });
        wanted.insert(wanted.end(), named, unused.end());
        unused.erase(named, unused.end());
      }
    });
  }
  for (const Region function : unused) {
    graph.erase_function(function);
  }
}

}  // namespace graft::detail::mlir
