// Turns one node into one op: a declared op where that keeps its whole meaning, else an opaque one.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "graft/dialect/calls.hpp"
#include "graft/io/graphdef/op_facts.hpp"
#include "graft/ir/builder.hpp"
#include "graft/ir/selection.hpp"

namespace graft::detail::graphdef {

inline std::string op_name(const NodeDef& node) { return std::string("tf.").append(node.op); }

/// Null if there is no declaration. That of a custom op comes first, so it survives graft learning the name.
inline const OpSpec* find_op(const Dialect& dialect, const NodeDef& node) {
  const OpSpec* custom = find_custom(dialect, node.op);
  return custom != nullptr ? custom : dialect.find(op_name(node));
}

/// For messages, in the form of `Op::place`.
inline std::string place_of(const NodeDef& node, std::string_view scope = {}) {
  return str("node ", quote(str(scope, node.name)), " (", escaped(op_name(node)), ')');
}

/// The ids of the values whose types are guesses, because an opaque op gives them.
using Guesses = std::unordered_set<Id>;

class NodeImporter {
 public:
  /// The results of a node that runs functions; nothing for any other node.
  using Expand = std::function<std::optional<Values>(const NodeImporter&, const NodeDef&, const Values&)>;

  NodeImporter(Builder builder, const Dialect& dialect, const Selection& selection, Guesses& guesses,
               Expand expand)
      : builder_(builder),
        dialect_(&dialect),
        selection_(&selection),
        guesses_(&guesses),
        expand_(std::move(expand)) {}

  /// An importer for a function that `caller` names. Messages call its nodes `caller/node`.
  [[nodiscard]] NodeImporter inside(const NodeDef& caller, Builder builder) const {
    NodeImporter inner(builder, *dialect_, *selection_, *guesses_, expand_);
    inner.scope_ = str(scope_, caller.name, '/');
    return inner;
  }

  /// What comes before the names of its nodes in messages.
  [[nodiscard]] const std::string& scope() const { return scope_; }

  /// A builder whose ops come from `node`.
  [[nodiscard]] Builder builder_at(const NodeDef& node) const {
    Builder located = builder_;
    located.locate({.node = node.name, .op = located.opaque_spec(op_name(node)).name});
    return located;
  }

  /// The node's results. An opaque op gets at least the `used` results that others refer to.
  Values import(const NodeDef& node, const Values& operands, std::size_t used) {
    require(!node.op.empty(), "the node has no op");
    if (node.op == "Const") {
      require(operands.empty(), "takes 0 operands, but has ", operands.size());
      return {constant(node)};
    }
    if (node.op == "PlaceholderWithDefault") {
      require(operands.size() == 1, "takes 1 operand, but has ", operands.size());
      return operands;
    }
    if (std::optional<Values> results = expand_(*this, node, operands)) {
      return *std::move(results);
    }
    const OpSpec* spec = find_op(*dialect_, node);
    const Op op = spec == nullptr ? Op() : try_declared(*spec, node, operands);
    return (op ? op : opaque(node, operands, used)).results();
  }

  /// Stands for the value that a `NextIteration` node hands back to the top of its loop, because the IR
  /// has no cycles.
  Value back_edge(const NodeDef& node) {
    constexpr std::string_view name = "tf.NextIteration.Source";
    const Type type = guess_type(node, 0, {});
    locate(node, "tf.NextIteration");
    return guessed(builder_.create_opaque(name, {}, {&type, 1})).result();
  }

  /// Stands for a check that only control edges lead to, so that what it tests is not read.
  void assertion(const NodeDef& node) const { builder_at(node).create_opaque(assertion_op, {}, {}); }

 private:
  [[nodiscard]] Budget& budget() const { return builder_.region().storage()->budget; }

  void locate(const NodeDef& node, std::string_view op) {
    graft::detail::locate(builder_,
                          {{.node = node.name, .op = op}, node.find("_gradient_op_type") != nullptr});
  }

  Op guessed(Op op) {
    for (const Value result : op.results()) {
      guesses_->insert(result.id());
    }
    return op;
  }

  Value constant(const NodeDef& node) {
    const auto* value = node.get_if<std::shared_ptr<const TensorProto>>("value");
    require(value != nullptr, "attribute 'value' is missing or is no tensor");
    const Type type = type_of(**value);
    if (const auto* dtype = node.get_if<DataType>("dtype")) {
      require(to_type(*dtype) == type.without_shape(), "attribute 'dtype' is ", to_type(*dtype).element(),
              ", but the value is ", type);
    }
    locate(node, "tf.Const");
    if (type.dtype() == DType::opaque) {
      return builder_.create_opaque("tf.Const", {}, {&type, 1}, all_attributes(node)).result();
    }
    return builder_.constant(to_tensor(**value, budget()));
  }

  /// False if the node is valid, or may be, but the declaration does not cover it.
  Op try_declared(const OpSpec& spec, const NodeDef& node, const Values& operands) {
    const auto any = [&operands](const auto& holds) {
      return std::any_of(operands.begin(), operands.end(), holds);
    };
    if (spec.regions != 0 || any([](Value value) { return value.dtype() == DType::opaque; })) {
      return {};
    }
    try {
      return declared(spec, node, operands);
    } catch (const Error& error) {
      // The result types of an opaque op are guesses, so the model may not be at fault for a mismatch.
      const bool unsure = any([this](Value value) { return guesses_->contains(value.id()); });
      if (error.kind() == Error::Kind::unsupported) {
        selection_->tell(str(place_of(node, scope_), " is not supported in this form: ", error.cause()));
      } else if (error.kind() != Error::Kind::invalid || !unsure) {
        throw;
      }
      return {};
    }
  }

  Op declared(const OpSpec& spec, const NodeDef& node, const Values& operands) {
    Attributes attributes = declared_attributes(spec, node);
    check_list_length(node, operands);
    locate(node, spec.name);
    const Op op = builder_.create(spec, operands, std::move(attributes));
    try {
      check_stated_types(node, op);
    } catch (const Error&) {
      op.erase();
      throw;
    }
    return op;
  }

  [[nodiscard]] Attributes declared_attributes(const OpSpec& spec, const NodeDef& node) const {
    Attributes attributes;
    for (const Attr& attr : node.attrs) {
      if (const AttributeSpec* wanted = spec.find_attribute(attr.name)) {
        attributes.push_back({wanted->name, declared_value(*wanted, attr)});
      } else if (!is_harmless(spec, attr)) {
        decline("attribute ", quote(attr.name), " is not known");
      }
    }
    return attributes;
  }

  [[nodiscard]] Attribute declared_value(const AttributeSpec& wanted, const Attr& attr) const {
    if (wanted.sort == Sort::verbatim) {
      return to_verbatim(attr);
    }
    if (const auto* shape = attr.get_if<PartialShape>(); shape != nullptr && shape->has_value()) {
      return **shape;
    }
    if (std::optional<Tensor> reals = wanted.sort == Sort::tensor ? to_reals(attr) : std::nullopt) {
      return *std::move(reals);
    }
    Attribute value = to_attribute(attr, budget());
    if (value.sort() == Sort::verbatim || value.sort() == Sort::symbol) {
      decline("attribute ", quote(attr.name), " is ", value);
    }
    return value;
  }

  static void check_list_length(const NodeDef& node, const Values& operands) {
    const auto* length = node.get_if<std::int64_t>("N");
    if (length != nullptr && is_one_of(node.op, {"AddN", "Pack", "Einsum", "Concat", "ConcatV2"})) {
      const std::int64_t listed = std::ssize(operands) - (node.op.starts_with("Concat") ? 1 : 0);
      require(*length == listed, "attribute 'N' is ", *length, ", but the list has ", listed, " operands");
    }
  }

  /// Type attributes are dropped, so they must say nothing but what the op's types do.
  static void check_stated_types(const NodeDef& node, Op op) {
    if (const Attr* attr = stated_operand_dtype(node); attr != nullptr && op.operand_count() != 0) {
      const Type stated = to_type(*attr->get_if<DataType>());
      const Values operands = op.operands();
      // The data need not come first: see Select, Split and Fill.
      if (std::none_of(operands.begin(), operands.end(),
                       [&](Value v) { return v.dtype() == stated.dtype(); })) {
        fail("attribute '", attr->name, "' is ", stated.element(), ", but no operand is; the first is ",
             operands.front().type());
      }
    }
    const DataType* result = stated_result_dtype(node);
    if (result != nullptr && op.result_count() != 0 && to_type(*result).dtype() != op.result().dtype()) {
      decline("its result is ", to_type(*result).element());
    }
  }

  Op opaque(const NodeDef& node, const Values& operands, std::size_t used) {
    std::size_t count = has_no_results(node) ? 0 : std::max<std::size_t>(used, 1);
    if (const Attr* listed = stated_result_dtypes(node)) {
      count = std::max(used, listed->items.size());
    }
    Types types;
    for (std::size_t i = 0; i < count; ++i) {
      types.push_back(guess_type(node, i, operands));
    }
    const std::string_view name = builder_.opaque_spec(op_name(node)).name;
    locate(node, name);
    return guessed(builder_.create_opaque(name, operands, types, all_attributes(node)));
  }

  /// With no word from the node: the first operand's elements, or else f32.
  static Type guess_type(const NodeDef& node, std::size_t index, const Values& operands) {
    const bool follows = !operands.empty() && operands.front().dtype() != DType::opaque;
    const Type fallback = Type::unranked(follows ? operands.front().dtype() : DType::f32);
    return with_shape(guess_element(node, index).value_or(fallback), recorded_shape(node, index));
  }

  [[nodiscard]] Attributes all_attributes(const NodeDef& node) const {
    Attributes attributes;
    for (const Attr& attr : node.attrs) {
      if (!attr.name.empty() && !attr.name.starts_with('_')) {
        attributes.push_back({attr.name, to_attribute(attr, budget())});
      }
    }
    return attributes;
  }

  Builder builder_;
  const Dialect* dialect_;
  const Selection* selection_;
  Guesses* guesses_;
  Expand expand_;
  std::string scope_;
};

}  // namespace graft::detail::graphdef
