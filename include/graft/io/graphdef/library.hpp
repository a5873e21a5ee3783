// Reads the functions of a GraphDef's library that nodes call, branch to or loop over.
//
// The file states no shapes for a function, and a resource may be the tensor that it holds. So a function is
// read once for each list of arguments that inference can tell apart.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graft/dialect/branches.hpp"
#include "graft/io/graphdef/function_body.hpp"
#include "graft/io/graphdef/subgraph.hpp"
#include "graft/ir/call_stack.hpp"

namespace graft::detail::graphdef {

class Library {
 public:
  /// The functions that are read are added to `graph`.
  Library(std::span<const FunctionDef> functions, const Dialect& dialect, Graph& graph)
      : dialect_(&dialect), graph_(&graph) {
    for (const FunctionDef& function : functions) {
      functions_.emplace(function.name, &function);
    }
  }

  /// An importer that finds functions in this library, which must outlive it.
  [[nodiscard]] NodeImporter importer(const Builder& builder, const Selection& selection) {
    return {builder, *dialect_, selection, guesses_,
            [this](const NodeImporter& caller, const NodeDef& node, const Values& operands) {
              return import(caller, node, operands);
            }};
  }

  /// Call it once all ops are built.
  void finish() const {
    for (const auto& [stand_in, value] : stand_ins_) {
      stand_in.replace_uses(value);
      stand_in.op().erase();
    }
  }

 private:
  struct Callee {
    std::string_view name;
    std::shared_ptr<const FunctionBody> body;
  };

  /// `source` is what it is always given, if that is one value.
  struct Argument {
    Type type;
    Value source{};
  };
  using Arguments = std::vector<Argument>;

  static bool is_resource(const DataType* dtype) {
    return dtype != nullptr && *dtype != DataType::invalid &&
           to_type(*dtype).element() == "!tf_type.resource";
  }

  std::optional<Values> import(const NodeImporter& caller, const NodeDef& node, const Values& operands) {
    if (functions_.contains(node.op)) {
      return call(caller, node, find(node.op, node.attrs), operands);
    }
    if (is_one_of(node.op, {"PartitionedCall", "StatefulPartitionedCall"})) {
      return call(caller, node, named(node, "f"), operands);
    }
    if (node.op == "Identity" && operands.size() == 1 &&
        (operands[0].dtype() == DType::opaque || is_resource(node.get_if<DataType>("T")))) {
      return operands;
    }
    if (is_one_of(node.op, {"If", "StatelessIf"})) {
      const std::vector<Callee> callees{named(node, "then_branch"), named(node, "else_branch")};
      require(!operands.empty(), "there is no condition");
      return branch(caller, node, call_forms::branch, callees, operands);
    }
    if (is_one_of(node.op, {"Case", "StatelessCase"})) {
      std::vector<Callee> callees;
      for (const Attr* list = node.find("branches");
           list != nullptr && callees.size() < list->items.size();) {
        callees.push_back(named(node, "branches", callees.size()));
      }
      require(!operands.empty() && !callees.empty(), "there is no index, or no branch");
      return branch(caller, node, call_forms::choice, callees, operands);
    }
    if (is_one_of(node.op, {"While", "StatelessWhile"})) {
      return loop(caller, node, operands);
    }
    return std::nullopt;
  }

  static Arguments arguments_of(std::span<const Value> values) {
    Arguments arguments;
    for (const Value value : values) {
      arguments.push_back({value.type(), value});
    }
    return arguments;
  }

  static Types result_types(Region function) {
    Types types;
    for (const Value result : function.results()) {
      types.push_back(result.type());
    }
    return types;
  }

  static Op create(Builder builder, const CallForm& form, const std::vector<Region>& functions,
                   const Values& operands, const Types& results, Attributes attributes = {}) {
    for (std::size_t i = 0; i < functions.size(); ++i) {
      attributes.push_back(
          {builder.region().storage()->strings.save(form.attribute(i)), Symbol{functions[i].name()}});
    }
    return builder.create_opaque(form.op, operands, results, std::move(attributes));
  }

  Values call(const NodeImporter& caller, const NodeDef& node, const Callee& callee, const Values& operands) {
    const Region function = read(caller, node, callee, arguments_of(operands));
    const Builder builder = caller.builder_at(node);
    Values results =
        create(builder, call_forms::call, {function}, operands, result_types(function)).results();
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i] = seen_as(builder, results[i], function.yield().operand(i));
    }
    return results;
  }

  Values branch(const NodeImporter& caller, const NodeDef& node, const CallForm& form,
                const std::vector<Callee>& callees, const Values& operands) {
    const Arguments arguments = arguments_of(std::span(operands).subspan(1));
    std::vector<Region> functions;
    Types types;
    for (const Callee& callee : callees) {
      functions.push_back(read(caller, node, callee, arguments));
      const Types given = result_types(functions.back());
      types = functions.size() == 1 ? given : types;
      require(types.size() == given.size(), "the branches give ", types.size(), " and ", given.size(),
              " results");
      for (std::size_t i = 0; i < types.size(); ++i) {
        require(types[i].dtype() == given[i].dtype(), "the branches give ", types[i], " and ", given[i]);
        types[i] = either_type(types[i], given[i]);
      }
    }
    return create(caller.builder_at(node), form, functions, operands, types).results();
  }

  Values loop(const NodeImporter& caller, const NodeDef& node, const Values& operands) {
    const Callee condition = named(node, "cond");
    const Callee body = named(node, "body");
    Arguments arguments = arguments_of(operands);
    Types types;
    Ints invariant;
    for (const std::optional<Type>& carried : carried_types(node, *body.body, operands)) {
      Argument& argument = arguments[types.size()];
      if (carried) {
        argument = {*carried};
      } else {
        invariant.push_back(std::ssize(types));
      }
      types.push_back(argument.type);
    }
    const std::vector<Region> functions{read(caller, node, condition, arguments),
                                        read(caller, node, body, arguments)};
    const Builder builder = caller.builder_at(node);
    Values results = create(builder, call_forms::loop, functions, operands, types,
                            {{invariant_attribute, std::move(invariant)}})
                         .results();
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i] = seen_as(builder, results[i], arguments[i].source);
    }
    return results;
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

  /// What to build on for a value that is passed from `source`. Inference reads constants, so until `finish`
  /// a copy of one stands in.
  Value seen_as(Builder builder, Value value, Value source) {
    if (source && source.constant() != nullptr) {
      return stand_ins_.emplace_back(builder.constant(*source.constant()), value).first;
    }
    if (guesses_.contains(source.id())) {
      guesses_.insert(value.id());
    }
    return value;
  }

  /// All that building an op on the arguments can tell of them.
  [[nodiscard]] std::vector<Id> key_of(const Arguments& arguments) const {
    Storage& storage = *graph_->main().storage();
    std::vector<Id> key;
    for (const auto& [type, source] : arguments) {
      const bool is_constant = source && source.constant() != nullptr;
      key.insert(key.end(), {storage.intern(type), is_constant ? source.id() : no_id,
                             guesses_.contains(source.id()) ? 1U : 0U});
    }
    return key;
  }

  Region read(const NodeImporter& caller, const NodeDef& node, const Callee& callee,
              const Arguments& arguments) {
    const FunctionBody& body = *callee.body;
    require(arguments.size() == body.argument_count(), "function ", quote(callee.name), " takes ",
            body.argument_count(), " arguments, but is given ", arguments.size());
    Region& known = read_[{callee.body, key_of(arguments)}];
    if (known) {
      return known;
    }
    const CallStack::Call open(stack_, callee.name,
                               body.topology().size() * (1 + (caller.scope().size() / 256)));
    // The number also keeps it from being taken for `main`, or for a function that an unknown op names.
    Builder builder(graph_->add_function(str(callee.name, '#', read_.size())));
    Cuts cuts;
    for (std::uint32_t i = 0; i < arguments.size(); ++i) {
      cuts.emplace(Port{i, 0}, seen_as(builder, builder.argument(arguments[i].type), arguments[i].source));
    }
    std::vector<Port> wanted = body.results();
    wanted.insert(wanted.end(), body.effects().begin(), body.effects().end());
    Subgraph subgraph(body.topology(), *dialect_, std::move(cuts), wanted);
    require(subgraph.placeholders().empty(), "function ", quote(callee.name), " has a placeholder");
    subgraph.build(caller.inside(node, builder));
    Values results;
    for (const Port result : body.results()) {
      results.push_back(subgraph.value(result));
    }
    builder.set_results(results);
    return known = builder.region();
  }

  const Dialect* dialect_;
  Graph* graph_;
  Functions functions_;
  std::unordered_map<std::string_view, std::shared_ptr<const FunctionBody>> bodies_;
  std::map<std::pair<std::shared_ptr<const FunctionBody>, std::vector<Id>>, Region> read_;
  CallStack stack_;
  Guesses guesses_;
  std::vector<std::pair<Value, Value>> stand_ins_;
};

}  // namespace graft::detail::graphdef
